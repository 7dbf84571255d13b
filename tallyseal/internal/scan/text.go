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

	"hermes-tools/tallyseal/internal/blocked"
)

// byteOrderMark turns up as text in a header when a file is saved again, or is joined to another.
const byteOrderMark = "\ufeff"

// readPiece fills buffer, unless the file ends first.
func readPiece(file io.Reader, buffer []byte) (piece []byte, last bool, err error) {
	n, err := io.ReadFull(file, buffer)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return buffer[:n], true, nil
	}
	return buffer[:n], false, err
}

// A decoder turns one piece of a file after another into UTF-8. It does the job of transform.Reader, but apart from
// the reading, so that one piece can be decoded while the next is hashed.
type decoder struct {
	transformer transform.Transformer // It is nil once the file is known to be UTF-8 already.
	declared    bool
	pending     []byte // It is the start of a character that the next piece completes.
}

func newDecoder(declared encoding.Encoding) *decoder {
	if declared == nil {
		return &decoder{transformer: unicode.BOMOverride(transform.Nop)}
	}
	return &decoder{transformer: unicode.BOMOverride(declared.NewDecoder()), declared: true}
}

// decode returns the text of a piece. That is either the piece itself, or is in buffer.
func (d *decoder) decode(buffer *[]byte, piece []byte, last bool) []byte {
	if d.transformer == nil {
		return piece
	}
	if len(d.pending) > 0 {
		piece = append(d.pending, piece...)
	}
	text, rest := (*buffer)[:0], piece
	for err := transform.ErrShortDst; errors.Is(err, transform.ErrShortDst); {
		var written, read int
		text = slices.Grow(text, len(rest)+utf8.UTFMax)
		written, read, err = d.transformer.Transform(text[len(text):cap(text)], rest, last)
		text, rest = text[:len(text)+written], rest[read:]
	}
	if !d.declared && len(rest) == 0 && bytes.Equal(text, bytes.TrimPrefix(piece, []byte(byteOrderMark))) {
		d.transformer = nil
	}
	*buffer, d.pending = text, append(d.pending[:0], rest...)
	return text
}

// validPrefix returns text up to its first NUL or invalid byte, and the code for that byte if there is one.
func (d *decoder) validPrefix(text []byte) ([]byte, blocked.Code) {
	var code blocked.Code
	if at := bytes.IndexByte(text, 0); at >= 0 {
		text, code = text[:at], blocked.NULByte
	}
	if d.declared {
		// A decoder puts U+FFFD for each byte that it cannot read, which would make different keys equal.
		if at := bytes.Index(text, []byte("\ufffd")); at >= 0 {
			text, code = text[:at], blocked.BadEncoding
		}
	}
	if fastutf8.Valid(text) {
		return text, code
	}
	for at := 0; ; {
		r, size := utf8.DecodeRune(text[at:])
		if r == utf8.RuneError && size == 1 {
			return text[:at], blocked.BadEncoding
		}
		at += size
	}
}

func isLineBreak(c byte) bool { return c == '\n' || c == '\r' }

// pastLineEnd returns the offset after the CR, LF or CRLF that is at the offset end.
func pastLineEnd(text []byte, end int) int {
	if text[end] == '\r' && end+1 < len(text) && text[end+1] == '\n' {
		return end + 2
	}
	return end + 1
}

// endLastLine drops the byte with which DOS marks the end of a file, and adds a line end if the file lacks one.
func endLastLine(text []byte) []byte {
	text = bytes.TrimSuffix(text, []byte("\x1a"))
	if len(text) > 0 && !isLineBreak(text[len(text)-1]) {
		text = append(text, '\n')
	}
	return text
}

// IsMarkdownFence reports whether a line opens or closes a Markdown code block.
func IsMarkdownFence(line []byte) bool {
	line = bytes.TrimSpace(line)
	return bytes.HasPrefix(line, []byte("```")) || bytes.HasPrefix(line, []byte("~~~"))
}

// otherFormats has the first bytes of the formats that people save under the name .csv by mistake.
var otherFormats = map[string][]string{
	"an xlsx workbook or another zip archive": {"PK\x03\x04"},
	"an xls workbook":                         {"\xd0\xcf\x11\xe0"},
	"a gzip archive":                          {"\x1f\x8b"},
	"a PDF document":                          {"%PDF-"},
	"a Parquet file":                          {"PAR1\x15"},
	"JSON":                                    {"[{", "[\n", `{"`, "{\n"},
	"HTML or XML":                             {"<?xml", "<!", "<html", "<table"},
}

// otherFormat names the format of a file in which no header was found. It returns nil if it does not know it.
func otherFormat(head []byte) *blocked.Error {
	for name, starts := range otherFormats {
		if slices.ContainsFunc(starts, func(start string) bool { return bytes.HasPrefix(head, []byte(start)) }) {
			return &blocked.Error{Code: blocked.NotCSV, Detail: "it is " + name + ", not CSV"}
		}
	}
	return nil
}
