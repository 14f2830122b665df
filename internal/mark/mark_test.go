package mark

import (
	"slices"
	"testing"

	"github.com/zclconf/go-cty/cty"
)

func TestAnyAgreesWithContainsMarked(t *testing.T) {
	wrappers := []func(cty.Value) cty.Value{
		func(v cty.Value) cty.Value { return v },
		func(v cty.Value) cty.Value { return cty.ListVal([]cty.Value{cty.NullVal(v.Type()), v}) },
		func(v cty.Value) cty.Value { return cty.SetVal([]cty.Value{v}) },
		func(v cty.Value) cty.Value { return cty.TupleVal([]cty.Value{cty.True, v}) },
		func(v cty.Value) cty.Value { return cty.MapVal(map[string]cty.Value{"k": v}) },
		func(v cty.Value) cty.Value { return cty.ObjectVal(map[string]cty.Value{"a": cty.DynamicVal, "b": v}) },
		func(v cty.Value) cty.Value { return cty.ListVal([]cty.Value{v}).Index(cty.UnknownVal(cty.Number)) },
	}
	for _, leaf := range []cty.Value{cty.StringVal("x"), cty.NullVal(cty.String), cty.UnknownVal(cty.String), cty.EmptyObjectVal} {
		for _, inner := range wrappers {
			for _, outer := range wrappers {
				for _, v := range []cty.Value{outer(inner(leaf)), outer(inner(leaf.Mark(Sensitive)))} {
					if Any(v) != v.ContainsMarked() {
						t.Errorf("Any(%#v) is %t", v, Any(v))
					}
				}
			}
		}
	}
}

func TestApplyAgreesWithMarkWithPaths(t *testing.T) {
	object := func(a, b cty.Value) cty.Value { return cty.ObjectVal(map[string]cty.Value{"a": a, "b": b}) }
	inner := object(cty.True, cty.SetVal([]cty.Value{cty.True}))
	parts := []cty.Value{cty.True, inner, inner.Mark(Ephemeral), cty.NullVal(inner.Type()), cty.UnknownVal(inner.Type()), cty.ListVal([]cty.Value{inner}), cty.EmptyObjectVal}
	a, b := cty.GetAttrPath("a"), cty.GetAttrPath("b")
	paths := []cty.Path{nil, a, b, a.GetAttr("a"), a.GetAttr("b").Index(cty.True), a.GetAttr("none"), a.IndexString("a"), b.IndexInt(0).GetAttr("a")}
	for i, part := range parts {
		v := object(part, parts[(i+4)%len(parts)])
		for _, first := range paths {
			for _, second := range paths {
				marks := cty.NewValueMarks(Sensitive)
				want := v.MarkWithPaths([]cty.PathValueMarks{{Path: first, Marks: marks}, {Path: second, Marks: marks}})
				if got := Sensitive.Apply(v, []cty.Path{first, second}); !got.RawEquals(want) {
					t.Errorf("at %#v and %#v: got %#v, want %#v", first, second, got, want)
				}
			}
		}
	}
}

func TestApplyBuildsNoOtherSetAgain(t *testing.T) {
	allocations := func(size int) float64 {
		set := cty.SetVal(slices.Repeat([]cty.Value{cty.UnknownVal(cty.String)}, size))
		v := cty.ObjectVal(map[string]cty.Value{"ids": set, "password": cty.StringVal("x")})
		return testing.AllocsPerRun(1, func() { Sensitive.Apply(v, []cty.Path{cty.GetAttrPath("password")}) })
	}
	if small, large := allocations(1), allocations(100); large > small {
		t.Errorf("%v allocations beside a set of one, and %v beside one of 100", small, large)
	}
}
