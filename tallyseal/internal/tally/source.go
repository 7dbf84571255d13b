// Package tally groups a source, compares a report with it and works out hints.
package tally

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"hermes-tools/tallyseal/internal/amount"
	"hermes-tools/tallyseal/internal/contract"
	"hermes-tools/tallyseal/internal/fault"
	"hermes-tools/tallyseal/internal/groups"
	"hermes-tools/tallyseal/internal/scan"
)

// limits count the source's groups and the report's unexpected ones together.
var limits = groups.Limits{Groups: 20_000_000, KeyBytes: 1 << 30}

// A Source is the groups that a report has to match.
type Source struct {
	contract   *contract.Contract
	table      *groups.Table
	summary    *scan.Summary
	groups     int64
	blankKeys  int64
	total      amount.Int
	maybeTotal *record // the last record with an amount, if its place and key are those of a total row
}

// ReadSource groups a source with the given number of goroutines. It may stop early at a fault.
func ReadSource(file io.Reader, c *contract.Contract, workers int) (_ *Source, err error) {
	defer nameFile(&err, fault.Source)
	scanner, err := openSource(file, c)
	if err != nil {
		return nil, err
	}
	s := &Source{contract: c, table: groups.NewTable(limits)}
	var counters []*counter
	var consumers []scan.Consumer
	for i := range workers {
		counters = append(counters, s.newCounter())
		consumers = append(consumers, counters[i].consume)
	}
	var footer scan.Footer
	if c.FooterRows != nil {
		footer.Rows = *c.FooterRows
	}
	if s.summary, err = scanner.Run(footer, consumers...); err != nil {
		return nil, err
	}
	if err := s.sumUp(counters); err != nil {
		return nil, err
	}
	if last := s.maybeTotal; c.FooterRows == nil && last != nil && last.amount.Add(last.amount) == s.total {
		return nil, &fault.Fault{Code: fault.TotalRow, Record: s.summary.Record(last.at), Column: c.AmountColumn}
	}
	return s, nil
}

func nameFile(err *error, name string) {
	if f, ok := errors.AsType[*fault.Fault](*err); ok {
		f.File = name
	}
}

func openSource(file io.Reader, c *contract.Contract) (*scan.Scanner, error) {
	encoding, err := c.SourceEncoding()
	if err != nil {
		return nil, err
	}
	scanner, err := scan.Open(file, encoding, c.SourceColumns())
	if err != nil {
		return nil, err
	}
	if c.GroupBy != nil && titlesAreData(scanner) {
		return nil, &fault.Fault{Code: fault.DataAboveHeader}
	}
	scanner.SkipRepeats = true
	return scanner, nil
}

// titlesAreData reports whether skipping the rows above the header could lose records:
// they run right up to it, and each is as wide as it and has a number for an amount.
func titlesAreData(s *scan.Scanner) bool {
	isTitle := func(row []string) bool { return row != nil && (len(row) != s.Width || !hasAmount(row, s)) }
	return len(s.Titles) > 0 && s.Titles[len(s.Titles)-1] != nil && !slices.ContainsFunc(s.Titles, isTitle)
}

// hasAmount reports whether a row has a number, in whatever format, where the amount belongs.
func hasAmount(row []string, s *scan.Scanner) bool {
	column := s.Columns[len(s.Columns)-1]
	return column < len(row) && amount.IsNumber(row[column])
}

// sumUp gathers what the counters have found.
func (s *Source) sumUp(counters []*counter) error {
	for _, c := range counters {
		c.adder.Flush()
	}
	switch failure := earliest(s.summary.Failure, secondCurrency(counters)); {
	case s.table.Overfull():
		return tooManyGroups()
	case failure != nil:
		return s.summary.Fault(failure)
	case s.summary.Records == 0:
		return &fault.Fault{Code: fault.NoRecords}
	}
	s.groups = s.table.Len()
	for key, g := range s.table.All() {
		s.total = s.total.Add(g.Sum)
		if hasBlankCell(key) {
			s.blankKeys++
		}
	}
	s.findTotalRow(slices.MaxFunc(counters, func(a, b *counter) int { return cmp.Compare(a.last.at, b.last.at) }))
	return nil
}

// findTotalRow takes a last amount that follows two or more records, and whose key occurs nowhere
// else or is blank, as it is when the word "Total" stands in another column.
func (s *Source) findTotalRow(c *counter) {
	if s.summary.Record(c.last.at) < 4 {
		return
	}
	key := c.keys.normalize([][]byte{c.last.key})
	if s.table.Find(key)[0].Rows == 1 || len(bytes.Trim(key[0], " \x00")) == 0 {
		s.maybeTotal = &c.last
	}
}

func tooManyGroups() *fault.Fault {
	return &fault.Fault{Code: fault.TooManyGroups,
		Detail: fmt.Sprintf("there are more than %d groups, or their keys exceed %d MiB", limits.Groups, limits.KeyBytes>>20)}
}
