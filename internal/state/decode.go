package state

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/loam/loam/internal/addr"
	"github.com/loam/loam/internal/syntax"
	"github.com/loam/loam/internal/textfile"
)

// Decode reads a format 4 file. Its errors quote no attribute values.
func Decode(data []byte) (*State, error) {
	// PowerShell gives the output of "state pull" a byte order mark, or makes it UTF-16.
	data, err := textfile.Decode(data)
	if err != nil {
		return nil, err
	}
	var f file
	if err := json.Unmarshal(data, &f); err != nil || f.Version != formatVersion || f.Extras != nil {
		if err := cmp.Or(checkFormat(data), err); err != nil {
			return nil, err
		}
	}
	s := New()
	s.Lineage, s.Serial, s.WriterVersion, s.Checks = f.Lineage, f.Serial, f.WriterVersion, decodeChecks(f.Checks)
	for name, o := range f.Outputs {
		s.Outputs[name], err = decodeOutput(o)
		if err != nil {
			return nil, fmt.Errorf("output %q: %w", name, err)
		}
	}
	d := newDecoder(s.Hosts)
	for _, r := range f.Resources {
		if err := d.resource(s, r); err != nil {
			return nil, fmt.Errorf("resource %s.%s: %w", r.Type, r.Name, err)
		}
	}
	if f.Extras != nil {
		if err := d.extras(s, f.Extras); err != nil {
			return nil, fmt.Errorf(`the "loam" key: %w`, err)
		}
	}
	return s, nil
}

// checkFormat names what data is, if it is not a state of the format that Loam reads.
func checkFormat(data []byte) error {
	var head struct {
		Version    *int            `json:"version"`
		Writer     string          `json:"terraform_version"`
		Encryption json.RawMessage `json:"encryption_version"`
		Extras     struct {
			Version int `json:"version"`
		} `json:"loam"`
	}
	err := json.Unmarshal(data, &head)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line := 1 + bytes.Count(data[:syntax.Offset], []byte("\n"))
		return fmt.Errorf("it is not valid JSON at line %d, byte %d: %w", line, syntax.Offset, err)
	}
	switch {
	case head.Encryption != nil:
		return errors.New("it is encrypted")
	case err != nil || head.Version == nil:
		return errors.New(`it is not a state file: it has no "version" number`)
	case *head.Version < formatVersion:
		return fmt.Errorf("it has format %d, and Loam reads format %d; upgrade it by running an apply with Terraform 0.13 or later", *head.Version, formatVersion)
	case *head.Version > formatVersion:
		return fmt.Errorf("it has format %d, from version %s of its writer, and Loam reads format %d; use a newer Loam", *head.Version, head.Writer, formatVersion)
	case head.Extras.Version > extrasVersion:
		return fmt.Errorf(`its "loam" key has version %d, and this Loam reads version %d; use a newer Loam`, head.Extras.Version, extrasVersion)
	}
	return nil
}

// decoder parses each of the addresses that a file repeats only once.
type decoder struct {
	hosts     addr.Hosts
	providers map[string]addr.ProviderConfig
	modules   map[string]addr.ModuleInstance
	blocks    addr.BlockSetParser
	lists     map[[sha256.Size]byte]addr.BlockSet
}

func newDecoder(hosts addr.Hosts) *decoder {
	return &decoder{hosts, map[string]addr.ProviderConfig{}, map[string]addr.ModuleInstance{}, addr.BlockSetParser{}, map[[sha256.Size]byte]addr.BlockSet{}}
}

func parseOnce[T any](cache map[string]T, text string, parse func(string) (T, error)) (T, error) {
	if v, ok := cache[text]; ok {
		return v, nil
	}
	v, err := parse(text)
	if err == nil {
		cache[text] = v
	}
	return v, err
}

func (d *decoder) provider(text string) (addr.ProviderConfig, error) {
	return parseOnce(d.providers, text, func(text string) (addr.ProviderConfig, error) {
		c, host, err := addr.ParseProviderConfig(text)
		if err == nil && host != "" && d.hosts[c.Provider] == "" {
			d.hosts[c.Provider] = host
		}
		return c, err
	})
}

