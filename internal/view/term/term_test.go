package term

import "testing"

func TestText(t *testing.T) {
	for _, test := range []struct{ got, want string }{
		{Escape("a\tb\né"), "a\tb\né"},
		{Escape("a\r\x1b[2J\u202e\u0085"), `a\r\x1b[2J\u202e\u0085`},
		{Line("a\nb"), `a\nb`},
		{Styled("\x1b[1;31ma\x1b[2J\x1b[", false), `a\x1b[2J\x1b[`},
		{Styled("\x1b[31ma", true), "\x1b[31ma\x1b[0m"},
		{Wrap("aa bb cc\n  dd ee ff\n\nunbreakable é é é", 5), "aa bb\ncc\n  dd ee ff\n\nunbreakable\né é é"},
		{Wrap("東京 大阪", 5), "東京\n大阪"},
		{Wrap("aa bb", 0), "aa bb"},
		{Count(1, "block") + Count(0, "block"), "1 block0 blocks"},
	} {
		if test.got != test.want {
			t.Errorf("got %q, want %q", test.got, test.want)
		}
	}
}
