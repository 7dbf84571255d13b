// Package tally groups a source, compares a report with it and works out hints.
package tally

import (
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
	contract  *contract.Contract
	table     *groups.Table
	summary   *scan.Summary
	groups    int64
	blankKeys int64
	total     amount.Int
	endsAlone *groups.Group // that of the last record, if it has no other and follows two or more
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
	if err := s.sumUp(counters...); err != nil {
		return nil, err
	}
	if last := s.endsAlone; c.FooterRows == nil && last != nil && last.Sum.Add(last.Sum) == s.total {
		return nil, &fault.Fault{Code: fault.TotalRow, Record: s.summary.Record(last.First), Column: c.AmountColumn}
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
	if err == nil && c.GroupBy != nil && titlesAreData(scanner) {
		return nil, &fault.Fault{Code: fault.DataAboveHeader}
	}
	return scanner, err
}

// titlesAreData reports whether skipping the rows above the header could lose records:
// they run right up to it, and each is as wide as it and has a number for an amount.
func titlesAreData(s *scan.Scanner) bool {
	isTitle := func(row []string) bool { return row != nil && (len(row) != len(s.Header) || !hasAmount(row, s)) }
	return len(s.Titles) > 0 && s.Titles[len(s.Titles)-1] != nil && !slices.ContainsFunc(s.Titles, isTitle)
}

// hasAmount reports whether a row has a number, in whatever format, where the amount belongs.
func hasAmount(row []string, s *scan.Scanner) bool {
	column := s.Columns[len(s.Columns)-1]
	return column < len(row) && amount.IsNumber(row[column])
}

// sumUp gathers what the counters have found.
func (s *Source) sumUp(counters ...*counter) error {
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
		if g.Rows == 1 && s.summary.Records > 2 && s.summary.Record(g.First) == s.summary.Records+1 {
			s.endsAlone = g
		}
	}
	return nil
}

func tooManyGroups() *fault.Fault {
	return &fault.Fault{Code: fault.TooManyGroups,
		Detail: fmt.Sprintf("there are more than %d groups, or their keys exceed %d MiB", limits.Groups, limits.KeyBytes>>20)}
}

// A counter is one goroutine's part in grouping the source.
type counter struct {
	source  *Source
	parser  amount.Parser
	parse   func(cells [][]byte, values []amount.Int) (int, fault.Code) // the parser's, or a survey's
	keys    keyMaker
	adder   *groups.Adder
	amounts [scan.BatchSize]amount.Int

	firstCurrency *scan.Failure // the fault there, should another counter have met another one earlier
}

func (s *Source) newCounter() *counter {
	c := &counter{source: s, parser: s.contract.AmountParser(), keys: newKeyMaker(s.contract)}
	c.parse, c.adder = c.parser.ParseAll, s.table.NewAdder(c.keys.normalize)
	return c
}

func (c *counter) consume(b *scan.Batch) *scan.Failure {
	keys, tooLong := c.keys.join(b)
	cells, settings := b.Cells[len(b.Cells)-1][:len(keys)], c.source.contract
	fail := func(i int, code fault.Code) *scan.Failure {
		return b.Fail(i, fault.Fault{Code: code, Column: settings.AmountColumn, Cell: string(cells[i])})
	}
	for done := 0; done < len(cells); {
		n, code := c.parse(cells[done:], c.amounts[done:])
		switch done += n; {
		case code == fault.EmptyAmount && settings.BlankAmount != "":
			done++
		case code != "":
			return fail(done, code)
		case c.parser.Currency != "" && c.firstCurrency == nil:
			c.firstCurrency = fail(done-1, fault.MixedCurrency)
		}
	}
	if c.adder.Add(keys, c.amounts[:], b.First); c.source.table.Overfull() {
		return scan.Stop
	}
	return tooLong
}

// secondCurrency finds the fault that no counter can see alone.
func secondCurrency(counters []*counter) (first *scan.Failure) {
	for _, c := range counters {
		for _, other := range counters {
			if c.firstCurrency != nil && other.firstCurrency != nil &&
				c.parser.Currency != other.parser.Currency && other.firstCurrency.Compare(c.firstCurrency) < 0 {
				first = earliest(first, c.firstCurrency)
			}
		}
	}
	return first
}

// earliest takes nil for no failure.
func earliest(a, b *scan.Failure) *scan.Failure {
	if a != nil && b != nil && b.Compare(a) < 0 {
		return b
	}
	return cmp.Or(a, b)
}
