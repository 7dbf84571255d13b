package scan

import (
	"bytes"
	"fmt"
	"slices"

	"hermes-tools/tallyseal/internal/blocked"
)

// maxRecordSize limits a record, and so a field, in bytes of UTF-8.
const maxRecordSize = 4 << 20

// A splitter finds the records in one chunk after another.
type splitter struct {
	*Scanner
	skipRepeats bool
	// startsRecord is true of the bytes that can be neither in a blank row nor in a byte order mark before a header.
	startsRecord [256]bool
	at           position // It is the end of the last chunk.
}

func newSplitter(s *Scanner, skipRepeats bool) *splitter {
	p := &splitter{Scanner: s, skipRepeats: skipRepeats, at: position{records: 1, rows: s.HeaderRow}}
	for c := range p.startsRecord {
		p.startsRecord[c] = c != '"' && !isBlank([]byte{byte(c)}, s.delimiter)
	}
	p.startsRecord[byteOrderMark[0]], p.startsRecord[byteOrderMark[1]] = false, false
	return p
}

// split fills a chunk with the whole rows that the next text completes, and keeps the rest for the next call.
// After an error, the chunk has the rows before it and the file cannot be read further.
func (p *splitter) split(c *chunk, next []byte, last bool) *blocked.Error {
	// Some callers load a fixed number of bytes from a cell, which is quickest if there is room after every cell.
	const slack = 64
	text := append(append(slices.Grow(c.text[:0], len(p.rest)+len(next)+slack), p.rest...), next...)
	if last {
		text = endLastLine(text)
	}
	c.delimiter = p.delimiter
	err := p.indexRows(c, text, last)
	if !p.findRecords(c) {
		err = &blocked.Error{Code: blocked.RepeatedHeader}
	}
	p.at, p.rest = c.end, append(p.rest[:0], text[c.end.bytes-c.start.bytes:]...)
	if err != nil {
		err.Record, err.Row = p.at.records+1, p.at.rows+1
	}
	return err
}

// indexRows indexes text up to the first error that makes the rest unreadable. That error is then in the row after the
// last one in c.lines.
func (p *splitter) indexRows(c *chunk, text []byte, last bool) *blocked.Error {
	if limit := maxRecordSize + len("\r\n"); len(text) > limit {
		if c.build(text[:limit], 1); len(c.lines) == 0 {
			return p.explain(c, tooLong(c.quotes.inside != 0))
		}
	}
	if last {
		c.build(text, allLines)
	} else {
		// The last row is not complete. It may end within quotes, within a character, or between a CR and its LF.
		c.build(bytes.TrimSuffix(text, []byte("\r")), allLines)
		text = text[:c.wholeRows()]
	}
	if !c.plain {
		if valid, badText := p.decoder.validPrefix(text); badText != "" {
			c.build(valid, allLines)
			return p.explain(c, &blocked.Error{Code: badText})
		}
	}
	if last && c.quotes.inside != 0 {
		return p.explain(c, &blocked.Error{Code: blocked.UnclosedQuote})
	}
	return nil
}

func tooLong(inQuotes bool) *blocked.Error {
	limit := fmt.Sprintf("the limit of %d MiB for a record", maxRecordSize>>20)
	if inQuotes {
		return &blocked.Error{Code: blocked.UnclosedQuote, Detail: "a quote is not closed within " + limit}
	}
	return &blocked.Error{Code: blocked.RecordTooLong, Detail: "it is longer than " + limit}
}

// explain names the column in which the index breaks off. If that row has a stray quote, it blames that instead.
func (p *splitter) explain(c *chunk, err *blocked.Error) *blocked.Error {
	start, end := c.wholeRows(), uint32(len(c.text))
	if at, found := c.firstStray(start, end); found {
		err, end = &blocked.Error{Code: blocked.StrayQuote}, at
	}
	err.Column = p.wantedName(c.fieldAt(end) - c.fieldAt(start))
	return err
}

// wantedName returns the name under which a column is wanted, or "" if it is not.
func (s *Scanner) wantedName(column int) string {
	if i := slices.Index(s.Columns, column); i >= 0 {
		return s.wanted[i].Name
	}
	return ""
}

// A cursor is the place of the next row in a chunk's index.
type cursor struct {
	line, field int
	row         uint32
}

// next passes a row that has so many fields, and whose line break is just before the offset end.
func (at cursor) next(text []byte, end, width int) cursor {
	if text[end-1] == '\r' && end < len(text) && text[end] == '\n' {
		return cursor{at.line + 2, at.field + width + 1, at.row + 1} // The index has the LF as an empty row.
	}
	return cursor{at.line + 1, at.field + width, at.row + 1}
}

// findRecords goes through the indexed rows and notes those that are neither blank nor a repeat of the header.
// It returns false if it had to stop at a repeat.
func (p *splitter) findRecords(c *chunk) (ok bool) {
	c.records, c.narrowest, c.widest = slices.Grow(c.records[:0], len(c.lines)), p.maxWidth, 0
	var at cursor
	for at.line < len(c.lines) {
		end := c.lines[at.line]
		line, width := c.text[c.fields[at.field]:end-1], slices.Index(c.fields[at.field:], end)
		isRepeat := bytes.Equal(bytes.TrimPrefix(line, []byte(byteOrderMark)), p.headerLine)
		if isRepeat && !p.skipRepeats {
			break
		}
		if isRepeat || isBlank(line, p.delimiter) {
			at = at.next(c.text, int(end), width)
			continue
		}
		c.narrowest, c.widest = min(c.narrowest, width), max(c.widest, width)
		at = p.addRecords(c, at, width)
	}
	records, size := int64(len(c.records)), int64(c.fields[at.field])
	c.start, c.end = p.at, position{p.at.records + records, p.at.rows + int64(at.row), p.at.bytes + size}
	return at.line == len(c.lines)
}

// addRecords adds the record at the cursor. It goes on for as long as the next row is just as wide, and shows in its
// first two bytes that it is a record. That is true of nearly every row, and a loop with no call is faster.
func (p *splitter) addRecords(c *chunk, at cursor, width int) cursor {
	text, fields, lines, header := c.text, c.fields, c.lines, p.headerLine
	records, n := c.records[:cap(c.records)], len(c.records)
	for end := int(lines[at.line]); ; {
		records[n] = record{uint32(at.field), uint32(width), at.row}
		n, at = n+1, at.next(text, end, width)
		// Some programs write an empty line after every row.
		if at.line < len(lines) && fields[at.field]+1 == lines[at.line] {
			at = at.next(text, int(lines[at.line]), 1)
		}
		if at.line >= len(lines) || at.field+width >= len(fields) || fields[at.field+width] != lines[at.line] {
			break
		}
		start := int(fields[at.field])
		end = int(lines[at.line])
		mayBeBlank := !p.startsRecord[text[start]] && !p.startsRecord[text[min(start+1, end-1)]]
		if mayBeBlank || text[start] == header[0] && end-1-start == len(header) {
			break
		}
	}
	c.records = records[:n]
	return at
}
