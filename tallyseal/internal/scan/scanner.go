// Package scan reads CSV as it is exported, on several cores at once.
//
// A field that starts with a quote runs to the matching quote, with "" for a quote within, and padding may follow it.
// Elsewhere a quote is text. LF, CRLF and CR end a row. The delimiter is the comma, semicolon, tab or pipe with which
// some row holds the wanted columns. That row is the header, and is record 1. Blank rows are skipped and get no record
// number. No record may be wider than the header, except that all of them may end in one more delimiter.
//
// [Open] finds the header. [Scanner.Run] then cuts the rest of the file into chunks of whole rows, and hands out
// their records in batches, which callers read column by column.
package scan

import (
	"bytes"
	"cmp"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding"

	"hermes-tools/tallyseal/internal/blocked"
)

const (
	// The header has to be within this many bytes and lines of the start of the file.
	maxHeadSize  = 1 << 20
	maxHeadLines = 1000

	firstRows = 20
	// A piece of this size stays in one core's cache while it is read, hashed and parsed.
	defaultPieceSize = 128 << 10
)

// A Scanner is a file whose header has been found.
type Scanner struct {
	Header    []string
	HeaderRow int64 // HeaderRow is the header's row number, as a spreadsheet counts.
	Columns   []int // Columns has the index of each wanted column.
	Titles    []Row // Titles are the rows above the header, except blank ones and a sep= line.
	FirstRows []Row // FirstRows are a few rows from just below the header. They have only their cells.

	wanted     []Column
	headerLine []byte
	delimiter  byte
	minWidth   int // A record with fewer fields is short.
	maxWidth   int // It is one more than the header's width if the first record ends in an extra delimiter.

	file      io.Reader
	decoder   *decoder
	pieceSize int
	rest      []byte // This text has been read, but is not yet part of a chunk.
}

// A Row is one row of a file, for callers that go row by row.
type Row struct {
	Record   int64 // Record is 0 for a title. The rows of the footer are numbered on from the last record.
	Number   int64 // Number counts every row, as a spreadsheet does.
	Line     []byte
	Cells    [][]byte
	Short    bool // Short means that the row lacks a column that has a name.
	InFooter bool
}

// Cell returns the row's cell in a column. It is empty if the row is too short to have one.
func (r *Row) Cell(column int) []byte {
	if column < len(r.Cells) {
		return r.Cells[column]
	}
	return nil
}

// Locate returns e with the row's place and text.
func (r *Row) Locate(e blocked.Error) *blocked.Error {
	e.Record, e.Row, e.Line = r.Record, r.Number, string(r.Line)
	return &e
}

// Open reads a file up to its header. With no declared encoding, the file has to be UTF-8 or start with a byte order
// mark. If no column is wanted by name, the header is the row that looks most like one.
func Open(file io.Reader, declared encoding.Encoding, wanted []Column) (*Scanner, error) {
	s := &Scanner{wanted: wanted, file: file, decoder: newDecoder(declared), pieceSize: defaultPieceSize}
	var head []byte
	// Nearly every header is in the first few lines, so a small piece is tried first.
	for size := 16 << 10; ; size = maxHeadSize {
		piece, last, err := readPiece(file, make([]byte, size))
		if err != nil {
			return nil, err
		}
		head = append(head, s.decoder.decode(new([]byte), piece, last)...)
		wholeLines := head[:bytes.LastIndexAny(bytes.TrimSuffix(head, []byte("\r")), "\r\n")+1]
		if last {
			head = endLastLine(head)
			wholeLines = head
		}
		headerEnd, problem := s.findHeader(wholeLines)
		switch {
		case problem == nil:
			s.rest = slices.Clone(head[headerEnd:]) // The rest is overwritten later, and FirstRows point into head.
			return s, nil
		case last && len(bytes.TrimSpace(head)) == 0:
			return nil, &blocked.Error{Code: blocked.EmptyFile}
		case last || size == maxHeadSize:
			return nil, cmp.Or(otherFormat(head), problem)
		}
	}
}

// Split returns the cells of a row's Line.
func (s *Scanner) Split(line []byte) [][]byte {
	x := index{delimiter: s.delimiter}
	cells, _, _ := x.firstRow(append(slices.Clip(line), '\n'))
	return cells
}

// HasColumn reports whether the header has a name, in any case.
func (s *Scanner) HasColumn(name string) bool {
	return slices.ContainsFunc(s.Header, func(column string) bool { return Loose(column) == Loose(name) })
}

// ColumnName returns what a contract can call a column: its name if that is unique, and otherwise its number.
func (s *Scanner) ColumnName(column int) string {
	name := Loose(s.Header[column])
	for other, written := range s.Header {
		if name == "" || other != column && Loose(written) == name {
			return ColumnNumber(column)
		}
	}
	return strings.TrimSpace(s.Header[column])
}
