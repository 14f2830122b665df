// Package ctyconv converts large values in linear time. To make a collection of a tuple or an object, cty
// compares the type of each element with that of every other, even when they are all the same.
//
// This package takes large values and types apart, and asks cty about the small parts. Whatever is
// not plain to see, and every error, is left to cty. The tests compare the two on random values.
package ctyconv

import (
	"fmt"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
)

// few is the number of parts, at all depths together, up to which cty is quick enough.
const few = 32

// To has the result, or the error, of convert.Convert. That panics if a null or unknown map is to become
// an object with an optional tuple, so To also makes an error of a panic.
func To(v cty.Value, want cty.Type) (result cty.Value, err error) {
	defer func() {
		if recover() != nil {
			result, err = cty.NilVal, fmt.Errorf("this %s cannot be converted to the required %s; if that has a tuple in it, make the tuple a list",
				v.Type().FriendlyName(), want.FriendlyNameForConstraint())
		}
	}()
	if !want.IsPrimitiveType() && want != cty.DynamicPseudoType && !v.Type().Equals(want) && isLarge(v) {
		if converted, ok := convertLarge(v, want); ok {
			return converted, nil
		}
	}
	return convert.Convert(v, want)
}

// convertLarge returns false if cty may give an error.
func convertLarge(v cty.Value, want cty.Type) (cty.Value, bool) {
	if v.Type().Equals(want.WithoutOptionalAttributesDeep()) {
		return v, true
	}
	return convertPart(v, want)
}

// isLarge reports whether v has more than a few parts.
func isLarge(v cty.Value) bool { return countParts(v, few) > few }

// countParts counts the values inside v, and may stop once it is past the limit.
func countParts(v cty.Value, limit int) int {
	if !hasParts(v) {
		return 0
	}
	v, _ = v.Unmark()
	n := v.LengthInt()
	switch ty := v.Type(); {
	case n > limit, ty.IsCollectionType() && ty.ElementType().IsPrimitiveType():
	case ty.IsObjectType(): // Elements would sort the names.
		for name, attribute := range ty.AttributeTypes() {
			if !attribute.IsPrimitiveType() {
				n += countParts(v.GetAttr(name), limit-n)
			}
		}
	default:
		for _, part := range v.Elements() {
			n += countParts(part, limit-n)
		}
	}
	return n
}

// hasParts reports whether v is a tuple, an object, a list or a map that is known and not null. cty converts a set in linear time.
func hasParts(v cty.Value) bool {
	return (isSequence(v.Type()) || isMapping(v.Type())) && v.IsKnown() && !v.IsNull()
}

// convertPart converts a value or any part of one. It returns false if cty may give an error.
func convertPart(v cty.Value, want cty.Type) (cty.Value, bool) {
	have := v.Type()
	if want == cty.DynamicPseudoType || have.Equals(want) {
		return v, true
	}
	bare, marks := v.Unmark()
	var converted cty.Value
	var ok bool
	switch {
	case !hasParts(v) || bare.LengthInt() == 0:
		return convertByCty(v, want)
	case becomesCollection(have, want):
		converted, ok = toCollection(bare, want)
	case have.IsObjectType() && want.IsObjectType():
		converted, ok = toObject(bare, want)
	case have.IsTupleType() && want.IsTupleType() && have.Length() == want.Length():
		converted, ok = toTuple(bare, want)
	default:
		return convertByCty(v, want)
	}
	return converted.WithMarks(marks), ok
}

func convertByCty(v cty.Value, want cty.Type) (cty.Value, bool) {
	conversion := convert.GetConversionUnsafe(v.Type(), want)
	if conversion == nil {
		return cty.NilVal, false
	}
	converted, err := conversion(v)
	return converted, err == nil
}

// convertAll converts values in place.
func convertAll(values []cty.Value, want cty.Type) (ok bool) {
	for i, v := range values {
		values[i], ok = convertPart(v, want)
		if !ok {
			return false
		}
	}
	return true
}

func toCollection(v cty.Value, want cty.Type) (cty.Value, bool) {
	have := v.Type()
	element := elementFor(have, want)
	var keys []string
	values := make([]cty.Value, 0, v.LengthInt())
	for key, value := range v.Elements() {
		values = append(values, value)
		if want.IsMapType() {
			keys = append(keys, key.AsString())
		}
	}
	if element == cty.NilType || !convertAll(values, element) {
		return cty.NilVal, false
	}
	if want.IsSetType() || have.IsListType() {
		for i, value := range values {
			values[i] = bareIfNull(value)
		}
	}
	// The elements may still differ where their type has an "any" in it.
	if types := typesOf(values); len(types) > 1 {
		switch {
		case have.IsMapType():
			return cty.NilVal, false
		case have.IsTupleType() && want.IsListType(), want.IsMapType() && (element.IsCollectionType() || element.IsObjectType()):
			if common := Unify(types); common == cty.NilType || !convertAll(values, common) {
				return cty.NilVal, false
			}
		}
	}
	switch {
	case !cty.CanListVal(values):
		return cty.NilVal, false
	case want.IsListType():
		return cty.ListVal(values), true
	case want.IsSetType():
		return cty.SetVal(values), true
	}
	byKey := make(map[string]cty.Value, len(keys))
	for i, key := range keys {
		byKey[key] = values[i]
	}
	return cty.MapVal(byKey), true
}

// typesOf returns the types of values, with one for each run of the same.
func typesOf(values []cty.Value) (types []cty.Type) {
	for i, v := range values {
		if i == 0 || !v.Type().Equals(values[i-1].Type()) {
			types = append(types, v.Type())
		}
	}
	return types
}

func toObject(v cty.Value, want cty.Type) (cty.Value, bool) {
	attributes := make(map[string]cty.Value, len(want.AttributeTypes()))
	for name, ty := range want.AttributeTypes() {
		attribute, ok := cty.NullVal(ty), want.AttributeOptional(name)
		if v.Type().HasAttribute(name) {
			attribute, ok = convertPart(v.GetAttr(name), ty)
		}
		if !ok {
			return cty.NilVal, false
		}
		attributes[name] = bareIfNull(attribute)
	}
	return cty.ObjectVal(attributes), true
}

func toTuple(v cty.Value, want cty.Type) (_ cty.Value, ok bool) {
	elements := v.AsValueSlice()
	for i, element := range elements {
		elements[i], ok = convertPart(element, want.TupleElementType(i))
		if !ok {
			return cty.NilVal, false
		}
	}
	return cty.TupleVal(elements), true
}

// bareIfNull takes the marks and the optional attributes off a null, as cty does in some places.
func bareIfNull(v cty.Value) cty.Value {
	if v.IsNull() {
		return cty.NullVal(v.Type().WithoutOptionalAttributesDeep())
	}
	return v
}
