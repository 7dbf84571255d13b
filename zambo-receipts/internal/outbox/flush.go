package outbox

import (
	"errors"
	"slices"
	"time"

	"hermes-tools/zambo-receipts/internal/disk"
	"hermes-tools/zambo-receipts/internal/journal"
	"hermes-tools/zambo-receipts/internal/zambo"
)

// One process sends at a time, and at most one more waits in the background to follow it. So
// whoever finds the second lock taken knows that a flush will start after now.
const (
	senderLock = "sender.lock"
	nextLock   = "next-sender.lock"
)

// SenderIsWaiting reports whether a background flush is about to start.
func (o *Outbox) SenderIsWaiting() bool {
	unlock, err := disk.TryLock(o.Store.Path(nextLock))
	if unlock != nil {
		unlock()
	}
	return unlock == nil && err == nil
}

// Sent counts what one flush delivered.
type Sent struct{ Calls, Commitments, Handovers int }

// FlushInTurn is Flush for a background process. It does nothing if another is already waiting.
func (o *Outbox) FlushInTurn() error {
	leaveQueue, err := disk.TryLock(o.Store.Path(nextLock))
	if leaveQueue == nil {
		return err
	}
	_, err = o.flush(nil, leaveQueue)
	return err
}

// Flush sends what is due, after any flush that is under way: commitments, then each waiting page
// with its session's calls ahead of it, then the other calls. If only is set, it leaves out the
// calls and pages of other sessions. A refusal is not an error; a failure to get an answer is.
func (o *Outbox) Flush(only *journal.Session) (Sent, error) { return o.flush(only, func() {}) }

func (o *Outbox) flush(only *journal.Session, started func()) (Sent, error) {
	unlock, err := disk.Lock(o.Store.Path(senderLock))
	started()
	if err != nil {
		return Sent{}, err
	}
	defer unlock()
	s := &sender{Outbox: o}
	if s.account, err = o.Account(); err != nil {
		return Sent{}, err
	}
	s.client = zambo.Client{Server: o.Server, Identity: &s.account.Identity}
	if s.client.AgentID, err = o.agentID(); err != nil {
		return Sent{}, err
	}
	s.account.FailedAt, s.account.Problem = time.Time{}, ""
	if err = s.run(only); err != nil {
		s.account.FailedAt, s.account.Problem = o.Now(), err.Error()
	}
	return s.sent, errors.Join(err, s.damage, s.save())
}

// sender is one flush. Its steps return an error only for what must end the flush.
type sender struct {
	*Outbox
	account *Account
	client  zambo.Client
	sent    Sent
	damage  error // of sessions that were passed over
}

func (s *sender) save() error { return disk.Save(s.Store.Path(accountFile), s.account) }

func (s *sender) run(only *journal.Session) error {
	// In this order, every call that a receipt holds is known by the time its page is sent.
	publications, damage := s.publications()
	backlogs, moreDamage := s.backlogs()
	s.damage = errors.Join(damage, moreDamage)
	if err := s.trim(backlogs); err != nil {
		return err
	}
	if err := s.sendCommitments(publications); err != nil {
		return err
	}
	if only != nil {
		backlogs = slices.DeleteFunc(backlogs, func(b *backlog) bool { return b.session != *only })
		publications = slices.DeleteFunc(publications, func(q *queued) bool { return q.session != *only })
	}
	for _, q := range publications {
		if i := slices.IndexFunc(backlogs, func(b *backlog) bool { return b.session == q.session }); i >= 0 {
			if err := s.sendCalls(backlogs[i]); err != nil {
				return err
			}
		}
		if err := s.sendPage(q); err != nil {
			return err
		}
	}
	for _, b := range backlogs {
		if err := s.sendCalls(b); err != nil {
			return err
		}
	}
	return s.readBack(publications)
}

// trim stores what has fallen out of the outbox, so that nobody has to read it again.
func (s *sender) trim(backlogs []*backlog) error {
	for _, b := range backlogs {
		if b.settled() != b.done || len(b.calls) == 0 {
			if err := b.store(0); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *backlog) store(sent int) error {
	err := update(b.session, func(p *Progress) { p.Done, p.Sent = b.settled(), p.Sent+sent })
	if err == nil && len(b.calls) == 0 {
		err = b.session.UnmarkAt(journal.Unsent, b.last.Seq)
	}
	return err
}

// answer is what came of one call.
type answer struct {
	zambo.Issued
	outcome zambo.Outcome
	problem string
}

// call makes one call and books it. The error is set when the flush cannot go on.
func (s *sender) call(tool string, log journal.Header, arguments zambo.Args) (answer, error) {
	issued, err := s.client.Call(tool, log.Secret, arguments)
	a := answer{Issued: issued, outcome: zambo.OutcomeOf(err)}
	if a.outcome == zambo.Conflict && tool == zambo.JournalLog {
		a.outcome, err = zambo.Done, nil // only we have the key, so an earlier try arrived
	}
	if err != nil {
		a.problem = err.Error()
	}
	if a.outcome != zambo.NotExecuted && a.outcome != zambo.Unknown {
		err = nil
	}
	s.account.turnDay(s.Now())
	s.account.note(tool, a.outcome)
	return a, errors.Join(err, s.save())
}

func (s *sender) sendCalls(b *backlog) error {
	for len(b.calls) > 0 && s.Live != journal.Nothing && s.MayGoLive(s.account) {
		a, err := s.call(zambo.JournalLog, b.header, callArgs(b.header, b.calls[0], s.Live))
		if err != nil || a.outcome == zambo.OverQuota {
			return err
		}
		sent := 0
		if a.outcome == zambo.Done {
			sent = 1
		} else {
			s.account.Problem = a.problem
		}
		b.calls, s.sent.Calls = b.calls[1:], s.sent.Calls+sent
		if err := errors.Join(b.store(sent), s.sendNewCommitments()); err != nil {
			return err
		}
	}
	return nil
}
