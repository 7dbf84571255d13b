package budget

import (
	"strconv"
	"strings"
	"unicode"
)

// Printable spells out the characters that a terminal or a chat would obey or hide, as \n or \x1b.
func Printable(text string) string {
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

// Word returns a name as one printable argument of a command, for a shell or for /cost.
func Word(name string) string {
	plain := func(r rune) bool {
		return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("-_./:@+", r)
	}
	if name != "" && strings.TrimFunc(name, plain) == "" {
		return name
	}
	return "'" + strings.ReplaceAll(Printable(name), "'", `'"'"'`) + "'"
}

// MaxName is how many characters are kept of the name of a model, a session and the like.
const MaxName = 200

// Cut returns text as valid UTF-8 without NULs, and no longer than the given number of characters.
func Cut(text string, characters int) string {
	text = strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
	if len(text) <= characters {
		return text
	}
	for end := range text {
		if characters--; characters < 0 {
			return text[:end]
		}
	}
	return text
}
