package session

import (
	"errors"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"hermes-tools/zambo-receipts/internal/store"
)

// A session that has had no call for idleAfter gets a local receipt, since Hermes never finalizes some.
// Only so many are wrapped at a time, so that a pile of them holds up no answer.
const (
	idleAfter      = time.Hour
	idlePerCommand = 10
	idlePerTurn    = 100
)

// closeStarts puts the chosen calls, whose end will never be reported, into their chains. It needs a transaction.
func (p *Profile) closeStarts(choose func(store.Start) bool) error {
	starts, err := p.Store.Starts()
	for _, start := range starts {
		if !choose(start) {
			continue
		}
		session, err := p.Store.Session(start.Session)
		if err == nil {
			err = errors.Join(p.append(session, start.Call, start.Publishable), p.Store.DeleteStart(start))
		}
		if err != nil {
			return err
		}
	}
	return err
}

// closeAbandoned closes the calls that were running when their Hermes died.
func (p *Profile) closeAbandoned() error {
	if starts, err := p.Store.Starts(); err != nil || !slices.ContainsFunc(starts, isAbandoned) {
		return err
	}
	return p.Store.Update(func() error { return p.closeStarts(isAbandoned) })
}

// maxRunning ends the wait for a process that is in another container, or whose id has gone to another program.
const maxRunning = 6 * time.Hour

func isAbandoned(start store.Start) bool {
	if old := time.Since(start.At) > maxRunning; old || start.Process.Namespace != pidNamespace() {
		return old
	}
	process, err := os.FindProcess(start.Process.PID)
	if err != nil {
		return true
	}
	defer func() { _ = process.Release() }()
	return errors.Is(process.Signal(syscall.Signal(0)), os.ErrProcessDone)
}

// pidNamespace is empty on systems other than Linux.
var pidNamespace = sync.OnceValue(func() string {
	name, _ := os.Readlink("/proc/self/ns/pid")
	return name
})

// running counts the session's calls that have begun and not ended.
func (p *Profile) running(session store.Session) (int, error) {
	starts, err := p.Store.Starts()
	return len(slices.DeleteFunc(starts, func(s store.Start) bool { return s.Session != session.ID })), err
}

// WrapIdle closes abandoned calls, and gives a local receipt to up to limit idle sessions, or to all if that is -1.
func (p *Profile) WrapIdle(limit int) error {
	if err := p.closeAbandoned(); err != nil {
		return err
	}
	sessions, failures := p.Store.Idle(time.Now().Add(-idleAfter), limit)
	for _, session := range sessions {
		_, err := p.sign(session, Request{})
		if failures = errors.Join(failures, err); store.IsUnavailable(err) {
			break
		} else if errors.Is(err, store.ErrBrokenChain) { // Once is enough to say so.
			failures = errors.Join(failures, p.Store.MarkWrapped(session))
		}
	}
	return failures
}
