package scan

import (
	"cmp"
	"fmt"
	"sync"
	"sync/atomic"

	"hermes-tools/tallyseal/internal/fault"
)

// MaxRecordSize bounds a record, and so a field, in bytes of UTF-8.
const MaxRecordSize = 4 << 20

// A Consumer is given batches of records in the order of the file, one at a time.
// It stops the scan by returning a Failure.
type Consumer func(*Batch) *Failure

// A Position orders records while their numbers are still unknown: the
// chunk in the upper half, and the record within it in the lower.
type Position uint64

// A Failure is a fault and where it was met.
type Failure struct {
	Fault fault.Fault
	at    Position
	row   int // within the chunk
}

// Compare orders failures as in the file.
func (f *Failure) Compare(g *Failure) int { return cmp.Compare(f.at, g.at) }

// A Summary is the outcome of a scan.
type Summary struct {
	Records int64    // data records
	Skipped int64    // titles, blank rows and footers
	Failure *Failure // the first in the file; the counts are then incomplete

	before []counts // for each chunk, what precedes it
}

type counts struct{ records, rows int64 }

// Record returns the number of the record at a position.
func (s *Summary) Record(at Position) int64 { return s.before[at>>32].records + int64(uint32(at)) + 1 }

// Fault returns a failure's fault with its record and row.
func (s *Summary) Fault(f *Failure) *fault.Fault {
	located := f.Fault
	located.Record, located.Row = s.Record(f.at), s.before[f.at>>32].rows+int64(f.row)+1
	return &located
}

// A chunk is a run of whole rows.
type chunk struct {
	number   int
	text     []byte
	footerAt int // rows from this offset on are not data
}

// A run is the state that one scan's goroutines share.
type run struct {
	*Scanner
	queue  chan chunk
	spare  chan []byte
	failed atomic.Bool

	mutex   sync.Mutex
	sizes   []counts // by chunk
	failure *Failure
}

// Run gives each data record to one of the consumers, which run in parallel.
//
// The calling goroutine reads, so whatever hashes the file runs on it without a pause.
// It serves the first consumer only when the others fall behind.
func (s *Scanner) Run(footer Footer, consumers ...Consumer) (*Summary, error) {
	backlog := 0
	if len(consumers) > 1 {
		backlog = len(consumers) + 2
	}
	r := &run{Scanner: s, queue: make(chan chunk, backlog), spare: make(chan []byte, 2*backlog+1)}
	var helpers sync.WaitGroup
	for _, consume := range consumers[1:] {
		helpers.Go(func() {
			w := newWorker(s, consume)
			for c := range r.queue {
				r.process(w, c)
			}
		})
	}
	own := newWorker(s, consumers[0])
	err := r.read(footer, func(c chunk) {
		select {
		case r.queue <- c:
		default:
			r.process(own, c)
		}
	})
	close(r.queue)
	helpers.Wait()
	return r.summary(), err
}

// read cuts the file into chunks until it ends or a fault is known.
func (r *run) read(footer Footer, dispatch func(chunk)) error {
	held := heldChunks{Footer: footer, delimiter: r.delimiter, release: dispatch}
	var text []byte
	for number := 0; !r.failed.Load(); {
		var done bool
		var err error
		size := min(max(r.chunkSize, 2*len(text)), MaxRecordSize+slack)
		if text, done, err = r.text.fill(text, size); err != nil {
			return err
		}
		if done {
			held.add(chunk{number, text, len(text)})
			held.markFooter()
			break
		}
		length := wholeRows(text, r.delimiter)
		if length == 0 && size > MaxRecordSize {
			r.finish(number, counts{}, &Failure{Fault: r.tooLong(text), at: Position(number) << 32})
		}
		if length > 0 {
			whole := chunk{number, text[:length], length}
			text, number = append(r.spareBuffer(), text[length:]...), number+1
			held.add(whole)
		}
	}
	held.releaseAll()
	return nil
}

func (r *run) tooLong(text []byte) fault.Fault {
	if endsQuoted(text, r.delimiter) {
		return fault.Fault{Code: fault.UnclosedQuote, Detail: fmt.Sprintf("a quote is not closed within the limit of %d MiB for a record", MaxRecordSize>>20)}
	}
	return fault.Fault{Code: fault.RecordTooLong, Detail: fmt.Sprintf("it is longer than the limit of %d MiB", MaxRecordSize>>20)}
}

func (r *run) spareBuffer() []byte {
	select {
	case buffer := <-r.spare:
		return buffer
	default:
		return nil
	}
}

func (r *run) process(w *worker, c chunk) {
	size, failure := w.process(c)
	r.finish(c.number, size, failure)
	select {
	case r.spare <- c.text[:0]:
	default:
	}
}

func (r *run) finish(number int, size counts, failure *Failure) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for len(r.sizes) <= number {
		r.sizes = append(r.sizes, counts{})
	}
	r.sizes[number] = size
	if failure != nil && (r.failure == nil || failure.Compare(r.failure) < 0) {
		r.failure = failure
		r.failed.Store(true)
	}
}

func (r *run) summary() *Summary {
	total := counts{records: 1, rows: r.headerRow}
	for i, size := range r.sizes {
		r.sizes[i], total = total, counts{total.records + size.records, total.rows + size.rows}
	}
	return &Summary{Records: total.records - 1, Skipped: total.rows - total.records, Failure: r.failure, before: r.sizes}
}
