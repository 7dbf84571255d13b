package session

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"hermes-tools/shared/hermes"
	"hermes-tools/zambo-receipts/internal/outbox"
	"hermes-tools/zambo-receipts/internal/receipt"
	"hermes-tools/zambo-receipts/internal/store"
)

func lastOf(receipts []store.Receipt, is func(store.Receipt) bool) store.Receipt {
	for _, r := range slices.Backward(receipts) {
		if is(r) {
			return r
		}
	}
	return store.Receipt{}
}

// latest returns the latest of the receipts, or one whose Row is 0.
func latest(receipts []store.Receipt) store.Receipt {
	return lastOf(receipts, func(r store.Receipt) bool { return r.Seal.Signature != "" })
}

// lastPage returns the latest of the receipts that has a public page.
func lastPage(receipts []store.Receipt) store.Receipt {
	return lastOf(receipts, func(r store.Receipt) bool { return r.Link != "" })
}

func links(receipts []store.Receipt) (links []string) {
	for _, r := range receipts {
		if r.Link != "" {
			links = append(links, r.Link)
		}
	}
	return links
}

// orNull makes an empty string null in JSON.
func orNull(value string) *string {
	if value == "" {
		return nil
	}
	return &value
}

// These say whether the digest is in a public record's hashed bytes.
const (
	Confirmed   = "confirmed"
	Unconfirmed = "unconfirmed"
	NotYet      = "not yet"
)

// PageTexts says why a receipt has no link.
var PageTexts = map[store.PageState]string{
	store.Local:   "not published: this receipt is local",
	store.Waiting: "not published yet: its page waits in the outbox",
	store.Unknown: "not known to be published: its page got no answer and may exist, " +
		"so publishing again may make a second one",
	store.Refused: "not published: Zambo refused its page",
	store.Expired: "not published: its page left the outbox unsent",
}

// ReceiptState is a receipt and what has become of it.
type ReceiptState struct {
	Digest     *string       `json:"log_sha256"`
	File       *string       `json:"receipt_file"`
	Page       string        `json:"page"`
	Shown      *int          `json:"calls_shown"`
	Binding    string        `json:"binding"`
	BindingURL *string       `json:"binding_url"`
	Problem    string        `json:"publish_problem,omitzero"`
	Receipt    store.Receipt `json:"-"`
}

func describe(r store.Receipt) ReceiptState {
	state := ReceiptState{
		Digest: orNull(r.Seal.Digest), Page: cmp.Or(string(r.Page), "local"), Shown: r.Shown,
		Binding: NotYet, BindingURL: orNull(r.BoundAt), Problem: r.Problem, Receipt: r,
	}
	switch {
	case r.Row == 0:
		state.Page = "none"
	case r.BoundAt != "":
		state.Binding = Confirmed
	case r.Committed:
		state.Binding = Unconfirmed
	}
	return state
}

// Status describes a session, the outbox and the plugin.
type Status struct {
	Session   string  `json:"session"`
	Calls     int     `json:"calls"`
	Running   int     `json:"calls_running"`
	Journaled int     `json:"journaled_live"`
	Dropped   int     `json:"outbox_dropped"`
	Unwrapped int     `json:"calls_since_receipt"`
	PageID    *string `json:"wrapped_receipt"`
	Link      *string `json:"receipt_url"`
	ReceiptState
	outbox.State
	LastLink  *string         `json:"last_url"`
	Profile   string          `json:"profile"`
	Plugin    string          `json:"plugin"`
	LastEvent *time.Time      `json:"last_event"`
	Backlog   *hermes.Backlog `json:"pending,omitzero"`
	Damaged   []string        `json:"damaged_sessions,omitzero"`
	Note      string          `json:"note"`
}

// Status describes the session that is meant. A question from inside a session learns nothing of any other.
func (p *Profile) Status(ref Ref) (*Status, error) {
	session, err := p.Find(ref)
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
		PageID:    orNull(page.PageID), Link: orNull(page.Link), LastLink: orNull(page.Link),
		ReceiptState: describe(last), State: waiting, Profile: p.Home.Profile, Plugin: pluginWord(plugin),
		Note: receipt.Caveat,
	}
	if s.File = p.fileIfSound(session, receipts); s.Calls == 0 {
		s.Note = ErrNoCalls.Error()
	}
	lastEvent := session.LastCall
	if ref.Typed || ref.Own == "" {
		lastEvent, err = p.describeProfile(s, ref)
	} else if s.State.Problem != "" && s.Pending == 0 {
		s.State.Problem = ""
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
	if !ref.Typed {
		s.LastLink = orNull(link)
	}
	newest, findErr := p.Find(Ref{})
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

// Chat answers /receipt for a session, or for a gateway's chat. It speaks of an earlier session only if that
// belongs to the same chat.
func (p *Profile) Chat(sessionID, chatKey string) (string, error) {
	if sessionID == "" && chatKey == "" {
		return "Hermes does not say here which session this is, so I cannot tell which receipt is yours. " +
			"Ask the agent for this session's receipt.", nil
	}
	var names []string
	if sessionID != "" {
		names = []string{sessionID}
	}
	if chatKey != "" {
		names = append(names, p.History.OfChat(chatKey)...)
	}
	for _, name := range names {
		session, _, err := p.Store.Resolve(name)
		if err != nil || session.Calls > 0 {
			receipts, receiptsErr := p.Store.Receipts(session)
			return p.chatSentence(session, receipts, name == names[0]), cmp.Or(err, receiptsErr)
		}
	}
	return "No tool calls are recorded for this chat yet, so it has no receipt.", nil
}

func (p *Profile) chatSentence(session store.Session, receipts []store.Receipt, current bool) string {
	calls := "this session's " + receipt.Count(session.Calls, "tool call")
	if !current {
		calls = fmt.Sprintf("the %s of an earlier session in this chat", receipt.Count(session.Calls, "tool call"))
	}
	switch last, page := latest(receipts), lastPage(receipts); {
	case page.Seal.Calls == session.Calls:
		return fmt.Sprintf("The receipt for %s is at %s\n%s", calls, page.Link, receipt.Caveat)
	case page.Link != "":
		return fmt.Sprintf("The receipt for the first %d of %s is at %s\n%s", page.Seal.Calls, calls, page.Link,
			receipt.Caveat)
	case !p.Publish:
		return fmt.Sprintf("Publishing is off, so there is no link for %s. Ask whoever runs this agent.", calls)
	case last.Page == store.Waiting:
		return fmt.Sprintf("The receipt for %s is signed and waits to be published. Try /receipt again later.", calls)
	}
	return fmt.Sprintf("There is no link yet for %s. Ask the agent to publish the receipt.", calls)
}
