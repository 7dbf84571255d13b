package session

import (
	"cmp"
	"time"

	"hermes-tools/zambo-receipts/internal/history"
	"hermes-tools/zambo-receipts/internal/rawjson"
	"hermes-tools/zambo-receipts/internal/store"
)

// Overview describes a session and its latest receipt. List, Status and Chat all answer from it.
type Overview struct {
	Session string `json:"session"`
	history.Description
	Summary   string    `json:"summary"`
	LastCall  time.Time `json:"last_call,omitzero"`
	Calls     int       `json:"calls"`
	Journaled int       `json:"journaled_live"`
	Unwrapped int       `json:"calls_since_receipt"`
	// PageID and Link are those of the latest public page, which may be an earlier receipt's.
	PageID    Nullable `json:"wrapped_receipt"`
	Link      Nullable `json:"receipt_url"`
	pageCalls int      // pageCalls counts the calls in that page's receipt.
	Pages     []string `json:"pages"` // Pages holds the links of all the public pages, oldest first.
	ReceiptState
}

// overviews describes the sessions. With withFiles, it also writes the file of each one's latest receipt.
func (p *Profile) overviews(sessions []store.Session, withFiles bool) ([]Overview, error) {
	bySession, receiptsErr := p.store.ReceiptsBySession(sessions)
	ids, err := p.store.HermesIDs(sessions...)
	if err = cmp.Or(err, receiptsErr); err != nil {
		return nil, err
	}
	descriptions, list := p.history.Describe(ids), make([]Overview, len(sessions))
	for i, s := range sessions {
		receipts := bySession[s.ID]
		latest, page := receipts.Latest(), receipts.LastPublished()
		list[i] = Overview{
			Session: s.Name, Description: descriptions[s.Name], Summary: s.Summary, LastCall: s.LastCall,
			Calls: s.Calls, Journaled: s.Sent, Unwrapped: max(s.Calls-latest.Seal.Calls, 0),
			PageID: Nullable(page.PageID), Link: Nullable(page.Link), pageCalls: page.Seal.Calls,
			Pages: receipts.Links(), ReceiptState: stateOf(latest),
		}
		if withFiles && latest.Row != 0 {
			list[i].File, err = p.receiptFile(s, latest)
			p.warn(err) // The rest of the answer is still worth giving.
		}
	}
	return list, nil
}

// Listing is the result of List.
type Listing struct {
	Sessions []Overview `json:"sessions"`
	Total    int        `json:"total"` // Total counts the sessions that the filter selects without its limit.
	Note     string     `json:"note,omitzero"`
}

// List describes the sessions that the filter selects. With withFiles, it also writes their receipts' files.
func (p *Profile) List(filter store.Filter, withFiles bool) (l Listing, err error) {
	if p.own != "" {
		own, err := p.findOwn(Latest)
		if err != nil {
			return l, err
		}
		filter.Name, l.Note = own.Name, "Only this session is listed, since the command runs inside Hermes."
	}
	if filter.Word != "" {
		filter.Names = p.history.Search(store.Glob(filter.Word))
	}
	sessions, err := p.store.Sessions(filter)
	if l.Total = len(sessions); err == nil && l.Total == filter.Limit {
		l.Total, err = p.store.CountSessions(filter)
	}
	if err == nil {
		l.Sessions, err = p.overviews(sessions, withFiles)
	}
	return l, err
}

// Nullable is a string that is null in JSON when it is empty.
type Nullable string

// MarshalJSON implements json.Marshaler.
func (n Nullable) MarshalJSON() ([]byte, error) {
	if n == "" {
		return []byte("null"), nil
	}
	return rawjson.String(string(n)), nil
}

// These are the values of ReceiptState.Binding, which says whether a public record holds the receipt's digest.
const (
	BindingConfirmed   = "confirmed"
	BindingUnconfirmed = "unconfirmed"
	BindingNotYet      = "not yet"
)

// WhyNoLink explains each state of a page other than store.PagePublished.
var WhyNoLink = map[store.PageState]string{
	store.PageLocal:   "not published: this receipt is local",
	store.PageWaiting: "not published yet: its page waits in the outbox",
	store.PageUnknown: "not known to be published: its page got no answer and may exist, " +
		"so publishing again may make a second one",
	store.PageRefused: "not published: Zambo refused its page",
	store.PageExpired: "not published: its page left the outbox unsent",
}

// ReceiptState is a receipt, with the JSON members that say what has become of it.
type ReceiptState struct {
	Receipt    *store.Receipt `json:"-"`
	Digest     Nullable       `json:"log_sha256"`
	File       Nullable       `json:"receipt_file"`
	Page       string         `json:"page"`
	Shown      *int           `json:"calls_shown"`
	Binding    string         `json:"binding"`
	BindingURL Nullable       `json:"binding_url"`
	Problem    string         `json:"publish_problem,omitzero"`
}

func stateOf(r store.Receipt) ReceiptState {
	state := ReceiptState{
		Receipt: &r, Digest: Nullable(r.Seal.Digest), Page: cmp.Or(string(r.Page), "local"), Shown: r.Shown,
		Binding: BindingNotYet, BindingURL: Nullable(r.BoundAt), Problem: r.Problem,
	}
	switch {
	case r.Row == 0:
		state.Page = "none"
	case r.BoundAt != "":
		state.Binding = BindingConfirmed
	case r.Committed:
		state.Binding = BindingUnconfirmed
	}
	return state
}
