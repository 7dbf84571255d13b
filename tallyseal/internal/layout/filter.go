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

type answer struct {
	cell  []byte
	known bool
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
	for i, cell := range cells {
		hash := uint8(len(cell))
		if len(cell) > 0 {
			hash += 7*cell[0] + 29*cell[len(cell)/2] + 83*cell[len(cell)-1]
		}
		cached := &f.cache[hash]
		if !cached.known || string(cached.cell) != string(cell) {
			*cached = answer{append(cached.cell[:0], cell...), true, f.test(cell)}
		}
		meets[i] &= cached.meets
	}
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
