package ctyconv

import (
	"flag"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
)

var seeds = flag.Int("seeds", 5000, "the number of random cases in each comparison with cty")

// compare checks that ours gives what the library does for each seed, unless it gives up by returning false.
// The library walks maps in random order, and for a few types that decides its result. So it gets several tries.
func compare(t *testing.T, leastShare float64, random func(generator) (input any, ours func() (cty.Value, bool), library func() cty.Value)) {
	t.Helper()
	compared := 0
	for seed := range *seeds {
		input, ours, library := random(newGenerator(seed))
		want, panicked := attempt(library)
		if panicked {
			continue
		}
		got, ok := ours()
		if !ok {
			continue
		}
		compared++
		for tries := 0; !got.RawEquals(want); tries++ {
			if tries == 200 {
				t.Fatalf("seed %d: %#v\ngives %#v\n  not %#v", seed, input, got, want)
			}
			want, _ = attempt(library)
		}
	}
	if float64(compared) < leastShare*float64(*seeds) {
		t.Errorf("only %d of %d cases were compared", compared, *seeds)
	}
}

func attempt(f func() cty.Value) (v cty.Value, panicked bool) {
	defer func() {
		if recover() != nil {
			v, panicked = failure("panic"), true
		}
	}()
	return f(), false
}

// failure stands for an outcome that is no value.
func failure(text string) cty.Value { return cty.StringVal(text).Mark("failure") }

func TestConversionsAgreeWithCty(t *testing.T) {
	compare(t, 0.6, func(g generator) (any, func() (cty.Value, bool), func() cty.Value) {
		want := g.constraint(1 + g.IntN(3))
		v := g.value(want)
		if g.IntN(3) == 0 {
			want = pick(g, cty.List, cty.Set, cty.Map)(cty.DynamicPseudoType)
			v = g.value(pick(g, cty.List, cty.Map)(g.constraint(g.IntN(3))))
			if isMapping(v.Type()) {
				want = cty.Map(cty.DynamicPseudoType)
			}
		}
		ours := func() (cty.Value, bool) { return convertLarge(v, want) }
		return []any{v, want}, ours, func() cty.Value {
			converted, err := convert.Convert(v, want)
			if err != nil {
				return failure(err.Error())
			}
			return converted
		}
	})
}

func TestUnifyAgreesWithCty(t *testing.T) {
	asValue := func(ty cty.Type) cty.Value {
		if ty == cty.NilType {
			return failure("no common type")
		}
		return cty.NullVal(ty)
	}
	compare(t, 0.99, func(g generator) (any, func() (cty.Value, bool), func() cty.Value) {
		like := g.constraint(g.IntN(4))
		var types []cty.Type
		for range 1 + g.IntN(4) {
			types = append(types, g.value(like).Type())
		}
		for range g.IntN(6) {
			types = append(types, pick(g, types...))
		}
		return types, func() (cty.Value, bool) { return asValue(Unify(types)), true }, func() cty.Value {
			ty, _ := convert.UnifyUnsafe(types)
			return asValue(ty)
		}
	})
}

func TestChoicesAgreeWithHCL(t *testing.T) {
	compare(t, 0.3, func(g generator) (any, func() (cty.Value, bool), func() cty.Value) {
		like := g.constraint(1 + g.IntN(3))
		a, b := g.value(like), g.value(like)
		condition := pick(g, cty.True, cty.False, cty.True.Mark("c"), cty.False, cty.UnknownVal(cty.Bool).Mark("c"),
			pick(g, cty.DynamicVal, cty.NullVal(cty.Bool), cty.StringVal("true"), cty.Zero))
		ours := func() (cty.Value, bool) {
			if a.Type() == cty.DynamicPseudoType || b.Type() == cty.DynamicPseudoType || a.Type().Equals(b.Type()) {
				return Choose(condition, a, b)
			}
			return choose(condition, a, b)
		}
		return []cty.Value{condition, a, b}, ours, func() cty.Value {
			literal := func(v cty.Value) hclsyntax.Expression { return &hclsyntax.LiteralValueExpr{Val: v} }
			v, diags := (&hclsyntax.ConditionalExpr{Condition: literal(condition), TrueResult: literal(a), FalseResult: literal(b)}).Value(nil)
			if diags.HasErrors() {
				return failure(diags.Error())
			}
			return v
		}
	})
}

