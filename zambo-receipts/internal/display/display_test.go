package display

import "testing"

func TestUntrustedTextIsEscapedAndShortened(t *testing.T) {
	for _, c := range [][2]string{
		{Escape("a\x1b[2J\r\u009b\u202eé\n", "\n"), `a\x1b[2J\r\u009b\u202eé` + "\n"},
		{Truncate("été", 2) + Truncate("a", 1) + Truncate("b", 0), "éta"},
		{OneLine(" a\n\tb ", 3), "a b"},
		{OneLine("a\nbc", 3), "a b…"},
	} {
		if got, want := c[0], c[1]; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
