package term

import (
	"strings"
	"testing"
)

func TestFitting(t *testing.T) {
	for _, test := range []struct{ got, want string }{
		{Cut("abc", 3), "abc"},
		{Cut("abcd", 3), "ab…"},
		{Cut("abc", 0), ""},
		{Cut("東京都", 4), "東…"},
		{Cut("e\u0301e\u0301e\u0301", 2), "e\u0301…"},
		{Pad("東", 3), "東 "},
		{Shorten("a.b[10]", 7), "a.b[10]"},
		{Shorten("abc.d[10]", 6), "…d[10]"},
		{Shorten("東京都", 4), "…都"},
		{Shorten("module.first."+strings.Repeat("x", 50)+".last[0]", 40), "module.first.…" + strings.Repeat("x", 18) + ".last[0]"},
	} {
		if test.got != test.want {
			t.Errorf("got %q, want %q", test.got, test.want)
		}
	}
}
