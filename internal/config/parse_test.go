package config

import (
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/loam/loam/internal/syntax"
)

func TestPiecesParseAsTheWhole(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	fragments := []string{
		"a \"é\" {\n  b = \"${c}世\"\n}\n", "a {\r\n  b = 1\r\n}\r\n", "a {\n} # note\n", "a {}\n", "\n", "# note\n",
		"a {\nb {\n}\n}\n", "a {\nb = {\n}\n}\n", "a {\nb = <<E\n}\nc {\n}\nE\n}\n", "/*\n}\na {\n}\n*/\n",
		"a {\n} /*\nb {\n}\n# */\n", "a = {\n}\n", "}\n",
	}
	split := 0
	for range 3000 {
		var src strings.Builder
		for range 1 + random.IntN(8) {
			src.WriteString(fragments[random.IntN(1+random.IntN(len(fragments)))])
		}
		got := parseInPieces([]byte(src.String()), "a.tf", 1+random.IntN(40))
		if got == nil {
			continue
		}
		split++
		if want, diags := syntax.Config([]byte(src.String()), "a.tf", hcl.InitialPos); len(diags) > 0 || !reflect.DeepEqual(got, want) {
			t.Fatalf("the pieces differ from the whole: %v\n%s", diags, &src)
		}
	}
	if split < 500 {
		t.Errorf("only %d files were split", split)
	}
}

func TestPlainNamesAreIdentifiers(t *testing.T) {
	for a := range 256 {
		for _, name := range []string{"", string([]byte{byte(a)}), string([]byte{'a', byte(a)}), string([]byte{'_', byte(a), '0'})} {
			if isPlainName(name) && !hclsyntax.ValidIdentifier(name) {
				t.Errorf("%q is taken for a name", name)
			}
		}
	}
}
