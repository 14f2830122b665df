package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/internal/addr"
	"github.com/loam/loam/internal/ctyconv"
	"github.com/loam/loam/internal/limits"
)

// Convert fills in the defaults of optional attributes, then converts v to the type. Marks are kept.
// An error names the path to the fault, but no key or value that is marked: so mark a secret first.
func (t Type) Convert(v cty.Value) (cty.Value, error) {
	if !t.Declared || t.Constraint == cty.DynamicPseudoType {
		return v, nil
	}
	if t.Defaults != nil {
		v = ctyconv.WithDefaults(v, t.Defaults)
	} else if v.Type().Equals(t.Constraint) {
		return v, nil
	}
	converted, err := ctyconv.To(v, t.Constraint)
	if err != nil {
		return cty.UnknownVal(t.Constraint.WithoutOptionalAttributesDeep()), mismatch(v, t.Constraint, "", false)
	}
	if t.Constraint == cty.Number { // A short string, such as "1e999999", can convert to a huge number.
		if err := limits.Check(converted); err != nil {
			return cty.UnknownVal(cty.Number), err
		}
	}
	return converted, nil
}

// mismatch finds the innermost part of v that does not convert, or returns nil.
// The library's own errors would quote the keys of secrets.
func mismatch(v cty.Value, want cty.Type, path string, secret bool) error {
	_, err := ctyconv.To(v, want)
	if err == nil {
		return nil
	}
	secret = secret || v.IsMarked()
	v, _ = v.Unmark()
	problem, have := err.Error(), v.Type()
	if secret || v.ContainsMarked() {
		problem = "a value of type " + want.FriendlyNameForConstraint() + " is required"
	}
	keyed := have.IsObjectType() || have.IsMapType()
	if v.IsKnown() && !v.IsNull() && v.CanIterateElements() && keyed == (want.IsObjectType() || want.IsMapType()) {
		present := map[string]bool{}
		for i, it := 0, v.ElementIterator(); it.Next(); i++ {
			key, elem := it.Element()
			step, elemType := addr.Index(i).String(), cty.DynamicPseudoType
			switch {
			case want.IsObjectType():
				if name := key.AsString(); want.HasAttribute(name) {
					step, elemType, present[name] = "."+name, want.AttributeType(name), true
				}
			case want.IsMapType() && secret:
				step, elemType = "[(sensitive key)]", want.ElementType()
			case want.IsMapType():
				step, elemType = addr.Name(key.AsString()).String(), want.ElementType()
			case want.IsCollectionType():
				elemType = want.ElementType()
			case want.IsTupleType() && i < want.Length():
				elemType = want.TupleElementType(i)
			}
			if err := mismatch(elem, elemType, path+step, secret); err != nil {
				return err
			}
		}
		if want.IsObjectType() {
			for _, name := range slices.Sorted(maps.Keys(want.AttributeTypes())) {
				if !present[name] && !want.AttributeOptional(name) {
					problem = fmt.Sprintf("attribute %q is required", name)
					break
				}
			}
		} else if want.IsCollectionType() {
			problem = "all elements must have the same type"
		}
	}
	if path != "" {
		return fmt.Errorf("at %s, %s", path, problem)
	}
	return errors.New(problem)
}
