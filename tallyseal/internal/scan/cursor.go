package scan

import (
	"bytes"
	"slices"
)

// A cursor goes through an indexed chunk row by row.
type cursor struct {
	index
	chunk
	scanner     *Scanner
	line, field int // These are the next row's places in the index.
	crlfs       int // Each CRLF that has been passed counts twice in line.
}

type rowKind int

const (
	record rowKind = iota
	blank
	repeatedHeader
	footer
)

func newCursor(s *Scanner) cursor {
	// The index starts large, since growing it would leave garbage.
	fields, lines := make([]uint32, 0, s.pieceSize/4), make([]uint32, 0, s.pieceSize/8)
	return cursor{index: index{delimiter: s.delimiter, fields: fields, lines: lines}, scanner: s}
}

// start goes to the first row of a chunk whose index has been built.
func (c *cursor) start(at chunk) { c.chunk, c.line, c.field, c.crlfs = at, 0, 0, 0 }

func (c *cursor) done() bool { return c.line == len(c.lines) }

// row returns the number of rows that have been passed.
func (c *cursor) row() int { return c.line - c.crlfs }

// peek describes the next row.
func (c *cursor) peek() (line []byte, fields int, kind rowKind) {
	start, after := c.fields[c.field], c.lines[c.line]
	line, fields = c.text[start:after-1], slices.Index(c.fields[c.field:], after)
	switch {
	case isBlank(line, c.delimiter):
		kind = blank
	case int(start) >= c.footerAt:
		kind = footer
	case bytes.Equal(bytes.TrimPrefix(line, []byte(byteOrderMark)), c.scanner.headerLine):
		kind = repeatedHeader
	}
	return line, fields, kind
}

// advance passes a row of so many fields.
func (c *cursor) advance(fields int) {
	after := int(c.lines[c.line])
	lf := pastLineEnd(c.text, after-1) - after
	c.line, c.field, c.crlfs = c.line+1+lf, c.field+fields+lf, c.crlfs+lf
}
