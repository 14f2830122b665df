package ctyconv

import (
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/zclconf/go-cty/cty"
)

// WithDefaults has the result of defaults.Apply, which takes quadratic time to put a list, a set or a map together again.
func WithDefaults(v cty.Value, defaults *typeexpr.Defaults) cty.Value {
	bare, marks := v.Unmark()
	if !bare.IsKnown() || bare.IsNull() || len(defaults.Children) == 0 || !bare.CanIterateElements() || bare.LengthInt() == 0 {
		return defaults.Apply(v)
	}
	var filled cty.Value
	ok := false
	switch ty := v.Type(); {
	case defaults.Type.IsCollectionType() && defaults.Children[""] != nil:
		filled, ok = fillElements(bare, defaults.Children[""])
	case defaults.Type.IsObjectType() && ty.IsObjectType():
		filled, ok = fillAttributes(bare, defaults), true
	}
	if !ok {
		return defaults.Apply(v)
	}
	return filled.WithMarks(marks)
}

// fillElements returns false if the elements of a collection no longer have one type.
func fillElements(v cty.Value, defaults *typeexpr.Defaults) (cty.Value, bool) {
	ty := v.Type()
	var values []cty.Value
	byKey := map[string]cty.Value{}
	for key, value := range v.Elements() {
		value = WithDefaults(value, defaults)
		values = append(values, value)
		if isMapping(ty) {
			byKey[key.AsString()] = value
		}
	}
	switch {
	case ty.IsTupleType():
		return cty.TupleVal(values), true
	case ty.IsObjectType():
		return cty.ObjectVal(byKey), true
	case len(typesOf(values)) > 1:
		return cty.NilVal, false
	case ty.IsListType():
		return cty.ListVal(values), true
	case ty.IsSetType():
		return cty.SetVal(values), true
	}
	return cty.MapVal(byKey), true
}

// fillAttributes fills in the attributes that an object has, and leaves those that are null or absent to HCL.
func fillAttributes(v cty.Value, defaults *typeexpr.Defaults) cty.Value {
	attributes := v.AsValueMap()
	rest := typeexpr.Defaults{Type: defaults.Type, DefaultValues: defaults.DefaultValues, Children: map[string]*typeexpr.Defaults{}}
	for name, inner := range defaults.Children {
		if attribute, present := attributes[name]; present && !attribute.IsNull() {
			attributes[name] = WithDefaults(attribute, inner)
		} else {
			rest.Children[name] = inner
		}
	}
	return rest.Apply(cty.ObjectVal(attributes))
}
