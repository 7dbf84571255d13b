package scan

import (
	"bytes"
	"slices"

	"hermes-tools/tallyseal/internal/fault"
)

// BatchSize is the most records in a Batch.
const BatchSize = 1024

// A Batch is a run of data records. It is valid until the Consumer returns.
type Batch struct {
	// Cells has a slice for each of the Scanner's Columns, with a cell for each record.
	Cells [][][]byte
	First Position // the others follow it one by one

	worker *worker
}

// Fail returns a fault as met at the batch's record i.
func (b *Batch) Fail(i int, f fault.Fault) *Failure {
	return b.worker.fail(b.First+Position(i), b.worker.records[i], f)
}

// A worker turns chunks into batches.
type worker struct {
	index
	scanner *Scanner
	consume Consumer
	ink     [256]bool // bytes that rule out a blank row, or a header after a byte order mark

	chunk
	line, field int // how far it is in the index
	crlfs       int
	records     []uint32 // the first field of each record of the batch
	batch       Batch
}

func newWorker(s *Scanner, consume Consumer) *worker {
	w := &worker{index: index{delimiter: s.delimiter}, scanner: s, consume: consume}
	w.fields, w.lines = make([]uint32, 0, s.pieceSize/4), make([]uint32, 0, s.pieceSize/8) // as growing would leave garbage
	for c := range w.ink {
		w.ink[c] = c != '"' && !isBlank([]byte{byte(c)}, s.delimiter)
	}
	w.ink[byteOrderMark[0]], w.ink[byteOrderMark[1]] = false, false
	w.batch = Batch{Cells: make([][][]byte, len(s.Columns)), worker: w}
	return w
}

func (w *worker) process(c chunk) (counts, *Failure) {
	sound, code := w.indexSound(c.text)
	if c.previous != nil {
		<-c.previous
		defer close(c.consumed)
	}
	first := Position(c.number) << 32
	w.chunk, w.line, w.field, w.crlfs, w.batch.First = c, 0, 0, 0, first
	for w.line < len(w.lines) {
		misfit := w.gather()
		w.cutCells()
		if failure := w.consume(&w.batch); failure != nil {
			return counts{}, failure
		}
		w.batch.First += Position(len(w.records))
		if misfit != nil {
			return counts{}, w.fail(w.batch.First, uint32(w.field), *misfit)
		}
	}
	if code != "" {
		return counts{}, w.fail(w.batch.First, uint32(w.field), fault.Fault{Code: code, Column: w.lastColumn(len(sound))})
	}
	return counts{records: int64(w.batch.First - first), rows: int64(w.line - w.crlfs)}, nil
}

// indexSound indexes text as far as it is sound, and returns that part and the first fault in it or at its end.
func (w *worker) indexSound(text []byte) ([]byte, fault.Code) {
	quoting := w.build(text, allLines)
	if w.plain {
		return text, quoting
	}
	sound, unsound := soundPrefix(text, w.scanner.declared)
	switch {
	case unsound == "":
		return text, quoting
	case w.build(sound, allLines) == fault.StrayQuote:
		return sound, fault.StrayQuote
	}
	return sound, unsound
}

// lastColumn names the column in which the index breaks off, if it is a wanted one.
func (w *worker) lastColumn(indexed int) string {
	fields, _ := slices.BinarySearch(w.fields[w.field:], uint32(indexed)+1)
	if i := slices.Index(w.scanner.Columns[:len(w.scanner.wanted)], fields-1); i >= 0 {
		return w.scanner.wanted[i]
	}
	return ""
}

// fail counts the rows before the one that begins with the given field.
func (w *worker) fail(at Position, field uint32, f fault.Fault) *Failure {
	f.AtEnd = !w.recordFollows(w.fields[field])
	failure := &Failure{Fault: f, at: at}
	for _, after := range w.lines {
		if after <= w.fields[field] && pastLineEnd(w.text, int(after)-1) == int(after) {
			failure.row++
		}
	}
	return failure
}

// recordFollows reports whether the chunk goes on, after the row at an offset,
// with one of the right width that has a digit in the last wanted column.
func (w *worker) recordFollows(offset uint32) bool {
	width, column := w.scanner.Width, w.scanner.Columns[len(w.scanner.Columns)-1]
	for i := 1; i < len(w.lines) && int(w.lines[i]) <= w.footerAt; i++ {
		first, _ := slices.BinarySearch(w.fields, w.lines[i-1])
		row := w.fields[first:]
		if row[0] > offset && width < len(row) && row[width] == w.lines[i] && bytes.ContainsAny(w.text[row[column]:row[column+1]], "0123456789") {
			return true
		}
	}
	return false
}

func (w *worker) cutCells() {
	for c, column := range w.scanner.Columns {
		cells := slices.Grow(w.batch.Cells[c][:0], len(w.records))[:len(w.records)]
		cutColumn(cells, w.text, w.fields[min(column, len(w.fields)):], w.records)
		if w.quotes {
			w.unquote(cells)
		}
		w.batch.Cells[c] = cells
	}
}

// cutColumn is faster with the registers to itself.
//
//go:noinline
func cutColumn(cells [][]byte, text []byte, fields, records []uint32) {
	for i, first := range records[:len(cells)] {
		cells[i] = text[fields[first] : fields[first+1]-1]
	}
}
