// Package doubt looks for rows that a contract would count or skip by mistake.
//
// It is plain, sequential code. The check shows it the first and last records of a source, and pin shows it all.
package doubt

import (
	"bytes"
	"slices"

	"hermes-tools/tallyseal/internal/amount"
	"hermes-tools/tallyseal/internal/contract"
	"hermes-tools/tallyseal/internal/date"
	"hermes-tools/tallyseal/internal/fault"
	"hermes-tools/tallyseal/internal/layout"
	"hermes-tools/tallyseal/internal/scan"
)

// A Doubt is a row that the operator has to decide on.
type Doubt struct {
	*scan.Failure // A title has no place, and its fault has a Row.
	// Condition picks out the rows that are in doubt or, for a sign column, the debits. It may have no values.
	Condition contract.Condition
}

// Counted is what was found by counting all the records.
type Counted struct {
	Records int64 // It includes those that where leaves out.
	Totals  []amount.Int
	Rows    func(key []byte) int64
}

// A Search is shown a source's rows in order.
type Search struct {
	contract *contract.Contract
	layout   *layout.Layout
	scanner  *scan.Scanner
	parser   *amount.Parser

	columns []column
	records int64 // It counts those that have been seen.
	rows    int   // It counts the footer too.
	counted int   // It counts the records that meet where and have an amount.
	dated   int   // It counts those of them that have a date.

	row    row
	words  wordCache
	totals totalSearch
	signs  signSearch
	footer []footerRow

	firstText *scan.Place // It is at the first short record that has no amount.
}

// A column is what the counted records have had in one column.
type column struct {
	summed        bool
	filled, dates int
}

// A row is the one that is being looked at.
type row struct {
	*scan.Row
	index   int // It is the number of rows that were seen before it.
	key     []byte
	amounts []amount.Int // These are as written, and 0 for a cell that is no number.
	negated bool
	kind    kind
	dashes  uint64 // It has those of the kind's gaps that are dashes.
	label   int    // It is the column of the word for a total, if there is one.
}

// A kind is all that sets a total apart from a record, other than its amount.
type kind struct {
	gaps  uint64 // It has a bit for each of the first 64 columns that is empty and not summed.
	word  word
	dated bool
}

// NewSearch takes a scanner that was opened with layout.Wanted(c).
func NewSearch(c *contract.Contract, scanner *scan.Scanner) *Search {
	s := &Search{contract: c, layout: layout.New(c, scanner), scanner: scanner, parser: c.SourceParser()}
	s.parser.MarkAssumed = false
	s.columns = make([]column, len(scanner.Header))
	for _, sum := range s.layout.Sums {
		s.columns[sum].summed = true
	}
	s.row.amounts = make([]amount.Int, len(s.layout.Sums))
	s.totals.start(len(s.layout.Sums))
	s.signs.start(s.layout)
	return s
}

// See looks at the next row.
func (s *Search) See(seen *scan.Row) {
	r := &s.row
	r.Row, r.index, s.rows = seen, s.rows, s.rows+1
	hasAmount := s.readAmounts(r)
	if r.AfterBreak || !hasAmount {
		s.totals.startSection()
	}
	if r.InFooter {
		s.footer = append(s.footer, newFooterRow(r, s.totals.endsRun(r.amounts) == manyRows))
		return
	}
	s.records++
	switch {
	case !s.layout.Where.Meets(r.Cells):
		if hasAmount {
			s.totals.seeLeftOut(r)
		}
	case !hasAmount:
		if s.firstText == nil && len(r.Cells) < len(s.columns) {
			s.firstText = new(r.Place)
		}
	default:
		r.negated = len(s.layout.Negate) > 0 && s.layout.Negate.Meets(r.Cells)
		r.key = s.layout.AppendKey(r.key[:0], r.Cells)
		s.describe(r)
		s.totals.see(r)
		s.signs.see(r)
	}
}

func (s *Search) readAmounts(r *row) (hasAmount bool) {
	for i, column := range s.layout.Sums {
		number, code := s.parser.Parse(layout.Cell(r.Cells, column))
		r.amounts[i], hasAmount = number.Value, hasAmount || code == ""
	}
	return hasAmount
}

// A column that has had no date in this many counted records is not searched for one any more.
const dateTrials = 50

// describe finds a counted record's kind, and adds it to what is known of the columns.
func (s *Search) describe(r *row) {
	r.kind, r.dashes = kind{}, 0
	for i := range s.columns {
		c, cell := &s.columns[i], layout.Cell(r.Cells, i)
		switch {
		case c.summed:
		case isEmpty(cell):
			if r.kind.gaps |= 1 << i; bytes.IndexByte(cell, '-') >= 0 {
				r.dashes |= 1 << i
			}
		case (c.dates > 0 || c.filled < dateTrials) && date.IsDate(cell):
			c.filled, c.dates, r.kind.dated = c.filled+1, c.dates+1, true
		default:
			c.filled++
			if word := s.words.totalWord(cell); word > r.kind.word {
				r.kind.word, r.label = word, i
			}
		}
	}
	if s.counted++; r.kind.dated {
		s.dated++
	}
}

// isEmpty takes dashes for nothing too.
func isEmpty(cell []byte) bool {
	return len(cell) == 0 || cell[0] <= '-' && len(bytes.TrimSpace(bytes.Trim(cell, "-"))) == 0
}

// dateColumn returns the column in which most records have a date, or -1.
func (s *Search) dateColumn() int {
	best := -1
	for i, c := range s.columns {
		if 2*c.dates >= s.counted && c.dates > 0 && (best < 0 || c.dates > s.columns[best].dates) {
			best = i
		}
	}
	return best
}

// Doubts returns the first doubt of each kind that the contract does not accept.
func (s *Search) Doubts(counted *Counted) []*Doubt {
	doubts := []*Doubt{s.dataAboveHeader(counted), s.totalRow(counted), s.signColumn(counted), s.dataInFooter(counted)}
	return slices.DeleteFunc(doubts, func(d *Doubt) bool { return d == nil || s.contract.Accepts(d.Fault.Code) })
}

// DoubtsUpTo is Doubts for a source that could not be counted. The failure is among them if it is a short row.
func (s *Search) DoubtsUpTo(failure *scan.Failure) []*Doubt {
	doubts := slices.DeleteFunc(s.Doubts(nil), func(d *Doubt) bool { return d.At > failure.At })
	atFailure := slices.IndexFunc(doubts, func(d *Doubt) bool {
		return d.Place == failure.Place && d.Fault.Code == fault.TotalRow
	})
	if atFailure >= 0 && failure.Fault.Code == fault.FieldCount {
		doubts[atFailure].Condition = contract.Condition{} // No filter can leave out a row that is too wide.
	}
	if atFailure >= 0 || failure.Fault.Code != fault.ShortRow {
		return doubts
	}
	short := &Doubt{Failure: failure}
	if summed := s.contract.Summed(); len(summed) == 1 && s.firstText != nil && *s.firstText == failure.Place {
		short.Condition = contract.Condition{Column: summed[0], Values: []string{""}}
	}
	return append(doubts, short)
}

func newDoubt(code fault.Code, place scan.Place, line []byte) *Doubt {
	return &Doubt{Failure: &scan.Failure{Place: place, Fault: fault.Fault{Code: code, Line: string(line)}}}
}
