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

func loose(names []string) []string {
	forms := make([]string, len(names))
	for i, name := range names {
		forms[i] = string(AppendLoose(nil, []byte(strings.TrimPrefix(name, byteOrderMark))))
	}
	return forms
}

// headerWith finds the first row that has all the wanted columns. Failing that,
// it says what is wrong with the row that came closest.
func headerWith(rows iter.Seq[candidate], wanted []string) (candidate, []int, *fault.Fault) {
	looseWanted := loose(wanted)
	closest, most := &fault.Fault{Code: fault.MissingColumn, Column: wanted[0]}, 0
	for row := range rows {
		if row.quoting != "" && most < len(wanted) && row.mentions(looseWanted) {
			closest, most = &fault.Fault{Code: row.quoting, Record: 1}, len(wanted)
		}
		looseCells := loose(row.cells)
		found, missing := 0, ""
		for i, name := range slices.Backward(looseWanted) {
			if slices.Contains(looseCells, name) {
				found++
			} else {
				missing = wanted[i]
			}
		}
		if found == len(wanted) {
			columns, problem := locate(wanted, looseWanted, row.cells, looseCells)
			return row, columns, problem
		}
		if found > most {
			closest, most = &fault.Fault{Code: fault.MissingColumn, Column: missing}, found
		}
	}
	return candidate{}, nil, closest
}

// mentions reports whether a line that cannot be split was meant as the header.
func (c candidate) mentions(looseNames []string) bool {
	line := AppendLoose(nil, c.line)
	return bytes.IndexByte(c.line, c.delimiter) >= 0 &&
		!slices.ContainsFunc(looseNames, func(name string) bool { return !bytes.Contains(line, []byte(name)) })
}

// locate prefers the exact name, so that a header may have both "team" and "Team".
func locate(wanted, looseWanted, cells, looseCells []string) ([]int, *fault.Fault) {
	columns := make([]int, len(wanted))
	for i, name := range wanted {
		among := cells
		if !slices.Contains(cells, name) {
			among, name = looseCells, looseWanted[i]
		}
		columns[i] = slices.Index(among, name)
		switch {
		case slices.Contains(among[columns[i]+1:], name):
			return nil, &fault.Fault{Code: fault.RepeatedColumn, Record: 1, Column: wanted[i]}
		case slices.Contains(columns[:i], columns[i]):
			return nil, &fault.Fault{Code: fault.MissingColumn, Column: wanted[i]}
		}
	}
	return columns, nil
}
