package scan

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"hermes-tools/tallyseal/internal/blocked"
)

// A Column is one that the header has to have.
type Column struct {
	Name     string
	Fallback string // Fallback is another name, which is tried if no column has Name. It may be empty.
	// ByNumber lets a name such as "#9" mean the ninth column, if no column really has that name.
	ByNumber bool
}

// ColumnNumber returns the name that a column has by its place, which is "#1" for column 0.
func ColumnNumber(column int) string { return "#" + strconv.Itoa(column+1) }

// number returns 9 for a column that is wanted as "#9", and 0 for one that is wanted by name.
func (c Column) number() int {
	digits, ok := strings.CutPrefix(cmp.Or(c.Fallback, c.Name), "#")
	if n, err := strconv.ParseUint(digits, 10, 16); c.ByNumber && ok && err == nil {
		return int(n)
	}
	return 0
}

func (c Column) byName() bool { return c.number() == 0 }

var caseFolder = cases.Fold()

// AppendLoose appends text trimmed, case-folded and in Unicode form NFC. Column names, the values of conditions and
// loose keys are compared in this form.
func AppendLoose(to, text []byte) []byte {
	start := len(to)
	text = bytes.TrimSpace(text)
	for _, c := range text {
		switch {
		case c >= utf8.RuneSelf:
			return norm.NFC.Append(to[:start], caseFolder.Bytes(text)...)
		case 'A' <= c && c <= 'Z':
			c += 'a' - 'A'
		}
		to = append(to, c)
	}
	return to
}

// Loose is AppendLoose for a string. It also drops a byte order mark that was saved as text.
func Loose(name string) string {
	return string(AppendLoose(nil, []byte(strings.TrimPrefix(name, byteOrderMark))))
}

// names are the cells of a row that may be the header.
type names struct{ exact, loose []string }

func newNames(cells [][]byte) (n names) {
	for _, cell := range cells {
		n.exact, n.loose = append(n.exact, string(cell)), append(n.loose, Loose(string(cell)))
	}
	return n
}

// find returns a wanted column's index, or -1. It prefers the exact name, so that "team" and "Team" can both be used.
func (n names) find(want Column) (column int, repeated bool) {
	for _, name := range []string{want.Name, want.Fallback} {
		among := n.exact
		if !slices.Contains(among, name) {
			among, name = n.loose, Loose(name)
		}
		if column = slices.Index(among, name); column >= 0 && name != "" {
			return column, slices.Contains(among[column+1:], name)
		}
	}
	if want.number() > len(n.exact) {
		return -1, false
	}
	return want.number() - 1, false
}

// locate returns the indexes of the wanted columns, or nil if one is missing, and how many it found by name.
func (n names) locate(wanted []Column) (columns []int, found int, problem *blocked.Error) {
	var missing, repeated *blocked.Error
	for _, want := range wanted {
		column, isRepeated := n.find(want)
		columns = append(columns, column)
		switch {
		case column < 0:
			missing = cmp.Or(missing, &blocked.Error{Code: blocked.MissingColumn, Column: want.Name})
		case want.byName():
			found++
		}
		if isRepeated {
			repeated = cmp.Or(repeated, &blocked.Error{Code: blocked.RepeatedColumn, Record: 1, Column: want.Name})
		}
	}
	if missing != nil {
		return nil, found, missing
	}
	return columns, found, repeated
}
