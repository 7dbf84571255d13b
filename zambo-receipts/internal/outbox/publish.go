package outbox

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"hermes-tools/zambo-receipts/internal/aer1"
	"hermes-tools/zambo-receipts/internal/store"
	"hermes-tools/zambo-receipts/internal/zambo"
)

// sendCommitments returns the waiting receipts that the flush has not seen yet, after sending their commitments.
// It ignores the allowance, which exists to leave room for them.
func (s *sender) sendCommitments() ([]store.Receipt, error) {
	receipts, err := s.Store.WaitingReceipts(s.newest)
	for i := 0; i < len(receipts) && err == nil; i++ {
		r := &receipts[i]
		s.newest = r.Row
		if !r.Committed && r.RefusedOn != s.account.Day && s.account.mayCall(zambo.JournalLog) {
			err = s.sendCommitment(r)
		}
	}
	return receipts, err
}

func (s *sender) sendCommitment(r *store.Receipt) error {
	session, err := s.Store.Session(r.Session)
	if err != nil {
		return err
	}
	a, err := s.call(zambo.JournalLog, session, commitmentArgs(session, r.Seal))
	if err != nil {
		return err
	}
	return s.Store.UpdatePublication(r, func() {
		r.Problem = a.Problem
		if a.Outcome != zambo.Done {
			r.RefusedOn = s.account.Day
			return
		}
		s.sent.Commitments++
		r.Committed, r.Unread, r.CommitmentID = true, true, cmp.Or(a.Receipt, operationKey(session, r.Seal.Digest))
	})
}

// sendPage sends a handover, which takes no operation key. So its outcome is stored as unknown
// before it leaves, and not even a crash can lead to a second page.
func (s *sender) sendPage(r *store.Receipt) error {
	if s.expired(*r) {
		return s.Store.UpdatePublication(r, func() { r.Page = store.Expired })
	} else if !s.account.mayCall(zambo.Handover) {
		return nil
	}
	session, err := s.Store.Session(r.Session)
	if err = errors.Join(err, s.client.Greet()); err != nil {
		return err
	}
	claimed := false
	err = s.Store.UpdatePublication(r, func() {
		if claimed = r.Page == store.Waiting; claimed {
			r.Page = store.Unknown
		}
	})
	if err != nil || !claimed {
		return err
	}
	s.Store.Sync()
	a, err := s.call(zambo.Handover, session, handoverArgs(r))
	return errors.Join(err, s.Store.UpdatePublication(r, func() {
		r.Problem = cmp.Or(a.Problem, r.Problem)
		switch {
		case a.Outcome == zambo.Done && a.Receipt != "":
			s.sent.Pages++
			r.Page, r.Unread = store.Published, true
			r.PageID, r.HandoverID, r.Link = a.Receipt, a.Handover, s.Server.Link(a.Receipt)
			for i, call := range s.calls {
				s.calls[i].Leftover = call.Leftover || call.Session == r.Session && call.Seq <= r.Seal.Calls
			}
		case a.Outcome == zambo.Done:
			r.Page, r.Problem = store.Unknown, "Zambo's reply named no receipt"
		case a.Outcome == zambo.Unknown:
			r.Page = store.Unknown
		case a.Outcome == zambo.NotExecuted || a.Outcome == zambo.OverQuota:
			r.Page = store.Waiting
		default:
			r.Page = store.Refused
		}
	}))
}

// readBack looks for what was published in the hashed bytes of the public records. A record that
// cannot be had is asked for again by later flushes, for MaxAge.
func (s *sender) readBack(receipts []store.Receipt) error {
	for _, r := range receipts {
		if !r.Unread {
			continue
		}
		seen := r
		failure := errors.Join(s.readPage(&seen), s.readCommitment(&seen))
		unreachable := errors.Is(failure, zambo.ErrUnreachable)
		err := s.Store.UpdatePublication(&r, func() {
			r.BoundAt, r.Shown = seen.BoundAt, seen.Shown
			r.Unread = !s.expired(r) && (unreachable || errors.Is(failure, zambo.ErrNotFound))
			if failure != nil {
				r.Problem = "reading it back: " + failure.Error()
			} else if r.Committed && r.Page == store.Published {
				r.Problem = ""
			}
		})
		if err != nil || unreachable {
			return err
		}
	}
	return nil
}

func (s *sender) readPage(r *store.Receipt) error {
	if r.Page != store.Published || r.Shown != nil {
		return nil
	}
	ref := zambo.Ref{ID: r.HandoverID, Folder: "handover"}
	if ref.ID == "" {
		ref = zambo.Ref{ID: r.PageID}
	}
	report, err := s.Server.Lookup(ref)
	if err != nil {
		return err
	}
	if report.Closing == "" {
		return fmt.Errorf("%w: the steps of %s", zambo.ErrNotFound, r.Link)
	}
	r.Shown = new(shownCalls(report, r.Seal))
	bind(r, report, r.Link)
	return nil
}

func (s *sender) readCommitment(r *store.Receipt) error {
	if !r.Committed || r.BoundAt != "" {
		return nil
	}
	report, err := s.Server.Receipt(r.CommitmentID)
	if err == nil && !bind(r, report, s.Server.Link(report.ID)) {
		err = errors.New("the public record does not hold the digest")
	}
	return err
}

// bind notes the link of a record that holds the receipt's digest, and reports whether it does.
func bind(r *store.Receipt, report *aer1.Report, link string) bool {
	holds := !report.Refused && slices.Contains(BoundDigests(report), r.Seal.Digest)
	if holds {
		r.BoundAt = link
	}
	return holds
}
