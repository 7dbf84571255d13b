// Package session records a profile's tool calls, wraps them into receipts, and answers questions about them.
package session

import (
	"errors"
	"slices"
	"time"

	"hermes-tools/shared/hermes"
	"hermes-tools/zambo-receipts/internal/disk"
	"hermes-tools/zambo-receipts/internal/history"
	"hermes-tools/zambo-receipts/internal/outbox"
	"hermes-tools/zambo-receipts/internal/store"
	"hermes-tools/zambo-receipts/internal/zambo"
)

// Plugin is our name in Hermes.
const Plugin = "zambo-receipts"

// Settings is a profile's settings.
type Settings struct {
	Server     zambo.Server
	Publish    bool             // Requests may be made now.
	Public     bool             // The calls that are recorded now are meant to be published.
	Live       store.Disclosure // This is the most that may be sent of a single call.
	AutoWrap   bool
	DailyCalls int
}

// LoadSettings returns settings even if one is wrong, but then ones under which nothing is sent.
func LoadSettings(home hermes.Home) (Settings, error) {
	written := struct {
		APIURL         string `yaml:"api_url"`
		AutoJournal    bool   `yaml:"auto_journal,nonempty"`
		AutoWrap       bool   `yaml:"auto_wrap,nonempty"`
		JournalResults string `yaml:"journal_results"`
		Publish        bool   `yaml:"publish,nonempty"`
		DailyCalls     int    `yaml:"daily_calls"`
	}{"https://zambo.dev/mcp", true, true, "hash", true, 20}
	err := home.Settings(Plugin, &written)
	wrong := func(key, problem string) {
		err = errors.Join(err, &hermes.SettingError{File: home.ConfigPath(), Key: key, Problem: problem})
	}
	server, badURL := zambo.ParseServer(written.APIURL)
	if badURL != nil {
		wrong("api_url", badURL.Error())
	}
	level := store.Disclosure(slices.Index(store.Disclosures, written.JournalResults))
	if level < store.Hash {
		wrong("journal_results", "must be hash, plain_hash or full")
	}
	if written.DailyCalls < 0 {
		wrong("daily_calls", "must be 0 or more")
	}
	if !written.Publish || !written.AutoJournal {
		level = store.Nothing
	} else if err != nil {
		level = store.Hash // The calls wait, with the least that could be meant, until the setting is mended.
	}
	return Settings{
		Server: server, Publish: written.Publish && err == nil, Public: written.Publish, Live: level,
		AutoWrap: written.AutoWrap, DailyCalls: written.DailyCalls,
	}, err
}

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
		return err
	}
	p.note(p.importPythonOutbox()) // This comes first, so that old calls stand before new ones.
	return nil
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
