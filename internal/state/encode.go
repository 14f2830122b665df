package state

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"

	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/loam/loam/internal/addr"
)

// Encode returns the state as a format 4 file. Equal states give equal bytes.
// Dependencies that would close a cycle are left out.
func Encode(s *State) ([]byte, error) {
	return encodeAcyclic(withoutCycles(s))
}

// EncodeTo is Encode for a writer. It holds the text of only one resource at a time.
func EncodeTo(w io.Writer, s *State) error { return writeAcyclic(w, withoutCycles(s)) }

func encodeAcyclic(s *State) ([]byte, error) {
	// A buffer that has to grow holds its text twice. This much is usual for the keys, the addresses and the notes of an object.
	const perObject = 512
	size := 0
	for _, o := range s.Objects {
		size += perObject + len(o.Attributes) + 2*len(o.Private) + o.Dependencies.TextLen() + len(`"",`)*o.Dependencies.Len()
	}
	text := bytes.NewBuffer(make([]byte, 0, size))
	err := writeAcyclic(text, s)
	return text.Bytes(), err
}

func writeAcyclic(w io.Writer, s *State) error {
	// The resources go between the start of a file that has nothing after them, and the end of one that has nothing before them.
	const resources = `"resources":[`
	head := file{
		Version: formatVersion, WriterVersion: writerVersion, Serial: s.Serial, Lineage: s.Lineage,
		Outputs: map[string]fileOutput{}, Resources: []fileResource{},
	}
	for name, o := range s.Outputs {
		var err error
		head.Outputs[name], err = encodeOutput(o)
		if err != nil {
			return fmt.Errorf("output %q: %w", name, err)
		}
	}
	text, err := json.Marshal(head)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	_, _ = out.Write(text[:bytes.LastIndex(text, []byte(resources))+len(resources)]) // Flush reports the errors of all writes.
	extras, lists := fileExtras{Version: extrasVersion, InDoubt: encodeCalls(s.InDoubt)}, &listEncoder{}
	for i, members := range byResource(s) {
		text, err = json.Marshal(encodeResource(s, members, &extras, lists))
		if err != nil {
			return err
		}
		if i > 0 {
			_ = out.WriteByte(',')
		}
		_, _ = out.Write(text)
	}
	tail := file{Resources: []fileResource{}, Checks: encodeChecks(s.Checks)}
	if len(extras.InDoubt)+len(extras.Providers)+len(extras.Objects) > 0 {
		tail.Extras = &extras
	}
	text, err = json.Marshal(tail)
	if err != nil {
		return err
	}
	_, text, _ = bytes.Cut(text, []byte(resources))
	_, _ = out.Write(text)
	_ = out.WriteByte('\n')
	return out.Flush()
}

// byResource groups the addresses of the objects by resource, all sorted.
func byResource(s *State) [][]addr.Object {
	groups := map[addr.Instance][]addr.Object{}
	for a := range s.Objects {
		r := a.WithKey(addr.Key{})
		groups[r] = append(groups[r], a)
	}
	sorted := make([][]addr.Object, 0, len(groups))
	for _, members := range groups {
		slices.SortFunc(members, addr.Object.Compare)
		sorted = append(sorted, members)
	}
	slices.SortFunc(sorted, func(a, b []addr.Object) int { return a[0].Compare(b[0]) })
	return sorted
}

