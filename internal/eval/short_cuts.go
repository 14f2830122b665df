package eval

import (
	"maps"
	"math/big"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/loam/loam/internal/ctyconv"
	"github.com/loam/loam/internal/funcs"
	"github.com/loam/loam/internal/limits"
)

// shortCutExpr is a call of a built-in function that has a quicker way for common arguments.
// An ordinary call walks all of every argument twice, in search of marks.
type shortCutExpr struct {
	*hclsyntax.FunctionCallExpr
	// direct gets a known first argument without its outer marks. It returns cty.NilVal to leave the case to the real function.
	direct func(first cty.Value, rest []cty.Value) cty.Value
}

func shortCut(name string, call *hclsyntax.FunctionCallExpr) hclsyntax.Expression {
	switch {
	case call.ExpandFinal:
	case name == "length" && len(call.Args) == 1:
		return &shortCutExpr{call, directLength}
	case name == "keys" && len(call.Args) == 1:
		return &shortCutExpr{call, directKeys}
	case name == "values" && len(call.Args) == 1:
		return &shortCutExpr{call, directValues}
	case name == "jsonencode" && len(call.Args) == 1:
		return &shortCutExpr{call, func(v cty.Value, _ []cty.Value) cty.Value { return funcs.PlainJSON(v) }}
	case name == "contains" && len(call.Args) == 2:
		return &shortCutExpr{call, directContains}
	case name == "merge" && len(call.Args) > 0:
		return &shortCutExpr{call, directMerge}
	case name == "concat" && len(call.Args) > 0:
		return &shortCutExpr{call, directConcat}
	case name == "flatten" && len(call.Args) == 1:
		return &shortCutExpr{call, directFlatten}
	case name == "element" && len(call.Args) == 2:
		return &shortCutExpr{call, directElement}
	case name == "lookup" && (len(call.Args) == 2 || len(call.Args) == 3):
		return &shortCutExpr{call, directLookup}
	}
	return call
}

func (e *shortCutExpr) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	var diags hcl.Diagnostics
	args := make([]cty.Value, len(e.Args))
	for i, arg := range e.Args {
		v, argDiags := arg.Value(ctx)
		args[i], diags = v, append(diags, argDiags...)
	}
	if diags.HasErrors() {
		return cty.DynamicVal, diags
	}
	if first, marks := args[0].Unmark(); first.IsKnown() && !first.IsNull() {
		if v := e.direct(first, args[1:]); v.Type() != cty.NilType {
			return v.WithMarks(marks), diags
		}
	}
	call := *e.FunctionCallExpr
	call.Args = slices.Clone(call.Args)
	for i, v := range args {
		call.Args[i] = evaluated(call.Args[i], v, nil)
	}
	v, callDiags := call.Value(ctx)
	return v, append(diags, callDiags...)
}

func directLength(v cty.Value, _ []cty.Value) cty.Value {
	if ty := v.Type(); ty.IsTupleType() || ty.IsObjectType() || ty.IsListType() || ty.IsMapType() {
		return cty.NumberIntVal(int64(v.LengthInt()))
	}
	return cty.NilVal
}

func directKeys(v cty.Value, _ []cty.Value) cty.Value {
	if !v.Type().IsObjectType() {
		return cty.NilVal
	}
	var keys []cty.Value
	for _, name := range sortedKeys(v.Type().AttributeTypes()) {
		keys = append(keys, cty.StringVal(name))
	}
	return cty.TupleVal(keys)
}

func directValues(v cty.Value, _ []cty.Value) cty.Value {
	if !v.Type().IsObjectType() {
		return cty.NilVal
	}
	return cty.TupleVal(v.AsValueSlice())
}

// directContains is for plain strings, of which no mark or unknown has a say in the result.
func directContains(v cty.Value, rest []cty.Value) cty.Value {
	wanted, isPlain := knownString(rest[0])
	if ty := v.Type(); !isPlain || !ty.IsTupleType() && !ty.IsListType() {
		return cty.NilVal
	}
	found := false
	allPlain := ctyconv.EachPart(v, func(_ string, element cty.Value) bool {
		text, isPlain := knownString(element)
		found = found || text == wanted
		return isPlain
	})
	if !allPlain {
		return cty.NilVal
	}
	return cty.BoolVal(found)
}

