package session

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"hermes-tools/zambo-receipts/internal/aer1"
	"hermes-tools/zambo-receipts/internal/display"
	"hermes-tools/zambo-receipts/internal/receipt"
	"hermes-tools/zambo-receipts/internal/store"
)

// Statement is what the sender says in a receipt. A field that is nil stays as the session's last receipt has it, and
// one that is empty is cleared.
type Statement struct {
	Summary, Goal *string
	Attachments   []receipt.Attachment
}

// orElse returns the value that was given, or else the one to keep.
func orElse(given *string, kept string) string {
	if given != nil {
		return *given
	}
	return kept
}

// sign returns the receipt of all the session's calls, and brings session up to date. It makes a new receipt only if
// there are new calls, the key has changed or the statement changes something.
func (p *Profile) sign(session *store.Session, statement Statement) (r store.Receipt, err error) {
	key, err := p.key()
	if err != nil {
		return r, err
	}
	err = p.store.Update(func() (err error) {
		if *session, err = p.store.Session(session.ID); err != nil {
			return err
		}
		if r, err = p.nextReceipt(*session, statement, key); err != nil {
			return err
		}
		return p.store.MarkWrapped(*session)
	})
	return r, err
}

func (p *Profile) nextReceipt(session store.Session, statement Statement, key receipt.Key) (store.Receipt, error) {
	receipts, err := p.store.Receipts(session)
	last := receipts.Latest()
	if err != nil || session.Calls == 0 { // The session may have been forgotten a moment ago.
		return last, cmp.Or(err, noSuchSession(session.Name))
	}
	session.Calls = max(session.Calls, last.Seal.Calls) // If calls were lost, this makes signing say so.
	next := store.Receipt{Session: session.ID, Seal: last.Seal}
	seal := &next.Seal
	summary := orElse(statement.Summary, session.Summary)
	seal.Goal = orElse(statement.Goal, seal.Goal)
	if statement.Attachments != nil {
		seal.Attachments = statement.Attachments
	}
	if seal.Calls == session.Calls && seal.Signer == key.Public && summary == session.Summary &&
		seal.Goal == last.Seal.Goal && slices.Equal(seal.Attachments, last.Seal.Attachments) {
		return last, nil
	}

	if seal.Summary, err = p.orDefaultSummary(summary, session); err != nil {
		return last, err
	}
	if seal.Goal == receipt.FillerGoal {
		seal.Goal = ""
	}
	seal.JobID, seal.ID, seal.At = session.JobID, store.NewUUID(), time.Now().UTC().Format(aer1.TimeLayout)
	if err := seal.Sign(p.store.PublicCalls(session), key); err != nil {
		return last, err
	}
	_ = os.Remove(p.receiptPath(last)) // Only the latest receipt keeps a file. An earlier one can be written again.
	return next, cmp.Or(p.store.SaveReceipt(&next), p.store.SetSummary(session, summary))
}

const defaultSummaryStart = "Hermes session with "

// orDefaultSummary returns summary or, if that is empty, a count of the session's calls that names the most used tools.
func (p *Profile) orDefaultSummary(summary string, session store.Session) (string, error) {
	if summary != "" {
		return summary, nil
	}
	counts, err := p.store.CountTools(session)
	const named = 5
	var parts []string
	total := 0
	for i, tool := range receipt.MostUsed(counts) {
		if total += counts[tool]; i < named {
			parts = append(parts, fmt.Sprintf("%s (%d)", tool, counts[tool]))
		}
	}
	if len(counts) > named {
		parts = append(parts, display.Count(len(counts)-named, "other tool"))
	}
	summary = defaultSummaryStart + display.Count(total, "tool call") + ": " + strings.Join(parts, ", ")
	return strings.TrimSuffix(summary, ": ") + ".", err
}

// queue puts a receipt in the outbox, in place of any page of the session that still waits. The page says only what
// was given for a public page, now or for the session's last one, and never a summary that was meant for a local file.
func (p *Profile) queue(session store.Session, row int64, statement Statement) error {
	return p.store.Update(func() error {
		receipts, err := p.store.Receipts(session)
		r := receipts.Last(func(r store.Receipt) bool { return r.Row == row })
		if err != nil || r.Row == 0 || r.Page == store.PagePublished {
			return err
		}
		previous := lastQueued(receipts)
		if strings.HasPrefix(previous.Summary, defaultSummaryStart) {
			previous.Summary = ""
		}
		r.Goal = orElse(statement.Goal, previous.Goal)
		r.Summary, err = p.orDefaultSummary(orElse(statement.Summary, previous.Summary), session)
		r.Page, r.Queued, r.RefusedOn, r.Problem = store.PageWaiting, time.Now().Truncate(time.Millisecond), "", ""
		for _, other := range receipts {
			if other.Page == store.PageWaiting && other.Row != row {
				other.Page = store.PageExpired
				err = cmp.Or(err, p.store.SaveReceipt(&other))
			}
		}
		return cmp.Or(err, p.store.SaveReceipt(&r))
	})
}

// lastQueued returns the last of the receipts that somebody asked to publish, or the zero Receipt.
func lastQueued(receipts store.Receipts) store.Receipt {
	return receipts.Last(func(r store.Receipt) bool { return r.Page != store.PageLocal })
}

// wrapEnded wraps a session that Hermes has finalized. It publishes the receipt if that has publishable calls which no
// earlier page was to cover, and then returns a notice for the user.
func (p *Profile) wrapEnded(session store.Session) (notice string, err error) {
	if session, err = p.store.Session(session.ID); err != nil || session.Calls == 0 {
		return "", err
	}
	r, err := p.sign(&session, Statement{})
	if err != nil || !p.settings.MaySend {
		return "", err
	}
	receipts, err := p.store.Receipts(session)
	if err != nil || session.Publishable <= lastQueued(receipts).Seal.Calls {
		return "", err
	}
	return fmt.Sprintf("The receipt for this session's %s is on its way to Zambo; /receipt gives the link, and so "+
			"does `%s list`. %s", display.Count(r.Seal.Calls, "tool call"), Plugin, receipt.Caveat),
		p.queue(session, r.Row, Statement{})
}

// A session that has had no call for idleAfter gets a local receipt, since Hermes never finalizes some sessions.
// Only so many are wrapped at a time, so that a pile of them holds up no answer.
const (
	idleAfter      = time.Hour
	idlePerCommand = 10
	idlePerTurn    = 100
)

// wrapIdle finishes abandoned calls, and gives a local receipt to at most limit idle sessions, or to all if that is -1.
func (p *Profile) wrapIdle(limit int) error {
	if err := p.finishAbandonedCalls(); err != nil {
		return err
	}
	sessions, failures := p.store.IdleSessions(time.Now().Add(-idleAfter), limit)
	for _, session := range sessions {
		_, err := p.sign(&session, Statement{})
		failures = errors.Join(failures, err)
		if store.IsUnavailable(err) {
			break
		}
		if errors.Is(err, store.ErrBrokenChain) { // It would fail every time, and once is enough to say so.
			failures = errors.Join(failures, p.store.MarkWrapped(session))
		}
	}
	return failures
}
