// Package rawjson reads JSON in place, keeping every number and string as it was spelled, and
// writes it back in the two forms that Python's json module gives.
package rawjson

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"strconv"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// Parse refuses documents past these limits.
const (
	MaxDepth  = 200
	MaxValues = 20_000_000
)

// Value is one well-formed JSON value with no space around it. A nil Value is an absent member,
// and answers every question with a zero value.
type Value []byte

// Parse checks that data is one JSON value in UTF-8 with no repeated member name. The result
// shares data's memory.
func Parse(data []byte) (Value, error) {
	data = bytes.Trim(data, space)
	if len(data) == 0 {
		return nil, errors.New("it is empty")
	}
	if !utf8.Valid(data) {
		return nil, errors.New("it is not UTF-8 text")
	}
	switch _, depth, values := measure(data); {
	case depth > MaxDepth:
		return nil, fmt.Errorf("it nests deeper than %d levels", MaxDepth)
	case values > MaxValues:
		return nil, fmt.Errorf("it holds more than %d values", MaxValues)
	}
	// The bytes are UTF-8, so the option only admits the escape of a lone surrogate, as Python does.
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowInvalidUTF8(true))
	value, err := decoder.ReadValue()
	var syntax *jsontext.SyntacticError
	switch {
	case errors.As(err, &syntax) && errors.Is(err, jsontext.ErrDuplicateName):
		return nil, fmt.Errorf("member %q appears twice", syntax.JSONPointer.LastToken())
	case errors.As(err, &syntax):
		return nil, fmt.Errorf("it is not JSON: %w at byte %d", syntax.Err, syntax.ByteOffset)
	case err != nil:
		return nil, err
	case len(value) != len(data):
		return nil, fmt.Errorf("more follows the JSON value at byte %d", len(value))
	}
	return data, nil
}

const space = " \t\r\n"

// measure returns the length of the value that data starts with, how deep it nests and about how
// many values it holds. It is safe on malformed input.
func measure(data []byte) (length, deepest, values int) {
	depth := 0
	for i := 0; i < len(data); i++ {
		switch data[i] {
		case '"':
			i = closingQuote(data, i)
			if depth == 0 {
				return min(i+1, len(data)), 0, 1
			}
		case '{', '[':
			depth++
			deepest = max(deepest, depth)
		case '}', ']':
			if depth--; depth <= 0 {
				return i + 1 + depth, deepest, values // below zero, the bracket is the parent's
			}
		case ',':
			values++
			fallthrough
		case ' ', '\t', '\r', '\n':
			if depth == 0 {
				return i, 0, 1
			}
		}
	}
	return len(data), deepest, values
}

// closingQuote finds the end of the string that opens at data[i], or else the end of data.
func closingQuote(data []byte, i int) int {
	for {
		next := bytes.IndexByte(data[i+1:], '"')
		if next < 0 {
			return len(data)
		}
		i += next + 1
		backslashes := 0
		for data[i-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return i
		}
	}
}

// next cuts the first value off the inside of an object or array. It returns nil at the end.
func next(inside []byte) (Value, []byte) {
	for len(inside) > 0 && (inside[0] <= ' ' || inside[0] == ',' || inside[0] == ':') {
		inside = inside[1:]
	}
	length, _, _ := measure(inside)
	if length == 0 {
		return nil, nil
	}
	return inside[:length:length], inside[length:]
}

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
	text, _ := jsontext.AppendUnquote(make([]byte, 0, len(v)), v) // the only error is the one replaced
	return text
}

// Text is Bytes as a string.
func (v Value) Text() string { return string(v.Bytes()) }

// Elements yields the positions and values of an array.
func (v Value) Elements() iter.Seq2[int, Value] {
	return func(yield func(int, Value) bool) {
		if !v.IsArray() {
			return
		}
		element, rest := next(v[1:])
		for i := 0; element != nil && yield(i, element); i++ {
			element, rest = next(rest)
		}
	}
}

// First returns an array's values, but no more than limit of them.
func (v Value) First(limit int) (elements []Value) {
	for i, element := range v.Elements() {
		if i == limit {
			break
		}
		elements = append(elements, element)
	}
	return elements
}

// Members yields the names and values of an object, in order.
func (v Value) Members() iter.Seq2[Value, Value] {
	return func(yield func(name, value Value) bool) {
		if !v.IsObject() {
			return
		}
		var value Value
		for name, rest := next(v[1:]); name != nil; name, rest = next(rest) {
			if value, rest = next(rest); !yield(name, value) {
				return
			}
		}
	}
}

// Object returns the members of an object by name, for looking up several of them.
func (v Value) Object() Object {
	object := Object{}
	for name, value := range v.Members() {
		object[name.Text()] = value
	}
	return object
}

// Get follows a path of member names.
func (v Value) Get(path ...string) Value {
	if len(path) == 0 {
		return v
	}
	for name, value := range v.Members() {
		if string(name.Bytes()) == path[0] {
			return value.Get(path[1:]...)
		}
	}
	return nil
}

// Object is a JSON object's members.
type Object map[string]Value