func (d *decoder) resource(s *State, r fileResource) (err error) {
	a := addr.Object{Instance: addr.Instance{Resource: addr.Resource{Type: r.Type, Name: r.Name}}}
	switch r.Mode {
	case "managed":
	case "data":
		a.Mode = addr.Data
	case "ephemeral":
		return nil // Such an entry stands for no object.
	default:
		return fmt.Errorf("its mode %q is unknown", r.Mode)
	}
	if r.Type == "" || r.Name == "" {
		return errors.New("it lacks a type or a name")
	}
	a.Module, err = parseOnce(d.modules, r.Module, addr.ParseModuleInstance)
	if err != nil {
		return err
	}
	for _, f := range r.Instances {
		a.Key, err = decodeKey(f.Key)
		if err != nil {
			return err
		}
		a.Deposed = f.Deposed
		if s.Objects[a] != nil {
			return fmt.Errorf("%s is there twice", a)
		}
		f.Provider = cmp.Or(f.Provider, r.Provider)
		if strings.Contains(f.Provider, "/-/") || !strings.Contains(f.Provider, "provider[") {
			if s.Legacy == nil {
				s.Legacy = map[addr.Object]bool{}
			}
			s.Legacy[a] = true
		}
		o, err := d.object(f)
		if err == nil && o.Dependencies.IsEmpty() {
			o.Dependencies, err = d.blocks.Parse(oldDependencies(a.Module, f.DependsOn))
		}
		if err != nil {
			return err
		}
		s.Objects[a] = o
	}
	return nil
}

// oldDependencies converts depends_on, whose entries are relative to the module. Those that name no resource are left out.
func oldDependencies(module addr.ModuleInstance, entries []string) []string {
	var absolute []string
	for _, entry := range entries {
		if b, err := addr.ParseBlock(entry); err == nil && b.Module == "" {
			absolute = append(absolute, addr.Block{Module: module.Module(), Resource: b.Resource}.String())
		}
	}
	return absolute
}

func (d *decoder) object(f fileObject) (_ *Object, err error) {
	o := &Object{
		SchemaVersion: f.SchemaVersion, Attributes: unlessNull(f.Attributes), Flat: f.Flat, Private: f.Private,
		Identity: unlessNull(f.Identity), IdentityVersion: f.IdentityVersion,
		Tainted: f.Status == "tainted", CreateBeforeDestroy: f.CreateBeforeDestroy, Forget: f.SkipDestroy, Notes: f.Notes,
	}
	if f.Status != "" && !o.Tainted {
		return nil, fmt.Errorf("its status %q is unknown", f.Status)
	}
	if err := d.checkNotes(o.Notes); err != nil {
		return nil, err
	}
	o.Provider, err = d.provider(f.Provider)
	if err != nil {
		return nil, err
	}
	for _, raw := range f.Sensitive {
		path, err := DecodePath(raw)
		if err != nil {
			return nil, fmt.Errorf("sensitive_attributes: %w", err)
		}
		o.Sensitive = append(o.Sensitive, path)
	}
	o.Dependencies, err = d.dependencies(f.Dependencies)
	if err != nil {
		return nil, fmt.Errorf("dependencies: %w", err)
	}
	return o, nil
}

// dependencies parses a list only once for all objects that have the same, as the instances of a resource do.
func (d *decoder) dependencies(raw borrowedJSON) (addr.BlockSet, error) {
	if raw == nil {
		return addr.BlockSet{}, nil
	}
	sum := sha256.Sum256(raw)
	if set, found := d.lists[sum]; found {
		return set, nil
	}
	var texts []string
	if err := json.Unmarshal(raw, &texts); err != nil {
		return addr.BlockSet{}, errors.New("they are not a list of addresses")
	}
	set, err := d.blocks.Parse(texts)
	d.lists[sum] = set
	return set, err
}

