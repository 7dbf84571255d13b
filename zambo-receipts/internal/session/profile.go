// Package session records a profile's tool calls, wraps them into receipts, and answers questions about them.
package session

import (
	"strings"
	"time"

	"hermes-tools/shared/hermes"
	"hermes-tools/zambo-receipts/internal/disk"
	"hermes-tools/zambo-receipts/internal/history"
	"hermes-tools/zambo-receipts/internal/outbox"
	"hermes-tools/zambo-receipts/internal/receipt"
	"hermes-tools/zambo-receipts/internal/store"
)

// Plugin is our name in Hermes.
const Plugin = "zambo-receipts"

// Profile is a Hermes home with its settings and our data in it.
type Profile struct {
	// Warnings lists what went wrong along the way without stopping the command or the event at hand.
	Warnings []error

	own      string // own is the id of the session from which the command comes, or "" if it comes from a person.
	home     hermes.Home
	settings Settings
	history  history.History
	store    *store.Store // store is nil while the database is not open.
	lastKey  receipt.Key  // lastKey is the key as it was when its file was last read.
}

func newProfile(home hermes.Home, settings Settings) *Profile {
	return &Profile{home: home, settings: settings, history: history.History{Home: home.Dir}}
}

// Open opens a profile for a command. It first stores the events that are waiting, and wraps a few idle sessions.
// If the command comes from inside a session, own is that session's id, and no answer says anything of another session.
func Open(home hermes.Home, own string) (*Profile, error) {
	settings, err := LoadSettings(home)
	if err != nil {
		return nil, err
	}
	p := newProfile(home, settings)
	p.own = own
	if !p.hasData() {
		p.store, err = store.Empty(home.DataDir(Plugin))
		return p, err
	}
	if err = p.open(); err == nil {
		p.warn(p.takeOverPythonOutbox()) // This comes first, so that old calls stand before new ones.
		err = p.handler().TakeIn()
	}
	if err != nil {
		p.Close()
		backlog := hermes.ReadBacklog(home.PendingDir(Plugin)).Lines()
		return nil, Hinted{err, strings.Join(backlog, " ")}
	}
	p.warn(p.wrapIdle(idlePerCommand))
	return p, nil
}

func (p *Profile) hasData() bool { return disk.Exists(p.home.DataDir(Plugin)) }

// open opens the database, unless it is open and its file has not been replaced.
func (p *Profile) open() (err error) {
	if p.store != nil && !p.store.Replaced() {
		return nil
	}
	p.Close()
	if p.store, err = store.Open(p.home.DataDir(Plugin)); err != nil {
		return err
	}
	if _, err := p.key(); err != nil {
		p.Close()
		return err
	}
	return nil
}

// Close closes the database.
func (p *Profile) Close() {
	if p.store != nil {
		p.store.Close()
		p.store = nil
	}
}

func (p *Profile) warn(err error) {
	if err != nil && p.own == "" { // A warning may name any session.
		p.Warnings = append(p.Warnings, err)
	}
}

// Hinted is an error that comes with a next step for the user.
type Hinted struct {
	Err  error
	Hint string
}

func (h Hinted) Error() string { return h.Err.Error() }

func (p *Profile) outbox() *outbox.Outbox {
	return &outbox.Outbox{
		Store: p.store, Server: p.settings.Server, Disclosure: p.settings.Disclosure, Allowance: p.settings.DailyCalls,
		Secret: p.lastKey.Private, Now: time.Now,
	}
}

// outboxState describes what waits of the session with the given row, or of store.AllSessions.
func (p *Profile) outboxState(session int64) (outbox.State, error) {
	state, err := p.outbox().State(session)
	if !p.settings.MaySend {
		state.Held, state.Problem = "publish is false, so nothing is sent", ""
	}
	return state, err
}

// Flushed is the result of Flush.
type Flushed struct {
	outbox.Counts
	outbox.State
	Error string `json:"error,omitzero"` // Error is why the flush stopped early.
}

// Flush wraps every idle session, and sends what is due.
func (p *Profile) Flush() (done Flushed, err error) {
	p.warn(p.wrapIdle(-1))
	var sendErr error
	if p.settings.MaySend && p.hasData() {
		done.Counts, sendErr = p.outbox().Flush(store.AllSessions)
	}
	done.State, err = p.outboxState(store.AllSessions)
	if sendErr != nil {
		done.Error, done.Problem = sendErr.Error(), ""
	}
	return done, err
}
