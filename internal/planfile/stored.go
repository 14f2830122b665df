package planfile

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/loam/loam/internal/addr"
	"github.com/loam/loam/internal/plan"
	"github.com/loam/loam/internal/state"
)

// Each stored type embeds the type that it stands for, and hides only those fields that
// encoding/json cannot handle. TestEveryFieldIsStored notices a field that needs hiding.

type storedFile struct {
	File
	Plan    storedPlan `json:",omitzero"`
	Backend storedBackend
	Set     *storedSet `json:",omitempty"`
	Types   []json.RawMessage
}

type storedBackend struct {
	Backend
	Settings map[string]*value
}

type storedPlan struct {
	plan.Plan
	Variables map[string]*value
	// Prior is absent in a plan of several root modules, each of which has its own.
	Prior *storedState `json:",omitempty"`
	// Hosts also has the providers that have no object in Prior yet.
	Hosts       []storedHost
	Drift       []storedChange
	Changes     []storedChange     `json:",omitempty"`
	Steps       []plan.Step        `json:",omitempty"`
	Invocations []storedInvocation `json:",omitempty"`
	Previews    []storedPreview    `json:",omitempty"`
	Outputs     []storedOutput
	Relevant    []storedAttribute
}

// storedState is a state as its file holds it. It keeps no copy of the text, which can be far larger than the state in memory.
type storedState struct{ state *state.State }

func (s *storedState) MarshalJSON() ([]byte, error) { return state.Encode(s.state) }

func (s *storedState) UnmarshalJSON(text []byte) (err error) {
	s.state, err = state.Decode(text)
	if err != nil {
		return fmt.Errorf("its state: %w", err)
	}
	return nil
}

type storedHost struct {
	Provider addr.Provider
	Host     string
}

type storedChange struct {
	plan.Change
	Before, After                 *value
	BeforeIdentity, AfterIdentity *value            `json:",omitempty"`
	ReplacePaths                  []json.RawMessage `json:",omitempty"`
	Import                        *storedImport     `json:",omitempty"`
	Link                          *storedLink       `json:",omitempty"`
}

type storedPreview struct {
	plan.Preview
	Change storedChange
}

type storedInvocation struct {
	plan.Invocation
	Config *value
}

type storedLink struct {
	plan.Link
	Base *value
}

type storedImport struct {
	plan.Import
	Identity *value
	Object   json.RawMessage `json:",omitempty"`
}

type storedOutput struct {
	plan.OutputChange
	Before, After *value
}

type storedAttribute struct {
	plan.Attribute
	Path json.RawMessage
}

func convert[A, B any](list []A, f func(A) B) []B {
	out := slices.Grow([]B(nil), len(list))
	for _, a := range list {
		out = append(out, f(a))
	}
	return out
}

func convertMap[A, B any](m map[string]A, f func(A) B) map[string]B {
	out := make(map[string]B, len(m))
	for _, name := range slices.Sorted(maps.Keys(m)) {
		out[name] = f(m[name])
	}
	return out
}

// encodeText writes a storedFile. Its longest lists and its state go first, one element at a time, as encoding/json would hold all their text.
func encodeText(w io.Writer, f *File) error {
	e, out, p := &encoder{index: map[string]int{}}, bufio.NewWriter(w), f.Plan
	_, _ = out.WriteString(`{"Plan":{`) // Flush reports the errors of all writes.
	e.note(writeList(out, "Changes", p.Changes, e.change))
	e.note(writeList(out, "Steps", p.Steps, func(s plan.Step) plan.Step { return s }))
	if f.Set == nil {
		_, _ = out.WriteString(`"Prior":`)
		e.note(state.EncodeTo(out, p.Prior))
		_ = out.WriteByte(',')
	}
	e.note(writeFields(out, storedPlan{
		Plan: *p, Variables: convertMap(p.Variables, e.value),
		Hosts:       storedHosts(p.Prior),
		Drift:       convert(p.Drift, e.change),
		Previews:    convert(p.Previews, func(v *plan.Preview) storedPreview { return storedPreview{*v, e.change(v.Change)} }),
		Invocations: convert(p.Invocations, func(i *plan.Invocation) storedInvocation { return storedInvocation{*i, e.value(i.Config)} }),
		Outputs: convert(p.Outputs, func(o *plan.OutputChange) storedOutput {
			return storedOutput{*o, e.value(o.Before), e.value(o.After)}
		}),
		Relevant: convert(p.Relevant, func(a plan.Attribute) storedAttribute {
			return storedAttribute{a, state.EncodePath(a.Path)}
		}),
	}))
	_ = out.WriteByte(',')
	backend, set := e.backend(f.Backend), e.set(f.Set)
	e.note(writeFields(out, storedFile{File: *f, Backend: backend, Set: set, Types: e.types}))
	return errors.Join(e.err, out.Flush())
}

func storedHosts(s *state.State) []storedHost {
	return convert(slices.SortedFunc(maps.Keys(s.Hosts), addr.Provider.Compare), func(provider addr.Provider) storedHost {
		return storedHost{provider, s.Hosts[provider]}
	})
}

