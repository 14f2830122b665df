package funcs

import (
	"encoding/json"
	"maps"
	"math/big"
	"slices"
	"strconv"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/internal/ctyconv"
	"github.com/loam/loam/internal/limits"
)

// mostPlainJSON is the length from which a text is left to jsonencode itself, which checks the limits.
const mostPlainJSON = 4 << 20

// PlainJSON returns what jsonencode gives for an ordinary value, in one walk where a call takes six.
// It returns cty.NilVal for a value with anything marked, unknown or huge in it.
func PlainJSON(v cty.Value) cty.Value {
	var w jsonWriter
	if !w.value(v, 0) {
		return cty.NilVal
	}
	return cty.StringVal(string(w.text))
}

// jsonWriter's methods report false for what PlainJSON does not take.
type jsonWriter struct{ text []byte }

func (w *jsonWriter) value(v cty.Value, depth int) bool {
	if v.IsMarked() || !v.IsKnown() || depth >= limits.MaxDepth || len(w.text) > mostPlainJSON {
		return false
	}
	switch ty := v.Type(); {
	case v.IsNull():
		w.text = append(w.text, "null"...)
	case ty == cty.Bool:
		w.text = strconv.AppendBool(w.text, v.True())
	case ty == cty.String:
		return w.quoted(v.AsString())
	case ty == cty.Number:
		return w.number(v.AsBigFloat())
	case ty.IsObjectType():
		return w.members(slices.Sorted(maps.Keys(ty.AttributeTypes())), v.GetAttr, depth)
	case ty.IsMapType():
		elements := v.AsValueMap()
		return w.members(slices.Sorted(maps.Keys(elements)), func(name string) cty.Value { return elements[name] }, depth)
	case v.CanIterateElements():
		w.text = append(w.text, '[')
		start := len(w.text)
		ok := ctyconv.EachPart(v, func(_ string, element cty.Value) bool {
			w.separate(start)
			return w.value(element, depth+1)
		})
		w.text = append(w.text, ']')
		return ok
	default:
		return false
	}
	return true
}

func (w *jsonWriter) members(names []string, member func(name string) cty.Value, depth int) bool {
	w.text = append(w.text, '{')
	start := len(w.text)
	for _, name := range names {
		w.separate(start)
		if !w.quoted(name) {
			return false
		}
		w.text = append(w.text, ':')
		if !w.value(member(name), depth+1) {
			return false
		}
	}
	w.text = append(w.text, '}')
	return true
}

// separate writes a comma unless the array or object that began at start is still empty.
func (w *jsonWriter) separate(start int) {
	if len(w.text) > start {
		w.text = append(w.text, ',')
	}
}

func (w *jsonWriter) quoted(s string) bool {
	if len(s) > mostPlainJSON {
		return false
	}
	encoded, err := json.Marshal(s)
	w.text = append(w.text, encoded...)
	return err == nil
}

func (w *jsonWriter) number(n *big.Float) bool {
	// A number with the precision of a float64, or more, has no shorter spelling than its digits while it is this small.
	if whole, accuracy := n.Int64(); accuracy == big.Exact && n.Prec() >= 53 && n.MantExp(nil) < 53 && (whole != 0 || !n.Signbit()) {
		w.text = strconv.AppendInt(w.text, whole, 10)
		return true
	}
	if exponent := n.MantExp(nil); n.IsInf() || exponent < -1000 || exponent > 1000 {
		return false
	}
	w.text = n.Append(w.text, 'f', -1)
	return true
}
