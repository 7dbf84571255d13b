package survey

import (
	"bytes"
	"slices"

	"hermes-tools/tallyseal/internal/amount"
	"hermes-tools/tallyseal/internal/blocked"
	"hermes-tools/tallyseal/internal/contract"
	"hermes-tools/tallyseal/internal/date"
	"hermes-tools/tallyseal/internal/scan"
	"hermes-tools/tallyseal/internal/tally"
	"hermes-tools/tallyseal/internal/vocab"
)

// A search is given a source's rows in order. It learns what the records look like, and keeps the few rows that may
// turn out to be in doubt. Nothing is decided until the end.
type search struct {
	source *tally.Source
	query  *tally.Query
	parser *amount.Parser

	columns []columnStats
	records int64 // It counts the records that have been seen.
	counted int   // It counts those of them that meet where and have an amount.
	dated   int   // It counts those of the counted records that have a date.

	current        record
	lastWithAmount int64 // It is the number of the last record that is not short and has an amount of any kind.
	textRows       int   // It counts the rows of text that the rows seen so far end with.

	totals totalSearch
	signs  []*signColumn
	footer []record

	blanks          int64          // It counts the records that meet where and have no amount.
	blankWithoutKey *blocked.Error // It is at the first of them whose key is blank too.
}

// columnStats count the counted records that have something, and those that have a date, in one column.
type columnStats struct {
	summed        bool
	filled, dates int
	lastDate      []byte // Most dates are the same as the one above, and need not be parsed again.
}

// maxDateTries is how many cells of a column are tried as dates before it is taken to have none.
const maxDateTries = 50

// isDate is given a cell that is not empty.
func (c *columnStats) isDate(cell []byte) bool {
	switch {
	case c.dates == 0 && c.filled >= maxDateTries:
		return false
	case bytes.Equal(cell, c.lastDate):
		return true
	case !date.IsDate(cell):
		return false
	}
	c.lastDate = append(c.lastDate[:0], cell...)
	return true
}

// A record is what the search needs to know of a row.
type record struct {
	number, row int64
	line, key   []byte
	amounts     []amount.Int // These are as written, and are 0 for a cell that is no number.
	negated     bool
	shape
	sumOf sumOf // It says whether the amounts are the sum of rows next to this one.
}

// A shape is all that can set a total apart from a record, other than its amount.
type shape struct {
	gaps  uint64 // It has a bit for each of the first 64 columns that is empty and is not summed.
	word  vocab.TotalWord
	dated bool
}

func (s shape) hasGap(column int) bool { return s.gaps>>column&1 == 1 }

// copyFrom makes r a copy of other, in r's own memory.
func (r *record) copyFrom(other *record) {
	r.number, r.row, r.negated, r.shape, r.sumOf = other.number, other.row, other.negated, other.shape, other.sumOf
	r.line, r.key = append(r.line[:0], other.line...), append(r.key[:0], other.key...)
	r.amounts = append(r.amounts[:0], other.amounts...)
}

func (r *record) newError(code blocked.Code) *blocked.Error {
	return &blocked.Error{Code: code, Record: r.number, Row: r.row, Line: string(r.line)}
}

func newSearch(source *tally.Source) *search {
	s := &search{source: source, query: source.NewQuery(), parser: source.Contract.SourceParser()}
	s.parser.MarkConfirmed = true // The count decides that, and the parser is faster when it need not.
	s.columns = make([]columnStats, len(source.Scanner.Header))
	for _, column := range s.query.Sums {
		s.columns[column].summed = true
	}
	s.current.amounts = make([]amount.Int, len(s.query.Sums))
	s.totals.classes = map[shape]*class{}
	s.signs = signColumns(source.Scanner.Header, s.query)
	return s
}

