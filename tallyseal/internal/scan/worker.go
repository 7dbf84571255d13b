package scan

import (
	"bytes"
	"slices"

	"hermes-tools/tallyseal/internal/fault"
)

// A worker turns chunks into batches.
type worker struct {
	cursor
	consume Consumer
	batch   Batch
	recent  []chunk // These are the latest that it has read, which are kept for the Sample.

	// startsRecord has the bytes that can be neither in a blank row nor in a byte order mark before a header.
	startsRecord [256]bool
}

func newWorker(s *Scanner, consume Consumer) *worker {
	w := &worker{cursor: newCursor(s), consume: consume}
	for c := range w.startsRecord {
		w.startsRecord[c] = c != '"' && !isBlank([]byte{byte(c)}, s.delimiter)
	}
	w.startsRecord[byteOrderMark[0]], w.startsRecord[byteOrderMark[1]] = false, false
	w.batch = Batch{worker: w, Positions: make([]Position, BatchSize), records: make([]uint32, BatchSize)}
	return w
}

func (w *worker) process(c chunk) (counts, *Failure) {
	sound, code := w.indexSound(c.text)
	if c.previous != nil {
		<-c.previous
		defer close(c.consumed)
	}
	w.start(c)
	b, next := &w.batch, c.first()
	for !w.done() {
		misfit := w.gather()
		b.Positions, w.unescaped = b.Positions[:b.Len()], w.unescaped[:0]
		for i := range b.Positions {
			b.Positions[i] = next + Position(i)
		}
		next += Position(b.Len())
		if w.consume(b); b.Failure != nil {
			return counts{}, b.Failure
		} else if misfit != nil {
			return counts{}, w.fail(next, w.field, *misfit)
		}
	}
	if code != "" {
		return counts{}, w.fail(next, w.field, fault.Fault{Code: code, Column: w.lastColumn(len(sound))})
	}
	return counts{records: int64(next - c.first()), rows: int64(w.row())}, nil
}

// indexSound indexes text as far as it is sound, and returns that part and the first fault in it or at its end.
func (w *worker) indexSound(text []byte) ([]byte, fault.Code) {
	quoting := w.build(text, allLines)
	if !w.nul && !w.nonASCII {
		return text, quoting
	}
	sound, unsound := soundPrefix(text, w.nul, w.scanner.declared)
	switch {
	case unsound == "":
		return text, quoting
	case w.build(sound, allLines) == fault.StrayQuote:
		return sound, fault.StrayQuote
	}
	return sound, unsound
}

// gather finds the records of the next batch. It stops before a row that is no record and cannot be skipped.
func (w *worker) gather() *fault.Fault {
	b, s := &w.batch, w.scanner
	b.records, b.widths, b.Failure = b.records[:0], b.widths[:0], nil
	for {
		w.gatherPlain()
		if len(b.widths) > 0 {
			b.fillWidths()
		}
		if w.done() || b.Len() == BatchSize {
			return nil
		}
		line, fields, kind := w.peek()
		switch {
		case kind == repeatedHeader && !s.SkipRepeats:
			return &fault.Fault{Code: fault.RepeatedHeader}
		case kind != record:
		case fields != s.width && IsFence(line):
			return &fault.Fault{Code: fault.MarkdownFence}
		case fields > len(s.Header) && (fields != s.width || line[len(line)-1] != s.delimiter):
			return &fault.Fault{Code: fault.FieldCount, Detail: s.describeWidth(fields)}
		default:
			if fields != s.width {
				b.fillWidths()
				b.widths = append(b.widths, fields)
			}
			b.records = append(b.records, uint32(w.field))
		}
		w.advance(fields)
	}
}

func (b *Batch) fillWidths() {
	for len(b.widths) < b.Len() {
		b.widths = append(b.widths, b.worker.scanner.width)
	}
}

// gatherPlain is gather's inner loop, for as long as the rows are plainly records of the usual width.
func (w *worker) gatherPlain() {
	text, fields, lines, header := w.text[:w.footerAt], w.fields, w.lines, w.scanner.headerLine
	width := w.scanner.width
	columns := min(width, len(w.scanner.Header)) // A field beyond these is one byte, the line end.
	records, n, line, field := w.batch.records[:BatchSize], w.batch.Len(), w.line, w.field
	for n < len(records) && line < len(lines) && field+columns < len(fields) {
		start, after := int(fields[field]), int(lines[line])
		if int(fields[field+columns])+width-columns != after || after >= len(text) {
			break
		}
		maybeBlank := !w.startsRecord[text[start]] && !w.startsRecord[text[min(start+1, after-1)]]
		if maybeBlank || text[start] == header[0] && after-1-start == len(header) {
			break
		}
		records[n], n, line, field = uint32(field), n+1, line+1, field+width
		if text[after] == '\n' && text[after-1] == '\r' {
			line, field = line+1, field+1
		}
	}
	w.crlfs += line - w.line - (n - w.batch.Len())
	w.batch.records, w.line, w.field = records[:n], line, field
}

// lastColumn names the column in which the index breaks off, if it is a wanted one.
func (w *worker) lastColumn(indexed int) string {
	fields, _ := slices.BinarySearch(w.fields[w.field:], uint32(indexed)+1)
	if i := slices.Index(w.scanner.Columns, fields-1); i >= 0 {
		return w.scanner.wanted[i].Name
	}
	return ""
}

// fail places a fault at the row that begins with the given field.
func (w *worker) fail(at Position, field int, f fault.Fault) *Failure {
	c := w.cursor
	for c.start(c.chunk); !c.done() && c.field < field; {
		_, fields, _ := c.peek()
		c.advance(fields)
	}
	failure := &Failure{Fault: f, Place: Place{at, c.row()}}
	if !c.done() {
		line, _, _ := c.peek()
		failure.Fault.Line, failure.Fault.FooterRows = string(line), c.rowsLikeFooter()
	}
	return failure
}

// rowsLikeFooter counts the chunk's remaining rows. It returns 0 if one after the first looks like a record,
// having the usual width and a digit in the last wanted column.
func (c *cursor) rowsLikeFooter() (rows int) {
	s := c.scanner
	for !c.done() {
		_, fields, kind := c.peek()
		if last := len(s.Columns) - 1; rows > 0 && kind == record && fields == s.width && last >= 0 &&
			s.Columns[last] < fields && bytes.ContainsAny(c.cell(c.text, c.field+s.Columns[last]), "0123456789") {
			return 0
		} else if kind != blank {
			rows++
		}
		c.advance(fields)
	}
	return rows
}

// IsFence reports whether a line opens or closes a Markdown code block.
func IsFence(line []byte) bool {
	line = bytes.TrimSpace(line)
	return bytes.HasPrefix(line, []byte("```")) || bytes.HasPrefix(line, []byte("~~~"))
}
