package outbox

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"hermes-tools/zambo-receipts/internal/disk"
	"hermes-tools/zambo-receipts/internal/journal"
)

// PageState is what became of the handover that makes a publication's public page.
type PageState string

// Only a page that is Waiting is ever sent.
const (
	Waiting   PageState = "waiting"
	Published PageState = "published"
	Unknown   PageState = "unknown" // the request went out and no answer came
	Refused   PageState = "refused"
	Expired   PageState = "expired" // by age, or by a later receipt of the session
)

// Commitment is the public part of a receipt.
type Commitment struct {
	Digest string `json:"log_sha256"`
	JobID  string `json:"job_id"`
	Calls  int    `json:"calls"`
	At     string `json:"published_at"`
	Signer string `json:"signer"`
}

// Text is what a public page says.
type Text struct {
	Summary string `json:"summary"`
	Goal    string `json:"goal"`
}

// Publication is one receipt on its way out: first its commitment, then its page, then reading both back.
type Publication struct {
	Commitment
	Text
	Queued time.Time `json:"queued"`

	Committed    bool   `json:"committed"`
	RefusedOn    string `json:"refused_on,omitzero"`    // the day on which the commitment was last refused
	CommitmentID string `json:"commitment_id,omitzero"` // its receipt's id, or else its operation key

	Page       PageState `json:"page"`
	PageID     string    `json:"page_id,omitzero"`
	HandoverID string    `json:"handover_id,omitzero"`
	Link       string    `json:"link,omitzero"`

	Unread  bool   `json:"unread,omitzero"`   // something was published and has not been read back
	BoundAt string `json:"bound_at,omitzero"` // the link of a record whose hashed bytes hold the digest
	Shown   *int   `json:"shown,omitzero"`    // how many of the calls the page shows
	Problem string `json:"problem,omitzero"`
}

func (p Publication) unfinished() bool { return !p.Committed || p.Page == Waiting || p.Unread }

// The answers to whether a public record binds the log.
const (
	Confirmed   = "confirmed"
	Unconfirmed = "unconfirmed"
	NotYet      = "not yet"
)

// Binding says whether the digest is in a public record's hashed bytes.
func (p *Publication) Binding() string {
	switch {
	case p == nil || !p.Committed && p.BoundAt == "":
		return NotYet
	case p.BoundAt == "":
		return Unconfirmed
	}
	return Confirmed
}

// Find returns the publication of the receipt with that digest, or nil.
func (p *Progress) Find(digest string) *Publication {
	if i := slices.IndexFunc(p.Publications, func(p Publication) bool { return p.Digest == digest }); i >= 0 {
		return &p.Publications[i]
	}
	return nil
}

// Queue puts a receipt in the outbox. Its page gets the given text, else what an earlier try was
// given, else the fallback. Unless a person asked, it queues only calls that no earlier publication
// covers, and so never repeats a handover.
func (o *Outbox) Queue(session journal.Session, commitment Commitment, given, fallback Text, asked bool) (queued bool, err error) {
	err = update(session, func(progress *Progress) {
		if !asked && slices.ContainsFunc(progress.Publications, func(p Publication) bool { return p.Calls == commitment.Calls }) {
			return
		}
		for i, earlier := range progress.Publications {
			if earlier.Page == Waiting && earlier.Digest != commitment.Digest {
				progress.Publications[i].Page = Expired
			}
		}
		if progress.Find(commitment.Digest) == nil {
			progress.Publications = append(progress.Publications, Publication{Commitment: commitment, Text: fallback})
		}
		if p := progress.Find(commitment.Digest); p.Page != Published {
			p.Text = Text{cmp.Or(given.Summary, p.Summary), cmp.Or(given.Goal, p.Goal)}
			p.Page, p.Queued, p.RefusedOn, p.Problem = Waiting, o.Now(), "", ""
			queued = true
		}
	})
	if err != nil || !queued {
		return false, err
	}
	return true, disk.Touch(o.Store.Path(newsFile))
}

// newsFile tells a running flush that there is a new commitment, so that it need not look after every call.
const newsFile = "new-commitment"

// queued is an unfinished publication and its session.
type queued struct {
	Publication
	session journal.Session
}

// change stores a change to the publication, and makes it in q too.
func (q *queued) change(edit func(*Publication)) error {
	return update(q.session, func(progress *Progress) {
		if p := progress.Find(q.Digest); p != nil {
			edit(p)
			q.Publication = *p
		}
	})
}

// publications returns the unfinished ones, oldest first.
func (o *Outbox) publications() (all []*queued, damage error) {
	sessions, damage := o.Store.Sessions(journal.Unpublished)
	for _, session := range sessions {
		progress, err := Load(session)
		if err == nil && !slices.ContainsFunc(progress.Publications, Publication.unfinished) {
			err = update(session, func(*Progress) {}) // a crash or a deleted folder left the mark
		}
		damage = errors.Join(damage, err)
		for _, p := range progress.Publications {
			if p.unfinished() {
				all = append(all, &queued{p, session})
			}
		}
	}
	slices.SortStableFunc(all, func(a, b *queued) int { return cmp.Or(a.Queued.Compare(b.Queued), a.Calls-b.Calls) })
	return all, damage
}

func (o *Outbox) expired(p Publication) bool { return o.Now().Sub(p.Queued) > MaxAge }
