package scan

import (
	"bytes"
	"fmt"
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
	ink     [256]bool // the bytes that no blank row has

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
		if w.batch.First += Position(len(w.records)); misfit != nil {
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
	failure := &Failure{Fault: f, at: at}
	for _, after := range w.lines {
		if after <= w.fields[field] && pastLineEnd(w.text, int(after)-1) == int(after) {
			failure.row++
		}
	}
	return failure
}

// gather finds the records of the next batch. It stops before one that does not fit the header.
func (w *worker) gather() (misfit *fault.Fault) {
	w.records = slices.Grow(w.records[:0], BatchSize)
	for w.gatherPlain(); w.line < len(w.lines) && len(w.records) < BatchSize; w.gatherPlain() {
		start, after := w.fields[w.field], w.lines[w.line]
		row, fields := w.text[start:after-1], slices.Index(w.fields[w.field:], after)
		if int(start) < w.footerAt && !isBlank(row, w.delimiter) {
			if width := len(w.scanner.Header); fields != width {
				return misfitFault(row, fields, width)
			}
			w.records = append(w.records, uint32(w.field))
		}
		lf := pastLineEnd(w.text, int(after)-1) - int(after)
		w.line, w.field, w.crlfs = w.line+1+lf, w.field+fields+lf, w.crlfs+lf
	}
	return nil
}

// gatherPlain is gather's inner loop, for as long as it is plain to see that the rows are records.
func (w *worker) gatherPlain() {
	text, fields, lines, width := w.text[:w.footerAt], w.fields, w.lines, len(w.scanner.Header)
	records, n, line, field := w.records[:BatchSize], len(w.records), w.line, w.field
	for n < len(records) && line < len(lines) && field+width < len(fields) {
		start, after := int(fields[field]), int(lines[line])
		if int(fields[field+width]) != after || after >= len(text) || !w.ink[text[start]] && !w.ink[text[min(start+1, after-1)]] {
			break
		}
		records[n], n, line, field = uint32(field), n+1, line+1, field+width
		if text[after] == '\n' && text[after-1] == '\r' {
			line, field = line+1, field+1
		}
	}
	w.crlfs += line - w.line - (n - len(w.records))
	w.records, w.line, w.field = records[:n], line, field
}

func misfitFault(row []byte, fields, width int) *fault.Fault {
	if IsFence(row) {
		return &fault.Fault{Code: fault.MarkdownFence}
	}
	return &fault.Fault{Code: fault.FieldCount, Detail: fmt.Sprintf("the header has %d fields and this record has %d", width, fields)}
}

// IsFence reports whether a line opens or closes a Markdown code block.
func IsFence(line []byte) bool {
	line = bytes.TrimSpace(line)
	return bytes.HasPrefix(line, []byte("```")) || bytes.HasPrefix(line, []byte("~~~"))
}

func (w *worker) cutCells() {
	for c, column := range w.scanner.Columns {
		cells := slices.Grow(w.batch.Cells[c][:0], len(w.records))[:len(w.records)]
		cutColumn(cells, w.text, w.fields[min(column, len(w.fields)):], w.records)
		if w.batch.Cells[c] = cells; w.quotes {
			w.unquote(cells)
		}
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
