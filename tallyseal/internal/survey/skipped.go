package survey

// The rules in this file are about the rows that are skipped: the titles above the header, and the footer.

import (
	"bytes"
	"slices"
	"strings"
	"unicode"

	"hermes-tools/tallyseal/internal/amount"
	"hermes-tools/tallyseal/internal/blocked"
	"hermes-tools/tallyseal/internal/date"
	"hermes-tools/tallyseal/internal/scan"
	"hermes-tools/tallyseal/internal/vocab"
)

// dataInFooter returns the first row of the footer that looks like a record, and is not the sum of rows above it.
func (s *search) dataInFooter() doubt {
	for _, r := range s.footer {
		row := s.split(r.line)
		p := s.profile(row)
		isSumOfAll := s.counted > 1 && equalsSums(r.amounts, func(i int) amount.Int { return s.source.Totals[i] })
		isSubtotal := r.sumOf == manyRows && (p.word != vocab.NoTotal || p.gaps > 0)
		if !isSumOfAll && !isSubtotal && s.looksLikeRecord(row) {
			return doubt{err: r.newError(blocked.DataInFooter)}
		}
	}
	return doubt{}
}

// dataAboveHeader returns the first title that looks like a record.
func (s *search) dataAboveHeader() doubt {
	scanner := s.source.Scanner
	rows := slices.Clone(scanner.Titles)
	if !scanner.HasColumn(s.source.Contract.SumColumns()[0]) {
		// The column was named by its number, so the file may have no header, and its first record was taken for one.
		header := scan.Row{Number: scanner.HeaderRow, Line: []byte(strings.Join(scanner.Header, ","))}
		for _, cell := range scanner.Header {
			header.Cells = append(header.Cells, []byte(cell))
		}
		rows = append(rows, header)
	}
	rows = slices.DeleteFunc(rows, func(row scan.Row) bool {
		return !slices.ContainsFunc(row.Cells, amount.IsNumber) || !s.looksLikeRecord(&row)
	})
	if len(rows) == 0 || len(rows) == 1 && s.mayBeTitle(&rows[0]) {
		return doubt{}
	}
	return doubt{err: rows[0].Locate(blocked.Error{Code: blocked.DataAboveHeader})}
}

// mayBeTitle excuses the only row above the header that looks like a record, in two cases. If it is wider than the
// header, it is a line about the account. And where records are one key and one amount, "Year,2026" looks just like
// them, so it is a title if a blank row follows the titles and no group has its key.
func (s *search) mayBeTitle(row *scan.Row) bool {
	if !isEmpty(row.Cell(len(s.columns))) {
		return true
	}
	titles, headerRow := s.source.Scanner.Titles, s.source.Scanner.HeaderRow
	standsApart := row.Number < headerRow && titles[len(titles)-1].Number < headerRow-1
	return len(s.columns) == 2 && standsApart &&
		(!s.source.Complete || s.source.RowsWithKey(s.query.AppendKey(nil, row)) == 0)
}

// A profile compares a skipped row with the counted records.
type profile struct {
	usual     int // It counts the columns that most records fill, other than the summed ones.
	gaps      int // It counts those of them that this row leaves empty.
	filled    int // It counts all of this row's cells that are not empty.
	word      vocab.TotalWord
	hasAmount bool
}

func (s *search) profile(row *scan.Row) (p profile) {
	p.hasAmount = s.hasAmount(row)
	for i, c := range s.columns {
		if 2*c.filled > s.counted {
			p.usual++
			if isEmpty(row.Cell(i)) {
				p.gaps++
			}
		}
	}
	for _, cell := range row.Cells {
		if !isEmpty(cell) {
			p.filled, p.word = p.filled+1, max(p.word, vocab.Total(cell))
		}
	}
	return p
}

// hasAmount reports whether a summed column has a number in any format, even one with a suffix such as CR.
func (s *search) hasAmount(row *scan.Row) bool {
	return slices.ContainsFunc(s.query.Sums, func(column int) bool {
		cell := bytes.TrimSpace(row.Cell(column))
		number := bytes.TrimRightFunc(cell, unicode.IsLetter)
		return amount.IsNumber(cell) || len(cell)-len(number) <= 2 && amount.IsNumber(number)
	})
}

// hasKey reports whether a row has something in each column of the key, and a date where the key needs one.
func (s *search) hasKey(row *scan.Row) bool {
	for _, key := range s.query.Keys {
		if cell := row.Cell(key.Index); isEmpty(cell) || key.Period != 0 && !date.IsDate(cell) {
			return false
		}
	}
	return true
}

// looksLikeRecord reports whether a skipped row is neither text nor a total, and would be counted if it were read.
func (s *search) looksLikeRecord(row *scan.Row) bool {
	p, dates, fullWidth := s.profile(row), s.dateColumn(), len(row.Cells) == len(s.columns)
	isLeftOut := len(row.Cells) <= len(s.columns) && !s.query.Where.Matches(row)
	isCaption := bytes.HasSuffix(bytes.TrimSpace(row.Cell(0)), []byte(":"))
	// A row of another table, or one with a stray separator, fills as many cells as a record, but in other places.
	isShifted := !fullWidth && p.filled > p.usual && slices.ContainsFunc(row.Cells, amount.IsNumber)
	switch {
	case isLeftOut || isCaption || p.word == vocab.SureTotal || p.filled == 0:
		return false
	case fullWidth && p.hasAmount && p.word == vocab.NoTotal && s.hasKey(row):
		return true
	case dates >= 0 && date.IsDate(row.Cell(dates)): // It has a date where the records do.
		isCutShort := 2*p.gaps <= p.usual && (p.filled > 2 || p.filled == 2 && dates == 0)
		return (p.hasAmount || isCutShort) && (p.word < vocab.LikelyTotal || p.gaps == 0)
	case dates >= 0: // It has none there.
		lacksOnlyDate := p.usual > 1 && (p.gaps == 0 || p.gaps == 1 && isEmpty(row.Cell(dates)))
		return p.word == vocab.NoTotal && p.hasAmount && lacksOnlyDate ||
			isShifted && slices.ContainsFunc(row.Cells, date.IsDate)
	case p.word == vocab.LikelyTotal || p.word == vocab.WeakTotal && p.gaps > 0:
		return false
	}
	lacksOnlyAmount := fullWidth && p.usual > 1 && p.gaps == 0
	return p.hasAmount && p.gaps <= max(1, p.usual/2) || isShifted || lacksOnlyAmount
}

// dateColumn returns the column that has the most dates, or -1 if none has a date in half of the records.
func (s *search) dateColumn() int {
	best := -1
	for i, c := range s.columns {
		if c.dates > 0 && 2*c.dates >= s.counted && (best < 0 || c.dates > s.columns[best].dates) {
			best = i
		}
	}
	return best
}

// isText reports whether a row may be a note for people. It has no amount, and either has another width than the
// header or fills only its first cell. With two columns, the latter may be a record whose amount is blank.
func (s *search) isText(row *scan.Row) bool {
	isFilled := func(cell []byte) bool { return !isEmpty(cell) }
	onlyFirstCell := len(s.columns) > 2 && !slices.ContainsFunc(row.Cells[1:], isFilled)
	return (len(row.Cells) != len(s.columns) || onlyFirstCell) && !s.hasAmount(row)
}
