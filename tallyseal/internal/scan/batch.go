package scan

import (
	"cmp"
	"fmt"
	"slices"

	"hermes-tools/tallyseal/internal/blocked"
)

// BatchSize is the most records in a Batch.
const BatchSize = 1024

// A Batch is a run of data records. It and its cells are valid until the Consumer returns.
type Batch struct {
	Records []int64 // Records has the number of each record.
	// Err ends the scan. Fail sets it, and a Consumer may set it to an error that belongs to no record.
	Err *blocked.Error

	scanner *Scanner
	chunk   *chunk
	fields  []uint32 // It has the index of each record's first field.
}

// A Consumer is given one batch after another.
type Consumer func(*Batch)

// consume hands a chunk's data records to a consumer, up to the first error.
func (b *Batch) consume(c *chunk, consumer Consumer) *blocked.Error {
	b.chunk, b.Err = c, nil
	end, strayErr := c.strayQuote(b.scanner)
	end = min(end, c.dataRecords)
	for from := 0; from < end && b.Err == nil; from += BatchSize {
		records := c.records[from:min(from+BatchSize, end)]
		numbers, fields, first := b.Records[:len(records)], b.fields[:len(records)], c.start.records+int64(from)+1
		for i := range records {
			numbers[i], fields[i] = first+int64(i), records[i].field
		}
		b.Records, b.fields, c.unescaped = numbers, fields, c.unescaped[:0]
		b.refuseMalformed()
		consumer(b)
	}
	return cmp.Or(b.Err, strayErr)
}

// Len returns the number of records.
func (b *Batch) Len() int { return len(b.Records) }

// inChunk returns the index that record i has in the chunk.
func (b *Batch) inChunk(i int) int { return int(b.Records[i] - b.chunk.start.records - 1) }

func (b *Batch) width(i int) int { return int(b.chunk.records[b.inChunk(i)].width) }

// Column returns each record's cell in a column, using the memory of cells. A cell that a record lacks is empty.
func (b *Batch) Column(cells [][]byte, column int) [][]byte {
	c := b.chunk
	cells = slices.Grow(cells[:0], b.Len())[:b.Len()]
	if column < c.narrowest {
		cutColumn(cells, c.text, c.fields[column:], b.fields)
	} else {
		for i, first := range b.fields {
			cells[i] = nil
			if column < b.width(i) {
				cells[i] = c.span(first+uint32(column), 1)
			}
		}
	}
	c.unquote(cells)
	return cells
}

// cutColumn is not inlined, because it is faster with the registers to itself.
//
//go:noinline
func cutColumn(cells [][]byte, text []byte, offsets, fields []uint32) {
	for i, field := range fields[:len(cells)] {
		cells[i] = text[offsets[field] : offsets[field+1]-1]
	}
}

// Keep drops the records for which keep has 0 and not 1. It does not branch on them, since they are hard to predict.
func (b *Batch) Keep(keep []uint8) {
	numbers, fields, n := b.Records, b.fields, 0
	for i, k := range keep[:len(numbers)] {
		numbers[n], fields[n] = numbers[i], fields[i]
		n += int(k)
	}
	b.Records, b.fields = numbers[:n], fields[:n]
}

// Row returns the place and the text of record i, without its cells.
func (b *Batch) Row(i int) (row Row) {
	b.chunk.describe(&row, b.inChunk(i))
	return row
}

// Locate returns e with the place and the text of record i.
func (b *Batch) Locate(i int, e blocked.Error) *blocked.Error {
	row := b.Row(i)
	return row.Locate(e)
}

// Fail sets Err to an error at record i, and drops the records from there on. So when a batch is read column by
// column, the error that remains is that of the earliest record.
func (b *Batch) Fail(i int, e blocked.Error) {
	b.Err = b.Locate(i, e)
	b.Records, b.fields = b.Records[:i], b.fields[:i]
}

// RefuseShort fails, with the given code, at the first record that lacks a column that has a name.
func (b *Batch) RefuseShort(code blocked.Code) {
	s := b.scanner
	for i := 0; i < b.Len() && b.chunk.narrowest < s.minWidth; i++ {
		if b.width(i) < s.minWidth {
			b.Fail(i, blocked.Error{Code: code, Detail: s.describeWidth(b.width(i))})
		}
	}
}

// refuseMalformed fails at the first row that cannot be a record, whatever the contract says.
func (b *Batch) refuseMalformed() {
	s, c := b.scanner, b.chunk
	if c.narrowest > 1 && c.widest <= len(s.Header) {
		return
	}
	for i := 0; i < b.Len(); i++ {
		width := b.width(i)
		line := c.span(b.fields[i], uint32(width))
		switch {
		case width == 1 && IsMarkdownFence(line):
			b.Fail(i, blocked.Error{Code: blocked.MarkdownFence})
		case width > s.maxWidth, width > len(s.Header) && line[len(line)-1] != s.delimiter:
			b.Fail(i, blocked.Error{Code: blocked.FieldCount, Detail: s.describeWidth(width)})
		}
	}
}

func (s *Scanner) describeWidth(width int) string {
	columns := len(s.Header)
	if s.maxWidth > columns {
		return fmt.Sprintf("the first record has %d fields and then one more separator, and this one does not", columns)
	}
	text := fmt.Sprintf("the header has %d fields and this row has %d", columns, width)
	if width > columns {
		text += ", as when a field holds the separator without quotes"
	}
	return text
}
