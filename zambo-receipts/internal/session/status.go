package session

import (
	"cmp"
	"fmt"
	"time"

	"hermes-tools/shared/hermes"
	"hermes-tools/zambo-receipts/internal/display"
	"hermes-tools/zambo-receipts/internal/outbox"
	"hermes-tools/zambo-receipts/internal/receipt"
	"hermes-tools/zambo-receipts/internal/store"
)

// Status describes a session, the outbox and the plugin.
type Status struct {
	Overview
	Running int `json:"calls_running"`
	Dropped int `json:"outbox_dropped"`
	outbox.State
	LastLink  Nullable        `json:"last_url"`
	Profile   string          `json:"profile"`
	Plugin    string          `json:"plugin"`
	LastEvent *time.Time      `json:"last_event"`
	Backlog   *hermes.Backlog `json:"pending,omitzero"`
	Damaged   []string        `json:"damaged_sessions,omitzero"`
	Note      string          `json:"note"`
}

// Status describes a session and, unless the question comes from inside one, the profile as a whole.
func (p *Profile) Status(id string) (*Status, error) {
	session, err := p.find(id)
	if err != nil {
		return nil, err
	}
	overviews, overviewErr := p.overviews([]store.Session{session}, true)
	running, runningErr := p.store.CountRunningCalls(session)
	state, outboxErr := p.outboxState(session.ID)
	plugin, pluginErr := p.home.PluginState(Plugin)
	if err := cmp.Or(overviewErr, runningErr, outboxErr, pluginErr); err != nil {
		return nil, err
	}
	s := &Status{
		Overview: overviews[0], Running: running, Dropped: max(session.Queued-session.Sent-state.Waiting.Calls, 0),
		State: state, LastLink: overviews[0].Link, Profile: p.home.Profile, Plugin: describePlugin(plugin),
		Note: receipt.Caveat,
	}
	if s.Calls == 0 {
		s.Note = p.noCalls(id).Error()
	}
	lastEvent := session.LastCall
	if p.own == "" { // What follows concerns all sessions.
		s.Backlog, s.Damaged = new(hermes.ReadBacklog(p.home.PendingDir(Plugin))), p.store.Damaged()
		s.State, outboxErr = p.outboxState(store.AllSessions)
		lastEvent, err = p.store.LastEvent()
	}
	if id == Latest && p.own == "" {
		link, linkErr := p.store.LastLink()
		s.LastLink, err = Nullable(link), cmp.Or(err, linkErr)
	}
	if !lastEvent.IsZero() {
		s.LastEvent = new(lastEvent.Truncate(time.Second))
	}
	return s, cmp.Or(err, outboxErr)
}

func describePlugin(state hermes.PluginState) string {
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

// Chat answers /receipt for a session, or for a gateway's chat. It speaks of an earlier session only if that belongs to
// the same chat.
func (p *Profile) Chat(sessionID, chatKey string) (string, error) {
	var candidates []string
	if sessionID != "" {
		candidates = append(candidates, sessionID)
	}
	if chatKey != "" {
		candidates = append(candidates, p.history.SessionsOfChat(chatKey)...)
	} else if sessionID == "" {
		return "Hermes does not say here which session this is, so I cannot tell which receipt is yours. " +
			"Ask the agent for this session's receipt.", nil
	}
	for i, name := range candidates {
		session, _, err := p.resolve(name, false)
		if err != nil {
			return "", err
		}
		if session.Calls == 0 {
			continue
		}
		overviews, err := p.overviews([]store.Session{session}, false)
		if err != nil {
			return "", err
		}
		return p.chatAnswer(overviews[0], i == 0), nil
	}
	return "No tool calls are recorded for this chat yet, so it has no receipt.", nil
}

func (p *Profile) chatAnswer(o Overview, isCurrent bool) string {
	calls := "this session's " + display.Count(o.Calls, "tool call")
	if !isCurrent {
		calls = fmt.Sprintf("the %s of an earlier session in this chat", display.Count(o.Calls, "tool call"))
	}
	switch {
	case o.pageCalls == o.Calls:
		return fmt.Sprintf("The receipt for %s is at %s\n%s", calls, o.Link, receipt.Caveat)
	case o.Link != "":
		return fmt.Sprintf("The receipt for the first %d of %s is at %s\n%s", o.pageCalls, calls, o.Link,
			receipt.Caveat)
	case !p.settings.MaySend:
		return fmt.Sprintf("Publishing is off, so there is no link for %s. Ask whoever runs this agent.", calls)
	case o.Receipt.Page == store.PageWaiting:
		return fmt.Sprintf("The receipt for %s is signed and waits to be published. Try /receipt again later.", calls)
	}
	return fmt.Sprintf("There is no link yet for %s. Ask the agent to publish the receipt.", calls)
}
