package provider

import (
	"testing"

	ctyjson "github.com/zclconf/go-cty/cty/json"
)

func TestParseTypeAgreesWithTheLibrary(t *testing.T) {
	for _, text := range []string{
		`"string"`, `"number"`, `"bool"`, `"dynamic"`, `["object",{}]`, `["tuple",["bool"]]`, `["map","dynamic"]`,
		`["list",["set",["map",["object",{"a":"number","b":["object",{"c":["list","bool"]}]}]]]]`,
		`["object",{"a":["object",{"b":"string"},["b"]]}]`,
		`"text"`, `["list"]`, `["list","string","string"]`, `["heap","string"]`, `[{},{}]`, `["list",{}]`, `["object","bool"]`, `{}`, `[`, ``,
	} {
		want, wantErr := ctyjson.UnmarshalType([]byte(text))
		if got, err := parseType([]byte(text)); (err == nil) != (wantErr == nil) || err == nil && !got.Equals(want) {
			t.Errorf("%s gives %#v and %v, want %#v and %v", text, got, err, want, wantErr)
		}
	}
}
