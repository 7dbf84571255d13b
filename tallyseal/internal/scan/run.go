package scan

import "hermes-tools/tallyseal/internal/blocked"

// A scan keeps a sample of rows from each end of the file. It has at least SampleRecords records at each, or
// maxSampleBytes if the records are very long.
const (
	SampleRecords  = 1000
	maxSampleBytes = 4 << 20
)

// Options say how to run a scan.
type Options struct {
	FooterRows int // FooterRows is how many last rows are not data. Blank rows do not count.
	// SkipRepeats skips rows that repeat the header, as in files that were joined. Otherwise they are an error.
	SkipRepeats bool
	// InOrder calls the consumers one at a time and in the order of the file, while the next chunk is being read.
	InOrder bool
}

// A Summary is what a scan has found.
type Summary struct {
	Records int64 // Records counts the data records.
	Skipped int64 // Skipped counts titles, blank rows, repeated headers and the footer.
	// SampledEnd reports whether the sample ends with the last row that can be read. It may not after an error.
	SampledEnd bool

	sample   []*chunk
	minWidth int
}

// Sample calls see, in order, for the rows at the start and the end of the file, including the footer. After an
// error they include the rows around it. Each row is valid until see returns.
func (s *Summary) Sample(see func(*Row)) {
	for _, c := range s.sample {
		c.eachRow(s.minWidth, see)
	}
}

// Run gives each data record to one of the consumers, each of which has a goroutine of its own. The error is the
// first in the file, however many consumers there are. There is a Summary even then, but its counts are incomplete.
func (s *Scanner) Run(o Options, consumers ...Consumer) (*Summary, error) {
	var workers []*worker
	for _, consumer := range consumers {
		b := &Batch{scanner: s, Records: make([]int64, BatchSize), fields: make([]uint32, BatchSize)}
		workers = append(workers, &worker{consume: func(c *chunk) *blocked.Error { return b.consume(c, consumer) }})
	}
	return s.run(o, workers)
}

// EachRow calls see, in order, for every record and every row of the footer. Each row is valid until see returns.
func (s *Scanner) EachRow(o Options, see func(*Row)) error {
	consume := func(c *chunk) *blocked.Error {
		c.eachRow(s.minWidth, see)
		return nil
	}
	o.InOrder = true
	_, err := s.run(o, []*worker{{consume: consume}, {consume: consume}})
	return err
}
