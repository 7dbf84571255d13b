package survey

import (
	"math/bits"

	"hermes-tools/tallyseal/internal/amount"
	"hermes-tools/tallyseal/internal/blocked"
	"hermes-tools/tallyseal/internal/tally"
	"hermes-tools/tallyseal/internal/vocab"
)

// These are the reasons for taking a row for a total.
const (
	byWord       = "it has a word for a total"
	byWordAndGap = "it has a word for a total, and lacks a date or another cell that records have"
	byWordAndSum = "it has a word for a total, and is the sum of the rows next to it"
	byGapAndSum  = "it lacks a cell that records have, and is the sum of the rows next to it"
	byOnlyAmount = "it has nothing but an amount"
	bySumOfAll   = "it is the sum of all the others"
)

// totalRow returns the first counted row that looks like a total.
func (s *search) totalRow() doubt {
	if s.counted < 2 {
		return doubt{}
	}
	t, last := &s.totals, &s.totals.current.last
	footerRows := s.source.Contract.FooterRows
	lastIsData := footerRows != nil && *footerRows == 0
	var first *record
	var reason string
	consider := func(r *record, why string) {
		if why != "" && (r.number != last.number || !lastIsData) && (first == nil || r.number < first.number) {
			first, reason = r, why
		}
	}
	for _, c := range t.classes {
		t.compareWithBelow(c)
	}
	for _, c := range t.classes {
		consider(s.totalInClass(c))
	}
	if s.source.Complete {
		consider(&t.first, s.totalAtEnd(&t.first, false))
		consider(last, s.totalAtEnd(last, true))
	}
	if first == nil {
		return doubt{}
	}
	err := first.newError(blocked.TotalRow)
	err.Detail = "this row looks like a total: " + reason
	err.FooterRows = s.footerFrom(first.number, min(t.lastRegular+1, last.number))
	return doubt{err, s.selectTotals(first)}
}

// totalInClass has the rules that hold anywhere in the file, nearly all of which need two clues. It returns no reason
// if the rows of the class look like records.
func (s *search) totalInClass(c *class) (_ *record, reason string) {
	gaps, hasWord := s.unusualGaps(c), c.word != vocab.NoTotal
	lacksDate := !c.dated && 2*s.dated > s.counted-c.rows
	switch {
	case c.word == vocab.SureTotal && !c.dated && c.rows < s.counted:
		return &c.first, byWord
	case hasWord && (lacksDate || !c.dated && len(gaps) > 1):
		return &c.first, byWordAndGap
	case c.word >= vocab.LikelyTotal && s.hasTellingGap(c):
		return &c.first, byWordAndGap
	case len(gaps) > 1 && bits.OnesCount64(c.gaps) == len(s.columns)-len(s.query.Sums):
		return &c.first, byOnlyAmount
	case c.sumsOfMany == 0:
		return nil, ""
	case hasWord && s.mostAreSums(func(other shape) bool { return other.word == c.word && other.dated == c.dated }):
		return &c.firstSumOfMany, byWordAndSum
	case lacksDate && 2*c.sums > c.rows:
		return &c.firstSumOfMany, byGapAndSum
	}
	// A gap outside the key is common in records, so it needs a second gap, or a second row that is a sum.
	found := 0
	for _, column := range gaps {
		if !s.mostAreSums(func(other shape) bool { return other.hasGap(column) }) {
			continue
		}
		found++
		if s.query.IsKey(column) || c.sumsOfMany > 1 || found > 1 {
			return &c.firstSumOfMany, byGapAndSum
		}
	}
	return nil, ""
}

// hasTellingGap reports whether a class's gaps confirm its word for a total. With no date, any unusual gap will do.
// With a date, the class has to be the only one that lacks a key, or two other cells. Either way it has to have most
// of the rows with that word, or else the word is probably a name.
func (s *search) hasTellingGap(c *class) bool {
	found := 0
	for _, column := range s.unusualGaps(c) {
		if c.dated && s.columns[column].filled+c.rows != s.counted {
			continue
		}
		found++
		if !c.dated || s.query.IsKey(column) || found > 1 {
			rows, _ := s.countRows(func(other shape) bool { return other.word == c.word })
			return 2*c.rows > rows
		}
	}
	return false
}

// totalAtEnd has the rules for the first and the last counted row, where one clue can be enough.
func (s *search) totalAtEnd(r *record, isLast bool) (reason string) {
	sumOfOthers := func(i int) amount.Int { return s.source.Totals[i].Sub(r.amounts[i]) }
	isSumOfAll := s.counted > 2 && !r.negated && equalsSums(r.amounts, sumOfOthers)
	standsAlone := s.source.RowsWithKey(r.key) == 1 || tally.HasBlankCell(r.key) || !r.dated && 2*s.dated > s.counted
	gaps := len(s.unusualGaps(s.totals.classOf(r.shape)))
	switch {
	case r.word != vocab.NoTotal && (isSumOfAll || r.sumOf == manyRows && !r.dated):
		return byWordAndSum
	case r.word >= vocab.LikelyTotal && !r.dated && standsAlone:
		return byWord
	case isSumOfAll && (gaps > 0 || standsAlone && (isLast || !r.dated)):
		return bySumOfAll
	}
	return ""
}

// unusualGaps returns the columns that are empty in a class, but that most other records fill.
func (s *search) unusualGaps(c *class) (columns []int) {
	for i, column := range s.columns {
		if c.hasGap(i) && 2*column.filled > s.counted-c.rows {
			columns = append(columns, i)
		}
	}
	return columns
}

// mostAreSums reports whether most of the rows with some clue are also the sum of the rows next to them.
func (s *search) mostAreSums(hasClue func(shape) bool) bool {
	rows, sums := s.countRows(hasClue)
	return 2*sums > rows
}

func (s *search) countRows(hasClue func(shape) bool) (rows, sums int) {
	for _, c := range s.totals.classes {
		if hasClue(c.shape) {
			rows, sums = rows+c.rows, sums+c.sums
		}
	}
	return rows, sums
}