// add looks at the next row.
func (s *search) add(row *scan.Row) {
	r, hasAmount := &s.current, false
	followsSkippedRow := row.Number > r.row+1
	r.number, r.row, r.line, r.sumOf = row.Record, row.Number, row.Line, noRows
	for i, column := range s.query.Sums {
		number, code := s.parser.Parse(row.Cell(column))
		r.amounts[i], hasAmount = number.Value, hasAmount || code == ""
	}
	if followsSkippedRow || !hasAmount {
		s.totals.startSection()
	}
	if row.InFooter {
		r.sumOf = s.totals.sumOfAbove(r.amounts)
		s.footer = append(s.footer, record{})
		s.footer[len(s.footer)-1].copyFrom(r)
		return
	}
	s.records++
	if !row.Short && (hasAmount || bytes.ContainsAny(row.Cell(s.query.Sums[0]), "0123456789")) {
		s.lastWithAmount = row.Record
	}
	s.textRows++
	if hasAmount || !s.isText(row) {
		s.textRows = 0
	}
	if mixed := s.source.MixedCurrency; mixed != nil && mixed.Record == row.Record {
		*mixed = *row.Locate(*mixed) // The count knows only the record's number.
	}
	switch {
	case !s.query.Where.Matches(row):
		if hasAmount {
			s.totals.now.written.add(r.amounts, false)
		}
	case !hasAmount:
		s.blanks++
		if s.blankWithoutKey == nil && tally.HasBlankCell(s.query.AppendKey(nil, row)) {
			const detail = "this row has neither an amount nor a whole key, so it may be no record"
			s.blankWithoutKey = row.Locate(blocked.Error{Code: blocked.EmptyAmount, Detail: detail})
		}
	default:
		r.negated = len(s.query.Negate) > 0 && s.query.Negate.Matches(row)
		r.key, r.shape = s.query.AppendKey(r.key[:0], row), s.addShape(row)
		s.totals.add(r)
		s.addSigns(r, row)
	}
}

// addShape returns the shape of a counted record, and adds the record to the statistics.
func (s *search) addShape(row *scan.Row) (shape shape) {
	for i := range s.columns {
		c, cell := &s.columns[i], row.Cell(i)
		switch {
		case c.summed:
		case isEmpty(cell):
			shape.gaps |= 1 << i
		case c.isDate(cell):
			c.filled, c.dates, shape.dated = c.filled+1, c.dates+1, true
		default:
			c.filled, shape.word = c.filled+1, max(shape.word, vocab.Total(cell))
		}
	}
	s.counted++
	if shape.dated {
		s.dated++
	}
	return shape
}

// isEmpty reports whether a cell has only dashes and white space.
func isEmpty(cell []byte) bool {
	return len(cell) == 0 || cell[0] <= '-' && len(bytes.TrimSpace(bytes.Trim(cell, "-"))) == 0
}

// doubts returns the first doubt of each kind.
func (s *search) doubts() []doubt {
	doubts := []doubt{s.dataAboveHeader(), s.totalRow(), s.signColumn()}
	if s.source.Complete {
		doubts = append(doubts, s.dataInFooter(), doubt{err: s.source.MixedCurrency})
	}
	return slices.DeleteFunc(doubts, func(d doubt) bool { return d.err == nil })
}

// doubtsUpTo returns the doubts down to a row that could not be counted. That row is one itself if it is short.
func (s *search) doubtsUpTo(badRow *blocked.Error) []doubt {
	doubts := slices.DeleteFunc(s.doubts(), func(d doubt) bool { return d.err.Record > badRow.Record })
	for i, d := range doubts {
		if d.err.Code == blocked.TotalRow && d.err.Record == badRow.Record && !s.source.Contract.Accepts(d.err.Code) {
			if badRow.Code == blocked.FieldCount || badRow.Code == blocked.StrayQuote {
				doubts[i].condition = contract.Condition{} // No filter can leave out a malformed row.
			}
			return doubts
		}
	}
	if badRow.Code == blocked.ShortRow {
		doubts = append(doubts, doubt{badRow, s.selectByGap(badRow.Line)})
	}
	return doubts
}

// footerFrom returns the value of footer_rows that would skip a record. It returns 0 if that is too far from the end,
// or if it would also skip lastData.
func (s *search) footerFrom(record, lastData int64) int {
	rows := s.current.number - record + 1
	if !s.source.Summary.SampledEnd || record < lastData || rows > contract.MaxFooterRows {
		return 0
	}
	return int(rows)
}

// split makes a row of a line that was kept.
func (s *search) split(line []byte) *scan.Row { return &scan.Row{Cells: s.source.Scanner.Split(line)} }
