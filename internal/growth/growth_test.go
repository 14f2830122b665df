package growth

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

func times(n int, v cty.Value) cty.Value { return cty.TupleVal(slices.Repeat([]cty.Value{v}, n)) }

func TestCheck(t *testing.T) {
	deep := cty.True
	for range MaxDepth {
		deep = cty.ObjectVal(map[string]cty.Value{"a": deep})
	}
	megabyte := cty.StringVal(strings.Repeat("x", 1<<20)).Mark("secret")
	for name, c := range map[string]struct {
		value cty.Value
		want  error
	}{
		"deep":         {deep, nil},
		"too deep":     {times(1, deep), ErrDepth},
		"long":         {times(127, megabyte), nil},
		"too long":     {times(128, megabyte), ErrText},
		"shared parts": {times(1000, times(1000, times(1000, cty.DynamicVal))), ErrElements},
		"large":        {cty.MustParseNumberVal("9e9999"), nil},
		"too large":    {cty.MustParseNumberVal("1e10001"), ErrNumber},
		"too small":    {times(1, cty.MustParseNumberVal("-1e-10001")), ErrNumber},
		"infinite":     {cty.PositiveInfinity, nil},
		"absent":       {cty.NilVal, nil},
	} {
		if got := Check(c.value); !errors.Is(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestMeter(t *testing.T) {
	ctx := &hcl.EvalContext{Variables: map[string]cty.Value{
		"few": times(20, cty.True), "many": times(2000, cty.True), "big": cty.StringVal(strings.Repeat("x", 1<<20)),
	}}
	for src, want := range map[string]error{
		`[for a in many : big]`:                                                ErrText,
		`[for a in few : [for b in few : big]]`:                                ErrText,
		`[for a in few : [for b in many : many]]`:                              ErrElements,
		`[for a in few : [for b in few : 1 if [for c in [1] : big][0] != ""]]`: nil, // What is dropped does not count.
	} {
		m := watched(t, src, ctx, &Meter{})
		if want == nil && m.Exceeded != nil || want != nil && !strings.Contains(m.Exceeded.Error(), want.Error()) {
			t.Errorf("%s: got %v, want %v", src, m.Exceeded, want)
		}
	}
	m := watched(t, `[for a in few : [for b in few : 1 if false]]`, ctx, &Meter{turns: maxTurns - 400})
	if !strings.Contains(m.Exceeded.Error(), errTurns.Error()) {
		t.Errorf("420 turns with 400 left: %v", m.Exceeded)
	}
}

func watched(t *testing.T, src string, ctx *hcl.EvalContext, m *Meter) *Meter {
	t.Helper()
	expr, diags := hclsyntax.ParseExpression([]byte(src), "test", hcl.InitialPos)
	_ = hclsyntax.VisitAll(expr, func(node hclsyntax.Node) hcl.Diagnostics {
		Watch(node, func(*hcl.EvalContext) *Meter { return m })
		return nil
	})
	if _, more := expr.Value(ctx); diags.HasErrors() || more.HasErrors() {
		t.Fatal(diags, more)
	}
	return m
}

func TestHopelessLoops(t *testing.T) {
	for _, c := range []struct {
		progress
		used int
		want bool
	}{
		{progress{begun: 1, length: 1000}, 1_000_001, true},
		{progress{begun: 1, length: 1000}, 900_000, false},
		{progress{begun: 100, length: 1000}, 2_000_000, false},
	} {
		if got := c.isHopeless(c.used, maxTurns); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
