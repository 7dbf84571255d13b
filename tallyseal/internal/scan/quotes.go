package scan

import (
	"bytes"
	"math/bits"
)

// padding may follow a closing quote.
const padding = " \t"

// A quoteState follows the quotes of a text from one block to the next.
type quoteState struct {
	delimiter      byte
	inside         uint64 // It is all ones if the last block ended within a quoted field.
	afterSeparator uint64 // It is 1 if the last byte ended a field.
	afterClosing   uint64 // It is 1 if the last byte was a closing quote.

	// These say what has been met so far, which lets unquote skip the work that a text does not need.
	seen, doubled, trailing bool

	strays []uint32 // These are the offsets at which more than padding follows a closing quote.
}

// maskQuoted clears the separators that are within quotes. A doubled quote counts as closing the field and opening it
// again. The blocks begin at an offset in text.
func (q *quoteState) maskQuoted(blocks []block, text []byte, offset int) {
	inside, afterSeparator, closed, doubled := q.inside, q.afterSeparator, q.afterClosing, uint64(0)
	for i := 0; i < len(blocks); {
		b := &blocks[i]
		quotes := b.breaksOrQuotes &^ b.separators
		quoted := prefixXOR(quotes) ^ inside
		closing := quotes &^ quoted
		afterClosing := closing<<1 | closed
		// A quote in the middle of an unquoted field is text, as in 24" screen. The block is tried again without it.
		if literal := quotes & quoted &^ (b.separators<<1 | afterSeparator | afterClosing); literal != 0 {
			b.breaksOrQuotes &^= literal & -literal
			continue
		}
		if trailing := afterClosing &^ (quotes | b.separators); trailing != 0 {
			q.noteTrailing(trailing, text, offset+64*i)
		}
		i++
		b.separators &^= quoted
		inside, afterSeparator, closed = uint64(int64(quoted)>>63), b.separators>>63, closing>>63
		doubled |= quotes & afterClosing
	}
	q.inside, q.afterClosing, q.seen, q.doubled = inside, closed, true, q.doubled || doubled != 0
}

// noteTrailing is given the bytes of a block that follow a closing quote, but do not end the field.
func (q *quoteState) noteTrailing(trailing uint64, text []byte, offset int) {
	for ; trailing != 0; trailing &= trailing - 1 {
		at := offset + bits.TrailingZeros64(trailing)
		if at == len(text) { // This is the padding of the last block.
			return
		}
		if q.trailing = true; !endsField(text[at:], q.delimiter) {
			q.strays = append(q.strays, uint32(at))
		}
	}
}

// prefixXOR sets each bit that has an odd number of set bits at or below it. For quotes, these are the quoted bytes.
func prefixXOR(m uint64) uint64 {
	m ^= m << 1
	m ^= m << 2
	m ^= m << 4
	m ^= m << 8
	m ^= m << 16
	return m ^ m<<32
}

// unquote takes the quotes off those fields that have them.
func (x *index) unquote(fields [][]byte) {
	if !x.quotes.seen {
		return
	}
	for i, field := range fields {
		if len(field) > 1 && field[0] == '"' {
			if x.quotes.trailing {
				if field = bytes.TrimRight(field, padding); field[len(field)-1] != '"' {
					continue // It has a stray quote.
				}
			}
			field = field[1 : len(field)-1]
			if x.quotes.doubled && bytes.IndexByte(field, '"') >= 0 {
				field = x.unescape(field)
			}
			fields[i] = field
		}
	}
}

// unescape returns a copy of content in which each doubled quote is single. The text may be read again, so it is
// not changed in place.
func (x *index) unescape(content []byte) []byte {
	start := len(x.unescaped)
	for i := 0; i < len(content); i++ {
		x.unescaped = append(x.unescaped, content[i])
		if content[i] == '"' {
			i++
		}
	}
	return x.unescaped[start:]
}

// endsField reports whether text has nothing but padding before its first separator.
func endsField(text []byte, delimiter byte) bool {
	for _, c := range text {
		if c == delimiter || isLineBreak(c) {
			return true
		}
		if c != ' ' && c != '\t' {
			return false
		}
	}
	return true
}

// isBlank reports whether every cell of a row, quoted or not, is empty or ASCII white space.
func isBlank(row []byte, delimiter byte) bool {
	quoted, cellStart := false, true
	for i, c := range row {
		switch {
		case c == delimiter && !quoted:
		case c == '"' && cellStart:
			quoted = true
		case c == '"' && quoted && endsField(row[i+1:], delimiter):
			quoted = false
		case c != ' ' && c != '\t' && !isLineBreak(c):
			return false
		}
		cellStart = c == delimiter && !quoted
	}
	return !quoted
}
