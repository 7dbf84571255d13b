package rawjson

import (
	"bytes"
	"encoding/hex"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// This file writes JSON as Python's json module does, because AER-1 hashes those bytes. The jsontext package cannot
// write them: it escapes no letters outside ASCII, sorts names by UTF-16 code units, formats floats as JavaScript
// does, and replaces lone surrogates.

// Canonical returns v as the canonical JSON of AER-1 section 7.1, which is Python's
// json.dumps(v, sort_keys=True, separators=(",", ":")). An absent value gives null.
func (v Value) Canonical() Value {
	if v.IsString() && isPlain(v[1:len(v)-1]) { // Every entry of a timeline has five such strings.
		return v
	}
	return encoder{comma: ",", colon: ":", sortNames: true}.append(nil, v.decoder())
}

// Dumps returns v as Python's json.dumps(v) writes it.
func (v Value) Dumps() Value { return encoder{comma: ", ", colon: ": "}.append(nil, v.decoder()) }

// String returns text as a canonical JSON string. Bytes that are not UTF-8 become U+FFFD.
func String(text string) Value { return AppendString(make([]byte, 0, len(text)+2), text) }

// AppendString appends text as a canonical JSON string.
func AppendString(dst []byte, text string) []byte {
	if isPlain(text) {
		return append(append(append(dst, '"'), text...), '"')
	}
	return appendCodePoints(dst, []rune(text))
}

// isPlain reports whether no character of text needs an escape.
func isPlain[T string | Value](text T) bool {
	for i := range len(text) {
		if c := text[i]; c < ' ' || c > '~' || c == '"' || c == '\\' {
			return false
		}
	}
	return true
}

// encoder holds the options of json.dumps.
type encoder struct {
	comma, colon string
	sortNames    bool
}

// append writes the decoder's next value.
func (e encoder) append(dst []byte, d *Decoder) []byte {
	switch d.Kind() {
	case '{':
		return e.appendObject(dst, d)
	case '[':
		dst, comma := append(dst, '['), ""
		d.Each('[', func() { dst, comma = e.append(append(dst, comma...), d), e.comma })
		return append(dst, ']')
	}
	switch v := d.Value(); {
	case len(v) == 0:
		return append(dst, "null"...)
	case v.IsString():
		return appendCodePoints(dst, codePoints(v))
	case v.Is("-0"):
		return append(dst, '0')
	case v[0] <= '9' && bytes.ContainsAny(v, ".eE"):
		return appendFloat(dst, v)
	default:
		return append(dst, v...)
	}
}

func (e encoder) appendObject(dst []byte, d *Decoder) []byte {
	type member struct {
		name  []rune
		value []byte
	}
	var members []member
	d.Each('{', func() { members = append(members, member{codePoints(d.Value()), e.append(nil, d)}) })
	if e.sortNames {
		slices.SortStableFunc(members, func(a, b member) int { return slices.Compare(a.name, b.name) })
	}
	dst, comma := append(dst, '{'), ""
	for _, m := range members {
		dst = appendCodePoints(append(dst, comma...), m.name)
		dst, comma = append(append(dst, e.colon...), m.value...), e.comma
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

// A backslash before a letter of escapeLetters stands for the character at the same index of escapedCharacters.
const escapeLetters, escapedCharacters = `"\btnfr`, "\"\\\b\t\n\f\r"

// codePoints decodes a well-formed JSON string. Unlike Value.Text it keeps a lone surrogate, as Python does.
func codePoints(v Value) []rune {
	points := make([]rune, 0, len(v))
	for rest := v[1 : len(v)-1]; len(rest) > 0; {
		point, size := utf8.DecodeRune(rest)
		if point == '\\' {
			point, size = decodeEscape(rest)
		}
		points, rest = append(points, point), rest[size:]
	}
	return points
}

// decodeEscape decodes the escape at the start of text, or the pair of them if they are a surrogate pair.
func decodeEscape(text []byte) (point rune, size int) {
	codeUnit := func(escape []byte) rune {
		number, _ := strconv.ParseUint(string(escape[2:6]), 16, 16) // The string is well formed.
		return rune(number)
	}
	switch {
	case text[1] == '/':
		return '/', 2
	case text[1] != 'u':
		return rune(escapedCharacters[strings.IndexByte(escapeLetters, text[1])]), 2
	case bytes.HasPrefix(text[6:], []byte(`\u`)):
		if pair := utf16.DecodeRune(codeUnit(text), codeUnit(text[6:])); pair != utf8.RuneError {
			return pair, 12
		}
	}
	return codeUnit(text), 6
}

// appendCodePoints appends a JSON string that holds only printable ASCII.
func appendCodePoints(dst []byte, points []rune) []byte {
	appendCodeUnit := func(unit rune) {
		dst = hex.AppendEncode(append(dst, `\u`...), []byte{byte(unit >> 8), byte(unit)})
	}
	dst = append(dst, '"')
	for _, point := range points {
		switch short := strings.IndexRune(escapedCharacters, point); {
		case short >= 0:
			dst = append(dst, '\\', escapeLetters[short])
		case point >= ' ' && point <= '~':
			dst = append(dst, byte(point))
		case point > 0xffff:
			high, low := utf16.EncodeRune(point)
			appendCodeUnit(high)
			appendCodeUnit(low)
		default:
			appendCodeUnit(point)
		}
	}
	return append(dst, '"')
}
