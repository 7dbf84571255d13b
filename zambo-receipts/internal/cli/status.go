package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"hermes-tools/shared/hermes"
	"hermes-tools/zambo-receipts/internal/outbox"
	"hermes-tools/zambo-receipts/internal/receipt"
)

func (a *app) newStatus() *cobra.Command {
	var session sessionFlag
	command := &cobra.Command{
		Use:     "status",
		Short:   "Show a session's counts, receipt and link, and the outbox",
		Example: "  zambo-receipts status\n  zambo-receipts status --session 20270102_100932_bd592b --json",
		Args:    arguments(0, 0),
		RunE:    func(*cobra.Command, []string) error { return a.status(session) },
	}
	session.add(command)
	return command
}

type status struct {
	Session   string  `json:"session"`
	Calls     int     `json:"calls"`
	Journaled int     `json:"journaled_live"`
	Dropped   int     `json:"outbox_dropped"`
	Unwrapped int     `json:"calls_since_receipt"`
	PageID    *string `json:"wrapped_receipt"`
	Link      *string `json:"receipt_url"`
	receiptState
	*outboxState
	LastLink  *string    `json:"last_url"`
	Profile   string     `json:"profile"`
	Plugin    string     `json:"plugin"`
	LastEvent *time.Time `json:"last_event"`
	Note      string     `json:"note"`

	page outbox.Publication
}

func (a *app) status(flag sessionFlag) error {
	p, target, err := a.openSession(flag)
	if err != nil {
		return err
	}
	session, err := readSession(target.Session)
	if err != nil {
		return err
	}
	state, err := p.readOutbox()
	if err != nil {
		return err
	}
	a.warnOf(state.damage)
	plugin, err := p.home.PluginState(name)
	if err != nil {
		return err
	}
	s := status{
		Session: target.ID, Calls: session.last.Seq, Journaled: session.progress.Sent, Unwrapped: session.last.Seq,
		Dropped:      state.counts.Dropped(target.Session, session.last, session.progress),
		receiptState: session.receipt(), outboxState: state, page: session.lastPage(),
		LastLink: orNull(state.lastLink), Profile: p.home.Profile, Plugin: pluginWord(plugin), Note: receipt.Caveat,
	}
	s.PageID, s.Link = orNull(s.page.PageID), orNull(s.page.Link)
	if session.wrapped != nil {
		s.Unwrapped = max(s.Calls-session.wrapped.Calls, 0)
	} else if s.Calls == 0 {
		s.Note = receipt.ErrNoCalls.Error()
	}
	if at := p.Store.LastEvent(); !at.IsZero() {
		s.LastEvent = new(at.UTC().Truncate(time.Second))
	}
	return a.print(s, s.render)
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

func (s *status) render(t *text) {
	if s.Calls == 0 {
		t.field("calls", s.Note)
	} else {
		t.private("session", s.Session)
		t.field("calls", s.describeCalls())
		s.receiptState.render(t)
	}
	switch {
	case s.Link == nil && s.LastLink != nil:
		t.field("last link", *s.LastLink+" (another session)")
	case s.Link != nil && s.page.Link != s.publication.Link:
		t.field("last link", fmt.Sprintf("%s (an earlier receipt, of %s)", s.page.Link, receipt.Count(s.page.Calls, "call")))
	}
	s.outboxState.render(t)
	t.private("plugin", s.describePlugin())
	if s.LastEvent == nil {
		t.private("last event", "none yet")
	} else {
		t.private("last event", s.LastEvent.Format(time.DateTime)+" UTC")
	}
	if s.wrapped != nil || s.LastLink != nil {
		t.caveat()
	}
}

func (s *status) describeCalls() string {
	calls := fmt.Sprintf("%d recorded, %d sent live", s.Calls, s.Journaled)
	if s.Dropped > 0 {
		calls += fmt.Sprintf(", %d dropped from the outbox but kept in the log", s.Dropped)
	}
	if s.wrapped != nil && s.Unwrapped > 0 {
		calls += fmt.Sprintf(", %d since the receipt", s.Unwrapped)
	}
	return calls
}

func (s *status) describePlugin() string {
	flag := hermes.ProfileFlag(s.Profile)
	switch install := fmt.Sprintf("run `%s%s install`", name, flag); s.Plugin {
	case "foreign":
		return fmt.Sprintf("not installed in profile %s, where another plugin has its name: %s", s.Profile, install)
	case "not installed":
		return fmt.Sprintf("not installed in profile %s: %s", s.Profile, install)
	case "not enabled":
		return fmt.Sprintf("not enabled in profile %s: run `hermes%s plugins enable %s`", s.Profile, flag, name)
	}
	return "enabled in profile " + s.Profile
}
