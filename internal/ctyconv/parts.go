package ctyconv

import (
	"sync"

	"github.com/zclconf/go-cty/cty"
)

// firstIndexes spares a walk from making a number for each element, which costs more than most visits do.
var firstIndexes = sync.OnceValue(func() []cty.Value {
	numbers := make([]cty.Value, 1024)
	for i := range numbers {
		numbers[i] = cty.NumberIntVal(int64(i))
	}
	return numbers
})

// EachPart calls visit with the attributes or elements of a collection that is known, not null and not marked, until it returns false.
// It reports whether it has reached the end. Attributes have a name, and come in no order. Elements come in order, with none.
func EachPart(v cty.Value, visit func(name string, part cty.Value) bool) bool {
	switch ty, indexes := v.Type(), firstIndexes(); {
	case ty.IsObjectType():
		for name := range ty.AttributeTypes() {
			if !visit(name, v.GetAttr(name)) {
				return false
			}
		}
	case (ty.IsTupleType() || ty.IsListType()) && v.LengthInt() <= len(indexes):
		for _, i := range indexes[:v.LengthInt()] {
			if !visit("", v.Index(i)) {
				return false
			}
		}
	default:
		for it := v.ElementIterator(); it.Next(); {
			if _, element := it.Element(); !visit("", element) {
				return false
			}
		}
	}
	return true
}
