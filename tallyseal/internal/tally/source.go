// Package tally groups a source, compares a report with it, and proposes the settings that a source needs.
package tally

import (
	"cmp"
	"io"
	"slices"

	"hermes-tools/tallyseal/internal/amount"
	"hermes-tools/tallyseal/internal/contract"
	"hermes-tools/tallyseal/internal/doubt"
	"hermes-tools/tallyseal/internal/fault"
	"hermes-tools/tallyseal/internal/groups"
	"hermes-tools/tallyseal/internal/layout"
	"hermes-tools/tallyseal/internal/scan"
)

// limits count the source's groups and the report's unexpected ones together.
var limits = groups.Limits{Groups: 20_000_000, KeyBytes: 1 << 30}

// sampledRecords is how many first and last records a check searches for doubts, at least.
const sampledRecords = 1000

// A Source is the groups that a report has to match.
type Source struct {
	// ReportColumns is the header that the report needs. It depends on the source's header once that has been read.
	ReportColumns []string

	contract *contract.Contract
	layout   *layout.Layout
	table    *groups.Table
	counters []*counter
	summary  *scan.Summary

	groups, blankKeys, rows int64
	totals                  []amount.Int
	doubts                  []*doubt.Doubt // These are in the order of the file, and their faults have their places.
}

// NewSource returns a source that has not been read yet.
func NewSource(c *contract.Contract) *Source {
	return &Source{contract: c, ReportColumns: c.ReportColumns(func(string) bool { return false })}
}

// Read groups the source with the given number of goroutines. It may stop early at a fault.
func (s *Source) Read(file io.Reader, workers int) error {
	scanner, err := s.open(file)
	if err == nil {
		var consumers []scan.Consumer
		for range workers {
			consumers = append(consumers, s.addCounter(scanner).consume)
		}
		footer, sample := scan.Footer{Rows: s.contract.Footer()}, scan.Sample{Records: sampledRecords}
		err = s.count(scanner, scan.Options{Footer: footer, Sample: sample}, consumers)
	}
	if err == nil && s.contract.DecimalMark == "" {
		err = s.ambiguousMark()
	}
	if err == nil && len(s.doubts) > 0 {
		err = &s.doubts[0].Fault
	}
	return fault.InFile(err, s.contract.SourceName(), false)
}

func (s *Source) open(file io.Reader) (*scan.Scanner, error) {
	encoding, err := s.contract.SourceEncoding()
	if err != nil {
		return nil, err
	}
	scanner, err := scan.Open(file, encoding, layout.Wanted(s.contract))
	if err != nil {
		return nil, err
	}
	scanner.SkipRepeats = true
	s.ReportColumns, s.layout = s.contract.ReportColumns(scanner.HasColumn), layout.New(s.contract, scanner)
	s.table = groups.NewTable(shapeOf(s.contract, s.layout), limits)
	return scanner, nil
}

// count runs the scan. It returns a fault that is no doubt, unless a doubt before it may be its cause.
func (s *Source) count(scanner *scan.Scanner, options scan.Options, consumers []scan.Consumer) (err error) {
	search := doubt.NewSearch(s.contract, scanner)
	options.Sample.See = search.See
	if s.summary, err = scanner.Run(options, consumers...); err != nil {
		return err
	}
	var clash *scan.Failure
	var magnitude float64
	for _, c := range s.counters {
		c.adder.Flush()
		clash, magnitude = scan.Earliest(clash, c.firstClash()), magnitude+c.parser.Magnitude
	}
	switch {
	case s.table.Overfull():
		return tooManyGroups()
	case s.summary.Failure != nil:
		return s.explainFailure(search)
	case magnitude > amount.MaxMagnitude:
		return &fault.Fault{Code: fault.NumberTooLong}
	}
	s.addUp()
	s.keepDoubts(search.Doubts(&doubt.Counted{Records: s.summary.Records, Totals: s.totals, Rows: s.rowsOf}), clash)
	switch {
	case s.rows > 0 || len(s.doubts) > 0:
		return nil
	case s.summary.Records > 0:
		return &fault.Fault{Code: fault.NoRecords, Detail: "no record meets the conditions in where"}
	}
	return &fault.Fault{Code: fault.NoRecords}
}

// explainFailure prefers a doubt to a row that cannot be read, as when a total has its label where the date belongs.
func (s *Source) explainFailure(search *doubt.Search) error {
	failure := s.summary.Failure
	if failure.Fault.IsAboutRow() {
		s.keepDoubts(search.DoubtsUpTo(failure), nil)
	}
	if len(s.doubts) > 0 {
		return nil
	}
	return s.summary.Fault(failure)
}

func (s *Source) keepDoubts(doubts []*doubt.Doubt, clash *scan.Failure) {
	if clash != nil {
		doubts = append(doubts, &doubt.Doubt{Failure: clash})
	}
	slices.SortStableFunc(doubts, func(a, b *doubt.Doubt) int { return cmp.Compare(a.At, b.At) })
	for _, d := range doubts {
		if d.Fault.Code != fault.DataAboveHeader {
			d.Fault = *s.summary.Fault(d.Failure)
		}
		d.Fault.File = s.contract.SourceName()
	}
	s.doubts = doubts
}

func (s *Source) addUp() {
	s.groups, s.totals = s.table.Len(), make([]amount.Int, len(s.layout.Sums))
	for key, g := range s.table.All() {
		s.rows += g.Rows
		for i := range s.totals {
			s.totals[i] = s.totals[i].Add(g.Sum(i))
		}
		if layout.HasBlankCell(key) {
			s.blankKeys++
		}
	}
}

// rowsOf returns the number of records that have a key. A key that is new gets a group with none.
func (s *Source) rowsOf(key []byte) int64 {
	if len(key) > maxKeySize {
		return 0
	}
	return s.table.Find(s.counters[0].normalize([][]byte{key}))[0].Rows
}

// ambiguousMark returns a fault if the decimal mark matters, and no amount shows which it is.
func (s *Source) ambiguousMark() error {
	var first *scan.Failure
	for _, c := range s.counters {
		if !c.parser.MarkAssumed {
			return nil
		}
		first = scan.Earliest(first, c.ambiguous)
	}
	if first == nil || s.summary.Failure != nil {
		return nil
	}
	return s.summary.Fault(first)
}