// arePlain reports whether values are known, have no mark of their own and are of some kind, and whether they can be joined within the limit.
func arePlain(values []cty.Value, isKind func(cty.Type) bool) bool {
	length := 0
	for _, v := range values {
		if v.IsMarked() || !v.IsKnown() || v.IsNull() || !isKind(v.Type()) {
			return false
		}
		length += v.LengthInt()
	}
	return length <= limits.MaxLength
}

// directMerge needs one object among the arguments, as maps alone may give a map.
func directMerge(first cty.Value, rest []cty.Value) cty.Value {
	all := append([]cty.Value{first}, rest...)
	isObject := func(v cty.Value) bool { return v.Type().IsObjectType() }
	if !slices.ContainsFunc(all, isObject) || !arePlain(all, func(ty cty.Type) bool { return ty.IsObjectType() || ty.IsMapType() }) {
		return cty.NilVal
	}
	merged := map[string]cty.Value{}
	for _, v := range all {
		if !isObject(v) {
			maps.Copy(merged, v.AsValueMap())
			continue
		}
		for name := range v.Type().AttributeTypes() {
			merged[name] = v.GetAttr(name)
		}
	}
	return cty.ObjectVal(merged)
}

func directConcat(first cty.Value, rest []cty.Value) cty.Value {
	tuples := append([]cty.Value{first}, rest...)
	if !arePlain(tuples, cty.Type.IsTupleType) {
		return cty.NilVal
	}
	var joined []cty.Value
	for _, tuple := range tuples {
		joined = append(joined, tuple.AsValueSlice()...)
	}
	return cty.TupleVal(joined)
}

// directFlatten is for tuples and lists that hold objects and simple values.
func directFlatten(v cty.Value, _ []cty.Value) cty.Value {
	isSequence := func(ty cty.Type) bool { return ty.IsTupleType() || ty.IsListType() }
	var flat []cty.Value
	var add func(cty.Value) bool
	add = func(v cty.Value) bool {
		if ty := v.Type(); ty.IsObjectType() || ty.IsPrimitiveType() {
			flat = append(flat, v)
			return len(flat) <= limits.MaxLength
		}
		return arePlain([]cty.Value{v}, isSequence) && !slices.ContainsFunc(v.AsValueSlice(), func(element cty.Value) bool { return !add(element) })
	}
	if !isSequence(v.Type()) || !add(v) {
		return cty.NilVal
	}
	return cty.TupleVal(flat)
}

func directElement(v cty.Value, rest []cty.Value) cty.Value {
	index := rest[0]
	if ty := v.Type(); !ty.IsTupleType() && !ty.IsListType() || v.LengthInt() == 0 {
		return cty.NilVal
	}
	if index.IsMarked() || !index.IsKnown() || index.IsNull() || index.Type() != cty.Number {
		return cty.NilVal
	}
	i, accuracy := index.AsBigFloat().Int64()
	if accuracy != big.Exact || i < 0 {
		return cty.NilVal
	}
	return v.Index(cty.NumberIntVal(i % int64(v.LengthInt())))
}

func directLookup(v cty.Value, rest []cty.Value) cty.Value {
	key, isPlain := knownString(rest[0])
	ty, fallback := v.Type(), rest[1:]
	switch {
	case !isPlain:
	case ty.IsObjectType() && ty.HasAttribute(key):
		return v.GetAttr(key)
	case ty.IsObjectType() && len(fallback) > 0:
		return fallback[0]
	case ty.IsMapType():
		var result cty.Value
		if len(fallback) > 0 {
			// The default must fit the elements even if it is not used.
			var err error
			result, err = convert.Convert(fallback[0], ty.ElementType())
			if err != nil {
				return cty.NilVal
			}
		}
		if v.HasIndex(rest[0]).True() {
			return v.Index(rest[0])
		}
		return result
	}
	return cty.NilVal
}
