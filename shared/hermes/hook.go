package hermes

import (
	"context"
	"errors"
	"io"
	"os/signal"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	// storeTimeout is how long an event waits for a database that has been working.
	storeTimeout = 2 * time.Second
	// shortTimeout is how long it waits for one that has been failing.
	shortTimeout = 150 * time.Millisecond
	// longestWait is how long it waits while earlier events are being stored. The adapter gives up a second later.
	longestWait = 4 * time.Second
	retryDelay  = 250 * time.Millisecond
)

var errTimeout = errors.New("the database did not answer in time")

// Handler is a tool's side of the hook. E is the tool's event, which holds only what the tool stores.
// An E is written to pending/ as JSON while the database cannot take it.
type Handler[E any] struct {
	// Pending is the profile's pending/ folder.
	Pending string
	// Parse turns the adapter's JSON into an event with an identity and a time, or into nil if the tool has no use
	// for it. It must not use the database or keep raw, since it can run at the same time as Apply.
	Parse func(raw []byte) (*E, error)
	// Apply stores an event, and changes nothing if it has stored that event before. A late event has been waiting,
	// so nobody sees its reply. After any error but an Unstorable one, Apply gets the event again later.
	Apply func(event *E, late bool) (Reply, error)
	// IsQuestion, if set, reports whether an event only asks for a decision. Such an event is never kept for later.
	IsQuestion func(event *E) bool
	// Refusal is called when a question cannot be answered. It returns the message that blocks the request,
	// or "" to admit it.
	Refusal func(cause error) string
	// Close, if set, closes the database when the hook ends.
	Close func()
}

// Serve answers each event of in with one line on out, once the event is in the database or in pending/.
// It returns at the end of in or on SIGTERM.
func (h Handler[E]) Serve(in io.Reader, out io.Writer) {
	s := &server[E]{Handler: h, overflow: overflow[E]{pending: h.Pending}}
	s.Apply = func(event *E, late bool) (Reply, error) {
		reply, err := h.Apply(event, late)
		if err == nil {
			s.stored.Add(1)
			s.failure.Store(nil)
		}
		return reply, err
	}
	// A service manager stops us together with Hermes, and the database must be closed then too.
	ended, end := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	go func() {
		defer end()
		serveLines(in, out, s.answer)
	}()
	<-ended.Done()

	_ = s.overflow.drain(s.spool)
	// If a call hangs in the database, we leave without closing it.
	if s.withDatabase(shortTimeout, func() { s.closed = true }) && s.Close != nil {
		s.Close()
	}
}

// server is one run of the hook.
type server[E any] struct {
	Handler[E]
	overflow overflow[E]

	database sync.Mutex // It is held around every call of Apply, and guards closed.
	closed   bool

	stored   atomic.Int64          // It counts the events that Apply has accepted.
	failure  atomic.Pointer[error] // It is the last failure, until Apply accepts an event again.
	retrying atomic.Bool
}

func (s *server[E]) answer(raw []byte) Reply {
	event, err := s.parse(raw)
	if err != nil {
		s.setAside(newName(), err)
		return Reply{Err: err}
	}
	if event == nil {
		return Reply{}
	}
	if s.IsQuestion != nil && s.IsQuestion(event) {
		return s.decide(event)
	}
	return s.record(event)
}

// decide answers a question. It tries even a failing database, since the answer cannot wait.
func (s *server[E]) decide(question *E) Reply {
	timeout, failure := storeTimeout, s.failure.Load()
	if failure != nil {
		timeout = shortTimeout
	}
	reply, err := s.store(question, timeout)
	if err == nil {
		return reply
	}
	if failure != nil && errors.Is(err, errTimeout) {
		err = *failure // The earlier error says more than a timeout does.
	}
	s.fail(err)
	return Reply{Block: s.Refusal(err), Err: err, Retry: true}
}

// record stores an event or leaves it in pending/. Once the database has failed, events do not wait for it.
func (s *server[E]) record(event *E) Reply {
	if failure := s.failure.Load(); failure != nil {
		return s.postpone(event, *failure)
	}
	timeout := storeTimeout
	if s.stored.Load() == 0 && len(list(s.Pending, parsedSuffix)) > 0 {
		timeout = shortTimeout // A shell hook is a new process, so only pending/ tells it of earlier failures.
	}
	reply, err := s.store(event, timeout)
	switch {
	case err == nil:
		return reply
	case isUnstorable(err):
		name := newName()
		_ = save(s.Pending, name, event)
		s.setAside(name, err)
		return Reply{Err: err}
	default:
		return s.postpone(event, err)
	}
}

func (s *server[E]) postpone(event *E, cause error) Reply {
	_ = s.overflow.drain(s.spool, event)
	s.fail(cause)
	return Reply{Waiting: cause.Error()}
}

// store applies all the waiting events and then this one, unless that takes too long.
func (s *server[E]) store(event *E, timeout time.Duration) (Reply, error) {
	var reply Reply
	var err error
	var abandoned atomic.Bool
	finished := s.withDatabase(timeout, func() {
		if err = s.takeInAll(); err == nil && !abandoned.Load() {
			reply, err = s.apply(event, false)
		}
	})
	if !finished {
		abandoned.Store(true)
		return Reply{}, errTimeout
	}
	return reply, err
}

// withDatabase runs job in a goroutine, so that the hook can answer even if the database hangs, and reports whether
// it finished in time. The timeout is extended for as long as events are being stored, up to longestWait.
func (s *server[E]) withDatabase(timeout time.Duration, job func()) bool {
	start, stored, done := time.Now(), s.stored.Load(), make(chan struct{})
	go func() {
		s.database.Lock()
		defer s.database.Unlock()
		if !s.closed {
			job()
			close(done)
		}
	}()
	for {
		select {
		case <-done:
			return true
		case <-time.After(timeout):
			if stored == s.stored.Load() || time.Since(start) >= longestWait {
				return false
			}
			stored = s.stored.Load()
		}
	}
}

// takeInAll stores the events in pending/, and then those that found no room there.
func (s *server[E]) takeInAll() error {
	if err := s.TakeIn(); err != nil {
		return err
	}
	return s.overflow.drain(func(event *E) error {
		_, err := s.apply(event, true)
		if isUnstorable(err) {
			return s.spool(event) // TakeIn will set it aside.
		}
		return err
	})
}

// fail notes that the database is failing, and has the waiting events tried again shortly.
func (s *server[E]) fail(err error) {
	s.failure.Store(&err)
	if !s.retrying.Swap(true) {
		time.AfterFunc(retryDelay, s.retry)
	}
}

func (s *server[E]) retry() {
	s.database.Lock()
	defer s.database.Unlock()
	if s.closed {
		return
	}
	s.retrying.Store(false)
	_ = s.overflow.drain(s.spool)
	if err := s.takeInAll(); err != nil {
		s.fail(err)
	}
}
