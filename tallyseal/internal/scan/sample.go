package scan

import (
	"cmp"
	"slices"
)

// maxSampleSize limits the text that is looked at, at each end of a file whose records are very long.
const maxSampleSize = 4 << 20

// A Sample asks to see whole rows, one at a time and in order, beside the consumers that get their batches.
type Sample struct {
	// Records is how many first and how many last records it gets at least. With AllRecords it gets every row.
	Records int
	See     func(*Row)
}

// AllRecords is the Records of a Sample that leaves nothing out.
const AllRecords = -1

// A Row is a record or a row of the footer. It is valid until See returns.
type Row struct {
	Place
	Line     []byte
	Cells    [][]byte
	InFooter bool
	// AfterBreak means that it follows a blank row or a repeated header.
	AfterBreak bool
}

// A sampler shows the first chunks to a Sample as they are cut, and the last ones when the run is over.
// It borrows the cursor of a worker that is between chunks.
type sampler struct {
	Sample
	row     Row
	records int64
	size    int
}

func (s *Sample) hasEnough(records int64, size int) bool {
	return s.Records != AllRecords && (records >= int64(s.Records) || size >= maxSampleSize)
}

func (s *sampler) showFirst(idle *cursor, chunks []chunk) {
	for i, c := range chunks {
		if !s.hasEnough(s.records, s.size) {
			s.show(idle, c)
			chunks[i].shown = true
		}
	}
}

// showLast picks from the chunks that the workers have kept. After a failure it takes only the one that failed.
func (s *sampler) showLast(idle *cursor, kept []chunk, summary *Summary) {
	slices.SortFunc(kept, func(a, b chunk) int { return cmp.Compare(a.number, b.number) })
	kept = slices.DeleteFunc(kept, func(c chunk) bool {
		return c.shown || summary.Failure != nil && c.number != summary.Failure.At.chunk()
	})
	for _, c := range kept[s.surplus(kept):] {
		s.show(idle, c)
	}
}

// surplus returns how many of the first chunks the sample can do without.
func (s *Sample) surplus(chunks []chunk) int {
	first, records, size := len(chunks), int64(0), 0
	for ; first > 0 && !s.hasEnough(records, size); first-- {
		records, size = records+chunks[first-1].records, size+len(chunks[first-1].text)
	}
	return first
}

func (s *sampler) show(c *cursor, whole chunk) {
	row, at := &s.row, whole.first()
	c.build(whole.text, allLines)
	for c.start(whole); !c.done(); {
		line, fields, kind := c.peek()
		if kind == record || kind == footer {
			row.Place, row.Line, row.InFooter = Place{at, c.row()}, line, kind == footer
			row.Cells, c.unescaped = c.cells(row.Cells[:0], c.text, c.field, fields), c.unescaped[:0]
			s.See(row)
		}
		if row.AfterBreak = kind == blank || kind == repeatedHeader; kind == record {
			at, s.records = at+1, s.records+1
		}
		c.advance(fields)
	}
	s.size += len(whole.text)
}
