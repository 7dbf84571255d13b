package journal

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"hermes-tools/zambo-receipts/internal/aer1"
	"hermes-tools/zambo-receipts/internal/disk"
)

const (
	logFile = "calls.jsonl"
	logLock = "calls.lock"
)

// Log is a session's log as it was when it was opened.
type Log struct {
	Header
	Last Record // with Seq 0 if there is no call

	file        *os.File
	first, end  int64 // the records lie between these offsets
	size        int64 // past end if a write was cut short
	lacksEnding bool  // the last record is whole but for its newline
}

// Open reads the two ends of the session's log. A session without a log has no calls.
func (s Session) Open() (*Log, error) {
	file, err := os.Open(s.Path(logFile))
	if errors.Is(err, fs.ErrNotExist) {
		return &Log{Last: start}, nil
	} else if err != nil {
		return nil, err
	}
	return readEnds(file)
}

// Close frees the log's file.
func (l *Log) Close() { _ = l.file.Close() }

// maxHeader has room for the longest session id, with every character escaped.
const maxHeader = 6*MaxIDLength + 256

// readEnds closes the file if it fails.
func readEnds(file *os.File) (_ *Log, err error) {
	l := &Log{Last: start, file: file}
	defer func() {
		if err != nil {
			l.Close()
		}
	}()
	if l.size, err = file.Seek(0, io.SeekEnd); err != nil {
		return nil, err
	}
	head, err := l.read(0, min(l.size, maxHeader))
	line, _, whole := bytes.Cut(head, []byte("\n"))
	if err != nil || !whole && l.size < maxHeader {
		return l, err // the first write was cut short, or never made
	}
	header, err := disk.CheckVersion(file.Name(), line)
	if err != nil {
		return nil, err
	}
	l.Header = Header{header.Get("session").Text(), header.Get("job_id").Text(), header.Get("secret").Text()}
	l.first, l.end = int64(len(line))+1, l.size
	return l, l.readLast()
}

// readLast leaves out a torn last line: nobody was told that its call was stored. A damaged whole
// line stays for Records to report, and the chain goes on from the last sound call.
func (l *Log) readLast() error {
	return l.linesBackward(func(line []byte) bool {
		record, err := parseRecord(line)
		torn := line[len(line)-1] != '\n'
		if err == nil {
			l.Last, l.lacksEnding = record, torn
			return false
		}
		if torn {
			l.end -= int64(len(line))
		}
		return true
	})
}

func (l *Log) read(offset, length int64) ([]byte, error) {
	data := make([]byte, length)
	n, err := l.file.ReadAt(data, offset)
	if err == io.EOF {
		err = nil // a writer has since cut off a torn line
	}
	return data[:n], err
}

// linesBackward yields the records' lines, with their newlines, newest first.
func (l *Log) linesBackward(yield func(line []byte) bool) error {
	var rest []byte // a line's end, whose start has not been read
	for from, step := l.end, int64(2<<10); from > l.first; step = min(4*step, 1<<20) {
		length := min(step, from-l.first)
		from -= length
		chunk, err := l.read(from, length)
		if err != nil {
			return err
		}
		for rest = append(chunk, rest...); len(rest) > 0; {
			begin := bytes.LastIndexByte(rest[:len(rest)-1], '\n') + 1
			if begin == 0 && from > l.first {
				break
			}
			if !yield(rest[begin:]) {
				return nil
			}
			rest = rest[:begin]
		}
	}
	return nil
}

// Backward yields the records, newest first, reading no more of the log than it is asked for.
func (l *Log) Backward(yield func(Record) bool) (damage error) {
	err := l.linesBackward(func(line []byte) bool {
		record, err := parseRecord(line)
		if err != nil {
			damage = fmt.Errorf("%s is damaged: %w", l.file.Name(), err)
		}
		return err == nil && yield(record)
	})
	return errors.Join(err, damage)
}

// Records returns all the calls, after checking that they still form the chain that was written.
func (l *Log) Records() ([]Record, error) {
	if l.end == l.first {
		return nil, nil
	}
	data, err := l.read(l.first, l.end-l.first)
	if err != nil {
		return nil, err
	}
	records, prev := make([]Record, 0, bytes.Count(data, []byte("\n"))), aer1.Genesis
	for line := range bytes.Lines(data) {
		seq := len(records) + 1
		record, err := parseRecord(line)
		entry := l.Entry(seq, record.ID, prev, record.Payload.Get("tool"), record.Payload)
		if err == nil && entry.Digest() != record.Digest {
			err = errors.New("it does not continue the chain")
		}
		if err != nil {
			return nil, fmt.Errorf("%s is damaged at call %d, line %d: %w", l.file.Name(), seq, seq+1, err)
		}
		records, prev = append(records, record), record.Digest
	}
	return records, nil
}

// Append adds a call to the target's chain, unless the chain holds that event. Once it returns, the
// call survives the process. Its cost does not grow with the log.
func (t Target) Append(call Call, signer string) error {
	unlock, err := disk.Lock(t.Path(logLock))
	if err != nil {
		return err
	}
	defer unlock()
	file, err := disk.Open(t.Path(logFile))
	if err != nil {
		return err
	}
	l, err := readEnds(file)
	if err != nil {
		return err
	}
	defer l.Close()
	var lead []byte
	if l.first == 0 {
		l.Header = newHeader(t.ID)
		lead = l.line()
	} else if l.lacksEnding {
		lead = []byte("\n")
	}
	// All that points to the record is written before it, so a crash leaves at worst a spare pointer.
	if known, err := l.index(t.Path(indexFile), call.Event, l.end+int64(len(lead))); known || err != nil {
		return err
	}
	if err := t.announce(call); err != nil {
		return err
	}
	if l.size > l.end {
		if err := file.Truncate(l.end); err != nil {
			return err
		}
	}
	_, err = file.WriteAt(l.Last.follow(l.Header, call, signer).appendLine(lead), l.end)
	return err
}

func (s Session) announce(call Call) error {
	err := errors.Join(s.Mark(Unwrapped), s.setLatest())
	if err == nil && call.Send != Nothing {
		err = s.Mark(Unsent)
	}
	return err
}

// UnmarkAt takes the session off mark's list, unless calls have come since its log had that many.
func (s Session) UnmarkAt(mark Mark, calls int) error {
	unlock, err := disk.Lock(s.Path(logLock))
	if err != nil {
		return err
	}
	defer unlock()
	l, err := s.Open()
	if err != nil {
		return err
	}
	defer l.Close()
	if l.Last.Seq != calls {
		return nil
	}
	return s.Unmark(mark)
}
