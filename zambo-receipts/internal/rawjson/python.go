package rawjson

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// Canonical returns v as the canonical JSON of AER-1 section 7.1, which is Python's
// json.dumps(v, sort_keys=True, separators=(",", ":")) and not RFC 8785.
func (v Value) Canonical() Value {
	if v.IsString() && plainPrefix(v) == len(v) {
		return v
	}
	return style{comma: ",", colon: ":", sorted: true}.append(nil, v.decoder())
}

// Dumps returns v as Python's json.dumps(v) writes it.
func (v Value) Dumps() Value { return style{comma: ", ", colon: ": "}.append(nil, v.decoder()) }

// String returns text as a JSON string in the canonical form.
func String(text string) Value { return AppendString(make([]byte, 0, len(text)+2), text) }

// AppendString appends text as a JSON string in the canonical form.
func AppendString(dst []byte, text string) []byte {
	quoted, _ := jsontext.AppendQuote(dst, text) // What is not Unicode becomes U+FFFD.
	if added := quoted[len(dst):]; plainPrefix(added) < len(added) {
		return appendString(dst, bytes.Clone(added))
	}
	return quoted
}

type style struct {
	comma, colon string
	sorted       bool
}

// append writes the decoder's next value. An absent one is written as null.
func (s style) append(dst []byte, d *Decoder) []byte {
	switch d.Kind() {
	case '{':
		return s.appendObject(dst, d)
	case '[':
		dst, comma := append(dst, '['), ""
		d.Each('[', func() { dst, comma = s.append(append(dst, comma...), d), s.comma })
		return append(dst, ']')
	}
	switch v := d.Value(); {
	case len(v) == 0:
		return append(dst, "null"...)
	case v.IsString():
		return appendString(dst, v)
	case v.Is("-0"):
		return append(dst, '0')
	case v[0] <= '9' && bytes.ContainsAny(v, ".eE"):
		return appendFloat(dst, v)
	default:
		return append(dst, v...)
	}
}

func (s style) appendObject(dst []byte, d *Decoder) []byte {
	type member struct{ name, value Value }
	var members []member
	d.Each('{', func() { members = append(members, member{d.Value(), s.append(nil, d)}) })
	if s.sorted {
		slices.SortStableFunc(members, func(a, b member) int { return compareStrings(a.name, b.name) })
	}
	dst, comma := append(dst, '{'), ""
	for _, m := range members {
		dst = appendString(append(dst, comma...), m.name)
		dst, comma = append(append(dst, s.colon...), m.value...), s.comma
	}
	return append(dst, '}')
}

// appendFloat follows Python's repr: the shortest digits, with an exponent outside 1e-4 to 1e16.
func appendFloat(dst []byte, v Value) []byte {
	number, _ := strconv.ParseFloat(string(v), 64) // A number out of range gives an infinity, as in Python.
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

// appendString respells a string without unquoting it, because a lone surrogate has to stay what it is.
func appendString(dst []byte, rest Value) []byte {
	for {
		plain := plainPrefix(rest)
		if dst, rest = append(dst, rest[:plain]...), rest[plain:]; len(rest) == 0 {
			return dst
		}
		point, size := codePoint(rest)
		dst, rest = appendCodePoint(dst, point), rest[size:]
	}
}

// compareStrings orders two strings by code point.
func compareStrings(a, b Value) int {
	for a, b = a[1:len(a)-1], b[1:len(b)-1]; len(a) > 0 && len(b) > 0; {
		pointA, sizeA := codePoint(a)
		pointB, sizeB := codePoint(b)
		if pointA != pointB {
			return cmp.Compare(pointA, pointB)
		}
		a, b = a[sizeA:], b[sizeB:]
	}
	return len(a) - len(b)
}

// These are the letters of the short escapes and, at the same indexes, the characters that they stand for.
const escapeLetters, escaped = `"\btnfr`, "\"\\\b\t\n\f\r"

// codePoint decodes the character or escape with which a string's inside starts.
func codePoint(inside []byte) (point rune, size int) {
	unit := func(escape []byte) rune {
		number, _ := strconv.ParseUint(string(escape[2:6]), 16, 16) // The string is well formed.
		return rune(number)
	}
	switch {
	case inside[0] != '\\':
		return utf8.DecodeRune(inside)
	case inside[1] == '/':
		return '/', 2
	case inside[1] != 'u':
		return rune(escaped[strings.IndexByte(escapeLetters, inside[1])]), 2
	case utf16.IsSurrogate(unit(inside)) && bytes.HasPrefix(inside[6:], []byte(`\u`)):
		if pair := utf16.DecodeRune(unit(inside), unit(inside[6:])); pair != utf8.RuneError {
			return pair, 12
		}
	}
	return unit(inside), 6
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
	return hex.AppendEncode(append(dst, `\u`...), []byte{byte(point >> 8), byte(point)})
}