func (e *encoder) backend(b Backend) storedBackend {
	return storedBackend{b, convertMap(b.Settings, e.value)}
}

// state returns an empty one after an error.
func (d *decoder) state(stored *storedState, hosts []storedHost) *state.State {
	if stored == nil {
		d.note(errors.New("it has no state"))
		return state.New()
	}
	s := stored.state
	for _, h := range hosts {
		s.Hosts[h.Provider] = h.Host
	}
	return s
}

func (d *decoder) backend(s storedBackend) Backend {
	return Backend{s.Type, convertMap(s.Settings, d.value)}
}

// writeList writes a field and a comma, unless the list is empty.
func writeList[A, B any](out *bufio.Writer, name string, list []A, stored func(A) B) error {
	before, elements := `"`+name+`":[`, json.NewEncoder(out)
	for _, element := range list {
		_, _ = out.WriteString(before)
		if err := elements.Encode(stored(element)); err != nil {
			return err
		}
		before = ","
	}
	if len(list) > 0 {
		_, _ = out.WriteString("],")
	}
	return nil
}

// writeFields ends an open object with the fields of a struct.
func writeFields[T storedFile | storedPlan](out *bufio.Writer, fields T) error {
	text, err := json.Marshal(fields)
	if err == nil {
		_, err = out.Write(text[len("{"):])
	}
	return err
}

func (e *encoder) change(c *plan.Change) storedChange {
	s := storedChange{
		Change: *c, Before: e.value(c.Before), After: e.value(c.After),
		BeforeIdentity: e.value(c.BeforeIdentity), AfterIdentity: e.value(c.AfterIdentity),
		ReplacePaths: convert(c.ReplacePaths, state.EncodePath),
	}
	if c.Link != nil {
		s.Link = &storedLink{*c.Link, e.value(c.Link.Base)}
	}
	if c.Import != nil {
		s.Import = &storedImport{Import: *c.Import, Identity: e.value(c.Import.Identity)}
		if c.Import.Object != nil {
			var err error
			s.Import.Object, err = state.EncodeObject(c.Import.Object)
			e.note(err)
		}
	}
	return s
}

func restore(s *storedFile) (*File, error) {
	d := newDecoder(s.Types)
	f, p := s.File, s.Plan.Plan
	if s.Set == nil {
		p.Prior = d.state(s.Plan.Prior, s.Plan.Hosts)
	} else {
		f.Set = d.set(s.Set)
		p.Prior = f.Set.union().Merged()
	}
	p.Variables, p.Steps = convertMap(s.Plan.Variables, d.value), s.Plan.Steps
	p.Drift, p.Changes = convert(s.Plan.Drift, d.change), convert(s.Plan.Changes, d.change)
	p.Previews = convert(s.Plan.Previews, func(v storedPreview) *plan.Preview {
		v.Preview.Change = d.change(v.Change)
		return &v.Preview
	})
	p.Invocations = convert(s.Plan.Invocations, func(i storedInvocation) *plan.Invocation {
		i.Invocation.Config = d.value(i.Config)
		return &i.Invocation
	})
	p.Outputs = convert(s.Plan.Outputs, func(o storedOutput) *plan.OutputChange {
		o.OutputChange.Before, o.OutputChange.After = d.value(o.Before), d.value(o.After)
		return &o.OutputChange
	})
	p.Relevant = convert(s.Plan.Relevant, func(a storedAttribute) plan.Attribute {
		a.Attribute.Path = d.path(a.Path)
		return a.Attribute
	})
	f.Plan, f.Backend = &p, d.backend(s.Backend)
	if f.Config == nil && f.Set == nil {
		d.note(errors.New("it has no configuration"))
	}
	d.note(f.checkRoots())
	if !p.CausesAreSound() {
		d.note(errors.New("its causes are out of order"))
	}
	for i, step := range p.Steps {
		if slices.ContainsFunc(step.After, func(j int) bool { return j < 0 || j >= i }) {
			d.note(errors.New("its steps are out of order"))
		}
		if step.Kind == plan.StepInvoke && (step.Invocation < 0 || step.Invocation >= len(p.Invocations)) {
			d.note(errors.New("a step names an action that it does not have"))
		}
	}
	return &f, d.err
}

func (d *decoder) change(s storedChange) *plan.Change {
	c := s.Change
	c.Before, c.After = d.value(s.Before), d.value(s.After)
	c.BeforeIdentity, c.AfterIdentity = d.value(s.BeforeIdentity), d.value(s.AfterIdentity)
	c.ReplacePaths = convert(s.ReplacePaths, d.path)
	if s.Link != nil {
		c.Link = &s.Link.Link
		c.Link.Base = d.value(s.Link.Base)
	}
	if s.Import != nil {
		c.Import = &s.Import.Import
		c.Import.Identity = d.value(s.Import.Identity)
		if s.Import.Object != nil {
			var err error
			c.Import.Object, err = state.DecodeObject(s.Import.Object)
			d.note(err)
		}
	}
	return &c
}
