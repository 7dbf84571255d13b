package amount

import (
	"bytes"
	"slices"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/currency"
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

var currencyWords = []string{"kr", "kr.", "zł", "Kč", "Ft", "lei", "Fr.", "R", "RM", "Rp", "Rs", "Rs.", "円", "元"}

// isCurrency knows signs (€, US$), ISO 4217 codes and a few customary words.
// Any other word may change the value, as CR, k and ¢ do.
func isCurrency(word []byte) bool {
	sign, size := utf8.DecodeLastRune(word)
	country := word[:len(word)-size]
	if unicode.Is(unicode.Sc, sign) {
		return sign != '¢' && len(country) <= 3 && isUpper(country)
	}
	_, err := currency.ParseISO(string(word))
	return err == nil && isUpper(word) || slices.Contains(currencyWords, string(word))
}

func isUpper(word []byte) bool {
	return !bytes.ContainsFunc(word, func(r rune) bool { return r < 'A' || r > 'Z' })
}
