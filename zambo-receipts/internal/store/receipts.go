package store

import (
	"slices"
	"time"

	"hermes-tools/zambo-receipts/internal/receipt"
)

// Receipt is a receipt that was issued. With the session's calls, it gives the receipt's bytes again.
type Receipt struct {
	Row     int64 // Row is 0 until the receipt is stored.
	Session int64
	Seal    receipt.Seal // Seal has no signature if release 0.1.0 published the receipt and its file was lost.
	Publication
}

// PageState is what became of the request for a receipt's public page.
type PageState string

// Only a page in the state PageWaiting is ever sent.
const (
	PageLocal     PageState = "" // PageLocal means that nobody asked to publish the receipt.
	PageWaiting   PageState = "waiting"
	PagePublished PageState = "published"
	PageUnknown   PageState = "unknown" // PageUnknown means that the request went out and no answer came.
	PageRefused   PageState = "refused"
	PageExpired   PageState = "expired" // PageExpired means that the page left the outbox unsent.
)

// Publication is the progress of publishing a receipt, which has three steps. First its commitment, a journal entry
// that holds its digest, is sent. Then its page is made. Last, both are read back from Zambo's public records.
type Publication struct {
	Summary string    `json:"summary,omitzero"` // Summary and Goal are the text of the public page.
	Goal    string    `json:"goal,omitzero"`
	Queued  time.Time `json:"queued,omitzero"`
	Problem string    `json:"problem,omitzero"`

	Committed    bool   `json:"committed,omitzero"`
	RefusedOn    string `json:"refused_on,omitzero"`    // RefusedOn is the day of the commitment's last refusal.
	CommitmentID string `json:"commitment_id,omitzero"` // CommitmentID is its id at Zambo, or else its operation key.

	Page       PageState `json:"page,omitzero"`
	PageID     string    `json:"page_id,omitzero"`
	HandoverID string    `json:"handover_id,omitzero"`
	Link       string    `json:"link,omitzero"`

	Unread  bool   `json:"unread,omitzero"`   // Unread means that something published has not been read back.
	BoundAt string `json:"bound_at,omitzero"` // BoundAt is the link of a record whose hashed bytes hold the digest.
	Shown   *int   `json:"shown,omitzero"`    // Shown counts the calls that the page shows.
}

// Receipts is a list of one session's receipts, oldest first.
type Receipts []Receipt

// Last returns the last receipt that matches, or the zero Receipt.
func (list Receipts) Last(matches func(Receipt) bool) Receipt {
	for _, r := range slices.Backward(list) {
		if matches(r) {
			return r
		}
	}
	return Receipt{}
}

// Latest returns the last receipt that can be written again, or the zero Receipt.
func (list Receipts) Latest() Receipt {
	return list.Last(func(r Receipt) bool { return r.Seal.Signature != "" })
}

// LastPublished returns the last receipt that has a public page, or the zero Receipt.
func (list Receipts) LastPublished() Receipt {
	return list.Last(func(r Receipt) bool { return r.Link != "" })
}

// Links returns the links of all the public pages.
func (list Receipts) Links() (links []string) {
	for _, r := range list {
		if r.Link != "" {
			links = append(links, r.Link)
		}
	}
	return links
}

const selectReceipts = "SELECT id, session, seal, publication FROM receipts "

func (r *Receipt) fields() []any {
	return []any{&r.Row, &r.Session, asJSON{&r.Seal}, asJSON{&r.Publication}}
}

// Receipts returns the receipts of one session.
func (s *Store) Receipts(session Session) (Receipts, error) {
	return all(s, (*Receipt).fields, selectReceipts+"WHERE session = ? ORDER BY id", session.ID)
}

// ReceiptsBySession returns the receipts of many sessions, by each session's row.
func (s *Store) ReceiptsBySession(sessions []Session) (map[int64]Receipts, error) {
	bySession := make(map[int64]Receipts, len(sessions))
	const query = selectReceipts + "WHERE session IN (SELECT value FROM json_each(?)) ORDER BY session, id"
	for r, err := range rows(s, (*Receipt).fields, query, asJSON{rowIDs(sessions)}) {
		if err != nil {
			return nil, err
		}
		bySession[r.Session] = append(bySession[r.Session], r)
	}
	return bySession, nil
}

// Reload reads a receipt again, since another process may have got on with its publication.
func (s *Store) Reload(r *Receipt) error {
	r.Publication = Publication{}
	return s.get(selectReceipts+"WHERE id = ?", []any{r.Row}, r.fields()...)
}

// SaveReceipt stores a receipt, and gives a new one its Row. The receipt is in the outbox while a step of its
// publication is left.
func (s *Store) SaveReceipt(r *Receipt) error {
	waiting := r.Page != PageLocal && (!r.Committed || r.Page == PageWaiting || r.Unread)
	return s.get("REPLACE INTO receipts VALUES (nullif(?, 0), ?, ?, ?, ?, iif(?, ?, NULL)) RETURNING id",
		append(r.fields(), waiting, r.Page == PagePublished, r.Queued.UnixMilli()), &r.Row)
}

// UpdatePublication reloads a receipt, calls change and saves the receipt, all in one transaction.
func (s *Store) UpdatePublication(r *Receipt, change func()) error {
	return s.Update(func() error {
		if err := s.Reload(r); err != nil {
			return err
		}
		change()
		return s.SaveReceipt(r)
	})
}

// SetSummary sets the Summary of a session, by which a Filter can find it.
func (s *Store) SetSummary(session Session, summary string) error {
	return s.exec("UPDATE sessions SET summary = ? WHERE id = ?", summary, session.ID)
}

// LastLink returns the link of the profile's latest public page, or "".
func (s *Store) LastLink() (link string, err error) {
	err = s.get(`SELECT publication ->> 'link' FROM receipts WHERE published_at IS NOT NULL
		ORDER BY published_at DESC LIMIT 1`, nil, &link)
	return link, err
}
