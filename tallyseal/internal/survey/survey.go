// Package survey looks at a source row by row, for what counting it cannot show.
//
// It finds doubts, which are rows that a contract may count or skip by mistake, and it proposes the settings for a
// source's format. [Check] searches a sample of the records, and [Propose] searches them all, with the same code.
package survey

import (
	"cmp"
	"io"
	"slices"

	"hermes-tools/tallyseal/internal/blocked"
	"hermes-tools/tallyseal/internal/contract"
	"hermes-tools/tallyseal/internal/tally"
)

// A doubt is a row that the operator has to decide on.
type doubt struct {
	err *blocked.Error
	// condition selects the rows that are in doubt or, for a sign column, the debits. It may have no values.
	condition contract.Condition
}

// A reading is the result of counting a source and searching it.
type reading struct {
	source   *tally.Source // It is nil if no header was found.
	search   *search       // It is nil if no records were read.
	doubts   []doubt       // These are still open, and are in the order of the file.
	accepted []doubt
	err      error // It says why the source cannot be counted, unless an open doubt may be the cause.
}

// Check counts a source. The error says why it cannot be counted, or else is its first open doubt. The Source is nil
// only if no header was found.
func Check(c *contract.Contract, file io.Reader) (*tally.Source, error) {
	r := read(c, file)
	switch {
	case r.err != nil:
		return r.source, r.err
	case r.source.Complete && c.DecimalMark == "" && r.source.Format.AmbiguousAmount != nil:
		return r.source, r.source.Format.AmbiguousAmount
	case len(r.doubts) > 0:
		return r.source, r.doubts[0].err
	}
	return r.source, nil
}

// read counts a source, and searches the sample of its rows that the count has kept. If the contract names no
// columns, it reads only the header.
func read(c *contract.Contract, file io.Reader) *reading {
	source, err := tally.Open(c, file)
	if err != nil || c.GroupBy == nil {
		return &reading{source: source, err: err}
	}
	r := &reading{source: source, search: newSearch(source), err: source.Count()}
	source.Sample(r.search.add)
	switch badRow := blocked.As(r.err); {
	case source.Complete:
		r.addDoubts(r.search.doubts())
	case badRow != nil && badRow.IsAboutRow():
		// A doubt may be the cause, as when a total has its label where the date belongs.
		badRow.FooterRows = r.search.footerFrom(badRow.Record, r.search.lastWithAmount)
		r.addDoubts(r.search.doubtsUpTo(badRow))
	}
	if len(r.doubts) > 0 {
		r.err = nil
	}
	return r
}

// addDoubts keeps only the first doubt of each kind that it is ever given.
func (r *reading) addDoubts(doubts []doubt) {
	for _, d := range doubts {
		list := &r.doubts
		if r.source.Contract.Accepts(d.err.Code) {
			list = &r.accepted
		}
		if find(*list, d.err.Code) == nil {
			*list = append(*list, d)
		}
	}
	slices.SortStableFunc(r.doubts, func(a, b doubt) int { return cmp.Compare(a.err.Record, b.err.Record) })
}

// find returns the error of the doubt that has a code, or nil.
func find(doubts []doubt, code blocked.Code) *blocked.Error {
	for _, d := range doubts {
		if d.err.Code == code {
			return d.err
		}
	}
	return nil
}
