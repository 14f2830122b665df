package funcs

import (
	"errors"
	"slices"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"

	"github.com/loam/loam/internal/ctyconv"
)

func isSequence(ty cty.Type) bool { return ty.IsListType() || ty.IsSetType() || ty.IsTupleType() }
func isMapping(ty cty.Type) bool  { return ty.IsMapType() || ty.IsObjectType() }

func lengthFunc() function.Function {
	value := anyValue("value")
	value.AllowNull = false
	return typed(cty.Number, params{value}, func(args []cty.Value) (cty.Value, error) {
		// Only marks on the value itself count: the length of a list that holds a secret is no secret.
		v, marks := args[0].Unmark()
		switch ty := v.Type(); {
		case ty == cty.DynamicPseudoType:
			return cty.UnknownVal(cty.Number).WithMarks(marks), nil
		case ty == cty.String:
			return stdlib.Strlen(args[0])
		case ty.IsObjectType():
			return cty.NumberIntVal(int64(len(ty.AttributeTypes()))).WithMarks(marks), nil
		case ty.IsTupleType():
			return cty.NumberIntVal(int64(ty.Length())).WithMarks(marks), nil
		case ty.IsCollectionType():
			return v.Length().WithMarks(marks), nil
		}
		return cty.NilVal, wrongType(0, "a string, a collection, a tuple or an object", v)
	})
}

func allTrueFunc() function.Function {
	return typed(cty.Bool, params{param("list", cty.List(cty.Bool))}, func(args []cty.Value) (cty.Value, error) {
		for _, v := range args[0].Elements() {
			if !v.IsKnown() {
				return cty.UnknownVal(cty.Bool), nil
			}
			if v.IsNull() || v.False() {
				return cty.False, nil
			}
		}
		return cty.True, nil
	})
}

func anyTrueFunc() function.Function {
	return typed(cty.Bool, params{param("list", cty.List(cty.Bool))}, func(args []cty.Value) (cty.Value, error) {
		result := cty.False
		for _, v := range args[0].Elements() {
			if !v.IsKnown() {
				result = cty.UnknownVal(cty.Bool)
			} else if v.RawEquals(cty.True) {
				return cty.True, nil
			}
		}
		return result, nil
	})
}

func coalesceFunc() function.Function {
	vals := anyValue("vals")
	vals.AllowMarked = false
	return function.New(&function.Spec{
		VarParam:     &vals,
		RefineResult: notNull,
		Type: func(args []cty.Value) (cty.Type, error) {
			types := make([]cty.Type, len(args))
			for i, arg := range args {
				types[i] = arg.Type()
			}
			if ty := ctyconv.Unify(types); ty != cty.NilType {
				return ty, nil
			}
			return cty.NilType, errors.New("give one or more arguments that convert to a common type")
		},
		Impl: func(args []cty.Value, ty cty.Type) (cty.Value, error) {
			for i, arg := range args {
				v, err := ctyconv.To(arg, ty)
				switch {
				case err != nil:
					return cty.NilVal, function.NewArgError(i, err)
				case !v.IsKnown():
					return cty.UnknownVal(ty), nil
				case !v.IsNull() && (ty != cty.String || v.AsString() != ""):
					return v, nil
				}
			}
			return cty.NilVal, errors.New("every argument is null or an empty string")
		},
	})
}

// concatFunc is the one in cty, but linear in the number of lists, as in concat(lists...).
func concatFunc() function.Function {
	return untyped(nil, new(anyValue("seqs")), func(args []cty.Value) (cty.Value, error) {
		if joined, ok := joinLists(args); ok {
			return joined, nil
		}
		return stdlib.Concat(args...)
	})
}

// joinLists returns false unless all arguments are lists that convert to one type.
func joinLists(lists []cty.Value) (cty.Value, bool) {
	types := make([]cty.Type, len(lists))
	for i, list := range lists {
		if !list.Type().IsListType() || !list.IsKnown() || list.IsNull() {
			return cty.NilVal, false
		}
		types[i] = list.Type()
	}
	common := ctyconv.Unify(types)
	if common == cty.NilType || common.HasDynamicTypes() {
		return cty.NilVal, false
	}
	var elements []cty.Value
	var marks []cty.ValueMarks
	for _, list := range lists {
		list, err := ctyconv.To(list, common)
		if err != nil {
			return cty.NilVal, false
		}
		list, own := list.Unmark()
		elements, marks = append(elements, list.AsValueSlice()...), append(marks, own)
	}
	return listOf(common.ElementType(), elements).WithMarks(marks...), true
}

func indexFunc() function.Function {
	ps := params{param("list", cty.DynamicPseudoType), param("value", cty.DynamicPseudoType)}
	return typed(cty.Number, ps, func(args []cty.Value) (cty.Value, error) {
		if ty := args[0].Type(); !ty.IsListType() && !ty.IsTupleType() {
			return cty.NilVal, wrongType(0, "a list or a tuple", args[0])
		}
		for i, v := range args[0].Elements() {
			if same := v.Equals(args[1]); !same.IsKnown() {
				return cty.UnknownVal(cty.Number), nil
			} else if same.True() {
				return i, nil
			}
		}
		return cty.NilVal, errors.New("the list does not hold that value")
	})
}

