package ctyconv

import (
	"github.com/zclconf/go-cty/cty"
)

// Choose returns the value that HCL gives to a conditional expression with these parts.
// It returns false if HCL is as quick, or may have an error to report.
func Choose(condition, onTrue, onFalse cty.Value) (cty.Value, bool) {
	a, b := onTrue.Type(), onFalse.Type()
	if a == cty.DynamicPseudoType || b == cty.DynamicPseudoType || a.Equals(b) || !isLargeType(a) && !isLargeType(b) && !isLarge(onTrue) && !isLarge(onFalse) {
		return cty.NilVal, false
	}
	return choose(condition, onTrue, onFalse)
}

// choose is for two results whose types differ and are not dynamic.
func choose(condition, onTrue, onFalse cty.Value) (cty.Value, bool) {
	condition, conditionMarks := condition.Unmark()
	onTrue, trueMarks := onTrue.Unmark()
	onFalse, falseMarks := onFalse.Unmark()
	if condition.IsNull() || condition.IsKnown() && condition.Type() != cty.Bool {
		return cty.NilVal, false
	}
	common := Unify([]cty.Type{onTrue.Type(), onFalse.Type()})
	var result cty.Value
	ok := true
	switch {
	case common == cty.NilType:
		return cty.NilVal, false
	case condition.RawEquals(cty.True):
		result, ok = convertChosen(onTrue, onFalse.Type(), common)
	case condition.RawEquals(cty.False):
		result, ok = convertChosen(onFalse, onTrue.Type(), common)
	case onTrue.IsNull() && onFalse.IsNull():
		result = cty.NullVal(common)
	case onTrue.Range().DefinitelyNotNull() && onFalse.Range().DefinitelyNotNull():
		result = cty.UnknownVal(common).RefineNotNull()
	default:
		result = cty.UnknownVal(common)
	}
	return result.WithMarks(conditionMarks, trueMarks, falseMarks), ok
}

func convertChosen(chosen cty.Value, other, common cty.Type) (cty.Value, bool) {
	have := chosen.Type()
	if !have.IsCollectionType() && other.IsCollectionType() && becomesCollection(have, other) && !other.IsSetType() {
		// Beside a list or a map, cty converts in two steps. One step has the same result if either of the two does nothing.
		parts := partTypes(have)
		switch element := Unify(parts); {
		case len(parts) == 0:
		case !common.IsCollectionType():
			return cty.NilVal, false
		case element.Equals(common.ElementType()):
		case !hasParts(chosen) || !all(parts, func(part cty.Type) bool { return part.Equals(element) || part == cty.DynamicPseudoType }):
			return cty.NilVal, false
		default:
			first := cty.Map(element)
			if have.IsTupleType() {
				first = cty.List(element)
			}
			var ok bool
			if chosen, ok = convertPart(chosen, first); !ok {
				return cty.NilVal, false
			}
		}
	}
	return convertPart(chosen, common)
}

// isLargeType reports whether a type has more than a few parts.
func isLargeType(ty cty.Type) bool { return countPartTypes(ty, few) > few }

// countPartTypes is countParts for a type.
func countPartTypes(ty cty.Type, limit int) (n int) {
	add := func(part cty.Type) bool {
		n += 1 + countPartTypes(part, limit-n-1)
		return n <= limit
	}
	if !ty.IsObjectType() {
		all(partTypes(ty), add)
		return n
	}
	for _, attribute := range ty.AttributeTypes() {
		if !add(attribute) {
			break
		}
	}
	return n
}
