package view

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/loam/loam/internal/addr"
	"github.com/loam/loam/internal/config"
	"github.com/loam/loam/internal/state"
)

// languageVersion stands where tools expect the version of Terraform.
const languageVersion = config.LanguageVersion + ".0"

type jsonState struct {
	FormatVersion string      `json:"format_version"`
	Version       string      `json:"terraform_version,omitempty"`
	Values        *jsonValues `json:"values,omitempty"`
	Checks        []jsonCheck `json:"checks,omitempty"`
}

type jsonValues struct {
	Outputs map[string]jsonOutput `json:"outputs,omitempty"`
	Root    *jsonModule           `json:"root_module"`
}

type jsonModule struct {
	Resources []jsonObject        `json:"resources,omitempty"`
	Address   addr.ModuleInstance `json:"address,omitempty"`
	Children  []*jsonModule       `json:"child_modules,omitempty"`
}

type jsonInstance struct {
	Address  string          `json:"address"`
	Mode     string          `json:"mode"`
	Type     string          `json:"type"`
	Name     string          `json:"name"`
	Index    json.RawMessage `json:"index,omitempty"`
	Provider string          `json:"provider_name"`
}

func encodeInstance(a addr.Instance, provider string) jsonInstance {
	return jsonInstance{a.String(), a.Mode.String(), a.Type, a.Name, keyJSON(a.Key), provider}
}

type jsonObject struct {
	jsonInstance
	SchemaVersion   int64           `json:"schema_version"`
	Values          json.RawMessage `json:"values,omitempty"`
	Sensitive       json.RawMessage `json:"sensitive_values"`
	DependsOn       []string        `json:"depends_on,omitempty"`
	Tainted         bool            `json:"tainted,omitempty"`
	Deposed         string          `json:"deposed_key,omitempty"`
	IdentityVersion *int64          `json:"identity_schema_version,omitempty"`
	Identity        json.RawMessage `json:"identity,omitempty"`
}

// moduleTree nests module instances, and adds the ancestors that have no objects of their own.
type moduleTree map[addr.ModuleInstance]*jsonModule

func (t moduleTree) at(a addr.ModuleInstance) *jsonModule {
	if t[a] == nil {
		t[a] = &jsonModule{Address: a}
		if steps := a.Steps(); len(steps) > 0 {
			parent := t.at(addr.ModuleInstanceOf(steps[:len(steps)-1]))
			parent.Children = append(parent.Children, t[a])
		}
	}
	return t[a]
}

func (t moduleTree) add(a addr.ModuleInstance, o jsonObject) {
	m := t.at(a)
	m.Resources = append(m.Resources, o)
}

func (t moduleTree) root() *jsonModule {
	for _, m := range t {
		slices.SortFunc(m.Children, func(a, b *jsonModule) int { return cmp.Compare(a.Address, b.Address) })
	}
	return t.at("")
}

// StateJSON writes what show -json does for a state, which may be nil.
func StateJSON(w io.Writer, s *state.State, schemas Schemas) error {
	encoded, err := encodeState(s, schemas.cached())
	if err != nil {
		return err
	}
	return writeJSON(w, "", encoded)
}

func encodeState(s *state.State, schemas *schemaCache) (*jsonState, error) {
	encoded := &jsonState{FormatVersion: "1.0"}
	if isEmpty(s) {
		return encoded, nil
	}
	modules := moduleTree{}
	for _, a := range s.Addrs() {
		o, err := encodeObject(a, s.Objects[a], s.Hosts, schemas)
		if err != nil {
			return nil, err
		}
		modules.add(a.Module, o)
	}
	outputs, err := encodeOutputs(s.Outputs)
	encoded.Version, encoded.Checks = cmp.Or(s.WriterVersion, languageVersion), encodeChecks(s.Checks)
	encoded.Values = &jsonValues{outputs, modules.root()}
	return encoded, err
}

func encodeObject(a addr.Object, o *state.Object, hosts addr.Hosts, schemas *schemaCache) (jsonObject, error) {
	v, _, err := schemas.decode(a, o)
	if err != nil {
		return jsonObject{}, err
	}
	f := split(v)
	if f.err != nil {
		return jsonObject{}, fmt.Errorf("%s: %w", a, f.err)
	}
	encoded := jsonObject{
		jsonInstance:  encodeInstance(a.Instance, hosts.Source(o.Provider.Provider)),
		SchemaVersion: o.SchemaVersion, Values: f.value, Sensitive: f.sensitive, Tainted: o.Tainted, Deposed: a.Deposed,
	}
	encoded.DependsOn = o.Dependencies.Texts()
	if len(o.Identity) > 0 {
		encoded.Identity, encoded.IdentityVersion = o.Identity, &o.IdentityVersion
	}
	return encoded, nil
}

type jsonCheck struct {
	Address   checkAddress      `json:"address"`
	Status    state.CheckStatus `json:"status"`
	Instances []jsonCheck       `json:"instances,omitempty"`
	Problems  []checkProblem    `json:"problems,omitempty"`
}

type checkAddress struct {
	Key     json.RawMessage `json:"instance_key,omitempty"`
	Kind    string          `json:"kind,omitempty"`
	Mode    string          `json:"mode,omitempty"`
	Module  string          `json:"module,omitempty"`
	Name    string          `json:"name,omitempty"`
	Display string          `json:"to_display"`
	Type    string          `json:"type,omitempty"`
}

type checkProblem struct {
	Message string `json:"message"`
}

func encodeChecks(checks []state.Check) (encoded []jsonCheck) {
	for _, c := range checks {
		block := jsonCheck{Address: parseCheckAddress(c.Kind, c.Addr), Status: c.Status}
		for _, i := range c.Instances {
			a := parseCheckAddress(c.Kind, i.Addr)
			instance := jsonCheck{Address: checkAddress{Key: a.Key, Module: a.Module, Display: i.Addr}, Status: i.Status}
			for _, message := range i.Failures {
				instance.Problems = append(instance.Problems, checkProblem{message})
			}
			block.Instances = append(block.Instances, instance)
		}
		slices.SortFunc(block.Instances, compareChecks)
		encoded = append(encoded, block)
	}
	slices.SortFunc(encoded, compareChecks)
	return encoded
}

func compareChecks(a, b jsonCheck) int { return cmp.Compare(a.Address.Display, b.Address.Display) }

func parseCheckAddress(kind, text string) checkAddress {
	a := checkAddress{Kind: kind, Display: text}
	if kind == "resource" {
		if i, err := addr.ParseInstance(text); err == nil {
			a.Module, a.Mode, a.Type, a.Name, a.Key = string(i.Module), i.Mode.String(), i.Type, i.Name, keyJSON(i.Key)
		}
		return a
	}
	if at := strings.LastIndex(text, kind+"."); at >= 0 {
		a.Module, a.Name = strings.TrimSuffix(text[:at], "."), text[at+len(kind)+1:]
	}
	if kind == "output" {
		a.Kind = "output_value"
	}
	return a
}
