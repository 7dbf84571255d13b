package scan

import (
	"bytes"
	"cmp"
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"hermes-tools/tallyseal/internal/blocked"
)

const (
	usualDelimiters = ",;\t|"
	sepDelimiters   = usualDelimiters + ":^~ " // A sep= line may name any of these.
)

// A candidate is a row near the top of the file, as one delimiter splits it.
type candidate struct {
	cells      [][]byte
	badQuoting blocked.Code // It says why there are no cells.
	delimiter  byte
	firstLine  []byte
	start, end int // These are the offsets of the row and of its line end.
}

// findHeader fills in what the Scanner knows about the top of the file, and returns the offset after the header.
func (s *Scanner) findHeader(head []byte) (headerEnd int, problem *blocked.Error) {
	head, badText := s.decoder.validPrefix(head)
	delimiters, top := sepLine(head)
	var header candidate
	if slices.ContainsFunc(s.wanted, Column.byName) {
		header, s.Columns, problem = firstWithColumns(candidates(head, top, delimiters), s.wanted)
	} else if header, problem = likeliestHeader(candidates(head, top, delimiters), head); problem == nil {
		s.Columns, _, problem = newNames(header.cells).locate(s.wanted)
	}
	switch {
	case problem == nil:
		s.setHeader(header, head, top)
		return pastLineEnd(head, header.end), nil
	case badText != "": // The header may be behind the bytes that could not be read.
		lines := max(bytes.Count(head, []byte("\n")), bytes.Count(head, []byte("\r")))
		problem = &blocked.Error{Code: badText, Row: 1 + int64(lines)}
		if lines == 0 {
			problem.Record = 1
		}
	}
	return 0, problem
}

// setHeader makes a candidate the header. The titles are the lines from the offset top down to it.
func (s *Scanner) setHeader(header candidate, head []byte, top int) {
	s.Header, s.headerLine, s.delimiter = newNames(header.cells).exact, head[header.start:header.end], header.delimiter
	s.minWidth, s.maxWidth = header.namedWidth(), len(s.Header)
	if _, extraDelimiter := header.rowBelow(head); extraDelimiter {
		// The extra field may also come from a delimiter within a value, so no record may lack it unnoticed.
		s.minWidth, s.maxWidth = len(s.Header)+1, len(s.Header)+1
	}
	for row := range candidates(head, pastLineEnd(head, header.end), []byte{s.delimiter}) {
		s.FirstRows = append(s.FirstRows, Row{Cells: row.cells})
		if len(s.FirstRows) == firstRows {
			break
		}
	}
	s.HeaderRow = 1
	if top > 0 {
		s.HeaderRow++ // The sep= line is a row too.
	}
	for title := range candidates(head[:header.start], top, []byte{s.delimiter}) {
		if title.badQuoting != "" {
			title.cells = [][]byte{title.firstLine}
		}
		if !isBlank(title.firstLine, s.delimiter) {
			s.Titles = append(s.Titles, Row{Number: s.HeaderRow, Line: title.firstLine, Cells: title.cells})
		}
		s.HeaderRow++
	}
}

// sepLine reads Excel's "sep=;" line, if there is one. It returns the delimiters to try and the offset of the rest.
func sepLine(head []byte) (delimiters []byte, rest int) {
	if end := bytes.IndexAny(head, "\r\n"); end >= 0 {
		named, ok := bytes.CutPrefix(bytes.ToLower(bytes.Trim(head[:end], `"`)), []byte("sep="))
		if ok && len(named) > 0 && strings.IndexByte(sepDelimiters, named[0]) >= 0 && isBlank(named, named[0]) {
			return named[:1], pastLineEnd(head, end)
		}
	}
	return []byte(usualDelimiters), 0
}

// candidates yields a row from the start of every line, so that no open quote in a title can hide the header.
func candidates(head []byte, start int, delimiters []byte) iter.Seq[candidate] {
	return func(yield func(candidate) bool) {
		var x index
		for range maxHeadLines {
			length := bytes.IndexAny(head[start:], "\r\n")
			if length < 0 {
				return
			}
			for _, delimiter := range delimiters {
				x.delimiter = delimiter
				cells, end, badQuoting := x.firstRow(head[start:])
				if badQuoting != "" {
					cells = nil
				}
				if !yield(candidate{cells, badQuoting, delimiter, head[start : start+length], start, start + end}) {
					return
				}
			}
			start = pastLineEnd(head, start+length)
		}
	}
}

// firstWithColumns finds the first row that has all the wanted columns. If there is none, it says what is wrong with
// the row that came closest.
func firstWithColumns(rows iter.Seq[candidate], wanted []Column) (candidate, []int, *blocked.Error) {
	_, _, closest := names{}.locate(wanted)
	most := 0
	for row := range rows {
		if row.badQuoting != "" && most < len(wanted) && row.mentions(wanted) {
			closest, most = &blocked.Error{Code: row.badQuoting, Record: 1}, len(wanted)
		}
		columns, found, problem := newNames(row.cells).locate(wanted)
		if columns != nil {
			return row, columns, problem
		}
		if found > most {
			closest, most = problem, found
		}
	}
	return candidate{}, nil, closest
}

// mentions reports whether a line that cannot be split has the wanted names, and so was meant as the header.
func (c candidate) mentions(wanted []Column) bool {
	line := Loose(string(c.firstLine))
	isMissing := func(want Column) bool {
		return want.byName() && !strings.Contains(line, Loose(cmp.Or(want.Fallback, want.Name)))
	}
	return bytes.IndexByte(c.firstLine, c.delimiter) >= 0 && !slices.ContainsFunc(wanted, isMissing)
}

// likeliestHeader takes the first row with the most words, among those that fit the row below them.
func likeliestHeader(rows iter.Seq[candidate], head []byte) (candidate, *blocked.Error) {
	var best candidate
	most := 0
	for row := range rows {
		words := 0
		for _, cell := range row.cells {
			if first, _ := utf8.DecodeRune(bytes.TrimSpace(cell)); unicode.IsLetter(first) {
				words++
			}
		}
		if words <= most || len(row.cells) < 2 {
			continue
		}
		width, extraDelimiter := row.rowBelow(head)
		isAlone := width == 0 && most == 0
		if extraDelimiter || row.namedWidth() <= width && width <= len(row.cells) || isAlone {
			best, most = row, words
		}
	}
	if most == 0 {
		return best, &blocked.Error{Code: blocked.NotCSV, Detail: "no row looks like a header of two or more columns"}
	}
	return best, nil
}

// rowBelow returns the width of the next row that is not blank, or 0 if there is none. It also reports whether that
// row is as wide as this one but for an extra delimiter at its end.
func (c candidate) rowBelow(head []byte) (width int, extraDelimiter bool) {
	text := bytes.TrimLeft(head[c.end:], "\r\n \t"+string(c.delimiter))
	row := head[bytes.LastIndexAny(head[:len(head)-len(text)], "\r\n")+1:]
	x := index{delimiter: c.delimiter}
	cells, end, _ := x.firstRow(row)
	return len(cells), len(cells) == len(c.cells)+1 && row[end-1] == c.delimiter && !isBlank(row[:end], c.delimiter)
}

// namedWidth returns the number of cells, without the empty ones at the end.
func (c candidate) namedWidth() int {
	n := len(c.cells)
	for n > 0 && len(bytes.TrimSpace(c.cells[n-1])) == 0 {
		n--
	}
	return n
}
