package eval

import (
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/internal/funcs"
	"github.com/loam/loam/internal/mark"
)

// argumentSamples returns simple values, and those inside one and two levels of each kind of collection, with and without marks.
func argumentSamples() []cty.Value {
	a := cty.StringVal("a")
	simple := []cty.Value{
		a, cty.StringVal("b"), a.Mark(mark.Sensitive), cty.Zero, cty.NullVal(cty.String), cty.UnknownVal(cty.String), cty.DynamicVal, cty.NullVal(cty.DynamicPseudoType),
		cty.EmptyTupleVal, cty.EmptyObjectVal, cty.ListValEmpty(cty.String), cty.NullVal(cty.List(cty.String)), cty.UnknownVal(cty.EmptyTuple), cty.UnknownVal(cty.EmptyObject),
	}
	wrap := func(inner []cty.Value) (outer []cty.Value) {
		for _, v := range inner {
			tuple, object := cty.TupleVal([]cty.Value{v, cty.StringVal("b")}), cty.ObjectVal(map[string]cty.Value{"a": v})
			outer = append(outer, tuple, object, tuple.Mark(mark.Ephemeral), object.Mark(mark.Ephemeral),
				cty.ListVal([]cty.Value{v}), cty.MapVal(map[string]cty.Value{"b": v}), cty.SetVal([]cty.Value{v}))
		}
		return outer
	}
	return append(append(simple, wrap(simple)...), wrap(wrap(simple))...)
}

func TestShortCutsGiveWhatTheFunctionsGive(t *testing.T) {
	ctx, samples := &hcl.EvalContext{Functions: funcs.Table(funcs.Options{})}, argumentSamples()
	compare := func(name string, args ...cty.Value) {
		call := &hclsyntax.FunctionCallExpr{Name: name}
		for _, v := range args {
			call.Args = append(call.Args, &hclsyntax.LiteralValueExpr{Val: v})
		}
		got, diags := shortCut(name, call).Value(ctx)
		want, wantDiags := call.Value(ctx)
		if diags.HasErrors() != wantDiags.HasErrors() || !diags.HasErrors() && !got.RawEquals(want) {
			t.Fatalf("%s(%#v) gives %#v, %v, not %#v, %v", name, args, got, diags, want, wantDiags)
		}
	}
	for i, v := range samples {
		for _, name := range []string{"keys", "values", "jsonencode", "flatten", "merge", "concat"} {
			compare(name, v)
		}
		for _, other := range append(samples[:21:21], v, samples[(i+7)%len(samples)]) {
			for _, name := range []string{"contains", "merge", "concat"} {
				compare(name, v, other)
			}
		}
	}
}
