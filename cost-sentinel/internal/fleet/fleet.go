// Package fleet shares one budget between machines through PostgreSQL.
//
// The database decides nothing. In each exchange a machine takes one lock, leaves its new calls, changes and
// holds, and stores the other machines' in its own ledger. The machine that asks last has therefore seen
// everything that was admitted before. On a machine that has not joined, every call here does nothing.
package fleet

import (
	"context"
	"crypto/rand"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/ledger"
)

const (
	// hookWait is how long a hook waits for an exchange. A new connection takes about seven round trips.
	hookWait = 1400 * time.Millisecond
	// outageWait replaces hookWait after an exchange has failed or been late.
	outageWait = 200 * time.Millisecond

	sendDelay     = 3 * time.Millisecond // A question that follows at once takes the new calls along.
	retryInterval = time.Second
	renewInterval = 3 * time.Second
	holdLease     = 10 * time.Second
)

// Fleet keeps one process's ledger in step with the database.
type Fleet struct {
	path   string // of the membership
	ledger *ledger.Ledger
	holder string // names this process's holds

	mutex sync.Mutex // guards db and state, and is held during an exchange
	db    database
	state State

	// A hook's exchanges run in the background, so that it can stop waiting for one.
	ctx      context.Context
	cancel   context.CancelFunc
	worker   sync.WaitGroup
	waiters  chan chan result
	send     *time.Timer
	question atomic.Pointer[Question] // is set while the gate decides

	held                       atomic.Int64
	notified, failing, closing atomic.Bool
}

// State is how a machine stands with the database.
type State struct {
	Machine, Database string
	SyncedAt          int64 // in Unix seconds
	Err               error // why the last use of the database failed
}

// Question returns the hold that a request needs, and the model whose recent cost on any machine may raise it.
type Question func(*ledger.Tx) (hold budget.Hold, model string)

// New returns the fleet of the ledger in dir. It follows a later join or leave by itself.
func New(dir string, l *ledger.Ledger) *Fleet {
	f := &Fleet{
		path: filepath.Join(dir, "postgres.json"), ledger: l, holder: rand.Text(),
		waiters: make(chan chan result), send: time.NewTimer(sendDelay),
	}
	f.send.Stop()
	f.ctx, f.cancel = context.WithCancel(context.Background())
	f.worker.Go(f.run)
	return f
}

// run makes an exchange when one is asked for, and again until nothing is left to send or to renew.
func (f *Fleet) run() {
	var again <-chan time.Time
	for {
		waiter := make(chan result, 1)
		select {
		case waiter = <-f.waiters:
			f.send.Stop()
		case <-f.send.C:
		case <-again:
		case <-f.ctx.Done():
			return
		}
		r := f.exchange()
		waiter <- r
		switch again = nil; {
		case r.err != nil:
			again = time.After(retryInterval)
		case r.more:
			again = time.After(0)
		case r.holding:
			again = time.After(renewInterval)
		}
	}
}

// await returns the result of a new exchange, or nothing at the deadline. A late exchange goes on.
func (f *Fleet) await(deadline <-chan time.Time) result {
	waiter := make(chan result, 1)
	select {
	case f.waiters <- waiter:
		select {
		case r := <-waiter:
			return r
		case <-deadline:
		}
	case <-deadline:
	}
	f.failing.Store(true)
	return result{}
}

func (f *Fleet) deadline() <-chan time.Time {
	if f.failing.Load() {
		return time.After(outageWait)
	}
	return time.After(hookWait)
}

// Gate brings the ledger up to date and calls decide with what other requests hold on all machines. The
// question's hold is in the database by then, and stays there only if decide puts it in the ledger. Without
// an answer in time, decide works from the totals that were last known. The question is nil if it holds nothing.
func (f *Fleet) Gate(question Question, decide func(held budget.NanoUSD) error) error {
	m, err := readMembership(f.path)
	if err != nil {
		return err // This machine's spend alone would let too much through.
	} else if m.URL == "" {
		return decide(0)
	}
	if question != nil {
		f.question.Store(&question)
	}
	defer f.Notify()
	defer f.question.Store(nil)
	return decide(f.await(f.deadline()).held)
}

// Notify has what a hook just stored sent in the background.
func (f *Fleet) Notify() {
	f.notified.Store(true)
	f.send.Reset(sendDelay)
}

// Sync exchanges until nothing is left to send, and returns how many calls of other machines it repriced.
// After a failure, which State then tells of, it does not make the command wait again.
func (f *Fleet) Sync() (repriced int64) {
	for more := f.Err() == nil; more; {
		r := f.exchange()
		more, repriced = r.more, repriced+r.repriced
	}
	return repriced
}

// Machine returns this machine's name, or "" if it has not joined. It may be called inside a transaction.
func (f *Fleet) Machine() string {
	if m, _ := readMembership(f.path); m.URL != "" {
		return m.Machine
	}
	return ""
}

// Held returns what all machines held at the last exchange. It may be called inside a transaction.
func (f *Fleet) Held() budget.NanoUSD { return budget.NanoUSD(f.held.Load()) }

// State returns nil for a machine that has not joined.
func (f *Fleet) State() *State {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.db.member.URL == "" {
		return nil
	}
	state := f.state
	state.Database = f.db.member.address()
	return &state
}

// Err returns why the last use of the database or of the membership failed, or nil.
func (f *Fleet) Err() error {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return f.state.Err
}

// Close gives a hook's last calls a chance to be sent, ends its holds, and disconnects.
func (f *Fleet) Close() {
	f.closing.Store(true)
	for deadline := f.deadline(); f.notified.Load() && f.await(deadline).more; {
	}
	f.cancel()
	f.worker.Wait()
	f.db.close()
}
