package outbox

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"hermes-tools/zambo-receipts/internal/disk"
	"hermes-tools/zambo-receipts/internal/store"
	"hermes-tools/zambo-receipts/internal/zambo"
)

// Flush sends what is due, after any flush that is under way: commitments, then each waiting page with its session's
// calls ahead of it, then the other calls, and last those that no page will show. If only is set, it leaves out the
// calls and pages of other sessions. A refusal is not an error; a failure to get an answer is.
func (o *Outbox) Flush(only *store.Session) (Counts, error) { return o.flush(only, func() {}) }

func (o *Outbox) flush(only *store.Session, started func()) (Counts, error) {
	unlock, err := disk.Lock(o.Store.Path(store.SenderLock))
	started()
	if err != nil {
		return Counts{}, err
	}
	defer unlock()
	s := &sender{Outbox: o}
	if s.account, err = o.account(); err != nil {
		return Counts{}, err
	}
	s.client = zambo.Client{Server: o.Server, Identity: &s.account.Identity}
	if s.client.AgentID, err = o.callerID(); err != nil {
		return Counts{}, err
	}
	s.account.FailedAt, s.account.Problem = time.Time{}, ""
	if err = s.run(only); err != nil {
		s.account.FailedAt, s.account.Problem = o.Now(), err.Error()
	}
	return s.sent, errors.Join(err, s.save())
}

// sender is one flush. Its steps return an error only for what must end the flush.
type sender struct {
	*Outbox
	account *account
	client  zambo.Client
	calls   []store.WaitingCall
	newest  int64 // This is the last receipt that the flush has looked at.
	sent    Counts
}

func (s *sender) save() error { return s.Store.SetMeta("account", s.account) }

func (s *sender) run(only *store.Session) error {
	if err := s.Store.TrimOutbox(s.Now().Add(-MaxAge), MaxCalls); err != nil {
		return err
	}
	// In this order, every call that a receipt holds is known by the time that its page is sent.
	receipts, err := s.sendCommitments()
	if err != nil {
		return err
	}
	if s.calls, err = s.waitingCalls(); err != nil {
		return err
	}
	if only != nil {
		s.calls = slices.DeleteFunc(s.calls, func(c store.WaitingCall) bool { return c.Session != only.ID })
		receipts = slices.DeleteFunc(receipts, func(r store.Receipt) bool { return r.Session != only.ID })
	}
	for i, r := range receipts {
		if r.Page != store.Waiting {
			continue
		}
		onPage := func(c store.WaitingCall) bool { return c.Session == r.Session && !c.Leftover }
		if err := s.sendCalls(s.Allowance, onPage); err != nil { // Its commitment is safe, so these try afresh.
			return err
		}
		if err := s.sendPage(&receipts[i]); err != nil {
			return err
		}
	}
	if len(receipts) > 0 && s.account.Used > 0 && !s.account.mayCall(zambo.JournalLog) {
		s.account.Quota = s.account.Used
	}
	for _, leftovers := range []bool{false, true} {
		pick := func(c store.WaitingCall) bool { return c.Leftover == leftovers }
		if err := s.sendCalls(s.liveAllowance(s.account), pick); err != nil {
			return err
		}
	}
	return s.readBack(receipts)
}

// call makes one request and counts it. The error is set when the flush cannot go on.
func (s *sender) call(tool string, session store.Session, arguments zambo.Args) (a zambo.Answer, err error) {
	a = s.client.Call(tool, session.Secret, arguments)
	if a.Outcome == zambo.Conflict && tool == zambo.JournalLog {
		a = zambo.Answer{Outcome: zambo.Done} // Only we have the key, so an earlier try arrived.
	}
	s.account.startDay(s.Now())
	switch {
	case a.Outcome == zambo.NotExecuted || a.Outcome == zambo.Unknown:
		err = errors.New(a.Problem)
	case a.Outcome == zambo.OverQuota:
		s.account.OverQuota = append(s.account.OverQuota, tool)
	case a.Outcome == zambo.Done && tool == zambo.JournalLog:
		s.account.Used++
		if s.account.Used > s.account.Quota {
			s.account.Quota = 0
		}
	}
	return a, errors.Join(err, s.save())
}

// sendCalls sends the waiting calls that pick chooses, as far as the allowance goes.
func (s *sender) sendCalls(allowance int, pick func(store.WaitingCall) bool) error {
	for i, call := range s.calls {
		if call.Send == store.Nothing || !pick(call) || !s.maySend(s.account, allowance, call.Leftover) {
			continue
		}
		session, err := s.Store.Session(call.Session)
		if err != nil {
			return err
		}
		a, err := s.call(zambo.JournalLog, session, callArgs(session, call.Call, s.Live))
		if err != nil || a.Outcome == zambo.OverQuota {
			return err
		}
		s.calls[i].Send = store.Nothing
		s.account.Problem = cmp.Or(a.Problem, s.account.Problem)
		if a.Outcome == zambo.Done {
			s.sent.Calls++
			if call.Leftover {
				s.account.Leftovers++
			}
		}
		if err := s.Store.Dequeue(call, a.Outcome == zambo.Done); err != nil {
			return err
		}
		if _, err := s.sendCommitments(); err != nil { // A new one goes ahead of the next call.
			return err
		}
	}
	return nil
}