func encodeResource(s *State, members []addr.Object, extras *fileExtras, lists *listEncoder) fileResource {
	first := members[0]
	r := fileResource{Module: string(first.Module), Mode: first.Mode.String(), Type: first.Type, Name: first.Name}
	shared := s.Objects[first].Provider
	keyed := slices.ContainsFunc(members, func(a addr.Object) bool { return s.Objects[a].Provider.Key.Kind != addr.NoKey })
	if !keyed {
		r.Provider = shared.Spelled(s.Hosts)
	}
	for _, a := range members {
		o := s.Objects[a]
		f := encodeObject(o, lists)
		f.Key, f.Deposed = encodeKey(a.Key), a.Deposed
		shared.Key = o.Provider.Key
		if keyed {
			f.Provider = shared.Spelled(s.Hosts)
		}
		if o.Provider != shared {
			extras.Providers = append(extras.Providers, fileProvider{encodeAddr(a), o.Provider.Spelled(s.Hosts)})
		}
		f.Notes = (Notes{})
		if !o.Notes.IsZero() {
			extras.Objects = append(extras.Objects, fileNotes{encodeAddr(a), o.Notes})
		}
		r.Instances = append(r.Instances, f)
	}
	return r
}

// listEncoder remembers the JSON of the last list of dependencies, as objects that are next to each other often have the same.
type listEncoder struct {
	last addr.BlockSet
	text borrowedJSON
}

func (e *listEncoder) encode(set addr.BlockSet) borrowedJSON {
	if set.IsEmpty() {
		return nil
	}
	if set != e.last {
		e.last = set
		e.text, _ = json.Marshal(set.Texts()) // Strings cannot fail.
	}
	return e.text
}

// encodeObject leaves the address and the provider to its caller.
func encodeObject(o *Object, lists *listEncoder) fileObject {
	f := fileObject{
		SchemaVersion: o.SchemaVersion, Attributes: o.Attributes, Flat: o.Flat, Private: o.Private,
		Identity: o.Identity, IdentityVersion: o.IdentityVersion,
		CreateBeforeDestroy: o.CreateBeforeDestroy, SkipDestroy: o.Forget, Notes: o.Notes,
		Sensitive: make([]json.RawMessage, len(o.Sensitive)), Dependencies: lists.encode(o.Dependencies),
	}
	if o.Tainted {
		f.Status = "tainted"
	}
	for i, path := range o.Sensitive {
		f.Sensitive[i] = EncodePath(path)
	}
	slices.SortFunc(f.Sensitive, func(a, b json.RawMessage) int { return bytes.Compare(a, b) })
	return f
}

// EncodeObject returns one object as JSON, with its provider and without its address.
func EncodeObject(o *Object) (json.RawMessage, error) {
	f := encodeObject(o, &listEncoder{})
	f.Provider = o.Provider.String()
	return json.Marshal(f)
}

func encodeKey(k addr.Key) json.RawMessage {
	switch k.Kind {
	case addr.IntKey:
		return strconv.AppendInt(nil, int64(k.Int), 10)
	case addr.StringKey:
		text, _ := json.Marshal(k.Str) // A string cannot fail.
		return text
	}
	return nil
}

func encodeAddr(a addr.Object) fileAddr { return fileAddr{a.Instance.String(), a.Deposed} }

func encodeCalls(calls []Call) []fileCall {
	var encoded []fileCall
	for _, c := range sortedCalls(calls) {
		encoded = append(encoded, fileCall{encodeAddr(c.Addr), c.Action, c.Arguments, c.Note, c.Resumable})
	}
	return encoded
}

func encodeOutput(o Output) (f fileOutput, err error) {
	f.Sensitive = o.Sensitive
	f.Value, err = ctyjson.Marshal(o.Value, o.Value.Type())
	if err != nil {
		return f, err
	}
	f.Type, err = ctyjson.MarshalType(o.Value.Type())
	return f, err
}

func encodeChecks(checks []Check) []fileCheck {
	var encoded []fileCheck
	for _, c := range checks {
		f := fileCheck{Kind: c.Kind, Addr: c.Addr, Status: c.Status}
		for _, i := range c.Instances {
			f.Instances = append(f.Instances, fileCheckInstance(i))
		}
		slices.SortFunc(f.Instances, func(a, b fileCheckInstance) int { return cmp.Compare(a.Addr, b.Addr) })
		encoded = append(encoded, f)
	}
	slices.SortFunc(encoded, func(a, b fileCheck) int { return cmp.Compare(a.Addr, b.Addr) })
	return encoded
}
