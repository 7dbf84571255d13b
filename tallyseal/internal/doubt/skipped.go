package doubt

import (
	"bytes"
	"slices"

	"hermes-tools/tallyseal/internal/amount"
	"hermes-tools/tallyseal/internal/date"
	"hermes-tools/tallyseal/internal/fault"
	"hermes-tools/tallyseal/internal/layout"
	"hermes-tools/tallyseal/internal/scan"
)

// A footerRow is kept until the end, when it is known what records look like.
type footerRow struct {
	doubt   *Doubt
	cells   [][]byte
	amounts []amount.Int
	isSum   bool // It is the sum of some rows just above it.
}

func newFooterRow(r *row, isSum bool) footerRow {
	f := footerRow{doubt: newDoubt(fault.DataInFooter, r.Place, r.Line), amounts: slices.Clone(r.amounts), isSum: isSum}
	for _, cell := range r.Cells {
		f.cells = append(f.cells, bytes.Clone(cell))
	}
	return f
}

func (s *Search) dataInFooter(counted *Counted) *Doubt {
	if counted == nil {
		return nil
	}
	for _, f := range s.footer {
		isSumOfAll := s.counted > 1 && matches(f.amounts, func(i int) amount.Int { return counted.Totals[i] })
		l := s.likeness(f.cells)
		isSubtotal := f.isSum && (l.word != noWord || l.gaps > 0)
		if !isSubtotal && !isSumOfAll && s.looksLikeRecord(f.cells) {
			return f.doubt
		}
	}
	return nil
}

func (s *Search) dataAboveHeader(counted *Counted) *Doubt {
	titles := s.scanner.Titles
	if name := s.contract.Summed()[0]; !s.scanner.HasColumn(name) { // A file without a header can get this far.
		header := scan.Title{Row: s.scanner.HeaderRow}
		for _, cell := range s.scanner.Header {
			header.Cells = append(header.Cells, []byte(cell))
		}
		header.Line = string(bytes.Join(header.Cells, []byte(",")))
		titles = append(slices.Clip(titles), header)
	}
	records := slices.DeleteFunc(slices.Clone(titles), func(title scan.Title) bool {
		return !slices.ContainsFunc(title.Cells, amount.IsNumber) || !s.looksLikeRecord(title.Cells)
	})
	if len(records) == 0 {
		return nil
	}
	first := records[0]
	if len(records) == 1 && s.mayBeTitle(first, counted) {
		return nil
	}
	d := newDoubt(fault.DataAboveHeader, scan.Place{}, []byte(first.Line))
	d.Fault.Row = first.Row
	return d
}

// mayBeTitle excuses the only row above the header that looks like a record. If it is wider than the header, it is
// a line about the account. And beside records of one key and one amount, "Year,2026" looks just like them, so it is
// taken for a title if a blank row follows the titles and no group has its key.
func (s *Search) mayBeTitle(title scan.Title, counted *Counted) bool {
	if len(title.Cells) > len(s.columns) && !isEmpty(title.Cells[len(s.columns)]) {
		return true
	}
	titles := s.scanner.Titles
	standsApart := title.Row < s.scanner.HeaderRow && titles[len(titles)-1].Row < s.scanner.HeaderRow-1
	return len(s.columns) == 2 && standsApart &&
		(counted == nil || counted.Rows(s.layout.AppendKey(nil, title.Cells)) == 0)
}

// A likeness compares a skipped row with the counted records.
type likeness struct {
	usual, gaps int // These count the cells that most records fill, other than amounts, and those that this row lacks.
	filled      int
	word        word
	hasAmount   bool // It has a number in a summed column.
}

func (s *Search) likeness(cells [][]byte) (l likeness) {
	for i, c := range s.columns {
		if cell := layout.Cell(cells, i); c.summed {
			l.hasAmount = l.hasAmount || amount.IsNumber(cell)
		} else if 2*c.filled > s.counted {
			if l.usual++; isEmpty(cell) {
				l.gaps++
			}
		}
	}
	for _, cell := range cells {
		if !isEmpty(cell) {
			l.filled, l.word = l.filled+1, max(l.word, totalWord(cell))
		}
	}
	return l
}

// looksLikeRecord reports whether a title or a row of the footer is neither text nor a total.
func (s *Search) looksLikeRecord(cells [][]byte) bool {
	l, dates := s.likeness(cells), s.dateColumn()
	isLeftOut := len(cells) <= len(s.columns) && !s.layout.Where.Meets(cells)
	isCaption := bytes.HasSuffix(bytes.TrimSpace(cells[0]), []byte(":"))
	// A row of another table, or one with a stray separator, has as many cells as a record, in other places.
	isShifted := len(cells) != len(s.columns) && l.filled > l.usual && slices.ContainsFunc(cells, amount.IsNumber)
	switch {
	case isLeftOut || isCaption || l.word == certainWord || l.filled == 0:
		return false
	case dates >= 0 && date.IsDate(layout.Cell(cells, dates)):
		isCutShort := 2*l.gaps <= l.usual && (l.filled > 2 || l.filled == 2 && dates == 0)
		return (l.hasAmount || isCutShort) && (l.word < labelWord || l.gaps == 0)
	case dates >= 0:
		lacksOnlyDate := l.usual > 1 && (l.gaps == 0 || l.gaps == 1 && isEmpty(layout.Cell(cells, dates)))
		return l.word == noWord && l.hasAmount && lacksOnlyDate || isShifted && slices.ContainsFunc(cells, date.IsDate)
	case l.word == labelWord || l.word == leadingWord && l.gaps > 0:
		return false
	}
	lacksOnlyAmount := l.usual > 1 && l.gaps == 0 && len(cells) == len(s.columns)
	return l.hasAmount && l.gaps <= max(1, l.usual/2) || isShifted || lacksOnlyAmount
}

// IsText reports whether a last row may be a note for people. It has no amount, and is of another width than
// the header or is a lone first cell. With two columns, a lone first cell may be a record whose amount is blank.
func IsText(cells [][]byte, l *layout.Layout) bool {
	hasAmount := slices.ContainsFunc(l.Sums, func(i int) bool { return amount.IsNumber(layout.Cell(cells, i)) })
	isLone := len(l.Header) > 2 && !slices.ContainsFunc(cells[1:], func(cell []byte) bool { return !isEmpty(cell) })
	return !hasAmount && (len(cells) != len(l.Header) || isLone)
}
