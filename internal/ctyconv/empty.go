package ctyconv

import "github.com/zclconf/go-cty/cty"

// EmptyOrNull returns the empty list, set or map of a type, or a null if the type is no collection.
func EmptyOrNull(ty cty.Type) cty.Value {
	switch {
	case ty.IsListType():
		return cty.ListValEmpty(ty.ElementType())
	case ty.IsSetType():
		return cty.SetValEmpty(ty.ElementType())
	case ty.IsMapType():
		return cty.MapValEmpty(ty.ElementType())
	}
	return cty.NullVal(ty)
}
