package survey

import (
	"bytes"

	"hermes-tools/tallyseal/internal/amount"
	"hermes-tools/tallyseal/internal/vocab"
)

// maxClasses bounds the memory for a source whose rows have gaps in ever new places.
const maxClasses = 1024

// A totalSearch gathers the evidence that some of the counted rows are totals. The rules in totalrules.go weigh it.
//
// There are three clues to a total: a word, a gap where records have a key or a date, and an amount that is the sum of
// the rows just above or below it. A record can have any one of them by chance. So rows are sorted into classes by
// their word and their gaps, and a sum counts as a clue only if most rows with that word or gap are sums too.
type totalSearch struct {
	now checkpoint
	// A total can be of the rows since the start of the file, or since one of these.
	sectionStart, keyStart, classStart checkpoint

	classes     map[shape]*class
	current     *class // It is the class of the last counted record.
	previous    *class // It is the class that was current before that one.
	first       record
	lastRegular int64 // It is the number of the last record that has no word for a total, and is no sum of many rows.
}

// A class is the counted records of one shape.
type class struct {
	shape
	rows             int
	sums, sumsOfMany int // These count the rows that are the sum of at least one row, and of several rows.

	first, firstSumOfMany, last record
	afterLast                   checkpoint
}

// isOrdinary reports whether a class has had so many rows, and so few sums, that it is no longer worth comparing.
func (c *class) isOrdinary() bool { return c.rows > 100+10*c.sums }

// startSection is called at a blank row, a heading or a total.
func (t *totalSearch) startSection() { t.sectionStart = t.now }

// sumOfAbove compares amounts with each stretch of rows that ends just above them.
func (t *totalSearch) sumOfAbove(amounts []amount.Int) (best sumOf) {
	var fileStart checkpoint
	for _, start := range [...]*checkpoint{&fileStart, &t.sectionStart, &t.keyStart, &t.classStart} {
		best = max(best, t.now.since(start, amounts))
	}
	return best
}

// add is given each counted record.
func (t *totalSearch) add(r *record) {
	c, above := t.classOf(r.shape), noRows
	if !c.isOrdinary() {
		above = t.sumOfAbove(r.amounts)
		if c.rows > 0 {
			above = max(above, t.now.since(&c.afterLast, r.amounts))
			t.compareWithBelow(c)
		}
	}
	if t.current == nil || !bytes.Equal(r.key, t.current.last.key) {
		t.keyStart = t.now
	}
	if c != t.current {
		t.compareWithBelow(t.previous)
		t.previous, t.current, t.classStart = t.current, c, t.now
	}
	t.now.counted.add(r.amounts, r.negated)
	t.now.written.add(r.amounts, false)
	if r.word != vocab.NoTotal {
		t.startSection()
	} else if above != manyRows {
		t.lastRegular = r.number
	}

	c.last.copyFrom(r)
	if !c.isOrdinary() {
		c.afterLast = t.now
	}
	if c.rows == 0 {
		c.first.copyFrom(r)
	}
	if t.first.number == 0 {
		t.first.copyFrom(r)
	}
	c.rows++
	c.lastIsSumOf(above)
}

func (t *totalSearch) classOf(s shape) *class {
	if t.current != nil && t.current.shape == s {
		return t.current
	}
	if t.classes[s] == nil && len(t.classes) >= maxClasses {
		s.gaps = 0
	}
	if t.classes[s] == nil {
		t.classes[s] = &class{shape: s}
	}
	return t.classes[s]
}

// compareWithBelow compares the last row of a class with the rows that have followed it, as if it were their heading.
func (t *totalSearch) compareWithBelow(c *class) {
	if c != nil && !c.isOrdinary() {
		c.lastIsSumOf(t.now.since(&c.afterLast, c.last.amounts))
	}
}

// lastIsSumOf notes the result of comparing the class's last row. A row counts once, however often it is compared.
func (c *class) lastIsSumOf(rows sumOf) {
	if rows <= c.last.sumOf {
		return
	}
	if c.last.sumOf == noRows {
		c.sums++
	}
	c.last.sumOf = rows
	if rows == manyRows {
		if c.sumsOfMany == 0 {
			c.firstSumOfMany.copyFrom(&c.last)
		}
		c.sumsOfMany++
	}
}
