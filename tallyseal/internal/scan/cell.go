package scan

import (
	"bytes"
	"slices"

	"hermes-tools/tallyseal/internal/fault"
)

// unquote returns a field's content. With escapes, it rewrites the field in place.
func unquote(field []byte, escapes bool) []byte {
	if len(field) < 2 || field[0] != '"' {
		return field
	}
	if field = field[1 : len(field)-1]; escapes {
		return unescape(field)
	}
	return field
}

func unescape(content []byte) []byte {
	kept := bytes.IndexByte(content, '"')
	if kept < 0 {
		return content
	}
	for i := kept; i < len(content); i, kept = i+1, kept+1 {
		if content[kept] = content[i]; content[i] == '"' {
			i++
		}
	}
	return content[:kept]
}

// isBlank reports whether every cell of a row is empty or made of ASCII spacing.
func isBlank(row []byte, delimiter byte) bool {
	quotes := 0 // in this cell
	for _, c := range row {
		switch {
		case c == delimiter && quotes != 1:
			quotes = 0
		case c == '"' && quotes < 2:
			quotes++
		case c != ' ' && c != '\t' && !isBreak(c):
			return false
		}
	}
	return quotes != 1
}

// firstRow returns the cells of the row that text begins with, and the offset of its line end.
func (x *index) firstRow(text []byte) (cells []string, lineEnd int, quoting fault.Code) {
	if quoting = x.build(text, 1); len(x.lineEnds) == 0 {
		return nil, 0, quoting
	}
	start := uint32(0)
	for _, end := range x.fieldEnds[:slices.Index(x.fieldEnds, x.lineEnds[0])+1] {
		cells, start = append(cells, string(unquote(bytes.Clone(text[start:end]), true))), end+1
	}
	return cells, int(x.lineEnds[0]), ""
}

// pastLineEnd returns the offset after the CR, LF or CRLF at end.
func pastLineEnd(text []byte, end int) int {
	if text[end] == '\r' && end+1 < len(text) && text[end+1] == '\n' {
		return end + 2
	}
	return end + 1
}
