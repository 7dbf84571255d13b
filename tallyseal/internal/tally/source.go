// Package tally selects and groups the records of a source, and compares a report with the groups.
package tally

import (
	"fmt"
	"io"
	"runtime"
	"slices"

	"hermes-tools/tallyseal/internal/amount"
	"hermes-tools/tallyseal/internal/blocked"
	"hermes-tools/tallyseal/internal/contract"
	"hermes-tools/tallyseal/internal/groups"
	"hermes-tools/tallyseal/internal/scan"
	"hermes-tools/tallyseal/internal/vocab"
)

// limits count the source's groups and the report's unexpected ones together.
var limits = groups.Limits{Groups: 20_000_000, KeyBytes: 1 << 30}

// maxWorkers is enough to keep up with the hash, which cannot be split.
const maxWorkers = 6

// A Source is an export, and the groups that a report has to match.
type Source struct {
	Contract *contract.Contract
	Scanner  *scan.Scanner

	// Count sets these, even if it fails.
	Summary         *scan.Summary
	Format          Format
	CurrencyColumns []int // CurrencyColumns give the currency of some sum, and are not part of the key.

	// Count sets these only if it could read every record.
	Complete       bool
	Rows           int64 // Rows counts the records that meet where.
	Groups         int64
	BlankKeyGroups int64
	Totals         []amount.Int
	MixedCurrency  *blocked.Error // MixedCurrency is at the first record that brings a second currency to its group.

	table    *groups.Table
	suspects []suspect
}

// Format is what the counted records have shown about the way in which they are written.
type Format struct {
	MaxPlaces      int
	MarkConfirmed  bool // Some amount could not have been read with the other decimal mark.
	OrderConfirmed bool // Some date could not have been read in the other order.
	// AmbiguousAmount is at the first amount that the other mark would read differently, unless the mark is confirmed.
	AmbiguousAmount *blocked.Error
}

// Open reads a source up to its header.
func Open(c *contract.Contract, file io.Reader) (*Source, error) {
	encoding, err := c.SourceEncoding()
	if err != nil {
		return nil, err
	}
	scanner, err := scan.Open(file, encoding, wantedColumns(c))
	if e := blocked.As(err); e != nil && e.Code == blocked.MissingColumn && !slices.Contains(c.GroupBy, e.Column) {
		if period, _ := contract.CutPeriod(e.Column); period != "" {
			e.Detail = "no header row has this column, and " + period + "() works only in group_by"
		}
	}
	if err != nil {
		return nil, err
	}
	return &Source{Contract: c, Scanner: scanner}, nil
}

// ScanOptions returns the options with which the source's rows are read.
func (s *Source) ScanOptions() scan.Options {
	return scan.Options{FooterRows: s.Contract.Footer(), SkipRepeats: true}
}

// Count reads the records and adds them to their groups. It stops soon after the first one that it cannot read.
func (s *Source) Count() error {
	s.prepareTable()
	var counters []*counter
	var consumers []scan.Consumer
	for range min(runtime.GOMAXPROCS(0), maxWorkers) {
		c := newCounter(s)
		counters, consumers = append(counters, c), append(consumers, c.consume)
	}
	var err error
	s.Summary, err = s.Scanner.Run(s.ScanOptions(), consumers...)
	var parsers []*amount.Parser
	var suspects []suspect
	for _, c := range counters {
		c.finish()
		parsers, suspects = append(parsers, c.parser), append(suspects, c.suspects...)
	}
	if s.Format.MarkConfirmed {
		s.Format.AmbiguousAmount = nil
	}
	switch {
	case s.table.Overfull():
		return tooManyGroups()
	case err != nil:
		return err
	case amount.MayOverflow(parsers...):
		return &blocked.Error{Code: blocked.NumberTooLong}
	}
	s.addUpGroups()
	s.suspects = s.earliestSuspects(suspects)
	switch {
	case s.Rows > 0:
		return nil
	case s.Summary.Records > 0:
		return &blocked.Error{Code: blocked.NoRecords, Detail: "no record meets the conditions in where"}
	}
	return &blocked.Error{Code: blocked.NoRecords}
}

// prepareTable gives each group a currency for each currency column, and then one for each sum, whose cells may name
// a currency of their own.
func (s *Source) prepareTable() {
	q := s.NewQuery()
	shape := groups.Shape{Sums: len(q.Sums)}
	if !s.Contract.Accepts(blocked.MixedCurrency) {
		for _, sum := range q.Sums {
			column := vocab.CurrencyColumn(s.Scanner, sum)
			if column >= 0 && !q.IsKey(column) && !slices.Contains(s.CurrencyColumns, column) {
				s.CurrencyColumns = append(s.CurrencyColumns, column)
			}
		}
		shape.Currencies = len(s.CurrencyColumns)
		if s.Contract.SourceParser().Mark != 0 { // With no mark, an amount that has a currency is refused.
			shape.Currencies += len(q.Sums)
		}
	}
	s.table = groups.NewTable(shape, limits)
}

func (s *Source) addUpGroups() {
	s.Complete, s.Totals = true, make([]amount.Int, len(s.Contract.SumColumns()))
	for key, g := range s.table.All() {
		s.Groups, s.Rows = s.Groups+1, s.Rows+g.Rows
		for i := range s.Totals {
			s.Totals[i] = s.Totals[i].Add(g.Sum(i))
		}
		if HasBlankCell(key) {
			s.BlankKeyGroups++
		}
	}
}

// RowsWithKey returns the number of counted records that have a key.
func (s *Source) RowsWithKey(key []byte) int64 {
	if len(key) > maxKeySize {
		return 0
	}
	return s.groupOf(key).Rows
}

func (s *Source) groupOf(key []byte) *groups.Group {
	return s.table.Find(newNormalizer(s.Contract)([][]byte{key}))[0]
}

func tooManyGroups() *blocked.Error {
	const format = "there are more than %d groups, or their keys exceed %d MiB"
	return &blocked.Error{Code: blocked.TooManyGroups, Detail: fmt.Sprintf(format, limits.Groups, limits.KeyBytes>>20)}
}
