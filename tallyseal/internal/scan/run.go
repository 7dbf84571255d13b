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

// A Consumer is given batches of records, one at a time. It stops the scan by failing a batch.
type Consumer func(*Batch)

// Options say how to run a scan.
type Options struct {
	Footer Footer
	Sample Sample
	// InOrder has the consumers called one at a time, in the order of the file. Reading and indexing stay parallel.
	InOrder bool
}

// A chunk is a run of whole rows.
type chunk struct {
	number   int
	text     []byte
	footerAt int   // The rows from this offset on are the footer.
	records  int64 // It is known once the chunk has been processed.
	shown    bool  // The Sample has seen it.

	// In an ordered run, these are closed when the chunk before and this one have been consumed.
	previous, consumed chan struct{}
}

func (c *chunk) first() Position { return Position(c.number) << 32 }

// A run is the state that one scan's goroutines share.
type run struct {
	*Scanner
	stopped atomic.Bool

	reading spinLock
	readErr error

	cutting spinLock
	chunks  int
	held    heldChunks
	sampler sampler
	latest  chan struct{} // In an ordered run, it is consumed of the last chunk that was handed out.

	mutex   sync.Mutex
	sizes   []counts // It has an entry for each chunk.
	failure *Failure
}

// Run gives each data record to one of the consumers, which run in parallel.
//
// Each consumer's goroutine takes its turn to read a piece of the file, then its turn to decode
// the piece and cut it at a row's end, and then parses it on its own. So whatever hashes
// the file sees it in order and without a pause, and a piece stays in one core's cache.
func (s *Scanner) Run(o Options, consumers ...Consumer) (*Summary, error) {
	r := &run{Scanner: s, held: heldChunks{Footer: o.Footer, delimiter: s.delimiter}}
	r.sampler.Sample = o.Sample
	if o.InOrder {
		r.latest = make(chan struct{})
		close(r.latest)
	}
	var running sync.WaitGroup
	var workers []*worker
	for _, consume := range consumers {
		w := newWorker(s, consume)
		workers = append(workers, w)
		running.Go(func() { r.work(w) })
	}
	running.Wait()
	if r.readErr != nil {
		return nil, r.readErr
	}
	r.process(workers[0], r.held.chunks)
	var kept []chunk
	for _, w := range workers {
		kept = append(kept, w.recent...)
	}
	summary := r.summary()
	r.sampler.showLast(&workers[0].cursor, kept, summary)
	return summary, nil
}

func (r *run) work(w *worker) {
	buffer := make([]byte, r.pieceSize)
	for !r.stopped.Load() {
		r.process(w, r.next(w, buffer))
	}
}

func (r *run) process(w *worker, chunks []chunk) {
	for _, c := range chunks {
		size, failure := w.process(c)
		r.finish(c.number, size, failure)
		c.records = size.records
		w.recent = append(w.recent, c)
	}
}

// recycle forgets the chunks that the sample will not need, and returns the memory of one of them, if any.
func (w *worker) recycle(sample *Sample) (spare []byte) {
	from, to := 0, len(w.recent)
	switch {
	case to > 0 && w.recent[to-1].records == 0:
		from = to - 1
	case sample.Records != AllRecords: // A sample of all records has seen them already.
		to = sample.surplus(w.recent)
	}
	if from < to {
		spare = w.recent[to-1].text[:0]
		w.recent = slices.Delete(w.recent, from, to)
	}
	return spare
}

// next reads a piece into buffer, and returns the chunks that are then ready.
func (r *run) next(w *worker, buffer []byte) []chunk {
	spare := w.recycle(&r.sampler.Sample)
	r.reading.lock()
	if r.stopped.Load() {
		r.reading.unlock()
		return nil
	}
	piece, last, err := readPiece(r.file, buffer)
	r.readErr = err
	if last || err != nil {
		r.stopped.Store(true)
	}
	r.cutting.lock() // It is taken before the next reader can, which keeps the pieces in order.
	r.reading.unlock()
	defer r.cutting.unlock()
	ready := r.cut(piece, last, spare)
	r.sampler.showFirst(&w.cursor, ready)
	return ready
}

func (r *run) cut(piece []byte, last bool, spare []byte) []chunk {
	text := slices.Grow(spare, len(r.rest)+len(piece)+2*slack)
	text = r.decoder.appendText(append(text, r.rest...), piece, last)
	if limit := maxRecordSize + len("\r\n"); len(text) > limit && wholeRows(text[:limit], r.delimiter) == 0 {
		r.finish(r.chunks, counts{}, &Failure{r.tooLong(text[:limit]), Place{At: Position(r.chunks) << 32}})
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

// A spinLock keeps its next holder awake for about as long as a piece takes to read and decode,
// because nothing is hashed while a sleeping thread is being woken.
type spinLock struct{ next, held sync.Mutex }

func (l *spinLock) lock() {
	l.next.Lock()
	defer l.next.Unlock()
	for start := time.Now(); !l.held.TryLock(); {
		if time.Since(start) > 500*time.Microsecond {
			l.held.Lock()
			return
		}
	}
}

func (l *spinLock) unlock() { l.held.Unlock() }

func (r *run) tooLong(text []byte) fault.Fault {
	limit := fmt.Sprintf("the limit of %d MiB for a record", maxRecordSize>>20)
	if endsQuoted(text, r.delimiter) {
		return fault.Fault{Code: fault.UnclosedQuote, Detail: "a quote is not closed within " + limit}
	}
	return fault.Fault{Code: fault.RecordTooLong, Detail: "it is longer than " + limit}
}

func (r *run) finish(number int, size counts, failure *Failure) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for len(r.sizes) <= number {
		r.sizes = append(r.sizes, counts{})
	}
	r.sizes[number] = size
	if failure != nil {
		r.failure = Earliest(r.failure, failure)
		r.stopped.Store(true)
	}
}

func (r *run) summary() *Summary {
	total := counts{records: 1, rows: r.HeaderRow}
	for i, size := range r.sizes {
		r.sizes[i], total = total, counts{total.records + size.records, total.rows + size.rows}
	}
	return &Summary{total.records - 1, total.rows - total.records, r.failure, append(r.sizes, total)}
}
