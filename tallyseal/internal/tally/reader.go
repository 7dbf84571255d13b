package tally

import (
	"fmt"
	"slices"

	"hermes-tools/tallyseal/internal/amount"
	"hermes-tools/tallyseal/internal/blocked"
	"hermes-tools/tallyseal/internal/contract"
	"hermes-tools/tallyseal/internal/scan"
)

const maxKeySize = 8 << 10

// A batchReader takes the keys and amounts out of one batch after another, in the same memory.
// The source and the report are both read with it.
type batchReader struct {
	parser  *amount.Parser
	amounts []amount.Column // It has one for each sum.
	cells   [][]byte

	keyColumns [][][]byte // It has the cells of each column of the key.
	joined     keyBuffer
	normalize  func(keys [][]byte) [][]byte
}

func newBatchReader(c *contract.Contract, parser *amount.Parser) batchReader {
	return batchReader{
		parser:     parser,
		amounts:    make([]amount.Column, len(c.SumColumns())),
		cells:      make([][]byte, scan.BatchSize),
		keyColumns: make([][][]byte, len(c.GroupBy)),
		normalize:  newNormalizer(c),
	}
}

// joinKeys makes the batch's keys out of keyColumns.
func (r *batchReader) joinKeys(b *scan.Batch) [][]byte {
	keys := r.joined.join(r.keyColumns, b.Len())
	if i := slices.IndexFunc(keys, func(key []byte) bool { return len(key) > maxKeySize }); i >= 0 {
		detail := fmt.Sprintf("the key is longer than the limit of %d KiB", maxKeySize>>10)
		b.Fail(i, blocked.Error{Code: blocked.KeyTooLong, Detail: detail})
	}
	return keys
}

// newNormalizer returns a function that puts keys in the form in which the contract compares them.
func newNormalizer(c *contract.Contract) func(keys [][]byte) [][]byte {
	if c.Keys == "loose" {
		return new(keyBuffer).loosen
	}
	return func(keys [][]byte) [][]byte { return keys }
}

// readAmounts fills in r.amounts. A record in which all of the columns are empty is an error unless blankIsZero.
func (r *batchReader) readAmounts(b *scan.Batch, columns []int, names []string, blankIsZero bool) {
	for k, column := range columns {
		cells := b.Column(r.cells, column)
		if i, code := r.parser.ParseColumn(cells, &r.amounts[k]); code != "" {
			b.Fail(i, blocked.Error{Code: code, Column: names[k], Cell: string(cells[i])})
		}
	}
	if blankIsZero {
		return
	}
	blank := r.amounts[0].Empty
	for _, column := range r.amounts[1:] {
		blank = intersect(blank, column.Empty)
	}
	if len(blank) > 0 {
		cell := b.Column(r.cells, columns[0])[blank[0]]
		b.Fail(blank[0], blocked.Error{Code: blocked.EmptyAmount, Column: names[0], Cell: string(cell)})
	}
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
