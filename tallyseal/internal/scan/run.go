package scan

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"hermes-tools/tallyseal/internal/fault"
)

// maxRecordSize bounds a record, and so a field, in bytes of UTF-8.
const maxRecordSize = 4 << 20

// A Consumer is given batches of records in the order of the file, one at a time.
// It stops the scan by returning a Failure.
type Consumer func(*Batch) *Failure

// A chunk is a run of whole rows.
type chunk struct {
	number   int
	text     []byte
	footerAt int // rows from this offset on are not data

	previous, consumed chan struct{} // in an ordered run, closed when the chunk before and this one are
}

// A run is the state that one scan's goroutines share.
type run struct {
	*Scanner
	stopped atomic.Bool

	reading turn
	readErr error

	cutting turn
	chunks  int
	held    heldChunks
	latest  chan struct{} // in an ordered run, that of the last chunk handed out

	mutex   sync.Mutex
	sizes   []counts // by chunk
	failure *Failure
}

// Run gives each data record to one of the consumers, which run in parallel.
//
// Each consumer's goroutine takes its turn to read a piece of the file, then its turn to decode
// the piece and cut it at a row's end, and then parses it on its own. So whatever hashes
// the file sees it in order and without a pause, and a piece stays in one core's cache.
func (s *Scanner) Run(footer Footer, consumers ...Consumer) (*Summary, error) {
	return (&run{Scanner: s}).scan(footer, consumers)
}

// RunInOrder is Run with the consumers called one at a time, in the order of the file. Reading and indexing stay parallel.
func (s *Scanner) RunInOrder(footer Footer, consumers ...Consumer) (*Summary, error) {
	r := &run{Scanner: s, latest: make(chan struct{})}
	close(r.latest)
	return r.scan(footer, consumers)
}

func (r *run) scan(footer Footer, consumers []Consumer) (*Summary, error) {
	r.held = heldChunks{Footer: footer, delimiter: r.delimiter}
	var running sync.WaitGroup
	var workers []*worker
	for _, consume := range consumers {
		w := newWorker(r.Scanner, consume)
		workers = append(workers, w)
		running.Go(func() { r.work(w) })
	}
	running.Wait()
	r.process(workers[0], r.held.chunks)
	return r.summary(), r.readErr
}

func (r *run) work(w *worker) {
	buffer := make([]byte, r.pieceSize)
	for spare := []byte(nil); !r.stopped.Load(); {
		spare = r.process(w, r.next(buffer, spare))
	}
}

// process returns a buffer that is free again, if there is one.
func (r *run) process(w *worker, chunks []chunk) (spare []byte) {
	for _, c := range chunks {
		size, failure := w.process(c)
		r.finish(c.number, size, failure)
		spare = c.text[:0]
	}
	return spare
}

// next reads a piece into buffer and its text into spare, and returns the chunks that are then ready.
func (r *run) next(buffer, spare []byte) []chunk {
	r.reading.take()
	if r.stopped.Load() {
		r.reading.end()
		return nil
	}
	piece, last, err := readPiece(r.file, buffer)
	r.readErr = err
	if last || err != nil {
		r.stopped.Store(true)
	}
	r.cutting.take() // before the next reader can
	r.reading.end()
	defer r.cutting.end()
	return r.cut(piece, last, spare)
}

func (r *run) cut(piece []byte, last bool, spare []byte) []chunk {
	text := slices.Grow(spare, len(r.rest)+len(piece)+2*slack)
	text = r.decoder.appendText(append(text, r.rest...), piece, last)
	if limit := maxRecordSize + len("\r\n"); len(text) > limit && wholeRows(text[:limit], r.delimiter) == 0 {
		r.finish(r.chunks, counts{}, &Failure{Fault: r.tooLong(text[:limit]), at: Position(r.chunks) << 32})
		r.chunks, r.rest = r.chunks+1, nil
		return nil
	}
	length, carried := len(text), false
	if !last {
		length, carried = r.held.carry(text[:wholeRows(text, r.delimiter)])
	}
	r.rest = append(r.rest[:0], text[length:]...)
	ready := r.held.add(chunk{number: r.chunks, text: text[:length], footerAt: length}, carried)
	r.chunks++
	if last {
		r.held.markFooter()
	}
	for i := 0; i < len(ready) && r.latest != nil; i++ {
		ready[i].previous, r.latest = r.latest, make(chan struct{})
		ready[i].consumed = r.latest
	}
	return ready
}

// A turn is a lock whose next holder stays awake, for about as long as a piece takes
// to read and decode. Nothing is hashed while a sleeping thread is woken.
type turn struct{ next, held sync.Mutex }

func (t *turn) take() {
	t.next.Lock()
	defer t.next.Unlock()
	for start := time.Now(); !t.held.TryLock(); {
		if time.Since(start) > 500*time.Microsecond {
			t.held.Lock()
			return
		}
	}
}

func (t *turn) end() { t.held.Unlock() }

func (r *run) tooLong(text []byte) fault.Fault {
	if endsQuoted(text, r.delimiter) {
		return fault.Fault{Code: fault.UnclosedQuote, Detail: fmt.Sprintf("a quote is not closed within the limit of %d MiB for a record", maxRecordSize>>20)}
	}
	return fault.Fault{Code: fault.RecordTooLong, Detail: fmt.Sprintf("it is longer than the limit of %d MiB", maxRecordSize>>20)}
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
		r.stopped.Store(true)
	}
}

func (r *run) summary() *Summary {
	total := counts{records: 1, rows: r.headerRow}
	for i, size := range r.sizes {
		r.sizes[i], total = total, counts{total.records + size.records, total.rows + size.rows}
	}
	return &Summary{Records: total.records - 1, Skipped: total.rows - total.records, Failure: r.failure, before: r.sizes}
}
