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

const indexSize = 1024

// The words are indexed by their first and by their last two letters, since every cell is looked up.
var byStart, byEnd = func() (starts, ends [indexSize][]totalText) {
	for word, texts := range totalWords {
		for text := range strings.FieldsSeq(texts) {
			t := totalText{[]byte(strings.ReplaceAll(text, "_", " ")), word}
			start, end := outerLetters(t.text)
			starts[start], ends[end] = append(starts[start], t), append(ends[end], t)
		}
	}
	return starts, ends
}()

// outerLetters hashes the first two and the last two letters of a text, in lower case.
func outerLetters(text []byte) (start, end uint16) {
	a, size := utf8.DecodeRune(text)
	b, _ := utf8.DecodeRune(text[size:])
	z, size := utf8.DecodeLastRune(text)
	y, _ := utf8.DecodeLastRune(text[:len(text)-size])
	hash := func(r, s rune) uint16 { return uint16(31*unicode.ToLower(r)+unicode.ToLower(s)) % indexSize }
	return hash(a, b), hash(y, z)
}

// maxLabelSize is the longest cell that is taken for a total's label.
const maxLabelSize = 80

// IsTotalLabel reports whether a cell is a word for a total, or ends in one.
func IsTotalLabel(cell []byte) bool { return totalWord(cell) >= labelWord }

// A wordCache has the answers of totalWord for short cells, which repeat once their numbers are trimmed off.
type wordCache [256]struct {
	cell scan.Words
	word word
}

func (c *wordCache) totalWord(cell []byte) word {
	if cell = trimToLetters(cell); len(cell) == 0 {
		return noWord
	} else if len(cell) >= scan.WordsSize || cap(cell) < scan.WordsSize {
		return totalWord(cell)
	}
	words := scan.LoadWords(cell)
	cached := &c[words.Slot()]
	if words.Differ(cached.cell) != 0 {
		cached.cell, cached.word = words, totalWord(cell)
	}
	return cached.word
}

func totalWord(cell []byte) (found word) {
	if cell = trimToLetters(cell); len(cell) == 0 || len(cell) > maxLabelSize {
		return noWord
	}
	start, end := outerLetters(cell)
	if byStart[start] == nil && byEnd[end] == nil {
		return noWord
	}
	var room [maxLabelSize]byte
	lower := room[:0]
	for _, r := range string(cell) {
		lower = utf8.AppendRune(lower, unicode.ToLower(r))
	}
	for _, t := range byEnd[end] {
		// A short word has to stand alone, or "Museum" would end in "sum". Others may be joined, as in "InvoiceTotal".
		if before, ok := bytes.CutSuffix(lower, t.text); ok {
			if last, _ := utf8.DecodeLastRune(before); len(t.text) > 4 || isNoLetter(last) {
				found = max(found, t.word)
			}
		}
	}
	for _, t := range byStart[start] {
		if after, ok := bytes.CutPrefix(lower, t.text); ok {
			next, _ := utf8.DecodeRune(after)
			if standsAlone := isNoLetter(next) || unicode.Is(unicode.Han, next); standsAlone && t.word == certainWord {
				found = certainWord
			} else if standsAlone {
				found = max(found, leadingWord)
			}
		}
	}
	return found
}

// trimToLetters is bytes.TrimFunc, with a fast path for the ids and numbers that fill most cells.
func trimToLetters(cell []byte) []byte {
	isOther := func(c byte) bool { return c < utf8.RuneSelf && (c|0x20)-'a' >= 26 }
	for len(cell) > 0 && isOther(cell[0]) {
		cell = cell[1:]
	}
	for len(cell) > 0 && isOther(cell[len(cell)-1]) {
		cell = cell[:len(cell)-1]
	}
	if len(cell) > 0 && cell[0]|cell[len(cell)-1] >= utf8.RuneSelf {
		return bytes.TrimFunc(cell, isNoLetter)
	}
	return cell
}

func isNoLetter(r rune) bool { return !unicode.IsLetter(r) }
