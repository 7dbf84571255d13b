package session

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"hermes-tools/shared/hermes"
	"hermes-tools/zambo-receipts/internal/outbox"
	"hermes-tools/zambo-receipts/internal/receipt"
)

// Status describes a session, the outbox and the plugin.
type Status struct {
	Session   string   `json:"session"`
	Calls     int      `json:"calls"`
	Running   int      `json:"calls_running"`
	Journaled int      `json:"journaled_live"`
	Dropped   int      `json:"outbox_dropped"`
	Unwrapped int      `json:"calls_since_receipt"`
	PageID    Nullable `json:"wrapped_receipt"`
	Link      Nullable `json:"receipt_url"`
	ReceiptState
	outbox.State
	LastLink  Nullable        `json:"last_url"`
	Profile   string          `json:"profile"`
	Plugin    string          `json:"plugin"`
	LastEvent *time.Time      `json:"last_event"`
	Backlog   *hermes.Backlog `json:"pending,omitzero"`
	Damaged   []string        `json:"damaged_sessions,omitzero"`
	Note      string          `json:"note"`
}

// Status describes the session that is meant. A question from inside a session learns nothing of any other.
func (p *Profile) Status(ref Ref) (*Status, error) {
	session, err := p.find(ref)
	if err != nil {
		return nil, err
	}
	receipts, receiptsErr := p.Store.Receipts(session)
	running, runningErr := p.running(session)
	waiting, outboxErr := p.OutboxState(&session)
	plugin, pluginErr := p.Home.PluginState(Plugin)
	if err := cmp.Or(receiptsErr, runningErr, outboxErr, pluginErr); err != nil {
		return nil, err
	}
	last, page := latest(receipts), lastPage(receipts)
	s := &Status{
		Session: session.Name, Calls: session.Calls, Running: running, Journaled: session.Sent,
		Dropped:   max(session.Queued-session.Sent-waiting.Waiting.Calls, 0),
		Unwrapped: max(session.Calls-last.Seal.Calls, 0),
		PageID:    Nullable(page.PageID), Link: Nullable(page.Link), LastLink: Nullable(page.Link),
		ReceiptState: describe(last), State: waiting, Profile: p.Home.Profile, Plugin: pluginWord(plugin),
		Note: receipt.Caveat,
	}
	s.File = p.latestFile(session, receipts)
	if s.Calls == 0 {
		s.Note = ErrNoCalls.Error()
	}
	lastEvent := session.LastCall
	if ref.Own == "" {
		lastEvent, err = p.describeProfile(s, ref)
	} else if s.Pending == 0 {
		s.State.Problem = "" // It must be another session's.
	}
	if lastEvent.Unix() > 0 {
		s.LastEvent = new(lastEvent.UTC().Truncate(time.Second))
	}
	return s, err
}

// describeProfile adds what concerns all sessions, and returns the time of the latest event.
func (p *Profile) describeProfile(s *Status, ref Ref) (lastEvent time.Time, err error) {
	s.Backlog, s.Damaged = new(hermes.ReadBacklog(p.Home.PendingDir(Plugin))), p.Store.Damaged()
	link, linkErr := p.Store.LastLink()
	if ref.Typed == "" {
		s.LastLink = Nullable(link)
	}
	newest, findErr := p.find(Ref{})
	s.State, err = p.OutboxState(nil)
	err = errors.Join(err, linkErr, findErr, p.Store.Meta("last_event", &lastEvent))
	return slices.MaxFunc([]time.Time{lastEvent, newest.LastCall}, time.Time.Compare), err
}

func pluginWord(state hermes.PluginState) string {
	switch {
	case state.Foreign:
		return "foreign"
	case !state.Installed:
		return "not installed"
	case !state.Enabled:
		return "not enabled"
	}
	return "enabled"
}
