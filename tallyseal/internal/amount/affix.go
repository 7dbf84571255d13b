package amount

import (
	"unicode"
	"unicode/utf8"
)

// readAffixes reads what surrounds the digits: padding, at most one sign or
// pair of brackets, and at most one word, which has to be a currency.
func readAffixes(before, after []byte) (negative bool, word []byte, ok bool) {
	signs, brackets := 0, 0
	for side, text := range [2][]byte{before, after} {
		for len(text) > 0 {
			r, size := utf8.DecodeRune(text)
			switch {
			case r == '(' && side == 0:
				negative, signs, brackets = true, signs+1, brackets+1
			case r == ')' && side == 1:
				brackets--
			case r == '+':
				signs++
			case isMinus(r):
				negative, signs = true, signs+1
			case isPadding(r):
			case word != nil:
				return false, nil, false
			default:
				size += wordLength(text[size:])
				word = text[:size]
			}
			text = text[size:]
		}
	}
	return negative, word, signs <= 1 && brackets == 0
}

func wordLength(text []byte) int {
	for i, r := range string(text) {
		if r == '(' || r == ')' || r == '+' || isMinus(r) || isPadding(r) {
			return i
		}
	}
	return len(text)
}

// isMinus takes the hyphens and short dashes that word processors put for a minus too.
func isMinus(r rune) bool {
	return r == '-' || r == '−' || r >= '\u2010' && r <= '\u2013' || r == '\ufe63' || r == '\uff0d'
}

// isPadding takes the direction marks of right-to-left locales too.
func isPadding(r rune) bool { return unicode.IsSpace(r) || r == '\u200e' || r == '\u200f' }
