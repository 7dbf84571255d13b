package doubt

import (
	"math/bits"
	"strings"

	"hermes-tools/tallyseal/internal/amount"
	"hermes-tools/tallyseal/internal/contract"
	"hermes-tools/tallyseal/internal/fault"
	"hermes-tools/tallyseal/internal/layout"
)

// The reasons for taking a row for a total.
const (
	byWord       = "it has a word for a total"
	byWordAndGap = "it has a word for a total, and lacks a date or another cell that records have"
	byWordAndSum = "it has a word for a total, and is the sum of the rows next to it"
	byGapAndSum  = "it lacks a cell that records have, and is the sum of the rows next to it"
	byBareAmount = "it has nothing but an amount"
	bySumOfAll   = "it is the sum of all the others"
)

// totalRow returns the first counted row that looks like a total.
func (s *Search) totalRow(counted *Counted) *Doubt {
	t := &s.totals
	if s.counted < 2 {
		return nil
	}
	var first *suspect
	var reason string
	last := &t.current.last
	consider := func(row *suspect, why string) {
		isSettled := row.index == last.index && s.contract.FooterRows != nil && s.contract.Footer() == 0
		if why != "" && !isSettled && (first == nil || row.index < first.index) {
			first, reason = row, why
		}
	}
	for _, c := range t.classes {
		t.endRunBelow(c)
	}
	for _, c := range t.classes {
		consider(s.judgeClass(c))
	}
	if counted != nil {
		consider(&t.first, s.judgeEnd(&t.first, counted, false))
		consider(last, s.judgeEnd(last, counted, true))
	}
	if first == nil {
		return nil
	}
	d := newDoubt(fault.TotalRow, first.place, first.line)
	d.Fault.Detail, d.Condition = "this row looks like a total: "+reason, s.pickOut(first)
	if rows := s.rows - first.index; first.index >= min(t.lastRegular+1, last.index) && rows <= contract.MaxFooterRows {
		d.Fault.FooterRows = rows
	}
	return d
}

// judgeClass looks for two signs together, anywhere in the file. It returns no reason if the rows look like records.
func (s *Search) judgeClass(c *class) (_ *suspect, reason string) {
	lacks := s.lacks(c)
	lacksDate := !c.dated && 2*s.dated > s.counted-c.rows
	switch {
	case c.word == certainWord && !c.dated && c.rows < s.counted:
		return &c.first, byWord
	case c.word != noWord && (lacksDate || !c.dated && len(lacks) > 1), c.word >= labelWord && s.isOnlyGap(c):
		return &c.first, byWordAndGap
	case c.matchingMany == 0:
		return &c.first, ""
	case c.word != noWord && s.mostlyMatch(func(k kind) bool { return k.word == c.word && k.dated == c.dated }):
		return &c.firstMatching, byWordAndSum
	case lacksDate && s.mostlyMatch(func(k kind) bool { return k == c.kind }):
		return &c.firstMatching, byGapAndSum
	}
	// A gap in a column other than a key needs a second gap, or a second matching row.
	telling := 0
	for _, i := range lacks {
		if s.mostlyMatch(func(k kind) bool { return k.gaps>>i&1 == 1 }) {
			if telling++; s.layout.IsKey(i) || c.matchingMany > 1 || telling > 1 {
				return &c.firstMatching, byGapAndSum
			}
		}
	}
	return &c.first, ""
}

// isOnlyGap reports whether a class alone lacks a key, or two other cells, and has most of the rows with its word.
// With no date, any one cell that most records have will do.
func (s *Search) isOnlyGap(c *class) bool {
	gaps := 0
	for _, i := range s.lacks(c) {
		if !c.dated || s.columns[i].filled+c.rows == s.counted {
			if gaps++; s.layout.IsKey(i) || !c.dated || gaps > 1 {
				rows, _ := s.countWith(func(k kind) bool { return k.word == c.word })
				return 2*c.rows > rows
			}
		}
	}
	return false
}

// mostlyMatch reports whether most of the rows with some sign are also the sum of the rows next to them.
func (s *Search) mostlyMatch(hasSign func(kind) bool) bool {
	rows, matching := s.countWith(hasSign)
	return 2*matching > rows
}

func (s *Search) countWith(hasSign func(kind) bool) (rows, matching int) {
	for _, c := range s.totals.classes {
		if hasSign(c.kind) {
			rows, matching = rows+c.rows, matching+c.matching
		}
	}
	return rows, matching
}

// judgeEnd looks at the first or the last counted row, where one sign can be enough.
func (s *Search) judgeEnd(row *suspect, counted *Counted, isLast bool) (reason string) {
	isSumOfAll := s.counted > 2 && !row.negated &&
		matches(row.amounts, func(i int) amount.Int { return counted.Totals[i].Sub(row.amounts[i]) })
	standsAlone := counted.Rows(row.key) == 1 || layout.HasBlankCell(row.key) || !row.dated && 2*s.dated > s.counted
	others, gaps := len(s.columns)-len(s.layout.Sums), len(s.lacks(s.totals.classOf(row.kind)))
	switch {
	case row.word != noWord && (isSumOfAll || row.match == manyRows && !row.dated):
		return byWordAndSum
	case row.word >= labelWord && !row.dated && standsAlone:
		return byWord
	case gaps > 1 && bits.OnesCount64(row.gaps) == others:
		return byBareAmount
	case isSumOfAll && (gaps > 0 || standsAlone && (isLast || !row.dated)):
		return bySumOfAll
	}
	return ""
}

// lacks returns those of a class's gaps that most other records have filled.
func (s *Search) lacks(c *class) (columns []int) {
	for i, column := range s.columns {
		if c.gaps>>i&1 == 1 && 2*column.filled > s.counted-c.rows {
			columns = append(columns, i)
		}
	}
	return columns
}

// pickOut returns a condition that rows like this one meet. A cell that all other records fill is the best,
// since labels vary from one total to the next.
func (s *Search) pickOut(row *suspect) contract.Condition {
	best := -1
	for i, c := range s.columns {
		if (row.gaps&^row.dashes)>>i&1 == 1 && c.filled > 0 && (best < 0 || c.filled > s.columns[best].filled) {
			best = i
		}
	}
	switch {
	case best >= 0 && (row.word == noWord || s.columns[best].filled+s.totals.classOf(row.kind).rows >= s.counted):
		return contract.Condition{Column: s.layout.Name(best), Values: []string{""}}
	case row.word != noWord:
		label := strings.TrimSpace(string(row.label))
		return contract.Condition{Column: s.layout.Name(row.column), Values: []string{label}}
	}
	return contract.Condition{}
}
