package hermes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	storeTimeout = 2 * time.Second        // for a database that has been working; doubled while it takes in pending/
	shortTimeout = 150 * time.Millisecond // for one that has not
	retryDelay   = 250 * time.Millisecond
)

var errSlow = errors.New("the database did not answer in time")

// Handler is a tool's side of the hook. E is its event, cut down to what is stored, and able to go through JSON.
type Handler[E any] struct {
	Pending string
	// Parse gives an event its identity and time, or returns nil for one that is not ours. It must not use the
	// database or keep raw, and it can run beside Apply.
	Parse func(raw []byte) (*E, error)
	// Apply stores an event, and changes nothing for a repeat. Nobody sees its reply to a late one.
	// After any error but an Unstorable one, it gets the event again.
	Apply func(event *E, late bool) (Reply, error)
	// IsQuestion, if set, picks the events that are worth nothing later. When one cannot be answered,
	// Refusal returns the message that blocks the request, or "" to admit it.
	IsQuestion func(event *E) bool
	Refusal    func(cause error) string
	Close      func()
}

// Serve answers each event of in with one line on out, once the event is in the database or in pending/.
// It returns at the end of in or on SIGTERM.
func (h Handler[E]) Serve(in io.Reader, out io.Writer) {
	s := &server[E]{Handler: h, jobs: make(chan func()), wake: make(chan struct{}, 1)}
	s.Apply = func(event *E, late bool) (Reply, error) {
		reply, err := h.Apply(event, late)
		if err == nil {
			s.stored.Add(1)
			s.failure.Store(nil)
		}
		return reply, err
	}
	go s.work()
	// A service manager stops us with Hermes, and the database must be closed then too.
	ended, end := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	go func() { defer end(); serveLines(in, out, s.answer) }()
	<-ended.Done()
	_ = s.release(s.spool)
	// The worker ends first. If it hangs in the database, we leave without closing that.
	if s.run(runtime.Goexit, shortTimeout) && s.Close != nil {
		s.Close()
	}
}

// server uses the database from a worker goroutine, so that it can answer when the database does not.
type server[E any] struct {
	Handler[E]
	jobs    chan func()
	stored  atomic.Int64
	failure atomic.Pointer[error] // set until an event is stored again
	wake    chan struct{}

	memory sync.Mutex
	held   []*E   // the events that found no room in pending/
	marker string // the file whose name counts them
}

func (s *server[E]) answer(raw []byte) Reply {
	event, err := s.parse(raw)
	if err != nil {
		s.setAside(newName(), err)
	}
	if event == nil || err != nil {
		return Reply{Err: err}
	}
	question := s.IsQuestion != nil && s.IsQuestion(event)
	reply, err := s.store(event, question)
	switch {
	case err == nil:
		return reply
	case question:
		reply = Reply{Block: s.Refusal(err), Err: err, Retry: true}
	case isUnstorable(err):
		name := newName()
		_ = save(s.Pending, name, event)
		s.setAside(name, err)
		return Reply{Err: err}
	default:
		_ = s.release(s.spool, event)
		reply = Reply{Waiting: err.Error()}
	}
	s.fail(err)
	return reply
}

// store applies an event after all that are waiting, unless that takes too long.
func (s *server[E]) store(event *E, question bool) (Reply, error) {
	timeout, cause := storeTimeout, errSlow
	if failure := s.failure.Load(); failure != nil && !question {
		return Reply{}, *failure
	} else if failure != nil {
		timeout, cause = shortTimeout, *failure
	} else if !question && s.stored.Load() == 0 && len(list(s.Pending, parsedSuffix)) > 0 {
		timeout = shortTimeout // A shell hook is a new process, and only pending/ tells it of earlier failures.
	}
	var reply Reply
	var err error
	var abandoned atomic.Bool
	if !s.run(func() {
		if err = s.catchUp(); err == nil && !abandoned.Load() {
			reply, err = s.apply(event, false)
		}
	}, timeout) {
		abandoned.Store(true)
		return Reply{}, cause
	}
	return reply, err
}

// run reports whether the worker did a job in time. It gives more time while events are being stored.
func (s *server[E]) run(job func(), timeout time.Duration) bool {
	start, seen, jobs, done := time.Now(), s.stored.Load(), s.jobs, make(chan struct{})
	for tick := time.Tick(timeout); ; {
		select {
		case jobs <- func() { defer close(done); job() }:
			jobs = nil
		case <-done:
			return true
		case <-tick:
			if seen == s.stored.Load() || time.Since(start) >= 2*storeTimeout {
				return false
			}
			seen = s.stored.Load()
		}
	}
}

func (s *server[E]) work() {
	var retry <-chan time.Time
	for {
		select {
		case job := <-s.jobs:
			job()
		case <-s.wake:
			retry = cmp.Or(retry, time.After(retryDelay))
		case <-retry:
			retry = nil
			_ = s.release(s.spool)
			if err := s.catchUp(); err != nil {
				s.fail(err)
			}
		}
	}
}

func (s *server[E]) catchUp() error {
	if err := s.TakeIn(); err != nil {
		return err
	}
	return s.release(func(event *E) error {
		if _, err := s.apply(event, true); !isUnstorable(err) {
			return err
		}
		return s.spool(event) // TakeIn will set it aside.
	})
}

func (s *server[E]) fail(err error) {
	s.failure.Store(&err)
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

func (s *server[E]) spool(event *E) error { return save(s.Pending, newName(), event) }

// release passes the events in memory, and then the new ones, to put. It holds on to those that put cannot take.
// Their number is kept in the name of an empty file, since a full disk usually has room for that.
func (s *server[E]) release(put func(*E) error, events ...*E) (err error) {
	s.memory.Lock()
	defer s.memory.Unlock()
	for s.held = append(s.held, events...); len(s.held) > 0; s.held = s.held[1:] {
		if err = put(s.held[0]); err != nil {
			break
		}
	}
	if previous := s.marker; len(s.held) > 0 {
		s.marker = filepath.Join(filepath.Dir(s.Pending), fmt.Sprintf("%d-%s%s", len(s.held), newName(), lostSuffix))
		if os.Rename(previous, s.marker) != nil {
			_ = os.WriteFile(s.marker, nil, 0o600)
		}
	} else if previous != "" {
		os.Remove(previous)
		s.marker = ""
	}
	return err
}
