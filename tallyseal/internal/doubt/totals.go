package doubt

import (
	"bytes"
	"math/bits"
	"strings"

	"hermes-tools/tallyseal/internal/amount"
	"hermes-tools/tallyseal/internal/contract"
	"hermes-tools/tallyseal/internal/fault"
	"hermes-tools/tallyseal/internal/layout"
	"hermes-tools/tallyseal/internal/scan"
)

// A total has three signs: a word, a gap where records have a key or a date, and an amount that is the sum of the rows
// just above or below it. A record can have any one of them by chance. So rows are sorted into classes by their
// word and gaps, and a matching amount counts only if most rows with that word or gap have one.

// maxClasses bounds the memory for a source whose rows have gaps in ever new places.
const maxClasses = 1024

type totalSearch struct {
	now mark
	// A total can be of the rows since any of these marks.
	file, section, sameKey, sameClass mark

	classes     map[kind]*class
	current     *class // It is the class of the last counted record.
	above       *class // It is the class of the record above the current run of one class.
	first       suspect
	lastRegular int // It is the index of the last row that has no sign of being a total.
}

// A class is the counted records of one kind.
type class struct {
	kind
	rows, matching, matchingMany int
	first, firstMatching, last   suspect
	afterLast                    mark
}

// isRegular reports whether a class has had so many rows, and so few matches, that it is no longer worth comparing.
func (c *class) isRegular() bool { return c.rows > 100+10*c.matching }

// A suspect is a copy of what is needed to judge a row and to show it.
type suspect struct {
	kind
	place            scan.Place
	index, column    int // The column is that of the label.
	line, key, label []byte
	amounts          []amount.Int
	negated          bool
	dashes           uint64
	match            match
}

func (s *suspect) set(r *row, m match) {
	s.kind, s.place, s.index, s.column, s.negated, s.match = r.kind, r.Place, r.index, r.label, r.negated, m
	s.dashes = r.dashes
	s.line, s.key = append(s.line[:0], r.Line...), append(s.key[:0], r.key...)
	s.label, s.amounts = append(s.label[:0], layout.Cell(r.Cells, r.label)...), append(s.amounts[:0], r.amounts...)
}

func (s *suspect) clone() suspect {
	c := *s
	c.line, c.key, c.label = bytes.Clone(s.line), bytes.Clone(s.key), bytes.Clone(s.label)
	c.amounts = append([]amount.Int(nil), s.amounts...)
	return c
}

func (t *totalSearch) start(sums int) {
	*t = totalSearch{classes: map[kind]*class{}, lastRegular: -1}
	for _, m := range []*mark{&t.now, &t.file, &t.section, &t.sameKey, &t.sameClass} {
		*m = newMark(sums)
	}
}

func (t *totalSearch) startSection() { t.section.set(&t.now) }

// endsRun compares amounts with the runs of rows that end just above them.
func (t *totalSearch) endsRun(amounts []amount.Int) (m match) {
	for _, since := range [...]*mark{&t.file, &t.section, &t.sameKey, &t.sameClass} {
		m = max(m, t.now.matchSince(since, amounts))
	}
	return m
}

func (t *totalSearch) seeLeftOut(r *row) { t.now.written.add(r.amounts, false) }

func (t *totalSearch) see(r *row) {
	c, m := t.classOf(r.kind), noRows
	if !c.isRegular() {
		m = t.endsRun(r.amounts)
		if c.rows > 0 {
			m = max(m, t.now.matchSince(&c.afterLast, r.amounts))
			t.endRunBelow(c)
		}
	}
	if t.current == nil || !bytes.Equal(r.key, t.current.last.key) {
		t.sameKey.set(&t.now)
	}
	if c != t.current {
		t.endRunBelow(t.above)
		t.above, t.current = t.current, c
		t.sameClass.set(&t.now)
	}
	t.now.counted.add(r.amounts, r.negated)
	t.now.written.add(r.amounts, false)
	if r.kind.word != noWord {
		t.startSection()
	} else if m != manyRows {
		t.lastRegular = r.index
	}

	c.last.set(r, noRows)
	if !c.isRegular() {
		c.afterLast.set(&t.now)
	}
	if c.rows++; c.rows == 1 {
		c.first = c.last.clone()
	}
	if t.now.counted.rows == 1 {
		t.first = c.first
	}
	c.noteMatch(m)
}

