package scan

import (
	"bytes"
	"cmp"
	"fmt"

	"hermes-tools/tallyseal/internal/fault"
)

// BatchSize is the most records in a Batch.
const BatchSize = 1024

// A Batch is a run of data records. It is valid until the Consumer returns.
type Batch struct {
	// Cells has a slice for each of the Scanner's Columns, with a cell for each record.
	Cells [][][]byte
	First Position // the others follow it one by one

	rows []uint32
}

// Fail returns a fault as met at the batch's record i.
func (b *Batch) Fail(i int, f fault.Fault) *Failure {
	return &Failure{Fault: f, at: b.First + Position(i), row: int(b.rows[i])}
}

// A worker turns chunks into batches.
type worker struct {
	index
	scanner *Scanner
	consume Consumer
	ink     [256]bool // the bytes that no blank row has

	batch  Batch
	fields []uint32 // for each record of the batch, its first entry in fieldEnds
	starts []uint32 // and its offset
}

// A cursor is how far a worker is in its chunk.
type cursor struct {
	line, field int // in lineEnds and fieldEnds
	start       uint32
	rows        int
}

func newWorker(s *Scanner, consume Consumer) *worker {
	w := &worker{index: index{delimiter: s.delimiter}, scanner: s, consume: consume}
	for c := range w.ink {
		w.ink[c] = c != '"' && !isBlank([]byte{byte(c)}, s.delimiter)
	}
	w.batch.Cells = make([][][]byte, len(s.Columns))
	return w
}

func (w *worker) process(c chunk) (counts, *Failure) {
	text, unsound := soundPrefix(c.text, w.scanner.declared)
	code := w.build(text, allLines)
	if code != fault.StrayQuote {
		code = cmp.Or(unsound, code)
	}
	var at cursor
	first := Position(c.number) << 32
	w.batch.First = first
	for at.line < len(w.lineEnds) {
		misfit := w.gather(c, &at)
		if len(w.starts) > 0 {
			w.cutCells(text)
			if failure := w.consume(&w.batch); failure != nil {
				return counts{}, failure
			}
		}
		if w.batch.First += Position(len(w.starts)); misfit != nil {
			return counts{}, &Failure{Fault: *misfit, at: w.batch.First, row: at.rows}
		}
	}
	if code != "" {
		return counts{}, &Failure{Fault: fault.Fault{Code: code}, at: w.batch.First, row: at.rows}
	}
	return counts{records: int64(w.batch.First - first), rows: int64(at.rows)}, nil
}

// gather finds the records of the next batch. It stops before one that does not fit the header.
func (w *worker) gather(c chunk, from *cursor) (misfit *fault.Fault) {
	text, fieldEnds, lineEnds, width := c.text, w.fieldEnds, w.lineEnds, len(w.scanner.Header)
	fields, starts, rows := w.fields[:0], w.starts[:0], w.batch.rows[:0]
	at := *from
	for at.line < len(lineEnds) && len(starts) < BatchSize {
		end, last := lineEnds[at.line], at.field+width-1
		row := text[at.start:end]
		isData := int(at.start) < c.footerAt && (len(row) > 1 && (w.ink[row[0]] || w.ink[row[1]]) || !isBlank(row, w.delimiter))
		if last >= len(fieldEnds) || fieldEnds[last] != end {
			for last = at.field; fieldEnds[last] != end; {
				last++
			}
			if isData {
				misfit = misfitFault(row, last-at.field+1, width)
				break
			}
		}
		if isData {
			fields, starts, rows = append(fields, uint32(at.field)), append(starts, at.start), append(rows, uint32(at.rows))
		}
		next := uint32(pastLineEnd(text, int(end)))
		breaks := int(next - end) // CRLF has two entries
		at = cursor{line: at.line + breaks, field: last + breaks, start: next, rows: at.rows + 1}
	}
	w.fields, w.starts, w.batch.rows, *from = fields, starts, rows, at
	return misfit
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

func (w *worker) cutCells(text []byte) {
	for i, column := range w.scanner.Columns {
		cells, ends := w.batch.Cells[i][:0], w.fieldEnds[column:]
		for record, field := range w.fields {
			start := w.starts[record]
			if column > 0 {
				start = w.fieldEnds[int(field)+column-1] + 1
			}
			cells = append(cells, unquote(text[start:ends[field]], w.escapes))
		}
		w.batch.Cells[i] = cells
	}
}
