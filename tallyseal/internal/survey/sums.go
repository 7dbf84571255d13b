package survey

import (
	"hermes-tools/tallyseal/internal/amount"
	"hermes-tools/tallyseal/internal/contract"
)

// A sumOf says of how many rows a row's amounts are the sum.
type sumOf uint8

const (
	noRows sumOf = iota
	oneRow       // This is weak evidence, since amounts often repeat.
	manyRows
)

// A runningSum adds up rows column by column.
type runningSum struct {
	rows int
	sums [contract.MaxSums]amount.Int
}

// A checkpoint is the state of the running sums at some place in the file, so the difference of two checkpoints is the
// sum of the rows between them. An export's own totals know nothing of the contract, so they may equal either sum.
type checkpoint struct {
	counted runningSum // It has the records that meet where, with the sign that negate gives them.
	written runningSum // It has all the records, as they are written.
}

// since compares amounts with the sum of the rows between an earlier checkpoint and this one.
func (c *checkpoint) since(earlier *checkpoint, amounts []amount.Int) sumOf {
	return max(c.counted.since(&earlier.counted, amounts), c.written.since(&earlier.written, amounts))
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

func (r *runningSum) since(earlier *runningSum, amounts []amount.Int) sumOf {
	if !equalsSums(amounts, func(i int) amount.Int { return r.sums[i].Sub(earlier.sums[i]) }) {
		return noRows
	}
	return sumOf(min(r.rows-earlier.rows, int(manyRows)))
}

// equalsSums reports whether each amount that is not zero equals the sum of its column, and there is at least one.
// A total may leave some columns empty.
func equalsSums(amounts []amount.Int, sum func(column int) amount.Int) (equal bool) {
	for i, value := range amounts {
		if value.IsZero() {
			continue
		}
		if value != sum(i) {
			return false
		}
		equal = true
	}
	return equal
}
