package tally

import (
	"slices"

	"hermes-tools/tallyseal/internal/contract"
	"hermes-tools/tallyseal/internal/scan"
)

// A Filter is the conditions of where or of negate. A record has to meet all of them.
type Filter []*Condition

// A Condition tests the cells of one column. They are compared trimmed and in any case.
type Condition struct {
	contract.Condition
	Index int    // Index is that of the column.
	Seen  []bool // Seen says, for each of Values, whether some cell has had it.

	looseValues []string
	looseCell   []byte
	// A filtered column has few different cells, so nearly all results come from this cache.
	cache [256]struct {
		cell  scan.Packed
		meets uint8
	}
}

// newFilter takes a column's index for each condition, and returns the indexes that remain.
func newFilter(conditions contract.Conditions, columns []int) (f Filter, rest []int) {
	for i, condition := range conditions.List() {
		c := &Condition{Condition: condition, Index: columns[i], Seen: make([]bool, len(condition.Values))}
		for _, value := range condition.Values {
			c.looseValues = append(c.looseValues, scan.Loose(value))
		}
		f = append(f, c)
	}
	return f, columns[len(f):]
}

var allOnes = slices.Repeat([]uint8{1}, scan.BatchSize)

// test returns 1 for each record of a batch that meets the filter, and 0 for the others. With numbers in place of
// booleans, callers need not branch. It uses the memory of meets and cells.
func (f Filter) test(b *scan.Batch, meets []uint8, cells [][]byte) []uint8 {
	meets = append(meets[:0], allOnes[:b.Len()]...)
	for _, c := range f {
		for i, cell := range b.Column(cells, c.Index) {
			meets[i] &= c.test(cell)
		}
	}
	return meets
}

// Matches reports whether one row meets the filter.
func (f Filter) Matches(row *scan.Row) bool {
	meets := uint8(1)
	for _, c := range f {
		meets &= c.test(row.Cell(c.Index))
	}
	return meets == 1
}

func (c *Condition) test(cell []byte) uint8 {
	if len(cell) >= scan.PackedSize || cap(cell) < scan.PackedSize {
		return c.compare(cell)
	}
	packed := scan.Pack(cell)
	cached := &c.cache[(packed.A+3*packed.B+5*packed.C)*0x9e3779b97f4a7c15>>56] // This is Fibonacci hashing.
	if packed.Diff(cached.cell) != 0 {
		cached.cell, cached.meets = packed, c.compare(cell)
	}
	return cached.meets
}

func (c *Condition) compare(cell []byte) uint8 {
	c.looseCell = scan.AppendLoose(c.looseCell[:0], cell)
	listed := false
	for i, value := range c.looseValues {
		if value == string(c.looseCell) {
			c.Seen[i], listed = true, true
		}
	}
	if listed == c.Not {
		return 0
	}
	return 1
}
