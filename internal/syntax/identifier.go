package syntax

import "github.com/hashicorp/hcl/v2/hclsyntax"

// IsIdentifier reports whether a name needs no quotes. It asks HCL, which starts a scanner for each name, only about unusual ones.
func IsIdentifier(name string) bool {
	for i, c := range []byte(name) {
		letter := 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || c == '_'
		if !letter && (i == 0 || c != '-' && (c < '0' || c > '9')) {
			return hclsyntax.ValidIdentifier(name)
		}
	}
	return name != ""
}
