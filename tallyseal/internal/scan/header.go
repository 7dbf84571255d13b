// Package scan reads CSV as it is exported, on several cores at once.
//
// A field that starts with a quote runs to the matching one, with "" for a quote within, and padding may follow it.
// Elsewhere a quote is text. LF, CRLF and CR end a row. The delimiter is the comma, semicolon, tab or pipe with which
// some row holds the wanted columns. That row is the header, and record 1. Blank rows are skipped and get no record
// number. No record may be wider than the header, except that all may end in one more delimiter.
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

// The header has to be within these limits.
const (
	maxHeadSize  = 1 << 20
	maxHeadLines = 1000
)

const firstRows = 20

const (
	delimitersToTry  = ",;\t|"
	delimitersToName = delimitersToTry + ":^~ " // A sep= line may name these.
)

// A Scanner is a file whose header has been found.
type Scanner struct {
	Header  []string
	Columns []int   // These are the index of each wanted column.
	Titles  []Title // These are the lines above the header, less blank ones and a sep= line.

	// FirstRows are a few of the rows just below the header.
	FirstRows [][][]byte
	// HeaderRow is the header's number as a spreadsheet counts rows.
	HeaderRow int64
	// SkipRepeats skips rows that repeat the header, as in files that were joined. Otherwise they are a fault.
	SkipRepeats bool

	wanted     []Want
	width      int // It is the first record's number of fields, which the others are expected to share.
	minWidth   int // A record with fewer fields is short.
	headerLine []byte
	file       io.Reader
	decoder    *decoder
	rest       []byte // This text has been read, and is in no chunk yet.
	declared   bool
	delimiter  byte
	pieceSize  int
}

// A Title is a line above the header.
type Title struct {
	Row   int64
	Line  string
	Cells [][]byte // A line with broken quotes is one cell.
}

// Open reads a file up to its header. Without a declared encoding, it is UTF-8 or has a byte
// order mark. With no columns wanted, the header is the row that looks most like one.
func Open(file io.Reader, declared encoding.Encoding, wanted []Want) (*Scanner, error) {
	s := &Scanner{wanted: wanted, file: file, decoder: newDecoder(declared), declared: declared != nil}
	s.pieceSize = 128 << 10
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
	cells          [][]byte
	quoting        fault.Code // It says why there are no cells.
	delimiter      byte
	line           []byte
	start, lineEnd int
}

func (s *Scanner) findHeader(head []byte) (candidate, *fault.Fault) {
	sound, unsound := soundPrefix(head, bytes.IndexByte(head, 0) >= 0, s.declared)
	delimiters, top := sepLine(sound)
	var header candidate
	var problem *fault.Fault
	rows := candidates(sound, top, delimiters)
	if slices.ContainsFunc(s.wanted, func(want Want) bool { return want.Number == 0 }) {
		header, s.Columns, problem = headerWith(rows, s.wanted)
	} else if header, problem = likeliestHeader(rows, sound); problem == nil {
		s.Columns, _, problem = newNames(header.cells).locate(s.wanted)
	}
	if problem != nil && unsound != "" {
		lines := max(bytes.Count(sound, []byte("\n")), bytes.Count(sound, []byte("\r")))
		problem = &fault.Fault{Code: unsound, Row: 1 + int64(lines)}
		if lines == 0 {
			problem.Record = 1
		}
	}
	if problem == nil {
		s.adopt(header, sound, top)
	}
	return header, problem
}

// adopt makes a candidate the header. The titles are the lines between top and it.
func (s *Scanner) adopt(header candidate, head []byte, top int) {
	s.Header, s.delimiter = newNames(header.cells).exact, header.delimiter
	s.headerLine = head[header.start:header.lineEnd]
	s.width, _ = header.recordWidth(head)
	if s.minWidth = header.named(); s.width > len(s.Header) {
		s.minWidth = s.width // The extra field may come from a stray delimiter, so no record may lack it unnoticed.
	}
	for row := range candidates(head, pastLineEnd(head, header.lineEnd), []byte{s.delimiter}) {
		if s.FirstRows = append(s.FirstRows, row.cells); len(s.FirstRows) == firstRows {
			break
		}
	}
	s.HeaderRow = int64(min(top, 1) + 1)
	for title := range candidates(head[:header.start], top, []byte{s.delimiter}) {
		if title.cells == nil {
			title.cells = [][]byte{title.line}
		}
		if !isBlank(title.line, s.delimiter) {
			s.Titles = append(s.Titles, Title{s.HeaderRow, string(title.line), title.cells})
		}
		s.HeaderRow++
	}
}

// HasColumn reports whether the header has a name, in any case.
func (s *Scanner) HasColumn(name string) bool {
	return slices.ContainsFunc(s.Header, func(column string) bool { return Loose(column) == Loose(name) })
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
	case below == width+1 && rest[end-1] == c.delimiter, below < width && below >= c.named():
		width = below
	}
	return width, below
}

// named returns the number of columns, less the unnamed ones at the end.
func (c candidate) named() int {
	n := len(c.cells)
	for n > 0 && len(bytes.TrimSpace(c.cells[n-1])) == 0 {
		n--
	}
	return n
}

// likeliestHeader takes the first row with the most words, among those as wide as the row below.
func likeliestHeader(rows iter.Seq[candidate], head []byte) (candidate, *fault.Fault) {
	var best candidate
	most := 0
	for row := range rows {
		words := len(slices.DeleteFunc(slices.Clone(row.cells), func(cell []byte) bool { return !isWord(cell) }))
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

func isWord(cell []byte) bool {
	first, _ := utf8.DecodeRune(bytes.TrimSpace(cell))
	return unicode.IsLetter(first)
}
