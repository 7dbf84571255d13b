package amount

import (
	"bytes"
	"math/bits"
	"slices"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/currency"
)

// A Currency stands for the way in which a currency is written, in any case. It is 0 for none.
type Currency uint64

// CurrencyOf returns the Currency of a sign, a code or a name. Text with a digit in it has none.
func CurrencyOf(text []byte) Currency {
	var packed uint64
	for _, c := range text {
		if isDigit(c) {
			return 0
		} else if c > ' ' && c != '-' {
			packed = bits.RotateLeft64(packed, 8) ^ uint64(c|0x20)
		}
	}
	return Currency(packed)
}

// AppendCurrencies appends the Currency of each cell.
func AppendCurrencies(to []Currency, cells [][]byte) []Currency {
	for _, cell := range cells {
		to = append(to, CurrencyOf(cell))
	}
	return to
}

func (p *Parser) isCurrency(word []byte) bool {
	if p.currencies[string(word)] {
		return true
	} else if !isCurrency(word) {
		return false
	} else if p.currencies == nil {
		p.currencies = map[string]bool{}
	}
	p.currencies[string(word)] = true
	return true
}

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
