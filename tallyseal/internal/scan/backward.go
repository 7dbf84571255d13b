package scan

import (
	"bytes"
	"encoding/binary"
	"iter"
	"math/bits"
)

// To hand out whole rows, the reader has to know whether a line break near the end of a chunk
// is within quotes, without reading all that came before. Runs of quotes tell it:
//
//   - a run of even length changes nothing;
//   - an odd run after a separator opens or closes a field;
//   - an odd run after anything else closes a field or is plain text, so we are outside after it.
//
// In nearly every file, the last kind is at most a few fields back.
type effect int

const (
	keeps effect = iota
	flips
	endsOutside
)

// quoteRun describes the run of quotes that text ends with.
func quoteRun(text []byte, delimiter byte) (start int, e effect) {
	for start = len(text); start > 0 && text[start-1] == '"'; {
		start--
	}
	switch {
	case (len(text)-start)%2 == 0:
		return start, keeps
	case start == 0 || text[start-1] == delimiter || isBreak(text[start-1]):
		return start, flips
	}
	return start, endsOutside
}

// endsQuoted reports whether text, which begins at the start of a row, ends within quotes.
func endsQuoted(text []byte, delimiter byte) (quoted bool) {
	for last := lastQuote(text); last >= 0; last = lastQuote(text) {
		start, e := quoteRun(text[:last+1], delimiter)
		if e == endsOutside {
			break
		}
		text, quoted = text[:start], quoted != (e == flips)
	}
	return quoted
}

// lastQuote is bytes.LastIndexByte, eight bytes at a time.
func lastQuote(text []byte) int {
	const low = 0x7f7f7f7f7f7f7f7f
	for ; len(text) >= 8; text = text[:len(text)-8] {
		word := binary.LittleEndian.Uint64(text[len(text)-8:]) ^ 0x2222222222222222
		if zeros := ^(word&low + low | word | low); zeros != 0 {
			return len(text) - 1 - bits.LeadingZeros64(zeros)/8
		}
	}
	return bytes.LastIndexByte(text, '"')
}

// rowStarts yields the offset after each CR or LF outside quotes, last first, and then 0.
func rowStarts(text []byte, delimiter byte) iter.Seq[int] {
	return func(yield func(int) bool) {
		quoted := bytes.IndexByte(text, '"') >= 0 && endsQuoted(text, delimiter)
		for end := len(text); end > 0; end-- {
			if c := text[end-1]; c == '"' {
				start, e := quoteRun(text[:end], delimiter)
				quoted = quoted != (e == flips)
				if e == endsOutside {
					quoted = endsQuoted(text[:start], delimiter)
				}
				end = start + 1
			} else if isBreak(c) && !quoted && !yield(end) {
				return
			}
		}
		yield(0)
	}
}

// wholeRows returns the length of the complete rows in text, given that more text follows.
func wholeRows(text []byte, delimiter byte) int {
	text = bytes.TrimSuffix(text, []byte("\r")) // Its LF may be yet to come.
	for start := range rowStarts(text, delimiter) {
		return start
	}
	return 0
}

// lastRecords yields the rows of text that are not blank, with their offsets, last first.
func lastRecords(text []byte, delimiter byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		end := len(text)
		for start := range rowStarts(text, delimiter) {
			if row := text[start:end]; !isBlank(row, delimiter) && !yield(start, row) {
				return
			}
			end = start
		}
	}
}

func isBreak(c byte) bool { return c == '\n' || c == '\r' }
