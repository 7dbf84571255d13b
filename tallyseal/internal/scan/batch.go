package scan

import (
	"fmt"
	"slices"

	"hermes-tools/tallyseal/internal/fault"
)

// BatchSize is the most records in a Batch.
const BatchSize = 1024

// A Batch is a run of data records. It and its cells are valid until the Consumer returns.
type Batch struct {
	Positions []Position // It has one for each record.
	// Failure is the earliest that Fail was given.
	Failure *Failure

	worker  *worker
	records []uint32 // These are the index of each record's first field.
	widths  []int    // These are each record's number of fields. It is empty while all have the usual number.
}

// Len returns the number of records.
func (b *Batch) Len() int { return len(b.records) }

// Column returns each record's cell in a column, in the memory of cells. A cell that a record lacks is empty.
func (b *Batch) Column(cells [][]byte, column int) [][]byte {
	w := b.worker
	cells = slices.Grow(cells[:0], b.Len())[:b.Len()]
	if len(b.widths) == 0 && column < w.scanner.width {
		cutColumn(cells, w.text, w.fields[min(column, len(w.fields)):], b.records)
	} else {
		for i, first := range b.records {
			if cells[i] = nil; column < b.width(i) {
				cells[i] = w.cell(w.text, int(first)+column)
			}
		}
	}
	w.unquote(cells)
	return cells
}

// cutColumn is not inlined, because it is faster with the registers to itself.
//
//go:noinline
func cutColumn(cells [][]byte, text []byte, fields, records []uint32) {
	for i, first := range records[:len(cells)] {
		cells[i] = text[fields[first] : fields[first+1]-1]
	}
}

func (b *Batch) width(i int) int {
	if len(b.widths) == 0 {
		return b.worker.scanner.width
	}
	return b.widths[i]
}

// Keep drops the records for which keep has 0 and not 1.
func (b *Batch) Keep(keep []uint8) {
	b.records, b.Positions = compact(b.records, keep), compact(b.Positions, keep)
	b.widths = compact(b.widths, keep)
}

// compact does not branch on keep, whose values are seldom predictable.
func compact[T any](items []T, keep []uint8) []T {
	n := 0
	for i, k := range keep[:len(items)] {
		items[n] = items[i]
		n += int(k)
	}
	return items[:n]
}

// Fail records a fault at record i, and drops the records from there on.
// So when a batch is read column by column, the fault that remains is that of the earliest record.
func (b *Batch) Fail(i int, f fault.Fault) {
	b.Failure = b.FailureAt(i, f)
	b.records, b.Positions, b.widths = b.records[:i], b.Positions[:i], b.widths[:min(i, len(b.widths))]
}

// FailureAt returns a fault as met at record i, and leaves the batch as it is.
func (b *Batch) FailureAt(i int, f fault.Fault) *Failure {
	return b.worker.fail(b.Positions[i], int(b.records[i]), f)
}

// RefuseShort fails, with the given code, at the first record that lacks a named column.
func (b *Batch) RefuseShort(code fault.Code) {
	s := b.worker.scanner
	if i := slices.IndexFunc(b.widths, func(width int) bool { return width < s.minWidth }); i >= 0 {
		b.Fail(i, fault.Fault{Code: code, Detail: s.describeWidth(b.widths[i])})
	}
}

func (s *Scanner) describeWidth(fields int) string {
	switch columns := len(s.Header); {
	case s.width > columns:
		return fmt.Sprintf("the first record has %d fields and then one more separator, and this one does not", columns)
	case fields > columns:
		const cause = "as when a field holds the separator without quotes"
		return fmt.Sprintf("the header has %d fields and this row has %d, %s", columns, fields, cause)
	default:
		return fmt.Sprintf("the header has %d fields and this row has %d", columns, fields)
	}
}
