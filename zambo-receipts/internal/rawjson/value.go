// Package rawjson looks into JSON of loose shape through jsontext, keeping every number and string as it was spelled,
// and writes it back as Python's json module would.
package rawjson

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// Lenient admits the escape of a lone surrogate, as Python does.
var Lenient = jsontext.AllowInvalidUTF8(true)

// maxCommas bounds the number of values in a document, and with it the memory that reading one can take.
const maxCommas = 20_000_000

// Decoder walks a document once. Its values share the document's memory, and it keeps its first error.
type Decoder struct {
	tokens *jsontext.Decoder
	data   []byte
	err    error
}

func newDecoder(data []byte, options ...jsontext.Options) *Decoder {
	return &Decoder{tokens: jsontext.NewDecoder(bytes.NewBuffer(data), append(options, Lenient)...), data: data}
}

// Decode checks that data is one JSON value in UTF-8 with no repeated member name, while read consumes that value.
func Decode(data []byte, read func(*Decoder)) error {
	switch {
	case len(bytes.TrimSpace(data)) == 0:
		return errors.New("it is empty")
	case !utf8.Valid(data):
		return errors.New("it is not UTF-8 text")
	case len(data) > maxCommas && bytes.Count(data, []byte(",")) > maxCommas:
		return fmt.Errorf("it holds more than %d commas", maxCommas)
	}
	d := newDecoder(data)
	read(d)
	var syntax *jsontext.SyntacticError
	switch end := d.tokens.InputOffset(); {
	case errors.As(d.err, &syntax) && errors.Is(d.err, jsontext.ErrDuplicateName):
		return fmt.Errorf("member %q appears twice", syntax.JSONPointer.LastToken())
	case errors.As(d.err, &syntax):
		return fmt.Errorf("it is not JSON: %w at byte %d", syntax.Err, syntax.ByteOffset)
	case d.err != nil:
		return fmt.Errorf("it is not JSON: %w", d.err)
	default:
		if _, err := d.tokens.ReadToken(); !errors.Is(err, io.EOF) {
			return fmt.Errorf("more follows the JSON value at byte %d", end)
		}
	}
	return nil
}

// Parse returns the one value in data, which Decode must accept.
func Parse(data []byte) (value Value, err error) {
	if err := Decode(data, func(d *Decoder) { value = d.Value() }); err != nil {
		return nil, err
	}
	return value, nil
}

// Kind returns the kind of the next value.
func (d *Decoder) Kind() jsontext.Kind { return d.tokens.PeekKind() }

// Value consumes the next value or member name.
func (d *Decoder) Value() Value {
	if d.err != nil {
		return nil
	}
	var value jsontext.Value
	value, d.err = d.tokens.ReadValue()
	end := int(d.tokens.InputOffset())
	return d.data[end-len(value) : end : end]
}

// Each consumes the next value. If it is of the given kind, '{' or '[', visit is called to consume each member's name
// and value, or each element.
func (d *Decoder) Each(kind jsontext.Kind, visit func()) {
	if d.err != nil || d.Kind() != kind {
		d.Value()
		return
	}
	for _, d.err = d.tokens.ReadToken(); d.err == nil; visit() {
		if next := d.Kind(); next == '}' || next == ']' {
			_, d.err = d.tokens.ReadToken()
			return
		}
	}
}

// Value is one well-formed JSON value with no space around it. A nil Value is an absent member, and answers every
// question with a zero value.
type Value []byte

// Object is a JSON object's members.
type Object map[string]Value

func (v Value) decoder() *Decoder { return newDecoder(v, jsontext.AllowDuplicateNames(true)) }

// IsObject reports whether v is an object.
func (v Value) IsObject() bool { return len(v) > 0 && v[0] == '{' }

// IsArray reports whether v is an array.
func (v Value) IsArray() bool { return len(v) > 0 && v[0] == '[' }

// IsString reports whether v is a string.
func (v Value) IsString() bool { return len(v) > 0 && v[0] == '"' }

// Is reports whether v is spelled as literal, such as "true" or "12".
func (v Value) Is(literal string) bool { return string(v) == literal }

// Exists reports whether v is present and not null.
func (v Value) Exists() bool { return v != nil && !v.Is("null") }

// Number returns the value of a number.
func (v Value) Number() (float64, bool) {
	number, err := strconv.ParseFloat(string(v), 64)
	return number, err == nil
}

// Bytes returns the text of a string, with U+FFFD for what is not Unicode. It may share v's memory.
func (v Value) Bytes() []byte {
	if !v.IsString() {
		return nil
	}
	if inside := v[1 : len(v)-1]; bytes.IndexByte(inside, '\\') < 0 && utf8.Valid(inside) {
		return inside
	}
	text, _ := jsontext.AppendUnquote(make([]byte, 0, len(v)), v) // It only reports what it has replaced.
	return text
}

// Text is Bytes as a string.
func (v Value) Text() string { return string(v.Bytes()) }

// Array returns the elements of an array.
func (v Value) Array() (elements []Value) {
	d := v.decoder()
	d.Each('[', func() { elements = append(elements, d.Value()) })
	return elements
}

// Object returns the members of an object by name.
func (v Value) Object() Object {
	d, object := v.decoder(), Object{}
	d.Each('{', func() {
		name := d.Value().Text()
		object[name] = d.Value()
	})
	return object
}

// Get follows a path of member names.
func (v Value) Get(path ...string) Value {
	for _, name := range path {
		v = v.Object()[name]
	}
	return v
}
