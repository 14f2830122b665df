package state

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/loam/loam/internal/addr"
)

// The two fixtures were written by OpenTofu 1.11.5 and Terraform 1.15.5.
func TestFilesOfTerraformAndOpenTofuSurviveARoundTrip(t *testing.T) {
	content := func(data []byte) (doc map[string]any) {
		decoder := json.NewDecoder(bytes.NewReader(bytes.ReplaceAll(data, []byte(`"identity_schema_version": 0`), []byte(`"schema_version": 0`))))
		decoder.UseNumber()
		check(t, decoder.Decode(&doc))
		delete(doc, "terraform_version")
		return doc
	}
	for _, name := range []string{"v4-tofu.tfstate", "v4-terraform.tfstate"} {
		s := must(Decode(fixture(name)))
		wantSummary(t, s, `terraform_data.counted[0] terraform_data.counted[1] terraform_data.secret module.m["a\"b"].terraform_data.c["0"]`)
		if !s.Objects[at("terraform_data.counted[1]")].Tainted || len(s.Objects[at("terraform_data.secret")].Sensitive) == 0 {
			t.Errorf("%s: the taint or the sensitive path is lost", name)
		}
		if again := must(Encode(s)); !reflect.DeepEqual(content(again), content(fixture(name))) {
			t.Errorf("%s became\n%s", name, again)
		}
	}
}

func TestLoamKeyVersion1(t *testing.T) {
	s := must(Decode(fixture("v4-loam1.tfstate")))
	wantSummary(t, s, "x_y.a[0] x_y.a[1] x_y.b?")
	if alias := s.Objects[at("x_y.a[1]")].Provider.Alias; alias != "other" {
		t.Errorf("the alias is %q", alias)
	}
	if again := must(Encode(s)); !bytes.Equal(again, bytes.Replace(asWrittenNow(fixture("v4-loam1.tfstate")), []byte(`"loam":{"version":1`), []byte(`"loam":{"version":2`), 1)) {
		t.Errorf("it became\n%s", again)
	}
}

func TestOldSpellings(t *testing.T) {
	s := must(Decode(fixture("v4-old.tfstate")))
	wantSummary(t, s, "module.m.aws_subnet.a[0] module.m.aws_subnet.a[0]/0a1b2c3d")
	o := s.Objects[at("module.m.aws_subnet.a[0]")]
	if o.Flat["id"] != "subnet-1" || string(o.Private) != "{}" || o.Provider.Provider != addr.ImpliedProvider("aws") || o.Provider.Alias != "west" ||
		o.Dependencies.String() != "[module.m.aws_vpc.main]" {
		t.Errorf("got %+v", o)
	}
	if !must(Decode(must(Encode(s)))).Equal(s) {
		t.Error("a round trip changed it")
	}
}

func TestByteOrderMarks(t *testing.T) {
	plain := fixture("v4-tofu.tfstate")
	utf16 := must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(plain))
	for _, data := range [][]byte{append([]byte("\xef\xbb\xbf"), plain...), utf16} {
		if !must(Decode(data)).Equal(must(Decode(plain))) {
			t.Error("the state differs")
		}
	}
}

func TestUnreadableFiles(t *testing.T) {
	instances := func(text string) string {
		return `{"version":4,"resources":[{"mode":"managed","type":"a","name":"b","provider":"provider.a","instances":[` + text + `]}]}`
	}
	for text, want := range map[string]string{
		"{\n\"version\": 4,\n\"seri":                     "line 3",
		`[]`:                                             "not a state file",
		`null`:                                           "not a state file",
		`{"version":3,"modules":[]}`:                     "format 3",
		`{"version":5,"resources":7}`:                    "newer Loam",
		`{"version":4,"loam":{"version":3}}`:             "newer Loam",
		`{"encryption_version":"v0"}`:                    "encrypted",
		`{"version":4,"outputs":{"o":{"value":1}}}`:      `output "o"`,
		instances(`{},{}`):                               "twice",
		instances(`{"index_key":1.5}`):                   "index_key",
		instances(`{"status":"odd"}`):                    "status",
		instances(`{"dependencies":["?"]}`):              "dependencies",
		instances(`{"sensitive_attributes":[[{}]]}`):     "sensitive_attributes",
		strings.Replace(instances(""), "managed", "", 1): "mode",
	} {
		_, err := Decode([]byte(text))
		wantError(t, err, want)
	}
}

func TestStoredDependenciesHoldNoCycle(t *testing.T) {
	s := New()
	s.Objects[at("x.a")], s.Objects[at("x.b")] = object("a", "x.a", "x.b", "x.c"), object("b", "x.a", "x.c")
	stored := must(Decode(must(Encode(s))))
	// One of the two edges between a and b stays, and so do both edges to c.
	if n := stored.Objects[at("x.a")].Dependencies.Len() + stored.Objects[at("x.b")].Dependencies.Len(); n != 3 {
		t.Errorf("%d dependencies are stored, want 3", n)
	}
	if s.Objects[at("x.a")].Dependencies.Len() != 3 {
		t.Error("encoding changed the state")
	}
}

func FuzzDecode(f *testing.F) {
	for _, name := range []string{"v4-tofu.tfstate", "v4-old.tfstate", "v4-loam1.tfstate"} {
		f.Add(fixture(name))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		s, err := Decode(data)
		if err != nil {
			return
		}
		data, err = Encode(s)
		if err == nil {
			wantSummary(t, must(Decode(data)), summary(s))
		}
	})
}

func TestAnOutputOfAVeryDeepTypeIsRefused(t *testing.T) {
	const n = 9000
	ty := strings.Repeat(`["list",`, n) + `"string"` + strings.Repeat("]", n)
	if _, err := decodeOutput(fileOutput{Type: []byte(ty), Value: []byte("null")}); err == nil || !strings.Contains(err.Error(), "too deeply") {
		t.Errorf("got %.100v", err)
	}
}
