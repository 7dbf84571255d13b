package scan

import (
	"bytes"
	"math"
	"math/bits"
	"slices"

	"hermes-tools/tallyseal/internal/blocked"
)

// An index holds the offsets of the fields in a text that begins at the start of a row.
//
// It is built in the manner of simdjson. Each block of 64 bytes becomes a few masks with one bit for each byte,
// the quoted stretches are masked out, and the bits that remain are turned into offsets.
type index struct {
	text      []byte
	delimiter byte
	fields    []uint32 // It has 0, and then the offset after each delimiter and line break outside quotes.
	lines     []uint32 // It has the offset after each of those line breaks. A CRLF counts as two.
	quotes    quoteState
	plain     bool   // The text has only ASCII and no NUL, so it needs no validation.
	unescaped []byte // It holds the cells that had doubled quotes.
}

const allLines = math.MaxInt

var blockOfSpaces = bytes.Repeat([]byte{' '}, 64)

// build indexes text until it has the given number of lines.
func (x *index) build(text []byte, lines int) {
	x.text, x.fields, x.lines, x.plain = text, append(x.fields[:0], 0), x.lines[:0], true
	x.quotes = quoteState{afterSeparator: 1, delimiter: x.delimiter}
	q, delimiter := &x.quotes, bitPlanes(x.delimiter)
	var masks [stripeBlocks]block
	var padded stripe
	for at := 0; at < len(text) && len(x.lines) < lines; at += len(padded) {
		part, whole := text[at:min(at+len(padded), len(text))], &padded
		if len(part) == len(padded) {
			whole = (*stripe)(part)
		} else {
			copy(padded[copy(padded[:], part):], blockOfSpaces)
		}
		blocks := masks[:(len(part)+63)/64]
		plain, hasQuote := classify(&masks, whole, len(blocks), delimiter)
		x.plain = x.plain && plain
		if hasQuote || q.inside|q.afterClosing != 0 {
			q.maskQuoted(blocks, text, at)
		}
		q.afterSeparator = blocks[len(blocks)-1].separators >> 63
		x.fields = appendFields(x.fields, blocks, uint32(at+1))
		x.lines = appendLines(x.lines, blocks, uint32(at+1))
	}
}

// firstStray returns the offset of the first stray quote from one offset up to another, if there is one.
func (x *index) firstStray(from, to uint32) (at uint32, found bool) {
	if i, _ := slices.BinarySearch(x.quotes.strays, from); i < len(x.quotes.strays) && x.quotes.strays[i] < to {
		return x.quotes.strays[i], true
	}
	return 0, false
}

// wholeRows returns the length of the text up to its last line break outside quotes.
func (x *index) wholeRows() uint32 {
	if len(x.lines) == 0 {
		return 0
	}
	return x.lines[len(x.lines)-1]
}

// fieldAt returns the index of the field that has an offset.
func (x *index) fieldAt(offset uint32) int {
	after, _ := slices.BinarySearch(x.fields, offset+1)
	return after - 1
}

// appendFields appends the offset after each separator, where base is the offset after the first byte. It writes
// eight at a time, needed or not, because a loop that stopped at the exact number would often be mispredicted.
func appendFields(offsets []uint32, blocks []block, base uint32) []uint32 {
	n := len(offsets)
	offsets = slices.Grow(offsets, 64*len(blocks)+8)
	for i := range blocks {
		set, at := blocks[i].separators, n
		n += bits.OnesCount64(set)
		for {
			out := (*[8]uint32)(offsets[at : at+8])
			set = takeBit(&out[1], takeBit(&out[0], set, base), base)
			set = takeBit(&out[3], takeBit(&out[2], set, base), base)
			set = takeBit(&out[5], takeBit(&out[4], set, base), base)
			set = takeBit(&out[7], takeBit(&out[6], set, base), base)
			if at += 8; at >= n {
				break
			}
		}
		base += 64
	}
	return offsets[:n]
}

// appendLines is appendFields for the line breaks. There are fewer of them, so it writes two at a time.
func appendLines(offsets []uint32, blocks []block, base uint32) []uint32 {
	n := len(offsets)
	offsets = slices.Grow(offsets, 64*len(blocks)+2)
	for i := range blocks {
		set, at := blocks[i].separators&blocks[i].breaksOrQuotes, n
		n += bits.OnesCount64(set)
		for {
			out := (*[2]uint32)(offsets[at : at+2])
			set = takeBit(&out[1], takeBit(&out[0], set, base), base)
			if at += 2; at >= n {
				break
			}
		}
		base += 64
	}
	return offsets[:n]
}

// takeBit stores base plus the place of the lowest bit in set, and returns the other bits.
func takeBit(offset *uint32, set uint64, base uint32) uint64 {
	*offset = base + uint32(bits.TrailingZeros64(set))
	return set & (set - 1)
}

// span returns n fields, from the given one on, as they are written and with the delimiters between them.
func (x *index) span(field, n uint32) []byte { return x.text[x.fields[field] : x.fields[field+n]-1] }

// cells returns n fields, from the given one on, without their quotes. It uses the memory of buffer.
func (x *index) cells(buffer [][]byte, field, n uint32) [][]byte {
	buffer = slices.Grow(buffer[:0], int(n))[:n]
	for i := range buffer {
		buffer[i] = x.span(field+uint32(i), 1)
	}
	x.unquote(buffer)
	return buffer
}

// firstRow returns the cells of the row that text begins with, and the offset of its line end.
func (x *index) firstRow(text []byte) (cells [][]byte, end int, badQuoting blocked.Code) {
	x.build(text, 1)
	x.unescaped, end = nil, len(text) // The cells of earlier rows may still be in use.
	if len(x.lines) > 0 {
		cells, end = x.cells(nil, 0, uint32(x.fieldAt(x.lines[0]))), int(x.lines[0])-1
	}
	if _, found := x.firstStray(0, uint32(end)); found {
		badQuoting = blocked.StrayQuote
	} else if cells == nil && x.quotes.inside != 0 {
		badQuoting = blocked.UnclosedQuote
	}
	return cells, end, badQuoting
}
