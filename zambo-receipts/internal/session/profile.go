// Package session records a profile's tool calls, wraps them into receipts, and answers questions about them.
package session

import (
	"time"

	"hermes-tools/shared/hermes"
	"hermes-tools/zambo-receipts/internal/disk"
	"hermes-tools/zambo-receipts/internal/history"
	"hermes-tools/zambo-receipts/internal/outbox"
	"hermes-tools/zambo-receipts/internal/store"
)

// Plugin is our name in Hermes.
const Plugin = "zambo-receipts"

// Profile is a Hermes home with its settings and our data in it.
type Profile struct {
	Settings
	Home    hermes.Home
	Store   *store.Store
	History *history.History

	// Problems lists what went wrong while the profile was opened, and need not stop a command.
	Problems []error

	signer string
}

// Open opens a profile for a command, and first catches up on what no event may have come to do.
func Open(home hermes.Home, settings Settings) (_ *Profile, err error) {
	p := &Profile{Settings: settings, Home: home, History: history.Open(home.Dir)}
	if dir := home.DataDir(Plugin); !disk.Exists(dir) {
		p.Store, err = store.Empty(dir)
		return p, err
	}
	if err = p.open(); err == nil {
		p.note(p.importPythonOutbox()) // This comes first, so that old calls stand before new ones.
		err = p.handler().TakeIn()
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	p.note(p.WrapIdle(idlePerCommand))
	return p, nil
}

// open opens the database, unless it is open and still in its place.
func (p *Profile) open() (err error) {
	if p.Store != nil && !p.Store.Replaced() {
		return nil
	}
	p.closeStore()
	if p.Store, err = store.Open(p.Home.DataDir(Plugin)); err != nil {
		return err
	}
	if _, err = p.key(); err != nil {
		p.closeStore()
	}
	return err
}

func (p *Profile) note(problem error) {
	if problem != nil {
		p.Problems = append(p.Problems, problem)
	}
}

func (p *Profile) closeStore() {
	if p.Store != nil {
		p.Store.Close()
		p.Store = nil
	}
}

// Close closes the profile's databases.
func (p *Profile) Close() {
	p.closeStore()
	p.History.Close()
}

// Outbox returns the profile's outbox.
func (p *Profile) Outbox() *outbox.Outbox {
	return &outbox.Outbox{Store: p.Store, Server: p.Server, Live: p.Live, Allowance: p.DailyCalls, Now: time.Now}
}

// OutboxState describes what waits of one session, or of all if that is nil.
func (p *Profile) OutboxState(only *store.Session) (outbox.State, error) {
	state, err := p.Outbox().State(only)
	if !p.Publish {
		state.Held, state.Problem = "publish is false, so nothing is sent", ""
	}
	return state, err
}

// Flush wraps every idle session, and sends what is due.
func (p *Profile) Flush() (outbox.Counts, error) {
	p.note(p.WrapIdle(-1))
	if !p.Publish || !disk.Exists(p.Store.Path()) {
		return outbox.Counts{}, nil
	}
	return p.Outbox().Flush(nil)
}
