package amount

import (
	"bytes"
	"math/bits"
	"slices"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/currency"
)

// A Currency identifies the way in which a currency is written, in any case. It is 0 for none.
type Currency uint64

// CurrencyOf returns the Currency of a sign, a code or a name. Text that has a digit, or only spaces and dashes,
// has none.
func CurrencyOf(text []byte) Currency {
	var packed uint64
	for _, c := range text {
		if isDigit(c) {
			return 0
		}
		if c > ' ' && c != '-' {
			packed = bits.RotateLeft64(packed, 8) ^ uint64(c|0x20)
		}
	}
	return Currency(packed)
}

// IsCurrencyCode reports whether a word is an ISO 4217 code in capitals.
func IsCurrencyCode(word string) bool {
	_, err := currency.ParseISO(word)
	return err == nil && isCapitals([]byte(word))
}

var currencyWords = []string{"kr", "kr.", "zł", "Kč", "Ft", "lei", "Fr.", "R", "RM", "Rp", "Rs", "Rs.", "円", "元"}

// isCurrency knows signs (€, US$), ISO codes and a few customary words. Any other word beside a number may change its
// value, as CR, k and ¢ do.
func (p *Parser) isCurrency(word []byte) (ok bool) {
	if string(word) == p.lastCurrency {
		return true
	}
	sign, size := utf8.DecodeLastRune(word)
	if country := word[:len(word)-size]; unicode.Is(unicode.Sc, sign) {
		ok = sign != '¢' && len(country) <= 3 && isCapitals(country)
	} else {
		ok = slices.Contains(currencyWords, string(word)) || IsCurrencyCode(string(word))
	}
	if ok {
		p.lastCurrency = string(word)
	}
	return ok
}

func isCapitals(word []byte) bool {
	return !slices.ContainsFunc(word, func(c byte) bool { return c < 'A' || c > 'Z' })
}

// parseSignAndCurrency reads what surrounds a number's digits. That may be padding, one sign or pair of brackets, and
// one word, which the caller has to know as a currency.
func parseSignAndCurrency(prefix, suffix []byte) (negative bool, currency []byte, ok bool) {
	signs, brackets := 0, 0
	for side, text := range [2][]byte{prefix, suffix} {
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
			case currency != nil:
				return false, nil, false
			default:
				currency = text
				if end := bytes.IndexFunc(text[size:], endsWord); end >= 0 {
					currency = text[:size+end]
				}
				size = len(currency)
			}
			text = text[size:]
		}
	}
	return negative, currency, signs <= 1 && brackets == 0
}

func endsWord(r rune) bool { return r == '(' || r == ')' || r == '+' || isMinus(r) || isPadding(r) }

// isMinus also accepts the hyphens and short dashes that word processors put for a minus.
func isMinus(r rune) bool {
	return r == '-' || r == '−' || r >= '\u2010' && r <= '\u2013' || r == '\ufe63' || r == '\uff0d'
}

// isPadding also accepts the direction marks of right-to-left locales.
func isPadding(r rune) bool { return unicode.IsSpace(r) || r == '\u200e' || r == '\u200f' }
