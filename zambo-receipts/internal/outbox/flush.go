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

// Flush waits for any flush that is under way, and then sends what is due of the session with the given row, or of
// store.AllSessions. The commitments of all sessions go first. Then each page goes, just after its session's calls.
// The other calls go last. A refusal by Zambo is not an error, but a failure to get an answer is.
func (o *Outbox) Flush(session int64) (Counts, error) { return o.flush(session, func() {}) }

// flush calls onStart once it has stopped waiting.
func (o *Outbox) flush(session int64, onStart func()) (Counts, error) {
	unlock, err := disk.Lock(o.Store.Path(store.SenderLock))
	onStart()
	if err != nil {
		return Counts{}, err
	}
	defer unlock()
	a, accountErr := o.account()
	callerID, callerErr := o.callerID()
	if err := cmp.Or(accountErr, callerErr); err != nil {
		return Counts{}, err
	}
	s := &sender{Outbox: o, account: a}
	s.client = zambo.Client{Server: o.Server, Identity: &a.Identity, AgentID: callerID}
	a.FailedAt, a.Problem = time.Time{}, ""
	if err = s.run(session); err != nil {
		a.FailedAt, a.Problem = o.Now(), err.Error()
	}
	return s.sent, errors.Join(err, o.save(a))
}

// sender is one flush. Its methods return an error only for what must end the flush.
type sender struct {
	*Outbox
	account     *account
	client      zambo.Client
	lastReceipt int64 // lastReceipt is the row of the newest receipt that the flush has looked at.
	sent        Counts
}

func (s *sender) run(session int64) error {
	if err := s.Store.TrimOutbox(s.Now()); err != nil {
		return err
	}
	receipts, err := s.sendCommitments()
	if err != nil {
		return err
	}
	if session != store.AllSessions {
		receipts = slices.DeleteFunc(receipts, func(r store.Receipt) bool { return r.Session != session })
	}
	for i := range receipts {
		if err := s.sendPage(&receipts[i]); err != nil {
			return err
		}
	}
	if a := s.account; len(receipts) > 0 && a.Used > 0 && !a.hasQuota(zambo.JournalLog) {
		a.Quota, a.QuotaSeen = a.Used, s.Now()
	}
	if err := s.sendCalls(session, true); err != nil {
		return err
	}
	return s.readBack(receipts)
}

// job returns the job at Zambo that holds the entries of the session with the given row.
func (s *sender) job(row int64) (job, error) {
	session, err := s.Store.Session(row)
	return newJob(session, s.Secret), err
}

// request calls one of Zambo's tools, and counts the call in the account.
func (s *sender) request(tool string, j job, arguments zambo.Args) (zambo.Answer, error) {
	a, handles := s.account, s.account.Identity
	answer := s.client.Call(tool, j.privateID, arguments)
	if answer.Outcome == zambo.Conflict && tool == zambo.JournalLog {
		answer = zambo.Answer{Outcome: zambo.Done} // Only we know the operation key, so an earlier try arrived.
	}
	a.startDay(s.Now())
	switch {
	case answer.Outcome == zambo.NotExecuted || answer.Outcome == zambo.Unknown:
		return answer, errors.New(answer.Problem)
	case answer.Outcome == zambo.OverQuota:
		a.OverQuota = append(a.OverQuota, tool)
	case answer.Outcome == zambo.Done && tool == zambo.JournalLog:
		a.Used++
		if a.Used > a.Quota {
			a.Quota = 0
		}
	}
	if a.Identity != handles { // The rest of the account can wait for the end of the flush.
		return answer, s.save(a)
	}
	return answer, nil
}

// sendCalls sends a session's waiting calls, as far as the allowance goes.
func (s *sender) sendCalls(session int64, withLeftovers bool) error {
	calls, err := s.Store.WaitingCalls(session, s.Now())
	for _, call := range calls {
		if err != nil || call.Leftover && !withLeftovers || !s.maySendCall(s.account, call.Leftover) {
			break
		}
		if err = s.sendCall(call); err == nil {
			_, err = s.sendCommitments() // One that was queued meanwhile goes ahead of the next call.
		}
	}
	return err
}

func (s *sender) sendCall(call store.WaitingCall) error {
	j, err := s.job(call.Session)
	if err != nil {
		return err
	}
	answer, err := s.request(zambo.JournalLog, j, j.callArgs(call.Call, s.Disclosure))
	if err != nil || answer.Outcome == zambo.OverQuota {
		return err
	}
	s.account.Problem = cmp.Or(answer.Problem, s.account.Problem)
	if answer.Outcome == zambo.Done {
		s.sent.Calls++
		if call.Leftover {
			s.account.Leftovers++
		}
	}
	return s.Store.Dequeue(call, answer.Outcome == zambo.Done)
}