// containsFunc gives a bare null a type, without which the one in cty gives an unknown result even at apply. Nulls of all types are equal.
func containsFunc() function.Function {
	value := function.Parameter{Name: "value", Type: cty.DynamicPseudoType, AllowNull: true, AllowDynamicType: true}
	return typed(cty.Bool, params{param("list", cty.DynamicPseudoType), value}, func(args []cty.Value) (cty.Value, error) {
		if args[1].IsNull() {
			return stdlib.Contains(args[0], cty.NullVal(cty.String))
		}
		return stdlib.Contains(args[0], args[1])
	})
}

func lookupFunc() function.Function {
	ps := params{
		{Name: "inputMap", Type: cty.DynamicPseudoType, AllowMarked: true, AllowUnknown: true},
		{Name: "key", Type: cty.String, AllowMarked: true, AllowUnknown: true},
	}
	return untyped(ps, new(anyValue("default")), func(args []cty.Value) (cty.Value, error) {
		if len(args) > 3 {
			return cty.NilVal, function.NewArgErrorf(3, "lookup takes one default at most")
		}
		m, mapMarks := args[0].Unmark()
		key, keyMarks := args[1].Unmark()
		v, err := lookup(m, key, args[2:])
		if err != nil {
			return cty.NilVal, err
		}
		return v.WithMarks(mapMarks, keyMarks), nil
	})
}

// lookup takes m and key without their own marks, and a fallback of one value or none.
func lookup(m, key cty.Value, fallback []cty.Value) (cty.Value, error) {
	ty, resultType := m.Type(), cty.DynamicPseudoType
	switch {
	case ty.IsMapType():
		resultType = ty.ElementType()
		if len(fallback) > 0 {
			v, err := ctyconv.To(fallback[0], resultType)
			if err != nil {
				return cty.NilVal, function.NewArgErrorf(2, "must have the type of the map's elements: %s", err)
			}
			fallback = []cty.Value{v}
		}
	case !ty.IsObjectType():
		return cty.NilVal, wrongType(0, "a map or an object", m)
	case !key.IsKnown():
	case ty.HasAttribute(key.AsString()):
		resultType = ty.AttributeType(key.AsString())
	case len(fallback) > 0:
		resultType = fallback[0].Type()
	default:
		return cty.NilVal, missingKey(m, key)
	}
	switch {
	case !key.IsKnown() || !m.IsKnown():
		return cty.UnknownVal(resultType), nil
	case ty.IsObjectType() && ty.HasAttribute(key.AsString()):
		return m.GetAttr(key.AsString()), nil
	case ty.IsMapType() && m.HasIndex(key).True():
		return m.Index(key), nil
	case len(fallback) > 0:
		return fallback[0], nil
	}
	return cty.NilVal, missingKey(m, key)
}

func missingKey(m, key cty.Value) error {
	if HasKeyAfterByteOrderMark(m, key.AsString()) {
		return function.NewArgErrorf(1, "there is no key %q, but there is %s", key.AsString(), ByteOrderMarkHint)
	}
	return function.NewArgErrorf(1, "there is no key %q, and no default was given", key.AsString())
}

// valueSet is a set of wholly known, unmarked values, by hash.
type valueSet map[int][]cty.Value

// hashOf mends v.Hash, which tells 0 from -0 though they are equal.
func hashOf(v cty.Value) int {
	v, _ = cty.Transform(v, func(_ cty.Path, part cty.Value) (cty.Value, error) {
		if part.Type() == cty.Number && !part.IsNull() && part.AsBigFloat().Sign() == 0 {
			return cty.Zero, nil
		}
		return part, nil
	})
	return v.Hash()
}

func (s valueSet) has(v cty.Value) bool {
	return slices.ContainsFunc(s[hashOf(v)], func(other cty.Value) bool { return other.Equals(v).True() })
}

func (s valueSet) add(v cty.Value) (added bool) {
	if s.has(v) {
		return false
	}
	hash := hashOf(v)
	s[hash] = append(s[hash], v)
	return true
}

func firstArgType(args []cty.Value) (cty.Type, error) { return args[0].Type(), nil }

// distinctFunc replaces the one in cty, which takes quadratic time.
func distinctFunc() function.Function {
	return function.New(&function.Spec{
		Params:       params{param("list", cty.List(cty.DynamicPseudoType))},
		Type:         firstArgType,
		RefineResult: notNull,
		Impl: func(args []cty.Value, ty cty.Type) (cty.Value, error) {
			if !args[0].IsWhollyKnown() {
				return cty.UnknownVal(ty), nil
			}
			seen := valueSet{}
			var kept []cty.Value
			for _, v := range args[0].Elements() {
				if seen.add(v) {
					kept = append(kept, v)
				}
			}
			return listOf(ty.ElementType(), kept), nil
		},
	})
}

