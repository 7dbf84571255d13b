package scan

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"unicode/utf8"

	fastutf8 "github.com/segmentio/asm/utf8"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"hermes-tools/tallyseal/internal/fault"
)

// slack is room after a text, for a final line end and for loads that reach past a cell.
const slack = 32

// byteOrderMark turns up in a header when a file is saved again, or joined to another.
const byteOrderMark = "\ufeff"

// A decoder turns one piece of a file after another into UTF-8.
type decoder struct {
	transformer transform.Transformer
	pending     []byte // It is the start of a character that the next piece completes.
}

func newDecoder(declared encoding.Encoding) *decoder {
	var fallback transform.Transformer = transform.Nop
	if declared != nil {
		fallback = declared.NewDecoder()
	}
	return &decoder{transformer: unicode.BOMOverride(fallback)}
}

// appendText appends a piece's text. After the last piece, it drops the byte with which DOS marks
// the end of a file, and ends the last line if need be.
func (d *decoder) appendText(text, piece []byte, last bool) []byte {
	if len(d.pending) > 0 {
		piece = append(d.pending, piece...)
	}
	for err := transform.ErrShortDst; errors.Is(err, transform.ErrShortDst); {
		var written, read int
		text = slices.Grow(text, len(piece)+2*slack)
		written, read, err = d.transformer.Transform(text[len(text):cap(text)-slack], piece, last)
		text, piece = text[:len(text)+written], piece[read:]
	}
	d.pending = append(d.pending[:0], piece...)
	if !last {
		return text
	}
	text = bytes.TrimSuffix(text, []byte("\x1a"))
	if len(text) > 0 && !isBreak(text[len(text)-1]) {
		text = append(text, '\n')
	}
	return text
}

// readPiece fills buffer, unless the file ends first.
func readPiece(file io.Reader, buffer []byte) (piece []byte, last bool, err error) {
	n, err := io.ReadFull(file, buffer)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return buffer[:n], true, nil
	}
	return buffer[:n], false, err
}

// soundPrefix returns text up to its first NUL or invalid byte, and the fault if there is one.
// A declared encoding marks bytes that it cannot read with U+FFFD, which would merge their keys.
func soundPrefix(text []byte, hasNUL, declared bool) ([]byte, fault.Code) {
	var code fault.Code
	if hasNUL {
		text, code = text[:bytes.IndexByte(text, 0)], fault.NULByte
	}
	if declared {
		if at := bytes.Index(text, []byte("\ufffd")); at >= 0 {
			text, code = text[:at], fault.BadEncoding
		}
	}
	if fastutf8.Valid(text) {
		return text, code
	}
	for at := 0; ; {
		r, size := utf8.DecodeRune(text[at:])
		if r == utf8.RuneError && size == 1 {
			return text[:at], fault.BadEncoding
		}
		at += size
	}
}

// otherFormats are what gets the name .csv, by their first bytes.
var otherFormats = map[string][]string{
	"an xlsx workbook or another zip archive": {"PK\x03\x04"},
	"an xls workbook":                         {"\xd0\xcf\x11\xe0"},
	"a gzip archive":                          {"\x1f\x8b"},
	"a PDF document":                          {"%PDF-"},
	"a Parquet file":                          {"PAR1\x15"},
	"JSON":                                    {"[{", "[\n", `{"`, "{\n"},
	"HTML or XML":                             {"<?xml", "<!", "<html", "<table"},
}

// otherFormat names what a file without a header is instead, if it can.
func otherFormat(head []byte) *fault.Fault {
	for name, starts := range otherFormats {
		for _, start := range starts {
			if bytes.HasPrefix(head, []byte(start)) {
				return &fault.Fault{Code: fault.NotCSV, Detail: "it is " + name + ", not CSV"}
			}
		}
	}
	return nil
}
