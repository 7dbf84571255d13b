package tally

import (
	"fmt"
	"slices"

	"hermes-tools/tallyseal/internal/amount"
	"hermes-tools/tallyseal/internal/contract"
	"hermes-tools/tallyseal/internal/fault"
	"hermes-tools/tallyseal/internal/layout"
	"hermes-tools/tallyseal/internal/scan"
)

const maxKeySize = 8 << 10

// A reader takes the keys and amounts out of one batch after another, in the same memory. Both files need one.
type reader struct {
	parser  *amount.Parser
	amounts []amount.Column
	cells   [][]byte
	blank   []int

	keyCells         [][][]byte
	loose            bool
	joined, loosened layout.KeyList
}

func newReader(c *contract.Contract, parser *amount.Parser) reader {
	return reader{
		parser:   parser,
		amounts:  make([]amount.Column, len(c.Summed())),
		cells:    make([][]byte, scan.BatchSize),
		keyCells: make([][][]byte, len(c.GroupBy)),
		loose:    c.Keys == "loose",
	}
}

// joinKeys makes keys of keyCells.
func (r *reader) joinKeys(b *scan.Batch) [][]byte {
	keys := r.joined.Join(r.keyCells, b.Len())
	if i := slices.IndexFunc(keys, func(key []byte) bool { return len(key) > maxKeySize }); i >= 0 {
		detail := fmt.Sprintf("the key is longer than the limit of %d KiB", maxKeySize>>10)
		b.Fail(i, fault.Fault{Code: fault.KeyTooLong, Detail: detail})
	}
	return keys
}

// normalize returns keys as the contract compares them.
func (r *reader) normalize(keys [][]byte) [][]byte {
	if r.loose {
		return r.loosened.Loosen(keys)
	}
	return keys
}

// readAmounts fills in amounts, and returns the records in which all of the columns are empty.
func (r *reader) readAmounts(b *scan.Batch, columns []int, names []string) (blank []int) {
	for k, column := range columns {
		cells := b.Column(r.cells, column)
		if i, code := r.parser.ParseAll(cells, &r.amounts[k]); code != "" {
			b.Fail(i, fault.Fault{Code: code, Column: names[k], Cell: string(cells[i])})
		}
	}
	// The last column was read no further than any other.
	r.blank = append(r.blank[:0], r.amounts[len(columns)-1].Empty...)
	for _, column := range r.amounts[:len(columns)-1] {
		r.blank = intersect(r.blank, column.Empty)
	}
	return r.blank
}

// intersect keeps the items of a that are also in b. Both are sorted.
func intersect(a, b []int) []int {
	return slices.DeleteFunc(a, func(item int) bool {
		for len(b) > 0 && b[0] < item {
			b = b[1:]
		}
		return len(b) == 0 || b[0] != item
	})
}
