package doubt

import (
	"bytes"

	"hermes-tools/tallyseal/internal/amount"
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
	s.amounts = append(s.amounts[:0], r.amounts...)
	if r.kind.word != noWord {
		s.label = append(s.label[:0], r.Cells[r.label]...)
	}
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
