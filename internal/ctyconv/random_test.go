package ctyconv

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/zclconf/go-cty/cty"
)

// generator makes random values and types. Its values tend to be alike, so that most have a type in common.
type generator struct{ *rand.Rand }

func newGenerator(seed int) generator { return generator{rand.New(rand.NewPCG(uint64(seed), 0))} }

func pick[T any](g generator, choices ...T) T { return choices[g.IntN(len(choices))] }

// constraint returns a type as a variable may have it.
func (g generator) constraint(depth int) cty.Type {
	if depth == 0 {
		return pick(g, cty.String, cty.String, cty.Number, cty.Bool, cty.DynamicPseudoType, cty.DynamicPseudoType)
	}
	inner := func() cty.Type { return g.constraint(pick(g, depth-1, g.IntN(depth))) }
	switch g.IntN(7) {
	case 0:
		return cty.Tuple([]cty.Type{inner(), inner()})
	case 1:
		return cty.Object(map[string]cty.Type{"k0": inner(), "k1": inner()})
	case 2:
		return cty.ObjectWithOptionalAttrs(map[string]cty.Type{"k0": inner(), "k1": inner()}, []string{"k1"})
	}
	return pick(g, cty.List, cty.List, cty.Map, cty.Map, cty.Set)(inner())
}

// value returns a value that mostly fits a type.
func (g generator) value(ty cty.Type) cty.Value {
	v := g.knownValue(ty)
	switch g.IntN(40) {
	case 0:
		v = cty.NullVal(v.Type())
	case 1:
		v = cty.UnknownVal(v.Type())
	case 2:
		v = cty.UnknownVal(v.Type()).RefineNotNull()
	case 3, 4:
		v = pick(g, cty.DynamicVal, cty.NullVal(cty.DynamicPseudoType))
	case 5:
		v = g.knownValue(g.constraint(g.IntN(2)))
	case 6:
		v = cty.UnknownValWithNestedMarks(v.Type(), slices.Values([]any{"nested"}))
	case 7:
		if v.Type().IsCollectionType() {
			v = cty.UnknownVal(v.Type()).Refine().NotNull().CollectionLengthLowerBound(1).CollectionLengthUpperBound(5).NewValue()
		}
	case 8:
		v = EmptyOrNull(v.Type())
	}
	if g.IntN(10) == 0 {
		return v.Mark(pick(g, "a", "b"))
	}
	return v
}

func (g generator) knownValue(ty cty.Type) cty.Value {
	if ty == cty.DynamicPseudoType || ty.IsPrimitiveType() {
		if ty == cty.Bool {
			return pick(g, cty.True, cty.False, cty.StringVal("true"))
		}
		return pick(g, cty.StringVal("1"), cty.StringVal("2"), cty.Zero)
	}
	parts := partTypes(ty)
	length := len(parts)
	if ty.IsCollectionType() || g.IntN(6) == 0 {
		length = g.IntN(5)
	}
	values, byKey := make([]cty.Value, length), map[string]cty.Value{}
	for i := range values {
		values[i] = g.value(parts[i%len(parts)])
		byKey[fmt.Sprint("k", i)] = values[i]
	}
	collect := length > 0 && len(typesOf(values)) == 1 && g.IntN(2) == 0
	switch {
	case isMapping(ty) && collect:
		return cty.MapVal(byKey)
	case isMapping(ty):
		return cty.ObjectVal(byKey)
	case collect:
		return pick(g, cty.ListVal, cty.ListVal, cty.SetVal)(values)
	}
	return cty.TupleVal(values)
}
