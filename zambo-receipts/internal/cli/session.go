package cli

import (
	"cmp"
	"fmt"
	"slices"

	"hermes-tools/zambo-receipts/internal/journal"
	"hermes-tools/zambo-receipts/internal/outbox"
	"hermes-tools/zambo-receipts/internal/receipt"
)

// sessionState is all that is stored about a session, but for its calls.
type sessionState struct {
	session  journal.Session
	header   journal.Header
	last     journal.Record
	wrapped  *receipt.Wrapped
	progress outbox.Progress
}

func readSession(session journal.Session) (*sessionState, error) {
	log, err := session.Open()
	if err != nil {
		return nil, err
	}
	defer log.Close()
	s := &sessionState{session: session, header: log.Header, last: log.Last}
	if s.wrapped, err = receipt.Last(session); err != nil {
		return nil, err
	}
	s.progress, err = outbox.Load(session)
	return s, err
}

// lastPage returns the session's latest public page, which may be that of an earlier receipt.
func (s *sessionState) lastPage() outbox.Publication {
	for _, p := range slices.Backward(s.progress.Publications) {
		if p.Page == outbox.Published {
			return p
		}
	}
	return outbox.Publication{}
}

// receiptState is a session's latest receipt and what has become of it.
type receiptState struct {
	Digest     *string `json:"log_sha256"`
	File       *string `json:"receipt_file"`
	Page       string  `json:"page"`
	Shown      *int    `json:"calls_shown"`
	Binding    string  `json:"binding"`
	BindingURL *string `json:"binding_url"`
	Problem    string  `json:"publish_problem,omitzero"`

	wrapped     *receipt.Wrapped
	publication outbox.Publication
}

const local = "local"

func (s *sessionState) receipt() receiptState {
	state := receiptState{Page: "none", Binding: outbox.NotYet, wrapped: s.wrapped}
	if s.wrapped == nil {
		return state
	}
	state.Digest, state.File, state.Page = &s.wrapped.Digest, new(s.wrapped.Path(s.session)), local
	if p := s.progress.Find(s.wrapped.Digest); p != nil {
		state.publication, state.Page, state.Shown, state.Problem = *p, string(p.Page), p.Shown, p.Problem
		state.Binding, state.BindingURL = p.Binding(), orNull(p.BoundAt)
	}
	return state
}

var pageTexts = map[outbox.PageState]string{
	outbox.Waiting: "not published yet: its page waits in the outbox",
	outbox.Unknown: "not known to be published: its page got no answer and may exist, so publishing again may make a second one",
	outbox.Refused: "not published: Zambo refused its page",
	outbox.Expired: "not published: its page waited for 7 days",
	"":             "not published: this receipt is local",
}

var bindingTexts = map[string]string{
	outbox.Confirmed:   "confirmed: log_sha256 is in the hashed bytes of ",
	outbox.Unconfirmed: "unconfirmed: Zambo took log_sha256, but it has not been read back",
	outbox.NotYet:      "not yet: log_sha256 waits in the outbox",
}

func (r receiptState) render(t *text) {
	if r.wrapped == nil {
		t.field("receipt", "none yet")
		return
	}
	p := r.publication
	t.private("receipt", *r.File)
	t.field("log_sha256", *r.Digest)
	t.field("link", cmp.Or(p.Link, pageTexts[p.Page]))
	if p.Shown != nil {
		t.field("shows", fmt.Sprintf("%d of %s", *p.Shown, receipt.Count(p.Calls, "call")))
	} else if p.Link != "" {
		t.field("shows", "unknown: the page has not been read back")
	}
	if r.Page != local {
		t.field("bound", bindingTexts[r.Binding]+p.BoundAt)
	}
	t.field("problem", r.Problem)
}
