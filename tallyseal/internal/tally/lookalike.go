package tally

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"hermes-tools/tallyseal/internal/layout"
)

// An aspect is a set of ways in which keys can differ and still look alike to a person.
type aspect uint8

const (
	spacing aspect = 1 << iota
	letterCase
	unicodeForm
	leadingZeros
	allAspects = 1<<iota - 1
)

var aspectNames = [...]string{"spacing", "case", "Unicode form", "leading zeros"}

// appendBlurred appends a form of key that is the same for all keys that differ only in the given aspects.
func appendBlurred(to, key []byte, ignored aspect) []byte {
	if utf8.RuneCount(key) < len(key) {
		if ignored&unicodeForm != 0 {
			key = bytes.Map(plainPunctuation, norm.NFKC.Bytes(key))
		}
		if ignored&letterCase != 0 {
			key = cases.Fold().Bytes(key)
		}
	}
	atCellStart := true
	for i, r := range string(key) {
		switch {
		case ignored&spacing != 0 && (unicode.IsSpace(r) || r >= utf8.RuneSelf && unicode.Is(unicode.Cf, r)):
			continue
		case ignored&leadingZeros != 0 && atCellStart && r == '0' && i+1 < len(key) && key[i+1]-'0' <= 9:
			continue
		case ignored&letterCase != 0 && 'A' <= r && r <= 'Z':
			r += 'a' - 'A'
		}
		to, atCellStart = utf8.AppendRune(to, r), r == layout.CellSeparator
	}
	return to
}

// plainPunctuation undoes what word processors do to quotes and hyphens.
func plainPunctuation(r rune) rune {
	switch r {
	case '‘', '’':
		return '\''
	case '“', '”':
		return '"'
	case '‐', '–', '—', '−':
		return '-'
	}
	return r
}

// difference names the fewest aspects in which two look-alike keys differ.
func difference(a, b []byte) string {
	needed := aspect(allAspects)
	for _, one := range []aspect{leadingZeros, unicodeForm, letterCase, spacing} {
		if bytes.Equal(appendBlurred(nil, a, needed&^one), appendBlurred(nil, b, needed&^one)) {
			needed &^= one
		}
	}
	var names []string
	for i, name := range aspectNames {
		if needed>>i&1 != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, " and ")
}
