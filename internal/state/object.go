package state

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/loam/loam/internal/mark"
)

// Decode returns the attributes as a value of the schema's type, with mark.Sensitive on the Sensitive paths.
// The object must have been written or upgraded with that schema.
func (o *Object) Decode(ty cty.Type) (cty.Value, error) {
	if o.Attributes == nil {
		return cty.NilVal, errors.New("the object is stored in the flat form of old states, which only its provider can read; run a refresh")
	}
	v, err := ctyjson.Unmarshal(o.Attributes, ty)
	if err != nil {
		return cty.NilVal, fmt.Errorf("the stored attributes do not fit the provider's schema: %w", err)
	}
	return mark.Sensitive.Apply(v, o.Sensitive), nil
}

// Equal reports whether two objects, either of which may be nil, would be stored alike.
func (o *Object) Equal(p *Object) bool {
	if o == p || o == nil || p == nil {
		return o == p
	}
	return o.Provider == p.Provider && o.SchemaVersion == p.SchemaVersion && o.IdentityVersion == p.IdentityVersion &&
		o.Tainted == p.Tainted && o.CreateBeforeDestroy == p.CreateBeforeDestroy && o.Forget == p.Forget &&
		bytes.Equal(o.Private, p.Private) && o.Dependencies == p.Dependencies && maps.Equal(o.Flat, p.Flat) &&
		sameJSON(o.Attributes, p.Attributes) && sameJSON(o.Identity, p.Identity) &&
		samePaths(o.Sensitive, p.Sensitive) && o.Notes.equal(p.Notes)
}

// sameJSON overlooks white space, which Terraform writes and OpenTofu does not.
func sameJSON(a, b json.RawMessage) bool {
	if bytes.Equal(a, b) {
		return true
	}
	var x, y bytes.Buffer
	return json.Compact(&x, a) == nil && json.Compact(&y, b) == nil && bytes.Equal(x.Bytes(), y.Bytes())
}

func samePaths(a, b []cty.Path) bool {
	return slices.EqualFunc(a, b, cty.Path.Equals) || cty.NewPathSet(a...).Equal(cty.NewPathSet(b...))
}

func (o Output) equal(p Output) bool {
	return o.Sensitive == p.Sensitive && o.Value.RawEquals(p.Value)
}

func (c Call) equal(d Call) bool {
	return c.Addr == d.Addr && c.Action == d.Action && sameJSON(c.Arguments, d.Arguments) && sameJSON(c.Note, d.Note) && c.Resumable == d.Resumable
}

// Equal reports whether two states hold the same, whatever their lineage, serial and writer.
func (s *State) Equal(t *State) bool {
	if !maps.EqualFunc(s.Objects, t.Objects, (*Object).Equal) || !maps.EqualFunc(s.Outputs, t.Outputs, Output.equal) ||
		!sameChecks(s.Checks, t.Checks) || !slices.EqualFunc(sortedCalls(s.InDoubt), sortedCalls(t.InDoubt), Call.equal) {
		return false
	}
	for _, o := range s.Objects {
		if p := o.Provider.Provider; cmp.Or(s.Hosts[p], p.Host) != cmp.Or(t.Hosts[p], p.Host) {
			return false
		}
	}
	return true
}

func sortedCalls(calls []Call) []Call {
	return slices.SortedFunc(slices.Values(calls), func(a, b Call) int { return a.Addr.Compare(b.Addr) })
}

func sameChecks(a, b []Check) bool {
	return slices.EqualFunc(encodeChecks(a), encodeChecks(b), func(x, y fileCheck) bool {
		return x.Kind == y.Kind && x.Addr == y.Addr && x.Status == y.Status &&
			slices.EqualFunc(x.Instances, y.Instances, func(i, j fileCheckInstance) bool {
				return i.Addr == j.Addr && i.Status == j.Status && slices.Equal(i.Failures, j.Failures)
			})
	})
}

// Apply makes the edits, in order.
func (s *State) Apply(edits ...Edit) {
	for _, e := range edits {
		if e.Object == nil {
			delete(s.Objects, e.Addr)
		} else {
			s.Objects[e.Addr] = e.Object
		}
	}
}
