package tally

import (
	"bytes"
	"iter"
	"slices"

	"hermes-tools/tallyseal/internal/scan"
)

// cellSeparator joins the cells of a key. The scanner lets no cell hold it.
const cellSeparator = 0

// A keyBuffer holds the keys of one batch after another in the same memory.
type keyBuffer struct {
	keys [][]byte
	text []byte
}

// join returns the keys of n records, given their cells column by column.
func (k *keyBuffer) join(columns [][][]byte, n int) [][]byte {
	if len(columns) == 1 {
		return columns[0][:n]
	}
	k.keys, k.text = slices.Grow(k.keys[:0], n)[:n], k.text[:0]
	for i := k.joinShort(columns, 0); i < n; i = k.joinShort(columns, i+1) {
		start := len(k.text)
		for _, cells := range columns {
			k.text = append(append(k.text, cells[i]...), cellSeparator)
		}
		k.keys[i] = k.text[start : len(k.text)-1]
	}
	return k.keys
}

// joinShort is the fast path of join. It returns the first record, from the given one on, that it cannot join.
// It copies 32 bytes of each cell, wanted or not, because that is cheaper than a call to copy fewer.
func (k *keyBuffer) joinShort(columns [][][]byte, from int) int {
	type half = [16]byte
	const wide = 2 * len(half{})
	keys, text, end := k.keys, k.text[:cap(k.text)], len(k.text)
	for i := from; i < len(keys); i++ {
		start := end
		for _, cells := range columns {
			cell := cells[i]
			if len(cell) >= wide || cap(cell) < wide || end+wide > len(text) {
				k.text = text[:start]
				return i
			}
			to, whole := (*[wide]byte)(text[end:end+wide]), (*[wide]byte)(cell[:wide])
			*(*half)(to[:]), *(*half)(to[wide/2:]) = half(whole[:]), half(whole[wide/2:])
			to[len(cell)] = cellSeparator
			end += len(cell) + 1
		}
		keys[i] = text[start : end-1]
	}
	k.text = text[:end]
	return len(keys)
}

// loosen returns keys with their cells trimmed, case-folded and in Unicode form NFC.
func (k *keyBuffer) loosen(keys [][]byte) [][]byte {
	k.keys, k.text = k.keys[:0], k.text[:0]
	for _, key := range keys {
		start := len(k.text)
		for cell := range keyCells(key) {
			k.text = append(scan.AppendLoose(k.text, cell), cellSeparator)
		}
		k.keys = append(k.keys, k.text[start:len(k.text)-1])
	}
	return k.keys
}

// keyCells yields the cells that a key was made of.
func keyCells(key []byte) iter.Seq[[]byte] { return bytes.SplitSeq(key, []byte{cellSeparator}) }

// HasBlankCell reports whether some cell of a key is empty or white space.
func HasBlankCell(key []byte) bool {
	for cell := range keyCells(key) {
		if len(bytes.TrimSpace(cell)) == 0 {
			return true
		}
	}
	return false
}
