package tally

import (
	"slices"

	"hermes-tools/tallyseal/internal/contract"
	"hermes-tools/tallyseal/internal/date"
	"hermes-tools/tallyseal/internal/scan"
)

// A Query is a contract as it applies to one source: it has the index of each column that the contract names.
// It holds working memory, so each goroutine needs its own.
type Query struct {
	Keys          []KeyColumn
	Where, Negate Filter
	Sums          []int
}

// A KeyColumn is one part of a group's key.
type KeyColumn struct {
	Index  int
	Period date.Period // Period is 0 if the cell itself is the key.
	dates  date.Parser
}

// wantedColumns returns the columns that the source's header has to have, in the order in which NewQuery takes them.
func wantedColumns(c *contract.Contract) (wanted []scan.Column) {
	for _, key := range c.GroupBy {
		_, dateColumn := contract.CutPeriod(key)
		wanted = append(wanted, scan.Column{Name: key, Fallback: dateColumn, ByNumber: true})
	}
	for _, condition := range slices.Concat(c.Where.List(), c.Negate.List()) {
		wanted = append(wanted, scan.Column{Name: condition.Column, ByNumber: true})
	}
	for _, name := range c.SumColumns() {
		wanted = append(wanted, scan.Column{Name: name, ByNumber: true})
	}
	return wanted
}

// NewQuery returns a Query for the source.
func (s *Source) NewQuery() *Query {
	q, c, columns := &Query{}, s.Contract, s.Scanner.Columns
	for i, name := range c.GroupBy {
		key := KeyColumn{Index: columns[i], dates: date.Parser{Order: c.DateOrder}}
		if period, _ := contract.CutPeriod(name); !s.Scanner.HasColumn(name) {
			key.Period = date.Periods[period]
		}
		q.Keys = append(q.Keys, key)
	}
	q.Where, columns = newFilter(c.Where, columns[len(q.Keys):])
	q.Negate, q.Sums = newFilter(c.Negate, columns)
	return q
}

// IsKey reports whether a column is part of the key.
func (q *Query) IsKey(column int) bool {
	return slices.ContainsFunc(q.Keys, func(key KeyColumn) bool { return key.Index == column })
}

// AppendKey appends the key of one row. A date that cannot be read stays as it is.
func (q *Query) AppendKey(to []byte, row *scan.Row) []byte {
	for i := range q.Keys {
		if i > 0 {
			to = append(to, cellSeparator)
		}
		key, cell := &q.Keys[i], [][]byte{row.Cell(q.Keys[i].Index)}
		if key.Period != 0 {
			key.dates.ToKeys(cell, key.Period)
		}
		to = append(to, cell[0]...)
	}
	return to
}
