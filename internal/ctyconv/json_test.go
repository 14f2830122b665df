package ctyconv

import (
	"fmt"
	"strings"
	"testing"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"
)

// json returns a document that mostly fits a type.
func (g generator) json(ty cty.Type) string {
	if g.IntN(20) == 0 {
		return pick(g, `null`, `null`, ` null `, `[]`, `{}`, `"1"`, `1`, `true`, `"true"`, `{`, "\"\xff\"")
	}
	var parts []string
	switch {
	case ty == cty.String:
		return pick(g, `""`, `"a"`, `"a\n\"\\\/"`, `"\u003c"`, `"\ud800\u0041"`, "\"e\u0301\"", `"\\u"`)
	case ty == cty.Number:
		return pick(g, `0`, `-0`, `1.50`, `1e3`, `12345678901234567890.1`, `1e99999999999`)
	case ty == cty.Bool:
		return pick(g, `true`, `false`)
	case ty == cty.DynamicPseudoType:
		return `{"value":"a","type":"string"}`
	case ty.IsObjectType():
		for range g.IntN(4) {
			name := pick(g, "k0", "k1")
			parts = append(parts, fmt.Sprintf(`"%s": %s`, pick(g, name, name, name, name, `\u006b`+name[1:], "other"), g.json(ty.AttributeType(name))))
		}
		return "{" + strings.Join(parts, ",") + "}"
	case ty.IsMapType():
		for range g.IntN(4) {
			parts = append(parts, fmt.Sprintf(`"%s":%s`, pick(g, "a", "b", "", `\n`, `\u0061`, "\u00e8", "e\u0301"), g.json(ty.ElementType())))
		}
		return "{" + strings.Join(parts, " , ") + "}"
	case ty.IsTupleType():
		parts = []string{g.json(ty.TupleElementType(0)), g.json(ty.TupleElementType(1))}
	default:
		for range g.IntN(4) {
			parts = append(parts, g.json(ty.ElementType()))
		}
	}
	return "[" + strings.Join(parts, ", ") + "]"
}

func TestFromJSONAgreesWithCty(t *testing.T) {
	// cty panics on a collection whose dynamic elements differ in type.
	decode := func(with func([]byte, cty.Type) (cty.Value, error), text string, ty cty.Type) (result string) {
		defer func() {
			if recover() != nil {
				result = "no value"
			}
		}()
		v, err := with([]byte(text), ty)
		if err != nil {
			return err.Error()
		}
		return v.GoString()
	}
	values := 0
	for seed := range 20_000 {
		g := newGenerator(seed)
		ty := g.constraint(g.IntN(4)).WithoutOptionalAttributesDeep()
		text := g.json(ty)
		got, want := decode(FromJSON, text, ty), decode(ctyjson.Unmarshal, text, ty)
		if got != want {
			t.Fatalf("seed %d: %s as %#v gives %s, want %s", seed, text, ty, got, want)
		}
		if strings.HasPrefix(want, "cty.") {
			values++
		}
	}
	if values < 10_000 {
		t.Errorf("only %d documents were valid", values)
	}
}