func matchKeysFunc() function.Function {
	list := cty.List(cty.DynamicPseudoType)
	keyType := func(args []cty.Value) cty.Type {
		ty, _ := convert.UnifyUnsafe([]cty.Type{args[1].Type(), args[2].Type()})
		return ty
	}
	return function.New(&function.Spec{
		Params:       params{param("values", list), param("keys", list), param("searchset", list)},
		RefineResult: notNull,
		Type: func(args []cty.Value) (cty.Type, error) {
			if keyType(args) == cty.NilType {
				return cty.NilType, function.NewArgErrorf(2, "must have elements of the same type as keys")
			}
			return args[0].Type(), nil
		},
		Impl: func(args []cty.Value, ty cty.Type) (cty.Value, error) {
			values := args[0].AsValueSlice()
			if n := args[1].LengthInt(); n != len(values) {
				return cty.NilVal, function.NewArgErrorf(1, "has %d elements, but values has %d", n, len(values))
			}
			keys, keysErr := convert.Convert(args[1], keyType(args))
			search, searchErr := convert.Convert(args[2], keyType(args))
			switch err := errors.Join(keysErr, searchErr); {
			case err != nil:
				return cty.NilVal, err
			case search.LengthInt() == 0:
				return cty.ListValEmpty(ty.ElementType()), nil
			case !args[0].IsWhollyKnown() || !keys.IsWhollyKnown():
				return cty.UnknownVal(ty), nil
			}
			wanted, complete := valueSet{}, true
			for _, v := range search.Elements() {
				complete = v.IsWhollyKnown()
				if !complete {
					break
				}
				wanted.add(v)
			}
			var kept []cty.Value
			for i, key := range keys.AsValueSlice() {
				if wanted.has(key) {
					kept = append(kept, values[i])
				} else if !complete {
					return cty.UnknownVal(ty), nil
				}
			}
			return listOf(ty.ElementType(), kept), nil
		},
	})
}

func oneFunc() function.Function {
	tooMany := function.NewArgErrorf(0, "must have one element or none")
	return function.New(&function.Spec{
		Params: params{param("list", cty.DynamicPseudoType)},
		Type: func(args []cty.Value) (cty.Type, error) {
			switch ty := args[0].Type(); {
			case !isSequence(ty):
				return cty.NilType, wrongType(0, "a list, a set or a tuple", args[0])
			case !ty.IsTupleType():
				return ty.ElementType(), nil
			case ty.Length() == 0:
				return cty.DynamicPseudoType, nil
			case ty.Length() == 1:
				return ty.TupleElementType(0), nil
			}
			return cty.NilType, tooMany
		},
		Impl: func(args []cty.Value, ty cty.Type) (cty.Value, error) {
			if !args[0].Length().IsKnown() {
				return cty.UnknownVal(ty), nil // The unknown members of a set may turn out equal.
			}
			switch args[0].LengthInt() {
			case 0:
				return cty.NullVal(ty), nil
			case 1:
				return args[0].AsValueSlice()[0], nil
			}
			return cty.NilVal, tooMany
		},
	})
}

func sumFunc() function.Function {
	return typed(cty.Number, params{param("list", cty.DynamicPseudoType)}, func(args []cty.Value) (cty.Value, error) {
		switch list := args[0]; {
		case !isSequence(list.Type()):
			return cty.NilVal, wrongType(0, "a list, a set or a tuple of numbers", list)
		case list.LengthInt() == 0:
			return cty.NilVal, function.NewArgErrorf(0, "must not be empty; sum(concat([0], list)) allows for that")
		case !list.IsWhollyKnown():
			return cty.UnknownVal(cty.Number), nil
		}
		var total cty.Value
		for i, v := range args[0].AsValueSlice() {
			n, err := convert.Convert(v, cty.Number)
			switch {
			case err != nil || n.IsNull():
				return cty.NilVal, function.NewArgErrorf(0, "element %d is not a number", i)
			case i == 0:
				total = n // Starting from a zero would impose its precision on the sum.
			default:
				total = total.Add(n)
			}
		}
		return total, nil
	})
}

func transposeFunc() function.Function {
	ty := cty.Map(cty.List(cty.String))
	return typed(ty, params{param("values", ty)}, func(args []cty.Value) (cty.Value, error) {
		if !args[0].IsWhollyKnown() {
			return cty.UnknownVal(ty), nil
		}
		owners := map[string][]cty.Value{}
		for key, list := range args[0].Elements() {
			if list.IsNull() || slices.ContainsFunc(list.AsValueSlice(), cty.Value.IsNull) {
				return cty.NilVal, function.NewArgErrorf(0, "the list for %q is null or holds a null", key.AsString())
			}
			for _, v := range list.Elements() {
				owners[v.AsString()] = append(owners[v.AsString()], key)
			}
		}
		if len(owners) == 0 {
			return cty.MapValEmpty(ty.ElementType()), nil
		}
		lists := make(map[string]cty.Value, len(owners))
		for name, keys := range owners {
			lists[name] = cty.ListVal(keys)
		}
		return cty.MapVal(lists), nil
	})
}