// checkNotes refuses what would be written back in a form that cannot be read.
func (d *decoder) checkNotes(n Notes) error {
	for _, there := range n.Elsewhere {
		_, err := d.blocks.Parse(there.Dependencies)
		if err := cmp.Or(err, d.checkNotes(Notes{Ties: there.Ties})); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(n.Ties, func(t Tie) bool { return t.To == Address{} }) {
		return errors.New("one of its ties has no address")
	}
	return nil
}

// DecodeObject is the inverse of EncodeObject.
func DecodeObject(data json.RawMessage) (*Object, error) {
	var f fileObject
	if err := json.Unmarshal(data, &f); err != nil {
		return nil, err
	}
	return newDecoder(addr.Hosts{}).object(f)
}

func (d *decoder) extras(s *State, f *fileExtras) error {
	for _, c := range f.InDoubt {
		call, err := decodeCall(c)
		if err != nil {
			return err
		}
		s.InDoubt = append(s.InDoubt, call)
	}
	// Printing an address is much quicker than parsing one.
	spelt := make(map[fileAddr]addr.Object, len(f.Objects))
	if len(f.Objects) > 0 {
		for a := range s.Objects {
			spelt[encodeAddr(a)] = a
		}
	}
	for _, n := range f.Objects {
		var err error
		a, found := spelt[n.fileAddr]
		if !found {
			a, err = decodeAddr(n.fileAddr)
		}
		if err := cmp.Or(err, d.checkNotes(n.Notes)); err != nil {
			return err
		}
		if o := s.Objects[a]; o != nil {
			o.Notes = n.Notes
		}
	}
	for _, p := range f.Providers {
		a, err := decodeAddr(p.fileAddr)
		if err != nil {
			return err
		}
		if o := s.Objects[a]; o != nil {
			o.Provider, err = d.provider(p.Provider)
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func unlessNull(raw json.RawMessage) json.RawMessage {
	if string(raw) == "null" {
		return nil
	}
	return raw
}

func decodeKey(raw json.RawMessage) (addr.Key, error) {
	if unlessNull(raw) == nil {
		return addr.Key{}, nil
	}
	if n, err := strconv.Atoi(string(raw)); err == nil && n >= 0 {
		return addr.Index(n), nil
	}
	var name string
	if json.Unmarshal(raw, &name) != nil {
		return addr.Key{}, fmt.Errorf("its index_key %s is neither a string nor a whole number from 0 up", raw)
	}
	return addr.Name(name), nil
}

func decodeAddr(f fileAddr) (addr.Object, error) {
	i, err := addr.ParseInstance(f.Instance)
	return addr.Object{Instance: i, Deposed: f.Deposed}, err
}

func decodeCall(f fileCall) (Call, error) {
	a, err := decodeAddr(f.fileAddr)
	return Call{Addr: a, Action: f.Action, Arguments: f.Arguments, Note: f.Note, Resumable: f.Resumable}, err
}

func decodeOutput(f fileOutput) (_ Output, err error) {
	defer func() {
		if recover() != nil { // go-cty panics on an optional attribute that the object lacks.
			err = errors.New("its type is malformed")
		}
	}()
	// The memory that go-cty needs grows with the square of the depth. A type's JSON has two brackets for each level of a value.
	if depth, _ := syntax.Extent([]byte(f.Type)); depth > 2*syntax.MaxNesting+1 {
		return Output{}, errors.New("its type is nested too deeply")
	}
	ty, err := ctyjson.UnmarshalType(f.Type)
	if err != nil {
		return Output{}, fmt.Errorf("its type is malformed: %w", err)
	}
	v, err := unmarshalValue(f.Value, ty)
	return Output{Value: v, Sensitive: f.Sensitive}, err
}

func decodeChecks(encoded []fileCheck) []Check {
	var checks []Check
	for _, f := range encoded {
		c := Check{Kind: f.Kind, Addr: f.Addr, Status: f.Status}
		for _, i := range f.Instances {
			c.Instances = append(c.Instances, CheckInstance(i))
		}
		checks = append(checks, c)
	}
	return checks
}
