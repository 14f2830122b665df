package funcs

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

func pick(random *rand.Rand, pieces ...string) string { return pieces[random.IntN(len(pieces))] }

func TestPlainTextIsWhatTheParserGives(t *testing.T) {
	random, plain := rand.New(rand.NewPCG(1, 0)), 0
	for range 20_000 {
		var text string
		for range random.IntN(7) {
			text += pick(random, "$", "$", "%", "{", "}", "~", "\r", "\n", "\r\n", `\`, `"`, "a", " ", "e\u0301", "\ufeff", "\x00")
		}
		if !isPlainText(text) {
			continue
		}
		plain++
		tree, diags := hclsyntax.ParseTemplate([]byte(text), "", hcl.InitialPos)
		if v, more := tree.Value(nil); diags.HasErrors() || more.HasErrors() || !v.RawEquals(cty.StringVal(text)) {
			t.Fatalf("%q gives %#v, %v", text, v, diags)
		}
	}
	if plain < 5000 {
		t.Errorf("only %d texts were plain", plain)
	}
}

func randomJSON(random *rand.Rand, depth int) string {
	text := func() string {
		return `"` + pick(random, "a", "b", "", `\u0061`, `e\u0301`, "é", `\ud800`, `\ud83d\ude00`, `\ud800x`, `\"\\\/\b\n`, "]}") + `"`
	}
	var parts []string
	kind := random.IntN(6)
	for range random.IntN(4) * min(depth, 1) {
		parts = append(parts, map[bool]string{true: text() + " : "}[kind == 0]+randomJSON(random, depth-1))
	}
	switch kind {
	case 0:
		return " {" + strings.Join(parts, ",") + "}\n"
	case 1:
		return "[ " + strings.Join(parts, " ,") + "]"
	case 2:
		return text()
	}
	return pick(random, "null", " true", "false ", "-0", "1.50", "1E+3 ", "0.1", "123456789012345678901234567890", "1e99999999999", "01", "")
}

func TestJSONDecodeAgreesWithCty(t *testing.T) {
	random, ours := rand.New(rand.NewPCG(1, 0)), jsonDecodeFunc()
	unknown := cty.UnknownVal(cty.String)
	inputs := []cty.Value{unknown, unknown.Refine().StringPrefixFull(`"a`).NewValue(), cty.DynamicVal, cty.StringVal("[1]").Mark("secret")}
	for range 5000 {
		inputs = append(inputs, cty.StringVal(randomJSON(random, 3)))
	}
	for _, input := range inputs {
		got, err := ours.Call([]cty.Value{input})
		want, wantErr := stdlib.JSONDecodeFunc.Call([]cty.Value{input})
		// Which of two keys that are normalised alike wins is chance.
		if ambiguous := input.IsKnown() && strings.Contains(input.GoString(), "u0301"); (err == nil) != (wantErr == nil) || err == nil && !got.RawEquals(want) && !ambiguous {
			t.Fatalf("%#v gives %#v, %v, not %#v, %v", input, got, err, want, wantErr)
		}
	}
}

func TestPlainJSONAgreesWithCty(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	values := []cty.Value{
		cty.NumberFloatVal(1e18 + 128), cty.NumberFloatVal(1<<53 - 1), cty.NumberFloatVal(0.1), cty.Zero.Negate(), cty.NumberIntVal(-1 << 63),
		cty.StringVal("<a&b>\u2028\x7f\x00"), cty.SetVal([]cty.Value{cty.NumberIntVal(10), cty.NumberIntVal(9)}), cty.ListValEmpty(cty.DynamicPseudoType),
		cty.MapVal(map[string]cty.Value{"b": cty.True, "<": cty.NullVal(cty.Bool), "": cty.False}), cty.ListVal(slices.Repeat([]cty.Value{cty.EmptyTupleVal}, 2000)),
	}
	for range 5000 {
		if v, err := stdlib.JSONDecode(cty.StringVal(randomJSON(random, 3))); err == nil {
			values = append(values, v)
		}
	}
	for _, v := range values {
		want, err := stdlib.JSONEncode(v)
		if got := PlainJSON(v); err != nil || got.Type() == cty.NilType || !got.RawEquals(want) {
			t.Fatalf("%#v gives %#v, not %#v, %v", v, got, want, err)
		}
	}
	for _, v := range []cty.Value{cty.PositiveInfinity, cty.MustParseNumberVal("1e5000"), cty.True.Mark("secret"), cty.DynamicVal} {
		if got := PlainJSON(cty.TupleVal([]cty.Value{v})); got.Type() != cty.NilType {
			t.Errorf("%#v is not left to the function: %#v", v, got)
		}
	}
}
