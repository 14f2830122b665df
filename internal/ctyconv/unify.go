package ctyconv

import (
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
)

// Unify returns the type that convert.UnifyUnsafe does: one to which all the types convert, or cty.NilType.
func Unify(types []cty.Type) cty.Type {
	types = slices.CompactFunc(slices.Clone(types), cty.Type.Equals)
	if len(types) == 1 {
		return types[0]
	}
	if common := unifyByParts(types); common != cty.NilType && all(types, func(ty cty.Type) bool { return converts(ty, common) }) {
		return common
	}
	common, _ := convert.UnifyUnsafe(withoutRepeats(types))
	return common
}

// unifyByParts builds a common type from those of the parts. It returns cty.NilType if the types are not of one kind, or if it finds none.
func unifyByParts(types []cty.Type) cty.Type {
	switch {
	case len(types) == 0:
		return cty.NilType
	case all(types, func(ty cty.Type) bool { return haveOneShape(ty, types[0]) }):
		return unifyEachPart(types)
	case all(types, isSequence):
		return unifyElements(types, cty.List)
	case all(types, isMapping):
		return unifyElements(types, cty.Map)
	case all(types, cty.Type.IsSetType):
		return unifyElements(types, cty.Set)
	}
	return cty.NilType
}

// unifyEachPart is for tuples or objects of one shape, which they keep.
func unifyEachPart(types []cty.Type) cty.Type {
	columns := make([][]cty.Type, len(partTypes(types[0])))
	for _, ty := range types {
		for i, part := range partTypes(ty) {
			columns[i] = append(columns[i], part)
		}
	}
	parts := make([]cty.Type, len(columns))
	for i, column := range columns {
		parts[i] = Unify(column)
		if parts[i] == cty.NilType {
			return cty.NilType
		}
	}
	if types[0].IsTupleType() {
		return cty.Tuple(parts)
	}
	attributes := make(map[string]cty.Type, len(parts))
	for i, name := range attributeNames(types[0]) {
		attributes[name] = parts[i]
	}
	return cty.Object(attributes)
}

// unifyElements is for types that become one collection. The tuples or objects among them are unified first, and then count as collections.
func unifyElements(types []cty.Type, collection func(cty.Type) cty.Type) cty.Type {
	var parts []cty.Type
	for _, ty := range types {
		if !ty.IsCollectionType() {
			parts = append(parts, partTypes(ty)...)
		}
	}
	ofParts := Unify(parts)
	elements := make([]cty.Type, len(types))
	for i, ty := range types {
		switch {
		case ty.IsCollectionType():
			elements[i] = ty.ElementType()
		case ofParts == cty.NilType || !converts(ty, collection(ofParts)):
			return cty.NilType
		default:
			elements[i] = ofParts
		}
	}
	if element := Unify(elements); element != cty.NilType {
		return collection(element)
	}
	return cty.NilType
}

// withoutRepeats keeps the first and the last of equal types. Those between have no say in which type cty prefers.
// It gives up on many different types, as it compares each with all.
func withoutRepeats(types []cty.Type) []cty.Type {
	var distinct []cty.Type
	var firsts, lasts []int
	for i, ty := range types {
		switch j := slices.IndexFunc(distinct, ty.Equals); {
		case j >= 0:
			lasts[j] = i
		case len(distinct) == few:
			return types
		default:
			distinct, firsts, lasts = append(distinct, ty), append(firsts, i), append(lasts, i)
		}
	}
	var kept []cty.Type
	for _, i := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(firsts, lasts)))) {
		kept = append(kept, types[i])
	}
	return kept
}

// converts reports whether cty has a conversion between two types, which it finds slowly where it must choose the type of many elements.
func converts(have, want cty.Type) bool {
	switch {
	case have.Equals(want):
		return true
	case becomesCollection(have, want):
		element, parts := elementFor(have, want), partTypes(have)
		return len(parts) == 0 || element != cty.NilType && all(parts, func(part cty.Type) bool { return converts(part, element) })
	case haveOneShape(have, want):
		return slices.EqualFunc(partTypes(have), partTypes(want), converts)
	}
	return convert.GetConversionUnsafe(have, want) != nil
}

// elementFor returns the type to which the parts are converted when they become a collection, or cty.NilType.
func elementFor(have, collection cty.Type) cty.Type {
	if collection.ElementType() != cty.DynamicPseudoType || have.IsCollectionType() {
		return collection.ElementType()
	}
	parts := partTypes(have)
	element := Unify(parts)
	if have.IsTupleType() && element == cty.DynamicPseudoType && !all(parts, element.Equals) {
		return cty.NilType
	}
	return element
}

func isSequence(ty cty.Type) bool { return ty.IsTupleType() || ty.IsListType() }
func isMapping(ty cty.Type) bool  { return ty.IsObjectType() || ty.IsMapType() }

func becomesCollection(have, want cty.Type) bool {
	return isSequence(have) && (want.IsListType() || want.IsSetType()) || isMapping(have) && want.IsMapType()
}

// haveOneShape reports whether two tuples or objects are matched element by element.
func haveOneShape(a, b cty.Type) bool {
	if a.IsObjectType() && b.IsObjectType() {
		return maps.EqualFunc(a.AttributeTypes(), b.AttributeTypes(), func(cty.Type, cty.Type) bool { return true })
	}
	return a.IsTupleType() && b.IsTupleType() && a.Length() == b.Length()
}

// partTypes returns the types of a tuple's elements, of an object's attributes by name, or the one of a collection's elements.
func partTypes(ty cty.Type) (parts []cty.Type) {
	switch {
	case ty.IsTupleType():
		return ty.TupleElementTypes()
	case ty.IsCollectionType():
		return []cty.Type{ty.ElementType()}
	case ty.IsObjectType():
		for _, name := range attributeNames(ty) {
			parts = append(parts, ty.AttributeTypes()[name])
		}
	}
	return parts
}

func attributeNames(object cty.Type) []string {
	return slices.Sorted(maps.Keys(object.AttributeTypes()))
}

func all(types []cty.Type, holds func(cty.Type) bool) bool {
	return !slices.ContainsFunc(types, func(ty cty.Type) bool { return !holds(ty) })
}
