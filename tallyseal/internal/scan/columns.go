package scan

import (
	"bytes"
	"iter"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"hermes-tools/tallyseal/internal/fault"
)

// A Want describes a column that the header has to have. It is the first of three that the header does have.
type Want struct {
	Name      string
	OtherName string // It is empty if there is none.
	Number    int    // The first column is 1. It is 0 if the column is wanted by name alone.
}

var caseFolder = cases.Fold()

// AppendLoose appends text trimmed, case-folded and in Unicode form NFC.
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

// Loose returns a column's name as it is compared when no name matches exactly.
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
func (n names) find(want Want) (column int, repeated bool) {
	for _, name := range []string{want.Name, want.OtherName} {
		among := n.exact
		if !slices.Contains(among, name) {
			among, name = n.loose, Loose(name)
		}
		if column = slices.Index(among, name); column >= 0 && name != "" {
			return column, slices.Contains(among[column+1:], name)
		}
	}
	if want.Number > len(n.exact) {
		return -1, false
	}
	return want.Number - 1, false
}

// locate finds the wanted columns. If it cannot, it returns the first fault and how many it found by name.
func (n names) locate(wanted []Want) (columns []int, found int, problem *fault.Fault) {
	var missing, repeated *fault.Fault
	for _, want := range slices.Backward(wanted) {
		column, twice := n.find(want)
		columns = slices.Insert(columns, 0, column)
		if twice {
			repeated = &fault.Fault{Code: fault.RepeatedColumn, Record: 1, Column: want.Name}
		}
		if column < 0 {
			missing = &fault.Fault{Code: fault.MissingColumn, Column: want.Name}
		} else if want.Number == 0 {
			found++
		}
	}
	if missing != nil {
		return nil, found, missing
	}
	return columns, found, repeated
}

// headerWith finds the first row that has all the wanted columns. Failing that,
// it says what is wrong with the row that came closest.
func headerWith(rows iter.Seq[candidate], wanted []Want) (candidate, []int, *fault.Fault) {
	_, _, closest := names{}.locate(wanted)
	most := 0
	for row := range rows {
		if row.quoting != "" && most < len(wanted) && row.mentions(wanted) {
			closest, most = &fault.Fault{Code: row.quoting, Record: 1}, len(wanted)
		}
		columns, found, problem := newNames(row.cells).locate(wanted)
		if columns != nil {
			return row, columns, problem
		} else if found > most {
			closest, most = problem, found
		}
	}
	return candidate{}, nil, closest
}

// mentions reports whether a line that cannot be split was meant as the header.
func (c candidate) mentions(wanted []Want) bool {
	line := Loose(string(c.line))
	return bytes.IndexByte(c.line, c.delimiter) >= 0 && !slices.ContainsFunc(wanted, func(want Want) bool {
		return want.Number == 0 && want.OtherName == "" && !strings.Contains(line, Loose(want.Name))
	})
}
