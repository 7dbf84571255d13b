// Package scan reads CSV as it is exported, on several cores at once.
//
// A field that starts with a quote runs to the matching one, with "" for a quote within; elsewhere
// a quote is text. LF, CRLF and CR end a row. The delimiter is the comma, semicolon, tab or pipe
// with which some row holds the wanted columns: that row is the header, and record 1. Blank
// rows are skipped and get no record number. The first record sets the width of all: that of the
// header, less any unnamed columns at its end or plus one empty field.
package scan

import (
	"bytes"
	"cmp"
	"io"
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding"

	"hermes-tools/tallyseal/internal/fault"
)

// The header has to be within these.
const (
	maxHeadSize  = 1 << 20
	maxHeadLines = 1000
)

const (
	delimitersToTry  = ",;\t|"
	delimitersToName = delimitersToTry + ":^~ " // in a sep= line
)

// A Scanner is a file whose header has been found.
type Scanner struct {
	Header  []string
	Width   int        // the number of fields in a record
	Columns []int      // where each wanted column stands
	Titles  [][]string // the lines above the header, less a sep= line; nil for a blank one

	// SkipRepeats has rows that repeat the header skipped, as in files that were joined. Else they are a fault.
	SkipRepeats bool

	wanted     []string
	headerLine []byte
	file       io.Reader
	decoder    *decoder
	rest       []byte // text that has been read and is in no chunk yet
	declared   bool
	delimiter  byte
	headerRow  int64
	pieceSize  int
}

// Open reads a file up to its header. Without a declared encoding, it is UTF-8 or has a byte
// order mark. With no columns wanted, the header is the row that looks most like one.
func Open(file io.Reader, declared encoding.Encoding, wanted []string) (*Scanner, error) {
	s := &Scanner{wanted: wanted, file: file, decoder: newDecoder(declared), declared: declared != nil, pieceSize: 128 << 10}
	var head []byte
	for size := 16 << 10; ; size = maxHeadSize {
		piece, done, err := readPiece(file, make([]byte, size))
		if err != nil {
			return nil, err
		}
		head = s.decoder.appendText(head, piece, done)
		lines := head
		if !done {
			lines = head[:bytes.LastIndexAny(bytes.TrimSuffix(head, []byte("\r")), "\r\n")+1]
		}
		header, problem := s.findHeader(lines)
		switch {
		case problem == nil:
			s.rest = head[pastLineEnd(head, header.lineEnd):]
			return s, nil
		case done && len(bytes.TrimSpace(head)) == 0:
			return nil, &fault.Fault{Code: fault.EmptyFile}
		case done || size == maxHeadSize:
			return nil, cmp.Or(otherFormat(head), problem)
		}
	}
}

// A candidate is a row near the top, as one delimiter splits it.
type candidate struct {
	cells          []string
	quoting        fault.Code // why there are no cells
	delimiter      byte
	line           []byte
	start, lineEnd int
}

func (s *Scanner) findHeader(head []byte) (candidate, *fault.Fault) {
	sound, unsound := soundPrefix(head, s.declared)
	delimiters, top := sepLine(sound)
	var header candidate
	var problem *fault.Fault
	if rows := candidates(sound, top, delimiters); s.wanted == nil {
		header, problem = likeliestHeader(rows, sound)
	} else {
		header, s.Columns, problem = headerWith(rows, s.wanted)
	}
	if problem != nil && unsound != "" {
		problem = &fault.Fault{Code: unsound, Row: 1 + int64(max(bytes.Count(sound, []byte("\n")), bytes.Count(sound, []byte("\r"))))}
		if problem.Row == 1 {
			problem.Record = 1
		}
	}
	if problem != nil {
		return header, problem
	}
	s.Width, _ = header.recordWidth(sound)
	s.Header = header.cells[:min(s.Width, len(header.cells))]
	s.delimiter, s.headerLine = header.delimiter, sound[header.start:header.lineEnd]
	for title := range candidates(sound[:header.start], top, []byte{s.delimiter}) {
		s.Titles = append(s.Titles, title.asTitle())
	}
	s.headerRow = int64(min(top, 1) + len(s.Titles) + 1)
	return header, nil
}

// sepLine reads Excel's "sep=;" line, and returns the delimiters to try and where the rest begins.
func sepLine(head []byte) (delimiters []byte, rest int) {
	if end := bytes.IndexAny(head, "\r\n"); end >= 0 {
		named, ok := bytes.CutPrefix(bytes.ToLower(bytes.Trim(head[:end], `"`)), []byte("sep="))
		if ok && len(named) > 0 && strings.IndexByte(delimitersToName, named[0]) >= 0 && isBlank(named, named[0]) {
			return named[:1], pastLineEnd(head, end)
		}
	}
	return []byte(delimitersToTry), 0
}

// candidates yields a row from the start of each line, so that no quote in a title can hide the header.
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
				cells, end, quoting := x.firstRow(head[start:])
				if !yield(candidate{cells, quoting, delimiter, head[start : start+length], start, start + end}) {
					return
				}
			}
			start = pastLineEnd(head, start+length)
		}
	}
}

// recordWidth returns the number of fields in a record under this header, and that in the first row below, if any.
func (c candidate) recordWidth(head []byte) (width, below int) {
	blanks := bytes.TrimLeft(head[c.lineEnd:], "\r\n \t"+string(c.delimiter))
	rest := head[bytes.LastIndexAny(head[:len(head)-len(blanks)], "\r\n")+1:]
	x := index{delimiter: c.delimiter}
	cells, end, _ := x.firstRow(rest)
	width, below = len(c.cells), len(cells)
	switch {
	case isBlank(rest[:end], c.delimiter):
	case below == width+1 && rest[end-1] == c.delimiter,
		below < width && strings.Join(c.cells[below:], "") == "":
		width = below
	}
	return width, below
}

func (c candidate) asTitle() []string {
	switch {
	case isBlank(c.line, c.delimiter):
		return nil
	case c.cells == nil:
		return []string{string(c.line)}
	}
	return c.cells
}

// likeliestHeader takes the first row with the most words, among those as wide as the row below.
func likeliestHeader(rows iter.Seq[candidate], head []byte) (candidate, *fault.Fault) {
	var best candidate
	most := 0
	for row := range rows {
		words := len(slices.DeleteFunc(slices.Clone(row.cells), func(cell string) bool { return !isWord(cell) }))
		if words <= most || len(row.cells) < 2 {
			continue
		}
		if width, below := row.recordWidth(head); below == width || below == 0 && most == 0 {
			best, most = row, words
		}
	}
	if most == 0 {
		return best, &fault.Fault{Code: fault.NotCSV, Detail: "no row looks like a header of two or more columns"}
	}
	return best, nil
}

func isWord(cell string) bool {
	first, _ := utf8.DecodeRuneInString(strings.TrimSpace(cell))
	return unicode.IsLetter(first)
}