func constraintOf(t *testing.T, text string) (cty.Type, *typeexpr.Defaults) {
	t.Helper()
	e, _ := hclsyntax.ParseExpression([]byte(text), "", hcl.InitialPos)
	ty, defaults, diags := typeexpr.TypeConstraintWithDefaults(e)
	if diags.HasErrors() {
		t.Fatal(diags)
	}
	return ty, defaults
}

func TestDefaultsAgreeWithHCL(t *testing.T) {
	compare(t, 0.9, func(g generator) (any, func() (cty.Value, bool), func() cty.Value) {
		text := pick(g, `object({ k0 = any, k1 = optional(number, 7) })`, `object({ k0 = optional(any, "x"), k2 = optional(list(string), []) })`)
		for range 1 + g.IntN(2) {
			text = fmt.Sprintf(pick(g, "list(%s)", "map(%s)", "set(%s)", "tuple([%s])", "object({ k0 = %s })", "object({ k0 = any, k1 = optional(%s, null) })",
				"object({ k0 = optional(list(%s), []) })"), text)
		}
		ty, defaults := constraintOf(t, text)
		v := g.value(ty)
		return []any{v, text}, func() (cty.Value, bool) { return WithDefaults(v, defaults), true }, func() cty.Value { return defaults.Apply(v) }
	})
}

func TestErrorIsAboutTheGivenValue(t *testing.T) {
	v, want := cty.TupleVal(slices.Repeat([]cty.Value{cty.True}, few+1)), cty.List(cty.List(cty.DynamicPseudoType))
	_, expected := convert.Convert(v, want)
	if _, err := To(v, want); err == nil || err.Error() != expected.Error() {
		t.Errorf("got %v, want %v", err, expected)
	}
}

// cty allocates for each pair of types that differ, so the bytes show whether it was left to compare them all.
func TestMixedElementsTakeLinearWork(t *testing.T) {
	object := func(name string, v cty.Value) cty.Value { return cty.ObjectVal(map[string]cty.Value{name: v}) }
	mixed := func(i int) cty.Value {
		return []cty.Value{cty.StringVal("x"), cty.Zero, cty.NullVal(cty.DynamicPseudoType)}[i%3]
	}
	for name, element := range map[string]func(int) cty.Value{
		"simple values":         mixed,
		"objects of one shape":  func(i int) cty.Value { return object("a", mixed(i)) },
		"objects of all shapes": func(i int) cty.Value { return object(fmt.Sprint("a", i), mixed(i)) },
		"tuples":                func(i int) cty.Value { return cty.TupleVal([]cty.Value{mixed(i), mixed(i + 1)}[:1+i%2]) },
		"lists and tuples": func(i int) cty.Value {
			return []func([]cty.Value) cty.Value{cty.ListVal, cty.TupleVal}[i%2]([]cty.Value{mixed(i)})
		},
	} {
		allocated := func(size int) uint64 {
			values, byKey := make([]cty.Value, size), map[string]cty.Value{}
			for i := range values {
				values[i], byKey[fmt.Sprint(i)] = element(i), element(i)
			}
			tuple, keyed := cty.TupleVal(values), cty.ObjectVal(byKey)
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			for _, c := range []struct {
				large, empty cty.Value
				collection   func(cty.Type) cty.Type
			}{{tuple, cty.EmptyTupleVal, cty.List}, {tuple, cty.EmptyTupleVal, cty.Set}, {keyed, cty.EmptyObjectVal, cty.Map}} {
				if _, err := To(c.large, c.collection(cty.DynamicPseudoType)); err != nil {
					t.Fatalf("%s: %v", name, err)
				}
				_, direct := Choose(cty.True, c.large, c.empty)
				_, nested := Choose(cty.False, object("in", c.empty), object("in", c.large))
				if !direct || !nested {
					t.Fatalf("%s: a choice is left to HCL", name)
				}
			}
			runtime.ReadMemStats(&after)
			return after.TotalAlloc - before.TotalAlloc
		}
		if small, large := allocated(100), allocated(1000); large > 15*small {
			t.Errorf("%s: %d bytes for 100 elements, and %d for 1,000", name, small, large)
		}
	}
}

func TestToReportsWhatMakesCtyPanic(t *testing.T) {
	want := cty.ObjectWithOptionalAttrs(map[string]cty.Type{"a": cty.Tuple([]cty.Type{cty.String})}, []string{"a"})
	for _, v := range []cty.Value{cty.NullVal(cty.Map(cty.String)), cty.UnknownVal(cty.Map(cty.String))} {
		if _, err := To(v, want); err == nil || !strings.Contains(err.Error(), "make the tuple a list") {
			t.Errorf("%#v: got the error %v", v, err)
		}
	}
}
