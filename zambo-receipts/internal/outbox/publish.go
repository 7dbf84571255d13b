package outbox

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"hermes-tools/zambo-receipts/internal/aer1"
	"hermes-tools/zambo-receipts/internal/journal"
	"hermes-tools/zambo-receipts/internal/zambo"
)

// header reads the ids of a publication's session. Without them the session is passed over.
func (s *sender) header(q *queued) (journal.Header, bool) {
	log, err := q.session.Open()
	if err != nil {
		s.damage = errors.Join(s.damage, err)
		return journal.Header{}, false
	}
	defer log.Close()
	return log.Header, log.JobID == q.JobID
}

// sendNewCommitments lets one that was queued during this flush go ahead of the next call.
func (s *sender) sendNewCommitments() error {
	if err := os.Remove(s.Store.Path(newsFile)); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	publications, _ := s.publications() // run has noted any damage
	return s.sendCommitments(publications)
}

// sendCommitments ignores the allowance, which exists to leave room for them.
func (s *sender) sendCommitments(publications []*queued) error {
	for _, q := range publications {
		if q.Committed || q.RefusedOn == s.account.Day || !s.account.mayCall(zambo.JournalLog) {
			continue
		}
		log, ok := s.header(q)
		if !ok {
			continue
		}
		a, err := s.call(zambo.JournalLog, log, commitmentArgs(log, q.Commitment))
		if err != nil {
			return err
		}
		err = q.change(func(p *Publication) {
			if p.Problem = a.problem; a.outcome != zambo.Done {
				p.RefusedOn = s.account.Day
				return
			}
			s.sent.Commitments++
			p.Committed, p.Unread, p.CommitmentID = true, true, cmp.Or(a.Receipt, operationKey(log, p.Digest))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// sendPage sends a handover, which takes no operation key. So its outcome is stored as unknown
// before it leaves, and not even a crash can lead to a second page.
func (s *sender) sendPage(q *queued) error {
	switch {
	case q.Page != Waiting:
		return nil
	case s.expired(q.Publication):
		return q.change(func(p *Publication) { p.Page = Expired })
	case !s.account.mayCall(zambo.Handover):
		return nil
	}
	log, ok := s.header(q)
	if !ok {
		return nil
	}
	if err := s.client.Greet(); err != nil {
		return err
	}
	claimed := false
	err := q.change(func(p *Publication) {
		if claimed = p.Page == Waiting; claimed {
			p.Page = Unknown
		}
	})
	if err != nil || !claimed {
		return err
	}
	a, err := s.call(zambo.Handover, log, handoverArgs(q.Publication))
	return errors.Join(err, q.change(func(p *Publication) {
		p.Problem = cmp.Or(a.problem, p.Problem)
		switch {
		case a.outcome == zambo.Done && a.Receipt != "":
			s.sent.Handovers++
			s.account.LastLink = s.Server.Link(a.Receipt)
			p.Page, p.PageID, p.HandoverID, p.Link, p.Unread = Published, a.Receipt, a.Handover, s.account.LastLink, true
		case a.outcome == zambo.Done:
			p.Page, p.Problem = Unknown, "Zambo's reply named no receipt"
		case a.outcome == zambo.Unknown:
			p.Page = Unknown
		case a.outcome == zambo.NotExecuted || a.outcome == zambo.OverQuota:
			p.Page = Waiting
		default:
			p.Page = Refused
		}
	}), s.save())
}

// readBack looks for what was published in the hashed bytes of the public records. A record that
// cannot be had is asked for again by later flushes, for MaxAge.
func (s *sender) readBack(publications []*queued) error {
	for _, q := range publications {
		if !q.Unread {
			continue
		}
		seen := q.Publication
		failure := errors.Join(s.readPage(&seen), s.readCommitment(&seen))
		err := q.change(func(p *Publication) {
			p.BoundAt, p.Shown = seen.BoundAt, seen.Shown
			p.Unread = !s.expired(*p) && (errors.Is(failure, zambo.ErrNotFound) || errors.Is(failure, zambo.ErrUnreachable))
			if failure != nil {
				p.Problem = "reading it back: " + failure.Error()
			} else if p.Committed && p.Page == Published {
				p.Problem = ""
			}
		})
		if err != nil || errors.Is(failure, zambo.ErrUnreachable) {
			return err
		}
	}
	return nil
}

func (s *sender) readPage(p *Publication) error {
	if p.Page != Published || p.Shown != nil {
		return nil
	}
	ref := zambo.Ref{ID: p.HandoverID, Folder: "handover"}
	if ref.ID == "" {
		ref = zambo.Ref{ID: p.PageID}
	}
	report, err := s.Server.Lookup(ref)
	if err != nil {
		return err
	}
	if report.Closing == "" {
		return fmt.Errorf("%w: the steps of %s", zambo.ErrNotFound, p.Link)
	}
	p.Shown = new(shownCalls(report, p.Commitment))
	p.bind(report, p.Link)
	return nil
}

func (s *sender) readCommitment(p *Publication) error {
	if !p.Committed || p.BoundAt != "" {
		return nil
	}
	report, err := s.Server.Receipt(p.CommitmentID)
	if err == nil && !p.bind(report, s.Server.Link(report.ID)) {
		err = errors.New("the public record does not hold the digest")
	}
	return err
}

func (p *Publication) bind(report *aer1.Report, link string) bool {
	holds := !report.Refused && slices.Contains(BoundDigests(report), p.Digest)
	if holds {
		p.BoundAt = link
	}
	return holds
}
