package doubt

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"

	"hermes-tools/tallyseal/internal/scan"
)

// A word says how strongly a cell suggests a total.
type word uint8

const (
	noWord      word = iota
	leadingWord      // The cell begins like one, as "Total for March" and "Total Wine" do.
	labelWord        // It is or ends in a word such as "Total", which can also be a name.
	certainWord      // It is a word such as "Subtotal", which names nothing else.
)

var totalWords = map[word]string{
	labelWord: `total totals totale totales totali totaal totalt totaux summe summen gesamt insgesamt sum summa suma
		soma somme razem celkem összesen yhteensä toplam ialt итого всего итог balance saldo kontostand`,
	certainWord: `subtotal subtotals sub-total sub_total grand_total grandtotal subtotaal subtotale sous-total
		total_général zwischensumme gesamtsumme endsumme gesamtergebnis eindtotaal opening_balance closing_balance
		beginning_balance ending_balance anfangssaldo endsaldo 合计 合計 小计 小計 总计 總計 総計 共计 합계 소계 총계`,
}

type totalText struct {
	text []byte
	word word
}

// These index the words by their first and last byte, since every cell of every record is looked up.
var byFirstByte, byLastByte = func() (first, last [256][]totalText) {
	for word, texts := range totalWords {
		for text := range strings.FieldsSeq(texts) {
			t := totalText{[]byte(strings.ReplaceAll(text, "_", " ")), word}
			first[t.text[0]] = append(first[t.text[0]], t)
			last[t.text[len(t.text)-1]] = append(last[t.text[len(t.text)-1]], t)
		}
	}
	return first, last
}()

// maxLabelSize is the longest cell that is taken for a total's label.
const maxLabelSize = 80

// IsTotalLabel reports whether a cell is a word for a total, or ends in one.
func IsTotalLabel(cell []byte) bool { return totalWord(cell) >= labelWord }

func totalWord(cell []byte) (found word) {
	if len(cell) > maxLabelSize {
		return noWord
	}
	var room [maxLabelSize]byte
	cell = scan.AppendLoose(room[:0], bytes.TrimFunc(cell, isNoLetter))
	if len(cell) == 0 {
		return noWord
	}
	for _, t := range byLastByte[cell[len(cell)-1]] {
		// A short word has to stand alone, or "Museum" would end in "sum". Others may be joined, as in "InvoiceTotal".
		if before, ok := bytes.CutSuffix(cell, t.text); ok {
			if last, _ := utf8.DecodeLastRune(before); len(t.text) > 4 || isNoLetter(last) {
				found = max(found, t.word)
			}
		}
	}
	for _, t := range byFirstByte[cell[0]] {
		if after, ok := bytes.CutPrefix(cell, t.text); ok {
			if next, _ := utf8.DecodeRune(after); isNoLetter(next) || next > unicode.MaxLatin1 {
				found = max(found, map[word]word{labelWord: leadingWord, certainWord: certainWord}[t.word])
			}
		}
	}
	return found
}

func isNoLetter(r rune) bool { return !unicode.IsLetter(r) }
