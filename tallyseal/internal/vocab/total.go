// Package vocab knows the words, in many languages, with which exports mark totals, debits, credits and currencies.
package vocab

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A TotalWord says how strongly a cell suggests that its row is a total.
type TotalWord uint8

// These are the strengths, from the weakest up.
const (
	NoTotal     TotalWord = iota
	WeakTotal             // The cell has such a word among others, as "Total for March" and "Dim Sum" do.
	LikelyTotal           // It is, or ends in, a word such as "Total", which can also be a name.
	SureTotal             // It has a word such as "Subtotal", which means nothing else.
)

// totalWords have an underscore for a space.
var totalWords = map[TotalWord]string{
	LikelyTotal: `total totals totale totales totali totaal totalt totaux summe summen gesamt insgesamt sum summa suma
		soma somme razem celkem összesen yhteensä toplam ialt итого всего итог balance saldo kontostand`,
	SureTotal: `subtotal subtotals sub-total sub_total grand_total grandtotal subtotaal subtotale sous-total
		total_général zwischensumme gesamtsumme endsumme gesamtergebnis eindtotaal opening_balance closing_balance
		beginning_balance ending_balance anfangssaldo endsaldo 合计 合計 小计 小計 总计 總計 総計 共计 합계 소계 총계`,
}

type totalEntry struct {
	word     []byte
	strength TotalWord
}

const buckets = 1024

// Every cell of a source is looked up, so the words are indexed by their first two and their last two bytes.
var byStart, byEnd = func() (byStart, byEnd [buckets][]totalEntry) {
	for strength, words := range totalWords {
		for word := range strings.FieldsSeq(words) {
			entry := totalEntry{[]byte(strings.ReplaceAll(word, "_", " ")), strength}
			for _, spelling := range [][]byte{entry.word, bytes.ToUpper(entry.word)} {
				start, end := bucket(spelling), bucket(spelling[len(spelling)-2:])
				byStart[start], byEnd[end] = append(byStart[start], entry), append(byEnd[end], entry)
			}
		}
	}
	return byStart, byEnd
}()

// bucket hashes the first two bytes of a text. It gives the same for either case of an ASCII letter.
func bucket(text []byte) int { return (31*int(text[0]|0x20) + int(text[1]|0x20)) % buckets }

// maxLabelSize is the longest cell that is taken for the label of a total.
const maxLabelSize = 80

// Total looks for a word for a total at the start and at the end of a cell.
func Total(cell []byte) (found TotalWord) {
	if cell = trimToLetters(cell); len(cell) < 2 || len(cell) > maxLabelSize {
		return NoTotal
	}
	for _, entry := range byEnd[bucket(cell[len(cell)-2:])] {
		start := len(cell) - len(entry.word)
		if start < 0 || !bytes.EqualFold(cell[start:], entry.word) {
			continue
		}
		// A long word may be joined to another, as in "InvoiceTotal". A short one says little after another word, as in
		// "Lump Sum", and nothing within one, as in "Possum".
		if start == 0 || len(entry.word) > 4 {
			found = max(found, entry.strength)
		} else if previous, _ := utf8.DecodeLastRune(cell[:start]); isNotLetter(previous) {
			found = max(found, WeakTotal)
		}
	}
	for _, entry := range byStart[bucket(cell)] {
		end := len(entry.word)
		if end > len(cell) || !bytes.EqualFold(cell[:end], entry.word) {
			continue
		}
		// Chinese and Japanese put no space after a word.
		if next, _ := utf8.DecodeRune(cell[end:]); isNotLetter(next) || unicode.Is(unicode.Han, next) {
			if entry.strength == SureTotal {
				return SureTotal
			}
			found = max(found, WeakTotal)
		}
	}
	return found
}

// trimToLetters is bytes.TrimFunc, with a fast path for the ids and numbers that fill most cells.
func trimToLetters(cell []byte) []byte {
	isASCIINonLetter := func(c byte) bool { return c < utf8.RuneSelf && (c|0x20)-'a' >= 26 }
	for len(cell) > 0 && isASCIINonLetter(cell[0]) {
		cell = cell[1:]
	}
	for len(cell) > 0 && isASCIINonLetter(cell[len(cell)-1]) {
		cell = cell[:len(cell)-1]
	}
	if len(cell) > 0 && cell[0]|cell[len(cell)-1] >= utf8.RuneSelf {
		return bytes.TrimFunc(cell, isNotLetter)
	}
	return cell
}

func isNotLetter(r rune) bool { return !unicode.IsLetter(r) }
