// Package fleet shares one budget among machines through PostgreSQL. The fleet is the machines that have joined one
// database.
//
// The database decides nothing. In each exchange a machine takes one lock, leaves its new calls, changes and holds,
// and stores those of the other machines in its own ledger. The machine that asks last has therefore seen everything
// that was admitted before. On a machine that has not joined, no method but Join does anything.
package fleet

import (
	"context"
	"crypto/rand"
	"math"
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
	// sendDelay lets a question that follows a call at once take the call along, which saves an exchange.
	sendDelay = 3 * time.Millisecond

	retryInterval = time.Second
	// A hold in the database ends after holdLease, unless its process renews it.
	holdLease     = 10 * time.Second
	renewInterval = 3 * time.Second
)

// Fleet keeps one process's ledger in step with the database. Only State may be called inside a transaction.
type Fleet struct {
	path   string // path is that of the membership's file.
	ledger *ledger.Ledger
	holder string // holder names this process's holds in the database.
	state  atomic.Pointer[State]

	mutex  sync.Mutex // mutex is locked while db is in use.
	db     database
	cancel context.CancelFunc

	// A hook's exchanges run in the background, so that it can stop waiting for one.
	waiters   chan chan bool           // Each waiter asks for an exchange, and is told whether more is left to send.
	sendTimer *time.Timer              // sendTimer asks for an exchange that nobody waits for.
	question  atomic.Pointer[Question] // question is set while the gate decides.
	sending   atomic.Bool              // sending is set once SendSoon has been called.
	closing   atomic.Bool
}

// State is how the last use of the database went.
type State struct {
	Machine, Database string         // These are empty on a machine that has not joined.
	SyncedAt          int64          // SyncedAt is in Unix seconds.
	Held              budget.NanoUSD // Held is on all machines, without the request that the gate is deciding on.
	Err               error
	hasHolds          bool          // hasHolds is set if this process has holds to renew.
	pause             time.Duration // pause lets other processes have the ledger before the next exchange.
}

// Question returns the hold that a request needs, and the model whose recent cost on any machine may raise it.
type Question func(*ledger.Tx) (hold budget.Hold, model string)

// New returns the fleet of the ledger in dir. It notices by itself when the machine later joins or leaves.
func New(dir string, l *ledger.Ledger) *Fleet {
	f := &Fleet{
		path: filepath.Join(dir, "postgres.json"), ledger: l, holder: rand.Text(),
		waiters: make(chan chan bool), sendTimer: time.NewTimer(math.MaxInt64),
	}
	m, _ := readMembership(f.path) // An exchange meets the same failure, and reports it.
	f.state.Store(&State{Machine: m.Machine})
	f.db.ctx, f.cancel = context.WithCancel(context.Background())
	go f.run()
	return f
}

// State returns the latest state.
func (f *Fleet) State() State { return *f.state.Load() }

// run makes an exchange when one is asked for, and again until nothing is left to send or to renew.
func (f *Fleet) run() {
	var again <-chan time.Time
	for {
		waiter := make(chan bool, 1)
		select {
		case waiter = <-f.waiters:
			f.sendTimer.Stop()
		case <-f.sendTimer.C:
		case <-again:
		case <-f.db.ctx.Done():
			return
		}
		more, _ := f.exchange()
		waiter <- more
		switch {
		case f.State().Err != nil:
			again = time.After(retryInterval)
		case more:
			again = time.After(f.State().pause)
		case f.State().hasHolds:
			again = time.After(renewInterval)
		default:
			again = nil
		}
	}
}

// await waits for a new exchange, and reports whether more is left to send. An exchange that is late goes on.
func (f *Fleet) await(deadline <-chan time.Time) (more bool) {
	waiter := make(chan bool, 1)
	select {
	case f.waiters <- waiter:
		select {
		case more = <-waiter:
			return more
		case <-deadline:
		}
	case <-deadline:
	}
	state := f.State()
	state.Held, state.Err = 0, explain(context.DeadlineExceeded)
	f.state.Store(&state)
	return false
}

func (f *Fleet) deadline() <-chan time.Time {
	if f.State().Err != nil {
		return time.After(outageWait)
	}
	return time.After(hookWait)
}

// Gate brings the ledger and the state up to date, if it can in time, and then calls decide. The question's hold is
// in the database by then, and stays only if decide puts it in the ledger. A nil question holds nothing.
func (f *Fleet) Gate(question Question, decide func() error) error {
	m, err := readMembership(f.path)
	if err != nil {
		return err // This machine's spend alone could let too much through.
	}
	if m.URL == "" && f.State().Machine == "" {
		return decide()
	}
	f.question.Store(&question)
	f.await(f.deadline())
	err = decide()
	f.question.Store(nil)
	f.SendSoon()
	return err
}

// SendSoon has what a hook has just stored sent in the background.
func (f *Fleet) SendSoon() {
	f.sending.Store(true)
	f.sendTimer.Reset(sendDelay)
}

// Sync exchanges until nothing is left to send, and returns how many calls of other machines it repriced. After a
// failure, which State then tells of, it does nothing, so that a command waits for the database only once.
func (f *Fleet) Sync() (repriced int64) {
	for more := f.State().Err == nil; more; {
		var calls int64
		more, calls = f.exchange()
		repriced += calls
		time.Sleep(f.State().pause)
	}
	return repriced
}

// Close gives a hook's last calls a chance to be sent, ends its holds, and disconnects.
func (f *Fleet) Close() {
	f.closing.Store(true)
	deadline := f.deadline()
	for more := f.sending.Load(); more; {
		more = f.await(deadline)
	}
	f.cancel()
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.db.close()
}
