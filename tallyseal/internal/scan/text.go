package scan

import (
	"bytes"
	"errors"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"hermes-tools/tallyseal/internal/fault"
)

const (
	readSize = 128 << 10
	slack    = 16 // after a text: room for one more character, a final line end or a wide load
)

// A decoder turns a file's bytes into UTF-8. Unlike a transform.Reader, it writes
// straight into the caller's buffer; the extra copies would delay the hash.
type decoder struct {
	file      io.Reader
	transform transform.Transformer
	buffer    []byte
	raw       []byte // read but not decoded
	unread    []byte // decoded but given back
	atEOF     bool
}

func newDecoder(file io.Reader, declared encoding.Encoding) *decoder {
	var fallback transform.Transformer = transform.Nop
	if declared != nil {
		fallback = declared.NewDecoder()
	}
	return &decoder{file: file, transform: unicode.BOMOverride(fallback), buffer: make([]byte, readSize)}
}

// fill extends text to size bytes, less a character that does not fit. At the end
// of the file it reports done, and ends the last line if need be.
func (d *decoder) fill(text []byte, size int) (filled []byte, done bool, err error) {
	if cap(text) < size+slack {
		text = append(make([]byte, 0, size+slack), text...)
	}
	n := copy(text[len(text):size], d.unread)
	text, d.unread = text[:len(text)+n], d.unread[n:]
	for len(d.unread) == 0 {
		written, read, err := d.transform.Transform(text[len(text):size], d.raw, d.atEOF)
		text, d.raw = text[:len(text)+written], d.raw[read:]
		switch {
		case errors.Is(err, transform.ErrShortDst):
			return text, false, nil
		case d.atEOF:
			if len(text) > 0 && !isBreak(text[len(text)-1]) {
				text = append(text, '\n')
			}
			return text, true, err
		}
		if err := d.read(); err != nil {
			return nil, false, err
		}
	}
	return text, false, nil
}

func (d *decoder) read() error {
	kept := copy(d.buffer, d.raw)
	n, err := d.file.Read(d.buffer[kept:])
	if d.raw, d.atEOF = d.buffer[:kept+n], err == io.EOF; d.atEOF {
		return nil
	}
	return err
}

// soundPrefix returns text up to its first NUL or invalid byte, and the fault if there is one.
// A declared encoding marks bytes that it cannot read with U+FFFD, which would merge their keys.
func soundPrefix(text []byte, declared bool) ([]byte, fault.Code) {
	var code fault.Code
	if at := bytes.IndexByte(text, 0); at >= 0 {
		text, code = text[:at], fault.NULByte
	}
	if declared {
		if at := bytes.Index(text, []byte("\ufffd")); at >= 0 {
			text, code = text[:at], fault.BadEncoding
		}
	}
	if utf8.Valid(text) {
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

// otherFormats are what people rename to .csv, by their first bytes.
var otherFormats = [...]struct{ magic, name string }{
	{"PK\x03\x04", "an xlsx workbook or another zip archive"},
	{"\xd0\xcf\x11\xe0", "an xls workbook"},
	{"\x1f\x8b", "a gzip archive"},
	{"%PDF-", "a PDF document"},
	{"PAR1\x15", "a Parquet file"},
}

func otherFormat(head []byte) *fault.Fault {
	for _, format := range otherFormats {
		if bytes.HasPrefix(head, []byte(format.magic)) {
			return &fault.Fault{Code: fault.NotCSV, Detail: "it is " + format.name + ", not CSV"}
		}
	}
	return nil
}
