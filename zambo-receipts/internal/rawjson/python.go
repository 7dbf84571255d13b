package rawjson

import (
	"bytes"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// AppendCanonical appends v as the canonical JSON of AER-1 section 7.1, which is Python's
// json.dumps(v, sort_keys=True, separators=(",", ":")) and not RFC 8785.
func (v Value) AppendCanonical(dst []byte) []byte {
	return style{comma: ",", colon: ":", sorted: true}.append(dst, v)
}

// Canonical returns v in the canonical form, without a copy if it is a string that needs no change.
func (v Value) Canonical() Value {
	if v.IsString() && plainPrefix(v) == len(v) {
		return v
	}
	return v.AppendCanonical(nil)
}

// AppendDumps appends v as Python's json.dumps(v) writes it.
func (v Value) AppendDumps(dst []byte) []byte {
	return style{comma: ", ", colon: ": "}.append(dst, v)
}

// String returns text as a JSON string in the canonical form.
func String(text string) Value {
	quoted, _ := jsontext.AppendQuote(nil, text) // what is not Unicode becomes U+FFFD
	return Value(quoted).Canonical()
}

// Int returns n as a JSON number.
func Int[N int | int64](n N) Value { return strconv.AppendInt(nil, int64(n), 10) }

// Value returns o in the canonical form. A nil member is written as null.
func (o Object) Value() Value {
	names := make([]string, 0, len(o))
	for name := range o {
		names = append(names, name)
	}
	slices.Sort(names)
	out := append(make([]byte, 0, 512), '{')
	for i, name := range names {
		if i > 0 {
			out = append(out, ',')
		}
		out = o[name].AppendCanonical(append(append(out, String(name)...), ':'))
	}
	return append(out, '}')
}

type style struct {
	comma, colon string
	sorted       bool
}

func (s style) append(dst []byte, v Value) []byte {
	switch {
	case v == nil:
		return append(dst, "null"...)
	case v.IsString():
		return appendString(dst, v)
	case v.IsObject():
		return s.appendObject(dst, v)
	case v.IsArray():
		dst = append(dst, '[')
		for i, element := range v.Elements() {
			if i > 0 {
				dst = append(dst, s.comma...)
			}
			dst = s.append(dst, element)
		}
		return append(dst, ']')
	case v.Is("-0"):
		return append(dst, '0')
	case v[0] <= '9' && bytes.ContainsAny(v, ".eE"):
		return appendFloat(dst, v)
	}
	return append(dst, v...)
}

func (s style) appendObject(dst []byte, v Value) []byte {
	var members [][2]Value
	for name, value := range v.Members() {
		members = append(members, [2]Value{name, value})
	}
	if s.sorted {
		slices.SortStableFunc(members, func(a, b [2]Value) int { return compareStrings(a[0], b[0]) })
	}
	dst = append(dst, '{')
	for i, member := range members {
		if i > 0 {
			dst = append(dst, s.comma...)
		}
		dst = s.append(append(appendString(dst, member[0]), s.colon...), member[1])
	}
	return append(dst, '}')
}

// appendFloat follows Python's repr: the shortest digits, with an exponent outside 1e-4 to 1e16.
func appendFloat(dst []byte, v Value) []byte {
	number, _ := strconv.ParseFloat(string(v), 64) // out of range gives an infinity, as in Python
	switch size := math.Abs(number); {
	case math.IsInf(number, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(number, -1):
		return append(dst, "-Infinity"...)
	case size != 0 && (size < 1e-4 || size >= 1e16):
		return strconv.AppendFloat(dst, number, 'e', -1, 64)
	case size == math.Trunc(size):
		return strconv.AppendFloat(dst, number, 'f', 1, 64)
	}
	return strconv.AppendFloat(dst, number, 'f', -1, 64)
}

// A short escape's letter, and at the same index the character that it stands for.
const escapeLetters, escaped = `"\btnfr`, "\"\\\b\t\n\f\r"

func appendString(dst []byte, v Value) []byte {
	dst = append(dst, '"')
	for rest := v[1 : len(v)-1]; len(rest) > 0; {
		plain := plainPrefix(rest)
		if dst, rest = append(dst, rest[:plain]...), rest[plain:]; len(rest) > 0 {
			point, size := codePoint(rest)
			dst, rest = appendCodePoint(dst, point), rest[size:]
		}
	}
	return append(dst, '"')
}

// plainPrefix counts the leading bytes of a string that are the same in every spelling.
func plainPrefix(text []byte) int {
	for i, c := range text {
		if c == '\\' || c >= 0x7f {
			return i
		}
	}
	return len(text)
}

func appendCodePoint(dst []byte, point rune) []byte {
	const hex = "0123456789abcdef"
	if i := strings.IndexRune(escaped, point); i >= 0 {
		return append(dst, '\\', escapeLetters[i])
	}
	switch {
	case point >= ' ' && point < 0x7f:
		return append(dst, byte(point))
	case point > 0xffff:
		high, low := utf16.EncodeRune(point)
		return appendCodePoint(appendCodePoint(dst, high), low)
	}
	return append(dst, '\\', 'u', hex[point>>12], hex[point>>8&15], hex[point>>4&15], hex[point&15])
}

// codePoint decodes the first character of a string's inside. A lone surrogate stays what it is.
func codePoint(inside []byte) (point rune, size int) {
	switch {
	case inside[0] != '\\':
		return utf8.DecodeRune(inside)
	case inside[1] == '/':
		return '/', 2
	case inside[1] != 'u':
		return rune(escaped[strings.IndexByte(escapeLetters, inside[1])]), 2
	}
	point = unit(inside)
	if utf16.IsSurrogate(point) && bytes.HasPrefix(inside[6:], []byte(`\u`)) {
		if pair := utf16.DecodeRune(point, unit(inside[6:])); pair != utf8.RuneError {
			return pair, 12
		}
	}
	return point, 6
}

func unit(escape []byte) rune {
	number, _ := strconv.ParseUint(string(escape[2:6]), 16, 16)
	return rune(number)
}

// compareStrings orders two strings by code point.
func compareStrings(a, b Value) int {
	a, b = a[1:len(a)-1], b[1:len(b)-1]
	for len(a) > 0 && len(b) > 0 {
		pointA, sizeA := codePoint(a)
		pointB, sizeB := codePoint(b)
		if pointA != pointB {
			return int(pointA - pointB)
		}
		a, b = a[sizeA:], b[sizeB:]
	}
	return len(a) - len(b)
}
