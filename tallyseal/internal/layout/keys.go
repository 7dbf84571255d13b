package layout

import (
	"bytes"
	"iter"

	"hermes-tools/tallyseal/internal/scan"
)

// CellSeparator joins the cells of a key. The scanner lets no cell hold it.
const CellSeparator = 0

// A KeyList builds the keys of one batch after another in the same memory.
type KeyList struct {
	keys [][]byte
	text []byte
}

// Join returns the keys of n records, given their cells column by column.
func (l *KeyList) Join(columns [][][]byte, n int) [][]byte {
	if len(columns) == 1 {
		return columns[0][:n]
	}
	const wide = 32 // Moving this many bytes, wanted or not, is cheaper than a call to move fewer.
	keys, text := l.keys[:0], l.text[:0]
	for i := range n {
		start := len(text)
		for _, cells := range columns {
			if cell, end := cells[i], len(text); len(cell) < wide && cap(cell) >= wide && end+wide <= cap(text) {
				moved := [wide]byte(cell[:wide])
				*(*[wide]byte)(text[end : end+wide]) = moved
				text = text[:end+len(cell)+1]
				text[end+len(cell)] = CellSeparator
			} else {
				text = append(append(text, cell...), CellSeparator)
			}
		}
		keys = append(keys, text[start:len(text)-1])
	}
	l.keys, l.text = keys, text
	return keys
}

// Loosen returns keys with their cells trimmed, case-folded and in Unicode form NFC.
func (l *KeyList) Loosen(keys [][]byte) [][]byte {
	l.keys, l.text = l.keys[:0], l.text[:0]
	for _, key := range keys {
		start := len(l.text)
		for cell := range KeyCells(key) {
			l.text = append(scan.AppendLoose(l.text, cell), CellSeparator)
		}
		l.keys = append(l.keys, l.text[start:len(l.text)-1])
	}
	return l.keys
}

// KeyCells yields the cells that a key was made of.
func KeyCells(key []byte) iter.Seq[[]byte] { return bytes.SplitSeq(key, []byte{CellSeparator}) }

// HasBlankCell reports whether some cell of a key is empty or white space.
func HasBlankCell(key []byte) bool {
	for cell := range KeyCells(key) {
		if len(bytes.TrimSpace(cell)) == 0 {
			return true
		}
	}
	return false
}

// AppendKey appends the key of one row. A date that cannot be read stays as it is.
func (l *Layout) AppendKey(to []byte, cells [][]byte) []byte {
	for i, key := range l.Keys {
		if i > 0 {
			to = append(to, CellSeparator)
		}
		cell := [][]byte{Cell(cells, key.Column)}
		if key.Period != 0 {
			l.Dates.Keys(cell, key.Period, &l.dateText)
		}
		to = append(to, cell[0]...)
	}
	return to
}
