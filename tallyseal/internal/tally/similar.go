package tally

import (
	"bytes"
	"hash/maphash"
	"math"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// A differences is a set of ways in which keys can differ and still look alike to a person.
type differences uint8

const (
	spacing differences = 1 << iota
	letterCase
	unicodeForm
	leadingZeros
	allDifferences = 1<<iota - 1
)

var differenceNames = [...]string{"spacing", "case", "Unicode form", "leading zeros"}

// appendSkeleton appends a form of key that is the same for all keys that differ only in the ignored ways.
func appendSkeleton(to, key []byte, ignored differences) []byte {
	if isASCII := utf8.RuneCount(key) == len(key); !isASCII {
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
		to, atCellStart = utf8.AppendRune(to, r), r == cellSeparator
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

// nameDifferences names the fewest ways in which two similar keys differ.
func nameDifferences(a, b []byte) string {
	needed := differences(allDifferences)
	for _, one := range []differences{leadingZeros, unicodeForm, letterCase, spacing} {
		if bytes.Equal(appendSkeleton(nil, a, needed&^one), appendSkeleton(nil, b, needed&^one)) {
			needed &^= one
		}
	}
	var names []string
	for i, name := range differenceNames {
		if needed>>i&1 != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, " and ")
}

// OddKeys describes the keys of a source that may surprise the operator.
type OddKeys struct {
	Padded  int // Padded counts the keys that have white space around a cell.
	Similar int // Similar counts the keys that differ from an earlier one only in spacing, case or Unicode form.
	// FirstPair has the first records of the earliest two groups whose keys are similar.
	FirstPair [2]int64
}

// OddKeys looks at every group. The source has to be Complete.
func (s *Source) OddKeys() OddKeys {
	odd := OddKeys{FirstPair: [2]int64{1: math.MaxInt64}}
	seed, firstByHash := maphash.MakeSeed(), make(map[uint64]int64, s.Groups)
	var skeleton []byte
	for key, g := range s.table.All() {
		for cell := range keyCells(key) {
			if len(bytes.TrimSpace(cell)) < len(cell) {
				odd.Padded++
				break
			}
		}
		skeleton = appendSkeleton(skeleton[:0], key, spacing|letterCase|unicodeForm)
		hash, first := maphash.Bytes(seed, skeleton), g.First
		if other, ok := firstByHash[hash]; ok {
			odd.Similar++
			first = min(g.First, other)
			if later := max(g.First, other); later < odd.FirstPair[1] {
				odd.FirstPair = [2]int64{first, later}
			}
		}
		firstByHash[hash] = first
	}
	return odd
}
