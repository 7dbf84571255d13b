package tally

import (
	"bytes"
	"fmt"

	"hermes-tools/tallyseal/internal/contract"
	"hermes-tools/tallyseal/internal/fault"
	"hermes-tools/tallyseal/internal/scan"
)

// A key is its cells joined by NUL, which the scanner lets no cell hold.
var cellSeparator = []byte{0}

const maxKeySize = 8 << 10

// A keyMaker builds the keys of one batch after another in the same memory.
type keyMaker struct {
	columns          []string
	loose            bool
	joined, loosened keyList
}

type keyList struct {
	keys [][]byte
	text []byte
}

func newKeyMaker(c *contract.Contract) keyMaker {
	return keyMaker{columns: c.GroupBy, loose: c.Keys == "loose"}
}

// join returns the keys of a batch, up to one that is too long.
func (m *keyMaker) join(b *scan.Batch) ([][]byte, *scan.Failure) {
	keys := b.Cells[0]
	if len(m.columns) > 1 {
		keys = m.joined.join(b.Cells[:len(m.columns)])
	}
	for i, key := range keys {
		if len(key) > maxKeySize {
			detail := fmt.Sprintf("the key is longer than the limit of %d KiB", maxKeySize>>10)
			return keys[:i], b.Fail(i, fault.Fault{Code: fault.KeyTooLong, Detail: detail})
		}
	}
	return keys, nil
}

func (l *keyList) join(columns [][][]byte) [][]byte {
	const wide = 16 // moving this many bytes, wanted or not, is cheaper than a call to move fewer
	keys, text := l.keys[:0], l.text[:0]
	for i := range columns[0] {
		start := len(text)
		for _, cells := range columns {
			if cell, end := cells[i], len(text); len(cell) < wide && cap(cell) >= wide && end+wide <= cap(text) {
				moved := [wide]byte(cell[:wide])
				*(*[wide]byte)(text[end : end+wide]) = moved
				text = text[:end+len(cell)+1]
				text[end+len(cell)] = 0
			} else {
				text = append(append(text, cell...), 0)
			}
		}
		keys = append(keys, text[start:len(text)-1])
	}
	l.keys, l.text = keys, text
	return keys
}

// normalize returns keys as the contract compares them.
func (m *keyMaker) normalize(keys [][]byte) [][]byte {
	if !m.loose {
		return keys
	}
	loosened, text := m.loosened.keys[:0], m.loosened.text[:0]
	for _, key := range keys {
		start := len(text)
		for cell := range bytes.SplitSeq(key, cellSeparator) {
			text = append(scan.AppendLoose(text, cell), cellSeparator[0])
		}
		loosened = append(loosened, text[start:len(text)-1])
	}
	m.loosened = keyList{loosened, text}
	return loosened
}

func hasBlankCell(key []byte) bool {
	for cell := range bytes.SplitSeq(key, cellSeparator) {
		if len(bytes.TrimSpace(cell)) == 0 {
			return true
		}
	}
	return false
}
