package doubt

import (
	"slices"

	"hermes-tools/tallyseal/internal/amount"
)

// A match says of how many rows some amounts are the sum.
type match uint8

const (
	noRows match = iota
	oneRow
	manyRows
)

// A runningSum adds up rows column by column.
type runningSum struct {
	rows int
	sums []amount.Int
}

// A mark is the state of two running sums at some place in the file. The difference of two marks is the run of
// rows between them. An export's own totals know nothing of the contract, so they may match either sum.
type mark struct {
	counted runningSum // It has the records that meet where, with the sign that negate gives them.
	written runningSum // It has all the records, as they are written.
}

func newMark(sums int) mark {
	return mark{runningSum{sums: make([]amount.Int, sums)}, runningSum{sums: make([]amount.Int, sums)}}
}

func (m *mark) set(to *mark) {
	m.counted = runningSum{to.counted.rows, append(m.counted.sums[:0], to.counted.sums...)}
	m.written = runningSum{to.written.rows, append(m.written.sums[:0], to.written.sums...)}
}

// matchSince compares amounts with the rows between an earlier mark and this one.
func (m *mark) matchSince(earlier *mark, amounts []amount.Int) match {
	return max(m.counted.matchSince(&earlier.counted, amounts), m.written.matchSince(&earlier.written, amounts))
}

func (r *runningSum) add(amounts []amount.Int, negated bool) {
	r.rows++
	for i, value := range amounts {
		if negated {
			value = value.Neg()
		}
		r.sums[i] = r.sums[i].Add(value)
	}
}

func (r *runningSum) matchSince(earlier *runningSum, amounts []amount.Int) match {
	if !matches(amounts, func(i int) amount.Int { return r.sums[i].Sub(earlier.sums[i]) }) {
		return noRows
	}
	return match(min(r.rows-earlier.rows, int(manyRows)))
}

// matches compares the amounts that are not zero, of which there has to be one. A total may leave columns empty.
func matches(amounts []amount.Int, sum func(column int) amount.Int) bool {
	for i, value := range amounts {
		if !value.IsZero() && value != sum(i) {
			return false
		}
	}
	return slices.ContainsFunc(amounts, func(value amount.Int) bool { return !value.IsZero() })
}
