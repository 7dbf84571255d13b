// Package layout applies a contract to a source's header: which columns make a key, select a record and are added up.
package layout

import (
	"slices"
	"strconv"
	"strings"

	"hermes-tools/tallyseal/internal/contract"
	"hermes-tools/tallyseal/internal/date"
	"hermes-tools/tallyseal/internal/scan"
)

// A Layout has the index of each column that a contract names. Each goroutine needs its own.
type Layout struct {
	Header        []string
	Keys          []Key
	Where, Negate Filters
	Sums          []int
	// Currencies are the columns that give the currency of some sum, less those that are keys.
	Currencies []int
	Dates      date.Parser

	dateText []byte
}

// A Key is one part of a group's key.
type Key struct {
	Column int
	Period date.Period // It is 0 if the cell itself is the key.
}

// Wanted returns the columns that the source's header has to have, with the summed ones last.
func Wanted(c *contract.Contract) (wanted []scan.Want) {
	for _, key := range c.GroupBy {
		want := scan.Want{Name: key, Number: number(key)}
		if period, column := contract.CutPeriod(key); period != "" {
			want.OtherName, want.Number = column, number(column)
		}
		wanted = append(wanted, want)
	}
	var names []string
	for _, condition := range slices.Concat(c.Where.List(), c.Negate.List()) {
		names = append(names, condition.Column)
	}
	for _, name := range append(names, c.Summed()...) {
		wanted = append(wanted, scan.Want{Name: name, Number: number(name)})
	}
	return wanted
}

// number returns 9 for "#9", and 0 for any other kind of name.
func number(name string) int {
	digits, isNumber := strings.CutPrefix(name, "#")
	if n, err := strconv.ParseUint(digits, 10, 16); isNumber && err == nil {
		return int(n)
	}
	return 0
}

// Number returns the name that a column has by its place.
func Number(column int) string { return "#" + strconv.Itoa(column+1) }

// New takes a scanner that was opened with Wanted(c).
func New(c *contract.Contract, s *scan.Scanner) *Layout {
	l, columns := &Layout{Header: s.Header, Dates: date.Parser{Order: c.DateOrder}}, s.Columns
	next := func() (column int) {
		column, columns = columns[0], columns[1:]
		return column
	}
	for _, name := range c.GroupBy {
		key := Key{Column: next()}
		if period, _ := contract.CutPeriod(name); !s.HasColumn(name) {
			key.Period = date.Periods[period]
		}
		l.Keys = append(l.Keys, key)
	}
	for _, condition := range c.Where.List() {
		l.Where = append(l.Where, newFilter(next(), condition))
	}
	for _, condition := range c.Negate.List() {
		l.Negate = append(l.Negate, newFilter(next(), condition))
	}
	l.Sums = columns
	for _, sum := range l.Sums {
		column := currencyColumn(s, sum)
		if column >= 0 && !l.IsKey(column) && !slices.Contains(l.Currencies, column) {
			l.Currencies = append(l.Currencies, column)
		}
	}
	return l
}

// IsKey reports whether a column is part of the key.
func (l *Layout) IsKey(column int) bool {
	return slices.ContainsFunc(l.Keys, func(key Key) bool { return key.Column == column })
}

// Name returns what a contract can call a column: its name if that is its own, and otherwise its number.
func (l *Layout) Name(column int) string {
	name := strings.TrimSpace(l.Header[column])
	for other, written := range l.Header {
		if name == "" || other != column && scan.Loose(written) == scan.Loose(name) {
			return Number(column)
		}
	}
	return name
}

// Cell returns a row's cell in a column, which is empty if the row is too short.
func Cell(cells [][]byte, column int) []byte {
	if column < len(cells) {
		return cells[column]
	}
	return nil
}
