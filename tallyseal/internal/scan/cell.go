package scan

import (
	"bytes"
	"slices"

	"hermes-tools/tallyseal/internal/fault"
)

// unquote takes the quotes off the fields that have them. It undoubles quotes in place.
func (x *index) unquote(fields [][]byte) {
	for i, field := range fields {
		if len(field) > 1 && field[0] == '"' {
			field = field[1 : len(field)-1]
			if x.escapes {
				field = unescape(field)
			}
			fields[i] = field
		}
	}
}

func unescape(content []byte) []byte {
	kept := bytes.IndexByte(content, '"')
	if kept < 0 {
		return content
	}
	for i := kept; i < len(content); i, kept = i+1, kept+1 {
		content[kept] = content[i]
		if content[i] == '"' {
			i++
		}
	}
	return content[:kept]
}

// isBlank reports whether every cell of a row is empty or made of ASCII spacing.
func isBlank(row []byte, delimiter byte) bool {
	quoted, cellStart := false, true
	for i, c := range row {
		switch {
		case c == delimiter && !quoted:
		case c == '"' && cellStart:
			quoted = true
		case c == '"' && quoted && (i+1 == len(row) || row[i+1] == delimiter || isBreak(row[i+1])):
			quoted = false
		case c != ' ' && c != '\t' && !isBreak(c):
			return false
		}
		cellStart = c == delimiter && !quoted
	}
	return !quoted
}

// firstRow returns the cells of the row that text begins with, and the offset of its line end.
func (x *index) firstRow(text []byte) (cells []string, lineEnd int, quoting fault.Code) {
	if quoting = x.build(text, 1); len(x.lines) == 0 {
		return nil, 0, quoting
	}
	row := bytes.Clone(text[:x.lines[0]])
	fields := make([][]byte, slices.Index(x.fields, x.lines[0]))
	for i := range fields {
		fields[i] = row[x.fields[i] : x.fields[i+1]-1]
	}
	x.unquote(fields)
	for _, field := range fields {
		cells = append(cells, string(field))
	}
	return cells, len(row) - 1, ""
}

// pastLineEnd returns the offset after the CR, LF or CRLF at end.
func pastLineEnd(text []byte, end int) int {
	if text[end] == '\r' && end+1 < len(text) && text[end+1] == '\n' {
		return end + 2
	}
	return end + 1
}
