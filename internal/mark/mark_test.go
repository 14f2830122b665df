package mark

import (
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
