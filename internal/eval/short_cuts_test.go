package eval

import (
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/internal/event"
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

func TestFailedCallsDescribeTheirArguments(t *testing.T) {
	const locals = `locals {; text = "x"; secret = sensitive("hush"); object = { a = 1 }; }; `
	for expr, want := range map[string]string{
		`values(local.text)`:                `local.text is "x"`,
		`lookup(local.object, local.text)`:  `local.text is "x"`,
		`merge(local.object, local.secret)`: "local.object is object with 1 attribute, local.secret has a sensitive value",
		`bcrypt(local.object)`:              "local.object is object with 1 attribute",
		`local.text ? 1 : 2`:                `local.text is "x"`,
	} {
		p := mustCompile(t, locals+`output "result" { value = `+expr+` }`)
		_, diags := p.NewView(t.Context(), Options{Source: addressAsID}).Root.Value(p.Root.Outputs["result"])
		if len(diags) != 1 {
			t.Fatalf("%s: got %v, want one error", expr, diags)
		}
		var described []string
		context, _ := diags[0].Extra.(event.Context)
		for _, v := range context.Values {
			described = append(described, v.Reference+" "+v.Statement)
		}
		if got := strings.Join(described, ", "); got != want {
			t.Errorf("%s: got %q, want %q", expr, got, want)
		}
	}
}
