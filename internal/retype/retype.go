// Package retype converts large values in linear time. To make a collection of a tuple or an object, cty
// compares the type of each element with that of every other, even when they are all the same.
package retype

import (
	"slices"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
)

// few is the number of elements up to which cty is quick enough.
const few = 16

// To has the result of convert.Convert.
func To(v cty.Value, want cty.Type) (cty.Value, error) {
	if ty := v.Type(); ty.IsTupleType() && (want.IsListType() || want.IsSetType()) || ty.IsObjectType() && want.IsMapType() {
		v = collect(v, want.ElementType())
	}
	return convert.Convert(v, want)
}

// Collected makes a list of a large tuple, or a map of a large object, whose elements have one type. It returns any other value as it is.
func Collected(v cty.Value) cty.Value { return collect(v, cty.DynamicPseudoType) }

// collect is Collected, after the elements have been converted to a type if that leaves nothing open.
func collect(v cty.Value, element cty.Type) cty.Value {
	bare, marks := v.Unmark()
	ty := bare.Type()
	if !ty.IsTupleType() && !ty.IsObjectType() || !bare.IsKnown() || bare.IsNull() || bare.LengthInt() <= few {
		return v
	}
	var keys, values []cty.Value
	for key, value := range bare.Elements() {
		if !element.HasDynamicTypes() {
			var err error
			if value, err = To(value, element); err != nil {
				return v
			}
		}
		keys, values = append(keys, key), append(values, value)
	}
	first := values[0].Type()
	if first.HasDynamicTypes() || slices.ContainsFunc(values, func(v cty.Value) bool { return !v.Type().Equals(first) }) {
		return v
	}
	if ty.IsTupleType() {
		return cty.ListVal(values).WithMarks(marks)
	}
	byKey := make(map[string]cty.Value, len(keys))
	for i, key := range keys {
		byKey[key.AsString()] = values[i]
	}
	return cty.MapVal(byKey).WithMarks(marks)
}
