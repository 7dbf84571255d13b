package budget

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// Printable spells out the characters that a terminal or a chat would obey or hide, as \n or \x1b.
func Printable(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) {
		return text // A report passes tens of thousands of plain names through here.
	}
	var out strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return out.String()
}

// MaxName is how many characters are kept of the name of a model, a session and the like.
const MaxName = 200

// Truncate returns text as valid UTF-8 without NULs, and no longer than the given number of characters.
func Truncate(text string, characters int) string {
	text = strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
	if len(text) <= characters {
		return text
	}
	return fmt.Sprintf("%.*s", characters, text)
}
