package scan

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"hermes-tools/tallyseal/internal/fault"
)

// An index holds the structure of a text that begins at the start of a row.
// It looks at 64 bytes at a time, with one bit for each.
type index struct {
	delimiter byte
	fieldEnds []uint32 // offsets of the delimiters and line ends outside quotes
	lineEnds  []uint32 // those of the line ends alone; CR and LF each count
	escapes   bool     // some field holds a doubled quote
}

const allLines = math.MaxInt

// build indexes text until it has the given number of line ends or meets a fault in the quoting.
func (x *index) build(text []byte, lines int) fault.Code {
	var delimiter [8]uint64
	for bit := range delimiter {
		delimiter[bit] = -uint64(x.delimiter >> bit & 1)
	}
	fieldEnds, lineEnds := x.fieldEnds[:0], x.lineEnds[:0]
	state := quoting{afterSeparator: 1}
	var stray uint64
	for at := 0; at < len(text) && stray == 0 && len(lineEnds) < lines; at += 64 {
		block, inText := text[at:], ^uint64(0)
		if len(block) < 64 {
			inText = 1<<len(block) - 1
			block = append(make([]byte, 0, 64), block...)[:64]
		}
		separators, breaks, quotes := classify((*[64]byte)(block), &delimiter)
		if quotes|state.inside|state.afterClosing != 0 {
			var quoted uint64
			quoted, stray = state.next(quotes, separators)
			stray &= inText
			separators &= ^quoted & (stray - 1) &^ stray
		}
		state.afterSeparator = separators >> 63
		fieldEnds = appendBits(fieldEnds, separators, uint32(at))
		lineEnds = appendBits(lineEnds, breaks&separators, uint32(at))
	}
	x.fieldEnds, x.lineEnds, x.escapes = fieldEnds, lineEnds, state.escapes != 0
	switch {
	case stray != 0:
		return fault.StrayQuote
	case state.inside != 0:
		return fault.UnclosedQuote
	}
	return ""
}

// quoting is what one block has to know of the one before.
type quoting struct {
	inside         uint64 // all ones within a quoted field
	afterSeparator uint64 // 1 if the last byte ended a field
	afterClosing   uint64 // 1 if it was a closing quote
	escapes        uint64
}

// next returns which bytes are within quotes, and which follow a closing quote but may not.
// A doubled quote counts as closing the field and opening it again.
func (q *quoting) next(quotes, separators uint64) (quoted, stray uint64) {
	fieldStarts := separators<<1 | q.afterSeparator
	for {
		quoted = prefixXOR(quotes) ^ q.inside
		closing := quotes &^ quoted
		afterClosing := closing<<1 | q.afterClosing
		literal := quotes & quoted &^ (fieldStarts | afterClosing)
		if literal == 0 {
			q.inside, q.afterClosing = uint64(int64(quoted)>>63), closing>>63
			q.escapes |= quotes & afterClosing
			return quoted, afterClosing &^ (quotes | separators)
		}
		// The first quote in the middle of an unquoted field is text, as in 24" screen.
		quotes &^= literal & -literal
	}
}

func prefixXOR(m uint64) uint64 {
	m ^= m << 1
	m ^= m << 2
	m ^= m << 4
	m ^= m << 8
	m ^= m << 16
	return m ^ m<<32
}

// classify marks a block's separators (delimiters and line breaks), its line breaks and its quotes.
// It slices the bytes into eight planes, each with one bit of all 64, so that a
// comparison of the whole block is a handful of ANDs. delimiter is in planes too.
func classify(block *[64]byte, delimiter *[8]uint64) (separators, breaks, quotes uint64) {
	word := binary.LittleEndian
	p0, p1 := swapBits(word.Uint64(block[0:]), word.Uint64(block[8:]), 1, 0x5555555555555555)
	p2, p3 := swapBits(word.Uint64(block[16:]), word.Uint64(block[24:]), 1, 0x5555555555555555)
	p4, p5 := swapBits(word.Uint64(block[32:]), word.Uint64(block[40:]), 1, 0x5555555555555555)
	p6, p7 := swapBits(word.Uint64(block[48:]), word.Uint64(block[56:]), 1, 0x5555555555555555)
	p0, p2 = swapBits(p0, p2, 2, 0x3333333333333333)
	p1, p3 = swapBits(p1, p3, 2, 0x3333333333333333)
	p4, p6 = swapBits(p4, p6, 2, 0x3333333333333333)
	p5, p7 = swapBits(p5, p7, 2, 0x3333333333333333)
	p0, p4 = swapBits(p0, p4, 4, 0x0f0f0f0f0f0f0f0f)
	p1, p5 = swapBits(p1, p5, 4, 0x0f0f0f0f0f0f0f0f)
	p2, p6 = swapBits(p2, p6, 4, 0x0f0f0f0f0f0f0f0f)
	p3, p7 = swapBits(p3, p7, 4, 0x0f0f0f0f0f0f0f0f)

	d := delimiter
	delimiters := ^((p0 ^ d[0]) | (p1 ^ d[1]) | (p2 ^ d[2]) | (p3 ^ d[3]) | (p4 ^ d[4]) | (p5 ^ d[5]) | (p6 ^ d[6]) | p7)
	high := p7 | p6 | p4
	breaks = p3 & (p0 ^ p1) &^ (p0 ^ p2 | p5 | high) // 00001010 and 00001101
	quotes = p5 & p1 &^ (p0 | p2 | p3 | high)        // 00100010

	// Two masks tell the three classes apart, which saves putting a third in order.
	a, b := transpose(delimiters|breaks), transpose(quotes|breaks)
	return a, a & b, b &^ a
}

// swapBits trades the bits of b under mask for those of a that lie shift places higher.
func swapBits(a, b uint64, shift uint, mask uint64) (uint64, uint64) {
	t := (a>>shift ^ b) & mask
	return a ^ t<<shift, b ^ t
}

// transpose flips an 8×8 bit matrix, which puts the bits of a plane in the order of the bytes.
func transpose(m uint64) uint64 {
	t := (m ^ m>>7) & 0x00aa00aa00aa00aa
	m ^= t ^ t<<7
	t = (m ^ m>>14) & 0x0000cccc0000cccc
	m ^= t ^ t<<14
	t = (m ^ m>>28) & 0x00000000f0f0f0f0
	return m ^ t ^ t<<28
}

// appendBits appends the offsets of the set bits. It writes four at a time, needed
// or not, because a loop that stops at the exact number is mispredicted.
func appendBits(offsets []uint32, set uint64, base uint32) []uint32 {
	have := len(offsets)
	total := have + bits.OnesCount64(set)
	offsets = slices.Grow(offsets, 68)
	for {
		out := (*[4]uint32)(offsets[have : have+4])
		out[0], set = base+uint32(bits.TrailingZeros64(set)), set&(set-1)
		out[1], set = base+uint32(bits.TrailingZeros64(set)), set&(set-1)
		out[2], set = base+uint32(bits.TrailingZeros64(set)), set&(set-1)
		out[3], set = base+uint32(bits.TrailingZeros64(set)), set&(set-1)
		if have += 4; have >= total {
			return offsets[:total]
		}
	}
}
