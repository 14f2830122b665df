package syntax

import (
	"testing"

	"github.com/hashicorp/hcl/v2/hclsyntax"
)

func TestIsIdentifierAgreesWithHCL(t *testing.T) {
	parts := []string{"", "é", "\xff"}
	for c := range rune(128) {
		parts = append(parts, string(c))
	}
	for _, first := range parts {
		for _, second := range parts {
			if name := first + second; IsIdentifier(name) != hclsyntax.ValidIdentifier(name) {
				t.Errorf("IsIdentifier(%q) is %t", name, IsIdentifier(name))
			}
		}
	}
}
