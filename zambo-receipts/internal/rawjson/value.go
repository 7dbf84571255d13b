// Package rawjson reads JSON whose shape is not known in advance, and writes JSON as Python's json module does.
// It is a thin layer over jsontext that keeps the exact text of every number and string, since hashes depend on it.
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

// Lenient is the option that accepts the escape of a lone surrogate, as Python does.
var Lenient = jsontext.AllowInvalidUTF8(true)

// maxCommas bounds the number of values in a document, and with it the memory that reading one can take.
const maxCommas = 20_000_000

// Decoder reads a document in one pass. The values that it returns share the document's memory. After an error it
// reads no further, and Decode reports that error.
type Decoder struct {
	tokens *jsontext.Decoder
	data   []byte
	err    error
}

func newDecoder(data []byte, options ...jsontext.Options) *Decoder {
	return &Decoder{tokens: jsontext.NewDecoder(bytes.NewBuffer(data), append(options, Lenient)...), data: data}
}

// Decode calls read, which must consume one value. It fails unless data is exactly one JSON value, in UTF-8 and with
// no repeated member name.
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
	switch syntax, isSyntax := errors.AsType[*jsontext.SyntacticError](d.err); {
	case isSyntax && errors.Is(d.err, jsontext.ErrDuplicateName):
		return fmt.Errorf("member %q appears twice", syntax.JSONPointer.LastToken())
	case isSyntax:
		return fmt.Errorf("it is not JSON: %w at byte %d", syntax.Err, syntax.ByteOffset)
	case d.err != nil:
		return fmt.Errorf("it is not JSON: %w", d.err)
	}
	end := d.tokens.InputOffset()
	if _, err := d.tokens.ReadToken(); !errors.Is(err, io.EOF) {
		return fmt.Errorf("more follows the JSON value at byte %d", end)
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

// Each consumes the next value. If that is of the given kind, '{' or '[', Each calls visit once for each member or
// element, and visit must consume it. A member takes two calls of Value: one for its name and one for its value.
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

// Value is one well-formed JSON value with no space around it. A nil Value stands for an absent member.
// A method that is called on a value of another kind than it expects returns a zero result.
type Value []byte

// Object is a JSON object's members.
type Object map[string]Value

func (v Value) decoder() *Decoder { return newDecoder(v, jsontext.AllowDuplicateNames(true)) }

// UnmarshalJSON lets a struct's field hold a value of any kind.
func (v *Value) UnmarshalJSON(data []byte) error {
	*v = bytes.Clone(data)
	return nil
}

// IsObject reports whether v is an object.
func (v Value) IsObject() bool { return len(v) > 0 && v[0] == '{' }

// IsArray reports whether v is an array.
func (v Value) IsArray() bool { return len(v) > 0 && v[0] == '[' }

// IsString reports whether v is a string.
func (v Value) IsString() bool { return len(v) > 1 && v[0] == '"' }

// Is reports whether v is written exactly as literal, such as "true" or "12".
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
	text, _ := jsontext.AppendUnquote(make([]byte, 0, len(v)), v) // The error only reports replacements.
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

// Get returns the value at a path of member names.
func (v Value) Get(path ...string) Value {
	for _, name := range path {
		v = v.Object()[name]
	}
	return v
}
