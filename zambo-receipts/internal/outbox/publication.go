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

// This file holds the three steps of a store.Publication.

// sendCommitments sends the commitments of the waiting receipts that the flush has not seen yet, and returns those
// receipts. It ignores the allowance, which exists to leave room for commitments.
func (s *sender) sendCommitments() ([]store.Receipt, error) {
	receipts, err := s.Store.WaitingReceipts(store.AllSessions, s.lastReceipt)
	for i, r := range receipts {
		s.lastReceipt = r.Row
		if r.Committed || r.RefusedOn == s.account.Day || !s.account.hasQuota(zambo.JournalLog) {
			continue
		}
		if err := s.sendCommitment(&receipts[i]); err != nil {
			return nil, err
		}
	}
	return receipts, err
}

func (s *sender) sendCommitment(r *store.Receipt) error {
	j, err := s.job(r.Session)
	if err != nil {
		return err
	}
	answer, err := s.request(zambo.JournalLog, j, j.commitmentArgs(r.Seal))
	if err != nil {
		return err
	}
	return s.Store.UpdatePublication(r, func() {
		r.Problem = answer.Problem
		if answer.Outcome != zambo.Done {
			r.RefusedOn = s.account.Day
			return
		}
		s.sent.Commitments++
		r.Committed, r.Unread, r.CommitmentID = true, true, cmp.Or(answer.ReceiptID, j.operationKey(r.Seal.Digest))
	})
}

// sendPage sends a receipt's page if it is waiting, after the calls that the page is to show.
func (s *sender) sendPage(r *store.Receipt) error {
	if r.Page != store.PageWaiting {
		return nil
	}
	if s.isExpired(*r) {
		return s.Store.UpdatePublication(r, func() { r.Page = store.PageExpired })
	}
	s.account.PageTried = true
	if err := s.sendCalls(r.Session, false); err != nil || !s.account.hasQuota(zambo.Handover) {
		return err
	}
	j, err := s.job(r.Session)
	if err = cmp.Or(err, s.client.Initialize()); err != nil {
		return err
	}
	// A handover takes no operation key, so sending it twice would make two pages. Its outcome is therefore stored as
	// unknown before it leaves, and not even a crash can lead to a repeat.
	isOursToSend := false
	err = s.Store.UpdatePublication(r, func() {
		if isOursToSend = r.Page == store.PageWaiting; isOursToSend {
			r.Page = store.PageUnknown
		}
	})
	if err != nil || !isOursToSend {
		return err
	}
	s.Store.Sync()
	answer, err := s.request(zambo.Handover, j, handoverArgs(r))
	return errors.Join(err, s.Store.UpdatePublication(r, func() { s.recordPage(r, answer) }))
}

// recordPage notes the answer to a handover in the receipt.
func (s *sender) recordPage(r *store.Receipt, answer zambo.Answer) {
	r.Problem = cmp.Or(answer.Problem, r.Problem)
	switch outcome := answer.Outcome; {
	case outcome == zambo.Done && answer.ReceiptID != "":
		s.sent.Pages++
		r.Page, r.Unread = store.PagePublished, true
		r.PageID, r.HandoverID, r.Link = answer.ReceiptID, answer.HandoverID, s.Server.Link(answer.ReceiptID)
	case outcome == zambo.Done:
		r.Page, r.Problem = store.PageUnknown, "Zambo's reply named no receipt"
	case outcome == zambo.Unknown:
		r.Page = store.PageUnknown
	case outcome == zambo.NotExecuted || outcome == zambo.OverQuota:
		r.Page = store.PageWaiting
	default:
		r.Page = store.PageRefused
	}
}

// readBack looks for what was published in the hashed bytes of the public records. If a record cannot be fetched, later
// flushes ask for it again until the receipt has expired.
func (s *sender) readBack(receipts []store.Receipt) error {
	for _, r := range receipts {
		if !r.Unread {
			continue
		}
		found := r
		readErr := errors.Join(s.readPage(&found), s.readCommitment(&found))
		unreachable := errors.Is(readErr, zambo.ErrUnreachable)
		err := s.Store.UpdatePublication(&r, func() {
			r.BoundAt, r.Shown = found.BoundAt, found.Shown
			r.Unread = !s.isExpired(r) && (unreachable || errors.Is(readErr, zambo.ErrNotFound))
			if readErr != nil {
				r.Problem = "reading it back: " + readErr.Error()
			} else if r.Committed && r.Page == store.PagePublished {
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
	if r.Page != store.PagePublished || r.Shown != nil {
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
	if report.ClosingID == "" {
		return fmt.Errorf("%w: the steps of %s", zambo.ErrNotFound, r.Link)
	}
	r.Shown = new(countShownCalls(report, r.Seal))
	if holdsCommitment(report, r) {
		r.BoundAt = r.Link
	}
	return nil
}

func (s *sender) readCommitment(r *store.Receipt) error {
	if !r.Committed || r.BoundAt != "" {
		return nil
	}
	report, err := s.Server.Receipt(r.CommitmentID)
	if err != nil {
		return err
	}
	if !holdsCommitment(report, r) {
		return errors.New("the public record does not hold the digest")
	}
	r.BoundAt = s.Server.Link(report.ID)
	return nil
}

func holdsCommitment(report *aer1.Report, r *store.Receipt) bool {
	return !report.Refused && slices.Contains(CommittedDigests(report), r.Seal.Digest)
}
