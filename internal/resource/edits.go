package resource

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/loam/loam/internal/mark"
	"github.com/loam/loam/internal/schema"
	"github.com/loam/loam/internal/syntax"
)

// Edit is a part of an object that a change gives a known, new value. Its path is one that ignore_changes accepts.
type Edit struct {
	Path cty.Path
	// Before and After have no marks. A key that a map lacks is null.
	Before, After cty.Value
	// Secret is set if either holds a sensitive value.
	Secret bool
}

// Edits returns where two objects differ, sorted by path. The attributes that hidden names count as sensitive.
func Edits(before, after cty.Value, hidden []string) (edits []Edit) {
	var compare func(path cty.Path, a, b cty.Value)
	compare = func(path cty.Path, a, b cty.Value) {
		if !b.IsKnown() || a.RawEquals(b) {
			return
		}
		secret := len(path) == 1 && slices.ContainsFunc(hidden, func(name string) bool { return path.Equals(cty.GetAttrPath(name)) })
		if steps := commonSteps(a, b); len(steps) > 0 && !secret {
			for _, step := range steps {
				compare(append(slices.Clip(path), step), partOf(a, step), partOf(b, step))
			}
			return
		}
		e := Edit{path, Plain(a), Plain(b), secret || mark.Sensitive.In(a) || mark.Sensitive.In(b)}
		if len(path) > 0 && !Equal(e.Before, e.After) {
			edits = append(edits, e)
		}
	}
	compare(nil, before, after)
	return edits
}

// commonSteps returns the steps to the parts of two maps or objects, or of two lists of as many objects. Other values change as a whole.
func commonSteps(a, b cty.Value) (steps []cty.PathStep) {
	opens := func(v cty.Value) bool { return !v.IsMarked() && v.IsKnown() && !v.IsNull() }
	switch ty := b.Type(); {
	case !opens(a) || !opens(b):
	case ty.IsMapType() && a.Type().IsMapType(), ty.IsObjectType() && a.Type().IsObjectType():
		keys := slices.AppendSeq(slices.Collect(maps.Keys(a.AsValueMap())), maps.Keys(b.AsValueMap()))
		slices.Sort(keys)
		for _, key := range slices.Compact(keys) {
			if ty.IsObjectType() && syntax.IsIdentifier(key) {
				steps = append(steps, cty.GetAttrStep{Name: key})
			} else {
				steps = append(steps, cty.IndexStep{Key: cty.StringVal(key)})
			}
		}
	case ty.IsListType() && ty.Equals(a.Type()) && ty.ElementType().IsObjectType() && a.LengthInt() == b.LengthInt():
		for i := range b.LengthInt() {
			steps = append(steps, cty.IndexStep{Key: cty.NumberIntVal(int64(i))})
		}
	}
	return steps
}

// partOf returns null for a part that is not there.
func partOf(v cty.Value, step cty.PathStep) cty.Value {
	if index, ok := step.(cty.IndexStep); ok && v.Type().IsObjectType() && index.Key.Type() == cty.String {
		step = cty.GetAttrStep{Name: index.Key.AsString()}
	}
	part, err := step.Apply(v)
	if err != nil {
		return cty.NullVal(cty.DynamicPseudoType)
	}
	return part
}

// Restores reports whether the edit gives its part the value that it has in an object.
func (e Edit) Restores(object cty.Value) bool {
	v := Plain(object)
	for _, step := range e.Path {
		v = partOf(v, step)
	}
	return Equal(v, e.After)
}

// Digest identifies an edit by its path and both values. That of a secret covers the path alone, so nobody can test a guess against it.
func (e Edit) Digest() string {
	lines := []byte(schema.PathString(e.Path) + "\n")
	if !e.Secret {
		for _, v := range []cty.Value{e.Before, schema.UnknownAsNull(e.After)} {
			text, err := ctyjson.SimpleJSONValue{Value: v}.MarshalJSON()
			if err != nil {
				text = []byte(v.GoString()) // JSON cannot hold an infinite number.
			}
			lines = fmt.Appendf(lines, "%s\n", text)
		}
	}
	sum := sha256.Sum256(lines)
	return hex.EncodeToString(sum[:8])
}

// mostEditsNoted bounds what the state holds about the last change to an object.
const mostEditsNoted = 32

// EditDigests returns what state.Notes.Applied holds after a change. It leaves out what the provider has chosen, and not the configuration.
func (r *Instance) EditDigests(before, after, config cty.Value, hidden []string) (digests []string) {
	for _, e := range Edits(before, after, hidden) {
		if a := r.Schema.Block.Attributes[schema.PathString(e.Path[:1])]; a != nil && a.Computed && partOf(config, e.Path[0]).IsNull() {
			continue
		}
		digests = append(digests, e.Digest())
		if len(digests) == mostEditsNoted {
			break
		}
	}
	return digests
}
