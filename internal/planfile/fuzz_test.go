package planfile

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"
	"github.com/zclconf/go-cty/cty/msgpack"
)

func sampleText(tb testing.TB) []byte {
	tb.Helper()
	var text bytes.Buffer
	if err := encodeText(&text, sample()); err != nil {
		tb.Fatal(err)
	}
	return text.Bytes()
}

func TestTextAfterThePlanIsRefused(t *testing.T) {
	for rest, refused := range map[string]bool{"\n": false, "{}": true, "}": true, " 1": true, "x": true} {
		if _, err := decodeText(strings.NewReader(string(sampleText(t)) + rest)); (err != nil) != refused {
			t.Errorf("with %q: %v", rest, err)
		}
	}
}

// FuzzDecode changes the text inside the gzip stream, whose checksum would refuse any change outside.
func FuzzDecode(f *testing.F) {
	f.Add(sampleText(f))
	f.Add([]byte(`{"Config":{},"Types":["string",["object",{"a":"bool"},["a"]]],"Plan":{"Prior":{"version":4},"Variables":{"v":{"Type":0,"Data":"oWE="}}}}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		file, err := decodeText(bytes.NewReader(text))
		if err != nil {
			return
		}
		if data, err := Encode(file); err == nil {
			_, err = Decode(data)
			check(t, err)
		}
	})
}

// FuzzValue reaches what is in Base64 in the text.
func FuzzValue(f *testing.F) {
	v, _ := sample().Plan.Variables["v"].UnmarkDeep()
	for _, ty := range []cty.Type{v.Type(), cty.DynamicPseudoType} {
		typeText, _ := ctyjson.MarshalType(ty)
		data, _ := msgpack.Marshal(v, ty)
		f.Add(typeText, data)
	}
	f.Add([]byte(`["list","string"]`), []byte("\xdd\xff\xff\xff\xff"))
	f.Add([]byte(`["object",{},["a"]]`), []byte("\x80"))
	f.Fuzz(func(t *testing.T, typeText, data []byte) {
		d := newDecoder([]json.RawMessage{typeText})
		if v := d.value(&value{Data: data}); d.err == nil && v.Type().TestConformance(d.types[0]) != nil {
			t.Fatalf("%#v is no %#v", v, d.types[0])
		}
	})
}
