package layout

import (
	"bytes"
	"iter"
	"slices"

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
	l.keys, l.text = slices.Grow(l.keys[:0], n)[:n], l.text[:0]
	for i := l.joinShort(columns, 0); i < n; i = l.joinShort(columns, i+1) {
		start := len(l.text)
		for _, cells := range columns {
			l.text = append(append(l.text, cells[i]...), CellSeparator)
		}
		l.keys[i] = l.text[start : len(l.text)-1]
	}
	return l.keys
}

// joinShort is the fast path of Join. It returns the first record, from the given one on, that it cannot join.
// Moving a fixed number of bytes, wanted or not, is cheaper than a call to move fewer.
func (l *KeyList) joinShort(columns [][][]byte, from int) int {
	type half = [16]byte
	const wide = 2 * len(half{})
	keys, text, end := l.keys, l.text[:cap(l.text)], len(l.text)
	for i := from; i < len(keys); i++ {
		start := end
		for _, cells := range columns {
			cell := cells[i]
			if len(cell) >= wide || cap(cell) < wide || end+wide > len(text) {
				l.text = text[:start]
				return i
			}
			to, whole := (*[wide]byte)(text[end:end+wide]), (*[wide]byte)(cell[:wide])
			*(*half)(to[:]), *(*half)(to[wide/2:]) = half(whole[:]), half(whole[wide/2:])
			to[len(cell)] = CellSeparator
			end += len(cell) + 1
		}
		keys[i] = text[start : end-1]
	}
	l.text = text[:end]
	return len(keys)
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