func (t *totalSearch) classOf(k kind) *class {
	if t.current != nil && t.current.kind == k {
		return t.current
	}
	if t.classes[k] == nil && len(t.classes) >= maxClasses {
		k.gaps = 0
	}
	if t.classes[k] == nil {
		t.classes[k] = &class{kind: k}
	}
	return t.classes[k]
}

// endRunBelow compares the last row of a class with the rows that have followed it, as if it were their heading.
func (t *totalSearch) endRunBelow(c *class) {
	if c != nil && !c.isRegular() {
		c.noteMatch(t.now.matchSince(&c.afterLast, c.last.amounts))
	}
}

// noteMatch records a match of the class's last row. Each row counts once.
func (c *class) noteMatch(m match) {
	if m <= c.last.match {
		return
	}
	if c.last.match == noRows {
		c.matching++
	}
	if c.last.match = m; m == manyRows {
		if c.matchingMany++; c.matchingMany == 1 {
			c.firstMatching = c.last.clone()
		}
	}
}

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
	gaps := bits.OnesCount64(lacks)
	lacksDate := !c.dated && 2*s.dated > s.counted-c.rows
	switch {
	case c.word == certainWord && !c.dated && c.rows < s.counted:
		return &c.first, byWord
	case c.word != noWord && lacksDate, !c.dated && (c.word == labelWord && gaps > 0 || c.word != noWord && gaps > 1):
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
	for i := range s.columns {
		if lacks>>i&1 == 1 && s.mostlyMatch(func(k kind) bool { return k.gaps>>i&1 == 1 }) {
			if telling++; s.layout.IsKey(i) || c.matchingMany > 1 || telling > 1 {
				return &c.firstMatching, byGapAndSum
			}
		}
	}
	return &c.first, ""
}

// mostlyMatch reports whether most of the rows with some sign are also the sum of the rows next to them.
func (s *Search) mostlyMatch(hasSign func(kind) bool) bool {
	rows, matching := 0, 0
	for _, c := range s.totals.classes {
		if hasSign(c.kind) {
			rows, matching = rows+c.rows, matching+c.matching
		}
	}
	return 2*matching > rows
}

// judgeEnd looks at the first or the last counted row, where one sign can be enough.
func (s *Search) judgeEnd(row *suspect, counted *Counted, isLast bool) (reason string) {
	isSumOfAll := s.counted > 2 && !row.negated &&
		matches(row.amounts, func(i int) amount.Int { return counted.Totals[i].Sub(row.amounts[i]) })
	standsAlone := counted.Rows(row.key) == 1 || layout.HasBlankCell(row.key) || !row.dated && 2*s.dated > s.counted
	others := len(s.columns) - len(s.layout.Sums)
	switch {
	case row.word != noWord && (isSumOfAll || row.match == manyRows && !row.dated):
		return byWordAndSum
	case row.word >= labelWord && !row.dated && standsAlone:
		return byWord
	case others > 1 && bits.OnesCount64(row.gaps) == others && bits.OnesCount64(s.lacks(s.totals.classOf(row.kind))) > 1:
		return byBareAmount
	case isSumOfAll && standsAlone && (isLast || !row.dated):
		return bySumOfAll
	}
	return ""
}

// lacks returns those of a class's gaps that most other records have filled.
func (s *Search) lacks(c *class) (columns uint64) {
	for i, column := range s.columns {
		if c.gaps>>i&1 == 1 && 2*column.filled > s.counted-c.rows {
			columns |= 1 << i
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
		return contract.Condition{Column: s.layout.Name(row.column), Values: []string{strings.TrimSpace(string(row.label))}}
	}
	return contract.Condition{}
}
