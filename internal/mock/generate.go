package mock

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/loam/loam/internal/addr"
	"github.com/loam/loam/internal/ctyconv"
	"github.com/loam/loam/internal/schema"
)

// generator fills in computed attributes. In its methods, given is the test's value for the same place, or cty.NilVal.
type generator struct {
	seed string
	// unknownIsOpen fills in the attributes that are unknown. Otherwise it is those that are null.
	unknownIsOpen bool
	// unorderedSets gives all elements of a set the same strings. A plan needs that, as their order changes when unknowns become known.
	unorderedSets bool
}

// complete fills in the open computed attributes of an object, at any depth.
func (g generator) complete(attributes map[string]*schema.Attribute, blocks map[string]*schema.NestedBlock, v, given cty.Value, path string) (cty.Value, error) {
	if !v.IsKnown() || v.IsNull() || v.LengthInt() == 0 {
		return v, nil
	}
	values := v.AsValueMap()
	for _, name := range slices.Sorted(maps.Keys(values)) {
		var err error
		value, own, at := values[name], member(given, name), path+"."+name
		switch a, b := attributes[name], blocks[name]; {
		case b != nil:
			value, err = g.completeNested(b.Attributes, b.Blocks, b.Nesting, value, own, at)
		case a.Computed && (g.unknownIsOpen && !value.IsKnown() || !g.unknownIsOpen && value.IsNull()):
			if ty := a.ImpliedType(); a.Nested != nil && (ty.IsListType() || ty.IsSetType()) && isKeyed(own) {
				own = cty.NilVal // It is for each element, and there are none.
			}
			value, err = g.generate(a.ImpliedType(), own, at)
		case a.Nested != nil:
			value, err = g.completeNested(a.Nested.Attributes, nil, a.Nested.Nesting, value, own, at)
		}
		if err != nil {
			return cty.NilVal, err
		}
		values[name] = value
	}
	return cty.ObjectVal(values), nil
}

// completeNested completes each object of a nested block or attribute. One given object serves them all, and a list serves them by position.
func (g generator) completeNested(attributes map[string]*schema.Attribute, blocks map[string]*schema.NestedBlock, nesting schema.Nesting, v, given cty.Value, path string) (cty.Value, error) {
	if nesting == schema.Single || nesting == schema.Group {
		return g.complete(attributes, blocks, v, given, path)
	}
	if !v.IsKnown() || v.IsNull() || v.LengthInt() == 0 {
		return v, nil
	}
	var byPosition []cty.Value
	if isSequence(given) {
		byPosition = given.AsValueSlice()
	}
	return mapElements(v, v.Type(), path, func(i int, element cty.Value, at string) (cty.Value, error) {
		own := given
		if i < len(byPosition) {
			own = byPosition[i]
		}
		if nesting == schema.Set && g.unorderedSets {
			at = path
		}
		return g.complete(attributes, blocks, element, own, at)
	})
}

// generate returns a value of a type. What given leaves out, at any depth, is made up.
func (g generator) generate(ty cty.Type, given cty.Value, path string) (cty.Value, error) {
	absent := given.Type() == cty.NilType
	switch {
	case ty.IsObjectType() && (absent || isKeyed(given)):
		values := map[string]cty.Value{}
		for _, name := range slices.Sorted(maps.Keys(ty.AttributeTypes())) {
			v, err := g.generate(ty.AttributeType(name), member(given, name), path+"."+name)
			if err != nil {
				return cty.NilVal, err
			}
			values[name] = v
		}
		return cty.ObjectVal(values), nil
	case absent:
		return g.madeUp(ty, path), nil
	case ty.IsMapType() && isKeyed(given), (ty.IsListType() || ty.IsSetType()) && isSequence(given):
		return mapElements(given, ty, path, func(_ int, element cty.Value, at string) (cty.Value, error) {
			return g.generate(ty.ElementType(), element, at)
		})
	}
	return convertAt(given, ty, path)
}

func (g generator) madeUp(ty cty.Type, path string) cty.Value {
	switch ty {
	case cty.String:
		const alphabet, length = "abcdefghijklmnopqrstuvwxyz0123456789", 8
		digest := sha256.Sum256([]byte(g.seed + path))
		text := digest[:length]
		for i, b := range text {
			text[i] = alphabet[int(b)%len(alphabet)]
		}
		return cty.StringVal(string(text))
	case cty.Number:
		return cty.Zero
	case cty.Bool:
		return cty.False
	}
	return ctyconv.EmptyOrNull(ty)
}

// mapElements passes each element of v through f, and gives the result the type ty. If that is no collection, the elements decide it.
func mapElements(v cty.Value, ty cty.Type, path string, f func(i int, element cty.Value, path string) (cty.Value, error)) (cty.Value, error) {
	var sequence []cty.Value
	keyed := map[string]cty.Value{}
	for key, element := range v.Elements() {
		step := addr.Index(len(sequence))
		if isKeyed(v) {
			step = addr.Name(key.AsString())
		}
		element, err := f(len(sequence), element, path+step.String())
		if err != nil {
			return cty.NilVal, err
		}
		sequence, keyed[step.Str] = append(sequence, element), element
	}
	result := cty.TupleVal(sequence)
	if isKeyed(v) {
		result = cty.ObjectVal(keyed)
	}
	if !ty.IsCollectionType() {
		return result, nil
	}
	return convertAt(result, ty, path)
}

func convertAt(v cty.Value, ty cty.Type, path string) (cty.Value, error) {
	converted, err := convert.Convert(v, ty)
	if err != nil {
		return cty.NilVal, fmt.Errorf("%s must be of type %s", path[1:], ty.FriendlyNameForConstraint())
	}
	return converted, nil
}

func isKeyed(v cty.Value) bool {
	return v.Type() != cty.NilType && !v.IsNull() && (v.Type().IsObjectType() || v.Type().IsMapType())
}

func isSequence(v cty.Value) bool {
	return v.Type() != cty.NilType && !v.IsNull() && v.CanIterateElements() && !isKeyed(v)
}

// member returns what an object or a map has under a name, or cty.NilVal.
func member(v cty.Value, name string) cty.Value {
	switch {
	case !isKeyed(v):
	case v.Type().IsObjectType() && v.Type().HasAttribute(name):
		return v.GetAttr(name)
	case v.Type().IsMapType() && v.HasIndex(cty.StringVal(name)).True():
		return v.Index(cty.StringVal(name))
	}
	return cty.NilVal
}

// Ineffective returns the sorted names in a test's values that a resource does not take from them, as it computes no such attribute.
func Ineffective(block *schema.Block, values cty.Value) (names []string) {
	if !isKeyed(values) {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(values.AsValueMap())) {
		if a := block.Attributes[name]; block.Blocks[name] == nil && (a == nil || !a.Computed && a.Nested == nil) {
			names = append(names, name)
		}
	}
	return names
}
