package scan

import (
	"bytes"

	"hermes-tools/tallyseal/internal/blocked"
)

// A position is a place between two rows, given as the number of records, rows and bytes before it.
type position struct{ records, rows, bytes int64 }

// A chunk is a stretch of whole rows, with the index of their fields.
type chunk struct {
	index
	start, end        position
	records           []record
	dataRecords       int // The records after these belong to the footer.
	narrowest, widest int // These are the least and the most fields that a record has.
}

// A record is a row of a chunk that is not skipped.
type record struct {
	field, width uint32 // These are the index of its first field, and its number of fields.
	row          uint32 // It counts the rows before it in the chunk.
}

// strayQuote returns the first record that has a stray quote, and the error, or else nil. A row of the footer may have
// one, unless the row has several lines: then a quote was left open, and has swallowed records.
func (c *chunk) strayQuote(s *Scanner) (record int, err *blocked.Error) {
	for i := 0; i < len(c.records) && len(c.quotes.strays) > 0; i++ {
		r := c.records[i]
		at, found := c.firstStray(c.fields[r.field], c.fields[r.field+r.width])
		if found && (i < c.dataRecords || bytes.ContainsAny(c.span(r.field, r.width), "\r\n")) {
			var row Row
			c.describe(&row, i)
			column := s.wantedName(c.fieldAt(at) - int(r.field))
			return i, row.Locate(blocked.Error{Code: blocked.StrayQuote, Column: column})
		}
	}
	return len(c.records), nil
}

// describe fills in row for record i, all but its cells.
func (c *chunk) describe(row *Row, i int) {
	r := c.records[i]
	row.Record, row.Number = c.start.records+int64(i)+1, c.start.rows+int64(r.row)+1
	row.Line, row.InFooter = c.span(r.field, r.width), i >= c.dataRecords
}

// eachRow calls see for each record and each row of the footer. The row is valid until see returns.
func (c *chunk) eachRow(minWidth int, see func(*Row)) {
	var row Row
	for i, r := range c.records {
		c.describe(&row, i)
		c.unescaped = c.unescaped[:0]
		row.Cells, row.Short = c.cells(row.Cells, r.field, r.width), int(r.width) < minWidth
		see(&row)
	}
}
