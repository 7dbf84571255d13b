package layout

import (
	"slices"

	"hermes-tools/tallyseal/internal/contract"
	"hermes-tools/tallyseal/internal/scan"
)

// A Filter tests one column against a condition. Cells are compared trimmed and in any case.
type Filter struct {
	contract.Condition
	Index int    // It is the index of the column.
	Seen  []bool // It says which of the values some cell has had.

	loose   []string
	scratch []byte
	// A filtered column has few different cells, so nearly all the answers come from this cache.
	cache [256]answer
}

// An answer is kept for a short cell, which can be compared with no branch on its length.
type answer struct {
	cell  scan.Words
	meets uint8
}

func newFilter(column int, condition contract.Condition) *Filter {
	f := &Filter{Condition: condition, Index: column, Seen: make([]bool, len(condition.Values))}
	for _, value := range condition.Values {
		f.loose = append(f.loose, scan.Loose(value))
	}
	return f
}

// apply sets meets to 0 for each cell that does not meet the condition.
func (f *Filter) apply(cells [][]byte, meets []uint8) {
	for i := f.applyCached(cells, meets, 0); i < len(cells); i = f.applyCached(cells, meets, i+1) {
		found := f.test(cells[i])
		if meets[i] &= found; len(cells[i]) < scan.WordsSize {
			words := scan.ToWords(cells[i])
			f.cache[words.Slot()] = answer{words, found}
		}
	}
}

// applyCached returns the first cell, from the given one on, that it has no answer for.
func (f *Filter) applyCached(cells [][]byte, meets []uint8, from int) int {
	for i := from; i < len(cells); i++ {
		cell := cells[i]
		if len(cell) >= scan.WordsSize || cap(cell) < scan.WordsSize {
			return i
		}
		words := scan.LoadWords(cell)
		cached := &f.cache[words.Slot()]
		if words.Differ(cached.cell) != 0 {
			return i
		}
		meets[i] &= cached.meets
	}
	return len(cells)
}

func (f *Filter) test(cell []byte) uint8 {
	f.scratch = scan.AppendLoose(f.scratch[:0], cell)
	listed := false
	for i, value := range f.loose {
		if value == string(f.scratch) {
			f.Seen[i], listed = true, true
		}
	}
	if listed == f.Not {
		return 0
	}
	return 1
}

// Filters are conditions that a record has to meet all together.
type Filters []*Filter

var allMeet = slices.Repeat([]uint8{1}, scan.BatchSize)

// Test returns 1 for each record of a batch that meets the conditions, and 0 for the others.
// It uses the memory of meets and cells.
func (filters Filters) Test(b *scan.Batch, meets []uint8, cells [][]byte) []uint8 {
	meets = append(meets[:0], allMeet[:b.Len()]...)
	for _, f := range filters {
		f.apply(b.Column(cells, f.Index), meets)
	}
	return meets
}

// Meets reports whether one row meets the conditions.
func (filters Filters) Meets(cells [][]byte) bool {
	meets := []uint8{1}
	for _, f := range filters {
		f.apply([][]byte{Cell(cells, f.Index)}, meets)
	}
	return meets[0] == 1
}
