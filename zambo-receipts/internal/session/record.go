package session

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"hermes-tools/shared/hermes"
	"hermes-tools/zambo-receipts/internal/receipt"
	"hermes-tools/zambo-receipts/internal/store"
)

// DefaultSession is the name under which calls without a session are kept.
const DefaultSession = "default"

func (p *Profile) handler() hermes.Handler[event] {
	return hermes.Handler[event]{
		Pending: p.home.PendingDir(Plugin),
		Parse:   func(raw []byte) (*event, error) { return p.settings.parse(raw, time.Now()) },
		Apply:   func(e *event, _ bool) (hermes.Reply, error) { return p.apply(e) },
	}
}

// apply stores an event in one transaction. It asks for another try only if the database is unavailable, because an
// event that always fails would hold up all later ones.
func (p *Profile) apply(e *event) (reply hermes.Reply, err error) {
	err = p.store.Update(func() (err error) {
		reply.Notice, err = p.storeEvent(e)
		return err
	})
	if err != nil && !store.IsUnavailable(err) {
		err = hermes.Unstorable(err)
	}
	return reply, err
}

// storeEvent may return a notice for the user.
func (p *Profile) storeEvent(e *event) (notice string, err error) {
	for _, alias := range e.Aliases {
		if err := p.store.AddAlias(alias); err != nil {
			return "", err
		}
	}
	resolve := p.store.Resolve
	if e.Hook == callStart || e.Hook == callEnd || e.Hook == sessionEnd { // No other event is worth opening state.db.
		resolve = func(name string) (store.Session, bool, error) { return p.resolve(name, true) }
	}
	session, subagent, err := resolve(cmp.Or(e.Session, DefaultSession))
	if err != nil {
		return "", err
	}
	switch e.Hook {
	case callStart, callEnd:
		if subagent && e.Call.By == receipt.ByAgent {
			e.Call.By = receipt.BySubagent
		}
		return "", p.recordCall(e, session)
	case turnStart, turnEnd:
		err = p.finishRunningCalls(func(c store.RunningCall) bool {
			return c.Session == session.ID && (c.Task == e.Call.Task || isAbandoned(c))
		})
		if err == nil && e.Hook == turnEnd {
			err = p.store.DeleteTaskAlias(e.Call.Task)
		}
	case sessionEnd:
		if session.ID != 0 && !subagent {
			notice, err = p.endSession(e, session)
		}
	}
	if err != nil {
		return "", err
	}
	return notice, p.store.SetLastEvent(time.Now())
}

// recordCall stores the start or the end of a call, unless it has been reported before.
func (p *Profile) recordCall(e *event, session store.Session) error {
	if session.ID == 0 {
		if err := p.store.Create(&session); err != nil {
			return err
		}
	}
	if isNew, err := p.store.MarkSeen(session, e.ID); err != nil || !isNew {
		return err
	}
	call := e.Call
	call.Session = session.ID
	if e.Hook == callStart {
		return p.store.AddRunningCall(call)
	}
	err := p.store.EndRunningCall(session, call.Key)
	if err == nil && call.Tool == "execute_code" { // The script's own calls are over too, and stand before it.
		err = p.finishRunningCalls(func(c store.RunningCall) bool {
			return c.Session == session.ID && c.Task == call.Task && c.Status == receipt.StatusUnknown
		})
	}
	if err != nil {
		return err
	}
	return p.append(call)
}

// append adds a call to its session's chain.
func (p *Profile) append(call store.RunningCall) error {
	session, err := p.store.Session(call.Session)
	if err != nil {
		return err
	}
	call.ID, call.Signer = store.NewUUID(), p.lastKey.Public
	return p.store.Append(&session, call.Call, time.Now())
}

// endSession handles the end of a session, unless the event is a repeat that comes after the session was resumed.
func (p *Profile) endSession(e *event, session store.Session) (notice string, err error) {
	if isNew, err := p.store.MarkSeen(session, e.ID); err != nil || !isNew {
		return "", err
	}
	// The review and subagents may outlive the session, and then report the ends of their own calls.
	err = p.finishRunningCalls(func(c store.RunningCall) bool {
		return c.Session == session.ID && (c.By == receipt.ByAgent || isAbandoned(c))
	})
	if err != nil || !p.settings.AutoWrap {
		return "", err
	}
	notice, err = p.wrapEnded(session)
	if err != nil && !store.IsUnavailable(err) { // The event itself is sound, though the session cannot be signed.
		return fmt.Sprintf("%s: %v", Plugin, err), nil
	}
	return notice, err
}

// finishRunningCalls moves into their chains the running calls that isOver selects, whose ends will never be reported.
func (p *Profile) finishRunningCalls(isOver func(store.RunningCall) bool) error {
	calls, err := p.store.RunningCalls()
	for _, call := range calls {
		if err == nil && isOver(call) {
			err = cmp.Or(p.append(call), p.store.DeleteRunningCall(call))
		}
	}
	return err
}

// finishAbandonedCalls finishes the calls that were running when their Hermes died.
func (p *Profile) finishAbandonedCalls() error {
	// There are usually none, and then a command that only reads need not wait for the write lock.
	if calls, err := p.store.RunningCalls(); err != nil || !slices.ContainsFunc(calls, isAbandoned) {
		return err
	}
	return p.store.Update(func() error { return p.finishRunningCalls(isAbandoned) })
}

// maxRunning ends the wait for a process that is in another container, or whose id has gone to another program.
const maxRunning = 6 * time.Hour

// isAbandoned reports whether the Hermes process that began a call is gone.
func isAbandoned(call store.RunningCall) bool {
	if time.Since(call.At) > maxRunning {
		return true
	}
	if call.Namespace != pidNamespace() {
		return false
	}
	process, err := os.FindProcess(call.PID)
	if err != nil {
		return true
	}
	defer func() { _ = process.Release() }()
	return errors.Is(process.Signal(syscall.Signal(0)), os.ErrProcessDone)
}

// pidNamespace names the namespace of our process ids. It returns "" on systems other than Linux.
var pidNamespace = sync.OnceValue(func() string {
	name, _ := os.Readlink("/proc/self/ns/pid")
	return name
})
