package scan

const maxCarried = 32 << 10

// A Footer says which of a file's last records are not data. Blank rows do not count.
type Footer struct {
	Rows int
	// If may be nil. It is asked about up to Rows rows, from the last one back, and its first no ends the footer.
	If func(cells [][]byte) bool
}

// heldChunks keeps back the chunks that may hold the footer, until enough records have followed.
type heldChunks struct {
	Footer
	delimiter byte
	chunks    []chunk
	records   []int // It counts each chunk's records, no further than Rows.
	total     int
}

// carry returns the length of text without its last Rows records, if those are short. They can then wait
// for the next chunk and nothing need be held, so that a chunk is parsed by the core that has just read it.
func (h *heldChunks) carry(text []byte) (length int, carried bool) {
	if records, start := h.countLast(text); records == h.Rows && start > 0 && len(text)-start <= maxCarried {
		return start, true
	}
	return len(text), false
}

// countLast counts up to Rows records from the end of text, and returns where they begin.
func (h *heldChunks) countLast(text []byte) (records, start int) {
	if h.Rows == 0 {
		return 0, 0
	}
	for start = range lastRecords(text, h.delimiter) {
		if records++; records == h.Rows {
			break
		}
	}
	return records, start
}

// add returns the chunks that cannot hold the footer.
func (h *heldChunks) add(c chunk, carried bool) (released []chunk) {
	if carried {
		released = append(h.chunks, c)
		h.chunks, h.records, h.total = nil, nil, 0
		return released
	}
	records, _ := h.countLast(c.text)
	if records == 0 { // A million blank rows at the end need not be kept.
		return []chunk{c}
	}
	h.chunks, h.records, h.total = append(h.chunks, c), append(h.records, records), h.total+records
	for h.total-h.records[0] >= h.Rows {
		released = append(released, h.chunks[0])
		h.chunks, h.records, h.total = h.chunks[1:], h.records[1:], h.total-h.records[0]
	}
	return released
}

// markFooter is called at the end of the file. The footer stays in its chunks, so that its quotes
// are checked: a quote left open would else make the whole rest of the file one footer row.
func (h *heldChunks) markFooter() {
	x, left := index{delimiter: h.delimiter}, h.Rows
	for i := len(h.chunks) - 1; i >= 0; i-- {
		for start, row := range lastRecords(h.chunks[i].text, h.delimiter) {
			if cells, _, _ := x.firstRow(row); left == 0 || h.If != nil && !h.If(cells) {
				return
			}
			h.chunks[i].footerAt, left = start, left-1
		}
	}
}
