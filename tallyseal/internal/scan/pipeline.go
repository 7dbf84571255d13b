package scan

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"hermes-tools/tallyseal/internal/blocked"
)

// A pipeline is the state that the workers of one scan share.
//
// A worker takes a piece of the file through all the stages: it reads, decodes, splits and consumes it. So the piece
// stays in one core's cache. The first three stages admit one worker at a time, and a worker takes the next lock before
// it releases the last, which keeps the pieces in order. Reading includes the hash, and is the slowest of them.
type pipeline struct {
	Options
	reading, decoding, splitting, consuming spinLock

	stopReading atomic.Bool
	readErr     error

	// The splitting lock guards the rest.
	*splitter
	held     []*chunk // These chunks may hold the footer, so they wait until enough records have followed.
	err      *blocked.Error
	finished bool // No further chunk is to be split.
}

// A worker is one goroutine of a scan.
type worker struct {
	consume func(*chunk) *blocked.Error
	err     *blocked.Error
	done    []*chunk // These have been consumed. They are kept for the sample, or else are used again.
}

func (s *Scanner) run(o Options, workers []*worker) (*Summary, error) {
	p := &pipeline{Options: o, splitter: newSplitter(s, o.SkipRepeats)}
	var running sync.WaitGroup
	for _, w := range workers {
		running.Go(func() { p.work(w) })
	}
	running.Wait()

	var chunks []*chunk
	for _, w := range workers {
		p.err, chunks = blocked.Earliest(p.err, w.err), append(chunks, w.done...)
	}
	chunks = slices.DeleteFunc(chunks, p.outsideSample)
	slices.SortFunc(chunks, func(a, b *chunk) int { return cmp.Compare(a.start.records, b.start.records) })
	records := max(0, p.at.records-1-int64(o.FooterRows))
	summary := &Summary{records, p.at.rows - 1 - records, !p.farPastError(), chunks, s.minWidth}
	if p.readErr == nil && p.err != nil {
		return summary, p.err
	}
	return summary, p.readErr
}

func (p *pipeline) work(w *worker) {
	raw, decoded := make([]byte, p.pieceSize), []byte(nil)
	for {
		p.reading.lock()
		if p.stopReading.Load() {
			p.reading.unlock()
			return
		}
		piece, last, err := readPiece(p.file, raw)
		if last || err != nil {
			p.readErr = err
			p.stopReading.Store(true)
		}

		p.decoding.lock()
		p.reading.unlock()
		text := p.decoder.decode(&decoded, piece, last)

		p.splitting.lock()
		p.decoding.unlock()
		ready := p.nextChunks(w, text, last)

		if p.InOrder {
			p.consuming.lock()
		}
		p.splitting.unlock()
		for _, c := range ready {
			w.err, w.done = blocked.Earliest(w.err, w.consume(c)), append(w.done, c)
		}
		if p.InOrder {
			p.consuming.unlock()
		}
	}
}

// nextChunks splits the next text, and returns the chunks that can then be consumed.
func (p *pipeline) nextChunks(w *worker, text []byte, last bool) (ready []*chunk) {
	if p.finished {
		return nil
	}
	p.err = blocked.Earliest(p.err, w.err)
	c := &chunk{}
	if i := slices.IndexFunc(w.done, p.outsideSample); i >= 0 {
		c = w.done[i]
		w.done = slices.Delete(w.done, i, i+1)
	}
	splitErr := p.split(c, text, last)
	p.err = blocked.Earliest(p.err, splitErr)
	if last || splitErr != nil || p.farPastError() {
		p.finished = true
		p.stopReading.Store(true)
	}
	if len(c.records) == 0 {
		w.done = append(w.done, c) // A million blank rows after the footer need not be held.
	} else {
		p.held = append(p.held, c)
	}
	lastData := p.at.records - int64(p.FooterRows)
	for len(p.held) > 0 && (p.finished || p.held[0].end.records <= lastData) {
		c, p.held = p.held[0], p.held[1:]
		c.dataRecords = int(max(0, min(c.end.records, lastData)-c.start.records))
		ready = append(ready, c)
	}
	return ready
}

// farPastError reports whether the scan can stop. It reads on a little after a consumer's error, because the advice
// depends on whether the row is one of the last.
func (p *pipeline) farPastError() bool {
	return p.err != nil && p.at.records > p.err.Record+SampleRecords
}

// outsideSample reports whether the sample can do without a chunk, given how far the file has been split.
func (p *pipeline) outsideSample(c *chunk) bool {
	nearStart := c.start.records <= SampleRecords && c.start.bytes < maxSampleBytes
	nearEnd := p.at.records-c.end.records < SampleRecords+int64(p.FooterRows) && p.at.bytes-c.end.bytes < maxSampleBytes
	hasError := p.err != nil && c.start.records < p.err.Record && p.err.Record <= c.end.records
	hasFooter := c.dataRecords < len(c.records)
	needed := nearStart || hasError || (nearEnd || hasFooter) && !p.farPastError()
	return !needed || len(c.records) == 0
}

// A spinLock keeps the next worker in line awake for about as long as a stage takes. With a plain mutex it would
// sleep, and nothing would be hashed while it was being woken. That makes a check take over half as long again.
type spinLock struct{ next, held sync.Mutex }

func (l *spinLock) lock() {
	l.next.Lock()
	defer l.next.Unlock()
	for start := time.Now(); !l.held.TryLock(); {
		if time.Since(start) > 250*time.Microsecond {
			l.held.Lock()
			return
		}
	}
}

func (l *spinLock) unlock() { l.held.Unlock() }
