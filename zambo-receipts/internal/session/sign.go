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
	"hermes-tools/zambo-receipts/internal/receipt"
	"hermes-tools/zambo-receipts/internal/store"
)

// Request is what a receipt is to say. What is left out stays as the session's last receipt has it.
type Request struct {
	Summary, Goal string
	Attachments   []receipt.Attachment
}

// sign returns the receipt of the session's calls so far. It makes a new one only if there are new calls or the
// request changes something.
func (p *Profile) sign(session store.Session, request Request) (store.Receipt, error) {
	if session.Calls == 0 {
		return store.Receipt{}, ErrNoCalls
	}
	key, err := p.key()
	if err != nil {
		return store.Receipt{}, err
	}
	receipts, err := p.Store.Receipts(session)
	if err != nil {
		return store.Receipt{}, err
	}
	last := latest(receipts)
	if last.Seal.Calls > session.Calls { // Another process has seen later calls, or some were lost.
		if session, err = p.Store.Session(session.ID); err != nil {
			return last, err
		}
		session.Calls = max(session.Calls, last.Seal.Calls)
	}
	next := store.Receipt{Session: session.ID, Seal: last.Seal}
	seal := &next.Seal
	seal.Summary, seal.Goal = cmp.Or(request.Summary, seal.Summary), cmp.Or(request.Goal, seal.Goal)
	if len(request.Attachments) > 0 {
		seal.Attachments = request.Attachments
	}
	if seal.Calls == session.Calls && seal.Signer == key.Public && seal.Summary == last.Seal.Summary &&
		seal.Goal == last.Seal.Goal && slices.Equal(seal.Attachments, last.Seal.Attachments) {
		return last, p.Store.MarkWrapped(session)
	}

	given := cmp.Or(request.Summary, session.Summary)
	if seal.Summary, err = p.orOutline(given, session); err != nil {
		return last, err
	}
	if seal.Goal == receipt.FillerGoal {
		seal.Goal = ""
	}
	seal.JobID, seal.ID, seal.At = session.JobID, store.NewUUID(), time.Now().UTC().Format(aer1.TimeLayout)
	// Signing a long session takes a while, so it is done before the transaction.
	if err := seal.Sign(p.Store.ReceiptCalls(session), key); err != nil {
		return last, err
	}
	err = p.Store.Update(func() error {
		if now, err := p.Store.Receipts(session); err != nil || len(now) != len(receipts) {
			return err
		}
		return errors.Join(p.Store.AddReceipt(&next, given), p.Store.MarkWrapped(session))
	})
	if err == nil && next.Row == 0 { // Another process was first, and may have made the same receipt.
		if session, err = p.Store.Session(session.ID); err == nil {
			return p.sign(session, request)
		}
	}
	if err == nil && last.Row != 0 {
		_ = os.Remove(p.filePath(last)) // It can be written again at any time.
	}
	return next, err
}

const outlineStart = "Hermes session with "

// orOutline returns summary, or else a count of the session's calls that names the five busiest tools.
func (p *Profile) orOutline(summary string, session store.Session) (string, error) {
	if summary != "" {
		return summary, nil
	}
	counts, err := p.Store.CountTools(session)
	var parts []string
	for i, tool := range receipt.Busiest(counts) {
		if i == 5 {
			parts = append(parts, receipt.Count(len(counts)-5, "other tool"))
			break
		}
		parts = append(parts, fmt.Sprintf("%s (%d)", tool, counts[tool]))
	}
	return outlineStart + receipt.Count(session.Calls, "tool call") + ": " + strings.Join(parts, ", ") + ".", err
}

// queue puts a receipt in the outbox. Its page says only what was given for a public page, now or earlier. Unless
// somebody asked, it queues only a session that has new calls to publish, and so never repeats a page.
func (p *Profile) queue(session store.Session, r store.Receipt, text Request, asked bool) (queued bool, err error) {
	err = p.Store.Update(func() error {
		receipts, err := p.Store.Receipts(session)
		if err != nil {
			return err
		}
		covered := 0
		for _, earlier := range slices.Backward(receipts) {
			if earlier.Row == r.Row {
				r = earlier
			}
			if earlier.Page != store.Local {
				covered, text.Goal = max(covered, earlier.Seal.Calls), cmp.Or(text.Goal, earlier.Goal)
			}
			if text.Summary == "" && !strings.HasPrefix(earlier.Summary, outlineStart) {
				text.Summary = earlier.Summary
			}
		}
		if queued = r.Page != store.Published && (asked || session.Publishable > covered); !queued {
			return nil
		}
		for _, earlier := range receipts {
			if earlier.Page == store.Waiting && earlier.Row != r.Row {
				earlier.Page = store.Expired
				err = errors.Join(err, p.Store.SetPublication(earlier))
			}
		}
		summary, outlineErr := p.orOutline(text.Summary, session)
		r.Summary, r.Goal = summary, text.Goal
		r.Page, r.Queued, r.RefusedOn, r.Problem = store.Waiting, time.Now().Truncate(time.Millisecond), "", ""
		return errors.Join(err, outlineErr, p.Store.SetPublication(r))
	})
	return queued, err
}

// wrapEnded wraps and queues a session that Hermes has finalized, and may return a notice for the user.
func (p *Profile) wrapEnded(id int64) (notice string, err error) {
	session, err := p.Store.Session(id)
	if err != nil || session.Calls == 0 {
		return "", err
	}
	r, err := p.sign(session, Request{})
	if err != nil || !p.Publish {
		return "", err
	}
	if queued, err := p.queue(session, r, Request{}, false); err != nil || !queued {
		return "", err
	}
	return fmt.Sprintf("The receipt for this session's %s is on its way to Zambo; /receipt gives the link. %s",
		receipt.Count(r.Seal.Calls, "tool call"), receipt.Caveat), nil
}
