package ctyconv

import (
	"encoding/json"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"
)

// FromJSON has the result, or the error, of ctyjson.Unmarshal, which starts a decoder for every part of a value.
func FromJSON(data []byte, ty cty.Type) (cty.Value, error) {
	if json.Valid(data) && utf8.Valid(data) {
		if v, ok := partFromJSON(gjson.ParseBytes(data), ty); ok {
			return v, nil
		}
	}
	return ctyjson.Unmarshal(data, ty)
}

// partFromJSON reads the usual forms itself, and asks cty about all others. It returns false if cty may give an error.
func partFromJSON(part gjson.Result, ty cty.Type) (cty.Value, bool) {
	switch {
	case part.Type == gjson.Null:
		return cty.NullVal(ty), true
	case ty == cty.String && part.Type == gjson.String && !strings.Contains(part.Raw, `\u`): // gjson has its own way with half a surrogate pair.
		return cty.StringVal(part.Str), true
	case ty == cty.Bool && part.IsBool():
		return cty.BoolVal(part.Bool()), true
	case ty == cty.Number && part.Type == gjson.Number:
		v, err := cty.ParseNumberVal(part.Raw)
		return v, err == nil
	case ty.IsObjectType() && part.IsObject():
		return objectFromJSON(part, ty)
	case ty.IsMapType() && part.IsObject() && !ty.HasDynamicTypes():
		elements, ok := membersFromJSON(part, func(string) (cty.Type, bool) { return ty.ElementType(), true })
		if !ok || len(elements) == 0 {
			return EmptyOrNull(ty), ok
		}
		return cty.MapVal(elements), true
	case (ty.IsListType() || ty.IsSetType()) && part.IsArray() && !ty.HasDynamicTypes():
		return sequenceFromJSON(part, ty)
	}
	v, err := ctyjson.Unmarshal([]byte(part.Raw), ty)
	return v, err == nil
}

func objectFromJSON(part gjson.Result, ty cty.Type) (cty.Value, bool) {
	types := ty.AttributeTypes()
	attributes, ok := membersFromJSON(part, func(name string) (cty.Type, bool) {
		attribute, exists := types[name]
		return attribute, exists
	})
	if !ok {
		return cty.NilVal, false
	}
	for name, attribute := range types {
		if _, present := attributes[name]; !present {
			attributes[name] = cty.NullVal(attribute)
		}
	}
	return cty.ObjectVal(attributes), true
}

// membersFromJSON also returns false for a key that may be another spelling of some other key.
func membersFromJSON(part gjson.Result, typeOf func(key string) (cty.Type, bool)) (map[string]cty.Value, bool) {
	members, ok := map[string]cty.Value{}, true
	part.ForEach(func(key, member gjson.Result) bool {
		ty, exists := typeOf(key.Str)
		ok = exists && !strings.Contains(key.Raw, `\u`) && cty.NormalizeString(key.Str) == key.Str
		if ok {
			members[key.Str], ok = partFromJSON(member, ty)
		}
		return ok
	})
	return members, ok
}

func sequenceFromJSON(part gjson.Result, ty cty.Type) (cty.Value, bool) {
	var elements []cty.Value
	for _, text := range part.Array() {
		element, ok := partFromJSON(text, ty.ElementType())
		if !ok {
			return cty.NilVal, false
		}
		elements = append(elements, element)
	}
	switch {
	case len(elements) == 0:
		return EmptyOrNull(ty), true
	case ty.IsListType():
		return cty.ListVal(elements), true
	}
	return cty.SetVal(elements), true
}
