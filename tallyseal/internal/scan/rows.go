package scan

import (
	"bytes"
	"fmt"
	"slices"

	"hermes-tools/tallyseal/internal/fault"
)

// gather finds the records of the next batch. It stops before a row that can be neither one nor skipped.
func (w *worker) gather() *fault.Fault {
	w.records = slices.Grow(w.records[:0], BatchSize)
	for {
		w.gatherPlain()
		if w.line == len(w.lines) || len(w.records) == BatchSize {
			return nil
		}
		start, after := w.fields[w.field], w.lines[w.line]
		row, fields := w.text[start:after-1], slices.Index(w.fields[w.field:], after)
		switch s := w.scanner; {
		case int(start) >= w.footerAt || isBlank(row, w.delimiter):
		case bytes.Equal(bytes.TrimPrefix(row, []byte(byteOrderMark)), s.headerLine):
			if !s.SkipRepeats {
				return &fault.Fault{Code: fault.RepeatedHeader}
			}
		case fields != s.Width || fields > len(s.Header) && row[len(row)-1] != w.delimiter:
			return s.misfit(row, fields)
		default:
			w.records = append(w.records, uint32(w.field))
		}
		lf := pastLineEnd(w.text, int(after)-1) - int(after)
		w.line, w.field, w.crlfs = w.line+1+lf, w.field+fields+lf, w.crlfs+lf
	}
}

// gatherPlain is gather's inner loop, for as long as it is plain to see that the rows are records.
func (w *worker) gatherPlain() {
	text, fields, lines, header := w.text[:w.footerAt], w.fields, w.lines, w.scanner.headerLine
	named, width := len(w.scanner.Header), w.scanner.Width // a field beyond the named ones is one byte: the line end
	records, n, line, field := w.records[:BatchSize], len(w.records), w.line, w.field
	for n < len(records) && line < len(lines) && field+named < len(fields) {
		start, after := int(fields[field]), int(lines[line])
		if int(fields[field+named])+width-named != after || after >= len(text) {
			break
		}
		maybeBlank := !w.ink[text[start]] && !w.ink[text[min(start+1, after-1)]]
		if maybeBlank || text[start] == header[0] && after-1-start == len(header) {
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

func (s *Scanner) misfit(row []byte, fields int) *fault.Fault {
	switch {
	case IsFence(row):
		return &fault.Fault{Code: fault.MarkdownFence}
	case s.Width > len(s.Header):
		return &fault.Fault{Code: fault.FieldCount,
			Detail: fmt.Sprintf("the first record has %d fields and then one more separator, and this one does not", len(s.Header))}
	}
	detail := fmt.Sprintf("the header has %d fields and this record has %d", s.Width, fields)
	if fields > s.Width {
		detail += ", as when a field holds the separator without quotes"
	}
	return &fault.Fault{Code: fault.FieldCount, Detail: detail}
}

// IsFence reports whether a line opens or closes a Markdown code block.
func IsFence(line []byte) bool {
	line = bytes.TrimSpace(line)
	return bytes.HasPrefix(line, []byte("```")) || bytes.HasPrefix(line, []byte("~~~"))
}
