package scan

import (
	"bytes"
	"slices"

	"hermes-tools/tallyseal/internal/fault"
)

// cell returns a field of the indexed text as it is written.
func (x *index) cell(text []byte, field int) []byte {
	return text[x.fields[field] : x.fields[field+1]-1]
}

// cells appends n fields of the indexed text, from the given one on, without their quotes.
func (x *index) cells(to [][]byte, text []byte, field, n int) [][]byte {
	for i := range n {
		to = append(to, x.cell(text, field+i))
	}
	x.unquote(to)
	return to
}

// unquote takes the quotes off the fields that have them.
func (x *index) unquote(fields [][]byte) {
	if !x.quotes {
		return
	}
	for i, field := range fields {
		if len(field) > 1 && field[0] == '"' {
			if x.padded {
				field = bytes.TrimRight(field, padding)
			}
			field = field[1 : len(field)-1]
			if x.escapes {
				field = x.unescape(field)
			}
			fields[i] = field
		}
	}
}

// unescape returns content with each doubled quote made single. The text stays as it is, since it may be read again.
func (x *index) unescape(content []byte) []byte {
	start := len(x.unescaped)
	for rest := content; ; {
		quote := bytes.IndexByte(rest, '"')
		if quote < 0 && len(rest) == len(content) {
			return content
		} else if quote < 0 {
			x.unescaped = append(x.unescaped, rest...)
			return x.unescaped[start:]
		}
		x.unescaped, rest = append(x.unescaped, rest[:quote+1]...), rest[quote+2:]
	}
}

// padding may follow a closing quote.
const padding = " \t"

// endsField reports whether text has nothing but padding before its first separator.
func endsField(text []byte, delimiter byte) bool {
	for _, c := range text {
		if c == delimiter || isBreak(c) {
			return true
		} else if c != ' ' && c != '\t' {
			return false
		}
	}
	return true
}

// isBlank reports whether every cell of a row is empty or made of ASCII spacing.
func isBlank(row []byte, delimiter byte) bool {
	quoted, cellStart := false, true
	for i, c := range row {
		switch {
		case c == delimiter && !quoted:
		case c == '"' && cellStart:
			quoted = true
		case c == '"' && quoted && endsField(row[i+1:], delimiter):
			quoted = false
		case c != ' ' && c != '\t' && !isBreak(c):
			return false
		}
		cellStart = c == delimiter && !quoted
	}
	return !quoted
}

// firstRow returns the cells of the row that text begins with, and the offset of its line end.
func (x *index) firstRow(text []byte) (cells [][]byte, lineEnd int, quoting fault.Code) {
	if quoting = x.build(text, 1); len(x.lines) == 0 {
		return nil, 0, quoting
	}
	x.unescaped = nil // The cells of earlier rows may still be in use.
	return x.cells(nil, text, 0, slices.Index(x.fields, x.lines[0])), int(x.lines[0]) - 1, ""
}

// pastLineEnd returns the offset after the CR, LF or CRLF at end.
func pastLineEnd(text []byte, end int) int {
	if text[end] == '\r' && end+1 < len(text) && text[end+1] == '\n' {
		return end + 2
	}
	return end + 1
}
