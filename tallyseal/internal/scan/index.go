package scan

import (
	"bytes"
	"math"
	"math/bits"
	"slices"

	"hermes-tools/tallyseal/internal/fault"
)

// An index holds the structure of a text that begins at the start of a row.
// It looks at 64 bytes at a time, with one bit for each.
type index struct {
	delimiter     byte
	fields        []uint32 // It has 0, and then the offset after each delimiter and line break outside quotes.
	lines         []uint32 // It has the offset after each of those line breaks. CR and LF each count.
	quotes        bool     // Some field is quoted.
	escapes       bool     // Some field holds a doubled quote.
	padded        bool     // Some field has padding after its closing quote.
	nonASCII, nul bool     // The text has such a byte.
	unescaped     []byte   // It holds the cells that had doubled quotes.
}

const allLines = math.MaxInt

var spaces = bytes.Repeat([]byte{' '}, 64)

// build indexes text until it has the given number of lines or meets a fault in the quoting.
func (x *index) build(text []byte, lines int) fault.Code {
	delimiter := planes(x.delimiter)
	x.fields, x.lines, x.nonASCII, x.nul = append(x.fields[:0], 0), x.lines[:0], false, false
	state := quoting{afterSeparator: 1, delimiter: x.delimiter}
	var stripe [stripeBlocks]block
	var padded [64 * stripeBlocks]byte
	for at := 0; at < len(text) && len(x.lines) < lines && !state.stray; at += len(padded) {
		part, whole := text[at:min(at+len(padded), len(text))], &padded
		if len(part) == len(padded) {
			whole = (*[len(padded)]byte)(part)
		} else {
			copy(padded[copy(padded[:], part):], spaces)
			padded[len(part)] = x.delimiter // This lets the text end with a closing quote.
		}
		blocks := stripe[:(len(part)+63)/64]
		found := classify(&stripe, whole, len(blocks), delimiter)
		x.nonASCII, x.nul = x.nonASCII || found.nonASCII, x.nul || found.nul
		if found.quote || state.inside|state.afterClosing != 0 {
			blocks = state.hideQuoted(blocks, text[at:])
		}
		state.afterSeparator = blocks[len(blocks)-1].separators >> 63
		x.fields = appendFields(x.fields, blocks, uint32(at+1))
		x.lines = appendLines(x.lines, blocks, uint32(at+1))
	}
	x.quotes, x.escapes, x.padded = state.seen, state.escapes != 0, state.padded
	switch {
	case state.stray:
		return fault.StrayQuote
	case state.inside != 0:
		return fault.UnclosedQuote
	}
	return ""
}

// A block has a bit for each of 64 bytes. Separators are delimiters and line breaks, so a break is in both masks.
type block struct{ separators, breaksOrQuotes uint64 }

// quoting is what one block has to know of the one before.
type quoting struct {
	inside         uint64 // It is all ones within a quoted field.
	afterSeparator uint64 // It is 1 if the last byte ended a field.
	afterClosing   uint64 // It is 1 if the last byte was a closing quote.
	escapes        uint64
	delimiter      byte

	seen, padded, stray bool
}

// hideQuoted drops the separators that are within quotes, and all from text that follows a closing quote.
// A doubled quote counts as closing the field and opening it again.
func (q *quoting) hideQuoted(blocks []block, text []byte) []block {
	inside, afterSeparator, closed, escapes := q.inside, q.afterSeparator, q.afterClosing, q.escapes
	for i := 0; i < len(blocks); {
		b := &blocks[i]
		quotes := b.breaksOrQuotes &^ b.separators
		quoted := prefixXOR(quotes) ^ inside
		closing := quotes &^ quoted
		afterClosing := closing<<1 | closed
		// A quote in the middle of an unquoted field is text, as in 24" screen.
		if literal := quotes & quoted &^ (b.separators<<1 | afterSeparator | afterClosing); literal != 0 {
			b.breaksOrQuotes &^= literal & -literal
			continue
		}
		if stray := afterClosing &^ (quotes | b.separators); stray != 0 {
			if stray = q.lessPadding(stray, text[64*i:]); stray != 0 {
				quoted, blocks, q.stray = quoted|stray|-stray, blocks[:i+1], true
			}
		}
		i++
		b.separators &^= quoted
		inside, afterSeparator, closed = uint64(int64(quoted)>>63), b.separators>>63, closing>>63
		escapes |= quotes & afterClosing
	}
	q.inside, q.afterClosing, q.escapes, q.seen = inside, closed, escapes, true
	return blocks
}

// lessPadding takes the bytes of a block that follow a closing quote. It returns them from the first one on that
// begins more than padding.
func (q *quoting) lessPadding(stray uint64, text []byte) uint64 {
	for stray != 0 && endsField(text[bits.TrailingZeros64(stray):], q.delimiter) {
		stray, q.padded = stray&(stray-1), true
	}
	return stray
}

func prefixXOR(m uint64) uint64 {
	m ^= m << 1
	m ^= m << 2
	m ^= m << 4
	m ^= m << 8
	m ^= m << 16
	return m ^ m<<32
}

// appendFields appends the offset after each separator, counting on from after. It writes eight
// at a time, needed or not, because a loop that stops at the exact number is mispredicted.
func appendFields(offsets []uint32, blocks []block, after uint32) []uint32 {
	n := len(offsets)
	offsets = slices.Grow(offsets, 64*len(blocks)+8)
	for i := range blocks {
		set, at := blocks[i].separators, n
		n += bits.OnesCount64(set)
		for {
			out := (*[8]uint32)(offsets[at : at+8])
			set = takeBit(&out[1], takeBit(&out[0], set, after), after)
			set = takeBit(&out[3], takeBit(&out[2], set, after), after)
			set = takeBit(&out[5], takeBit(&out[4], set, after), after)
			set = takeBit(&out[7], takeBit(&out[6], set, after), after)
			if at += 8; at >= n {
				break
			}
		}
		after += 64
	}
	return offsets[:n]
}

// appendLines is appendFields for the line breaks, which are fewer.
func appendLines(offsets []uint32, blocks []block, after uint32) []uint32 {
	n := len(offsets)
	offsets = slices.Grow(offsets, 64*len(blocks)+2)
	for i := range blocks {
		set, at := blocks[i].separators&blocks[i].breaksOrQuotes, n
		n += bits.OnesCount64(set)
		for {
			out := (*[2]uint32)(offsets[at : at+2])
			set = takeBit(&out[1], takeBit(&out[0], set, after), after)
			if at += 2; at >= n {
				break
			}
		}
		after += 64
	}
	return offsets[:n]
}

// takeBit stores the place of the lowest bit in set, and returns the other bits.
func takeBit(place *uint32, set uint64, base uint32) uint64 {
	*place = base + uint32(bits.TrailingZeros64(set))
	return set & (set - 1)
}
