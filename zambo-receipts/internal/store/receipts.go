package store

import (
	"time"

	"hermes-tools/zambo-receipts/internal/receipt"
)

// Receipt is a receipt that was issued. With the session's calls, it gives the receipt's bytes again.
type Receipt struct {
	Row     int64
	Session int64
	Seal    receipt.Seal // It has no signature if release 0.1.0 published the receipt and its file was lost.
	Publication
}

// PageState is what became of the request for a receipt's public page.
type PageState string

// Only a page that is Waiting is ever sent.
const (
	Local     PageState = "" // Nobody asked to publish the receipt.
	Waiting   PageState = "waiting"
	Published PageState = "published"
	Unknown   PageState = "unknown" // The request went out and no answer came.
	Refused   PageState = "refused"
	Expired   PageState = "expired" // It left the outbox unsent.
)

// Publication is a receipt's way to Zambo: first its commitment, then its page, then reading both back.
type Publication struct {
	Summary string    `json:"summary,omitzero"` // With Goal, this is the text of the public page.
	Goal    string    `json:"goal,omitzero"`
	Queued  time.Time `json:"queued,omitzero"`

	Committed    bool   `json:"committed,omitzero"`
	RefusedOn    string `json:"refused_on,omitzero"`    // This is the day on which the commitment was last refused.
	CommitmentID string `json:"commitment_id,omitzero"` // This is its id at Zambo, or else its operation key.

	Page       PageState `json:"page,omitzero"`
	PageID     string    `json:"page_id,omitzero"`
	HandoverID string    `json:"handover_id,omitzero"`
	Link       string    `json:"link,omitzero"`

	Unread  bool   `json:"unread,omitzero"`   // Something was published and has not been read back.
	BoundAt string `json:"bound_at,omitzero"` // This is the link of a record whose hashed bytes hold the digest.
	Shown   *int   `json:"shown,omitzero"`    // It counts the calls that the page shows.
	Problem string `json:"problem,omitzero"`
}

func (s *Store) receipts(clauses string, args ...any) ([]Receipt, error) {
	columns := func(r *Receipt) []any { return []any{&r.Row, &r.Session, asJSON{&r.Seal}, asJSON{&r.Publication}} }
	return all(s, columns, "SELECT id, session, seal, publication FROM receipts "+clauses, args...)
}

// Receipts returns the session's receipts, oldest first.
func (s *Store) Receipts(session Session) ([]Receipt, error) {
	return s.receipts("WHERE session = ? ORDER BY id", session.ID)
}

// AddReceipt stores a new receipt. The summary is the one that somebody gave, if any.
func (s *Store) AddReceipt(r *Receipt, summary string) error {
	err := s.get("INSERT INTO receipts (session, calls, seal) VALUES (?, ?, ?) RETURNING id",
		[]any{r.Session, r.Seal.Calls, asJSON{&r.Seal}}, &r.Row)
	if err != nil {
		return err
	}
	return s.exec("UPDATE sessions SET summary = ? WHERE id = ?", summary, r.Session)
}

// SetPublication stores r's publication, and keeps the receipt in the outbox for as long as a step is left.
func (s *Store) SetPublication(r Receipt) error {
	waiting := r.Page != Local && (!r.Committed || r.Page == Waiting || r.Unread)
	return s.exec("UPDATE receipts SET publication = ?, waiting = ?, published_at = iif(?, ?, NULL) WHERE id = ?",
		asJSON{&r.Publication}, waiting, r.Page == Published, r.Queued.UnixMilli(), r.Row)
}

// Reload reads r's publication again.
func (s *Store) Reload(r *Receipt) error {
	r.Publication = Publication{}
	return s.get("SELECT publication FROM receipts WHERE id = ?", []any{r.Row}, asJSON{&r.Publication})
}

// UpdatePublication applies a change to the publication as it is stored now, which another process may have changed.
func (s *Store) UpdatePublication(r *Receipt, change func()) error {
	return s.Update(func() error {
		if err := s.Reload(r); err != nil {
			return err
		}
		change()
		return s.SetPublication(*r)
	})
}

// LastLink returns the profile's latest public page.
func (s *Store) LastLink() (link string, err error) {
	err = s.get(`SELECT publication ->> 'link' FROM receipts WHERE published_at IS NOT NULL
		ORDER BY published_at DESC LIMIT 1`, nil, &link)
	return link, err
}

// WaitingReceipts returns the receipts in the outbox that were stored after the given row, oldest first.
func (s *Store) WaitingReceipts(after int64) ([]Receipt, error) {
	return s.receipts("WHERE waiting AND id > ? ORDER BY id", after)
}

// WaitingCall is a call in the outbox.
type WaitingCall struct {
	Call
	Row      int64
	Session  int64
	Leftover bool // The page that would have shown it has been made.
}

// WaitingCalls returns the newest calls in the outbox, up to limit and none from before since, oldest first.
func (s *Store) WaitingCalls(since time.Time, limit int) ([]WaitingCall, error) {
	columns := func(c *WaitingCall) []any { return append(c.columns(), &c.Row, &c.Session, &c.Leftover) }
	calls, err := all(s, columns, `SELECT `+callColumns+`, id, session, EXISTS (
			SELECT 1 FROM receipts r WHERE r.session = c.session AND r.calls >= c.seq AND r.published_at)
		FROM (SELECT * FROM calls WHERE send > 0 AND at >= ? ORDER BY id DESC LIMIT ?) c ORDER BY id`,
		since.UnixMilli(), limit)
	for i := range calls {
		calls[i].setSaltedDigests()
	}
	return calls, err
}

// TrimOutbox drops the calls that WaitingCalls leaves out. They stay in their chains.
func (s *Store) TrimOutbox(since time.Time, limit int) error {
	return s.exec(`UPDATE calls SET send = 0, text = '' WHERE send > 0 AND id NOT IN (
		SELECT id FROM calls WHERE send > 0 AND at >= ? ORDER BY id DESC LIMIT ?)`, since.UnixMilli(), limit)
}

// Dequeue takes a call out of the outbox, because it was sent or because Zambo refused it.
func (s *Store) Dequeue(call WaitingCall, sent bool) error {
	return s.Update(func() error {
		return s.exec(`UPDATE calls SET send = 0, text = '' WHERE id = ?;
			UPDATE sessions SET sent = sent + ? WHERE id = ?`, call.Row, sent, call.Session)
	})
}

// HasWaiting reports whether anything is in the outbox.
func (s *Store) HasWaiting() (waiting bool, err error) {
	err = s.get("SELECT EXISTS (SELECT 1 FROM calls WHERE send > 0) OR EXISTS (SELECT 1 FROM receipts WHERE waiting)",
		nil, &waiting)
	return waiting, err
}

// CancelOutbox sees to it that nothing recorded so far is sent, unless somebody asks to publish it.
func (s *Store) CancelOutbox() error {
	return s.exec(`UPDATE calls SET send = 0, text = '' WHERE send > 0;
		UPDATE starts SET send = 0, public = 0;
		UPDATE sessions SET publishable = 0;
		UPDATE receipts SET publication = json_set(publication, '$.page', 'expired')
			WHERE waiting AND publication ->> 'page' = 'waiting';
		UPDATE receipts SET waiting = 0 WHERE waiting`)
}
