package funcs

import (
	"math/rand/v2"
	"testing"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function/stdlib"

	"github.com/loam/loam/internal/mark"
)

func TestConcatAgreesWithCty(t *testing.T) {
	text := cty.StringVal("x")
	list := func(v cty.Value) cty.Value { return cty.ListVal([]cty.Value{v, v}) }
	object := func(v cty.Value) cty.Value { return cty.ObjectVal(map[string]cty.Value{"a": v}) }
	choices := []cty.Value{
		list(text), list(cty.Zero), list(cty.True), list(text).Mark(mark.Sensitive), list(cty.Zero.Mark(mark.Ephemeral)), list(cty.UnknownVal(cty.Number)),
		list(cty.NullVal(cty.Number).Mark(mark.Sensitive)), list(cty.DynamicVal), cty.ListValEmpty(cty.String), cty.ListValEmpty(cty.DynamicPseudoType).Mark(mark.Sensitive),
		list(object(text)), list(object(cty.Zero)), list(object(cty.NullVal(cty.DynamicPseudoType))), list(cty.EmptyObjectVal),
		cty.UnknownVal(cty.List(cty.String)), cty.NullVal(cty.List(cty.String)), cty.TupleVal([]cty.Value{text}), cty.DynamicVal, text,
	}
	random := rand.New(rand.NewPCG(1, 0))
	for range 3000 {
		args, first := make([]cty.Value, random.IntN(5)), random.IntN(len(choices))
		for i := range args {
			args[i] = choices[(first+random.IntN(7))%len(choices)]
		}
		want, wantErr := stdlib.Concat(args...)
		got, err := concatFunc().Call(args)
		if (err == nil) != (wantErr == nil) || err == nil && !got.RawEquals(want) {
			t.Fatalf("%#v\ngives %#v, %v\n  not %#v, %v", args, got, err, want, wantErr)
		}
	}
}
