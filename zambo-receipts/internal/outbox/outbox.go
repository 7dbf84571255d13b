// Package outbox decides what is sent to Zambo, and when. What waits to be sent is a query on the store.
package outbox

import (
	"cmp"
	"fmt"
	"time"

	"hermes-tools/zambo-receipts/internal/disk"
	"hermes-tools/zambo-receipts/internal/store"
	"hermes-tools/zambo-receipts/internal/zambo"
)

// Outbox sends for one profile.
type Outbox struct {
	Store      *store.Store
	Server     zambo.Server
	Disclosure store.Disclosure // Disclosure is the most that may be sent of a single call.
	Allowance  int              // Allowance is how many journal entries we try in a day.
	Secret     string           // Secret is the profile's private key, from which each job's private id is derived.
	Now        func() time.Time
}

func (o *Outbox) isExpired(r store.Receipt) bool { return o.Now().Sub(r.Queued) > store.MaxWait }

// Counts counts things that wait or were sent. Only the latter appear in JSON.
type Counts struct {
	Calls       int `json:"sent_calls"`
	Commitments int `json:"sent_commitments"`
	Pages       int `json:"sent_handovers"`
}

// State describes the outbox.
type State struct {
	Waiting   Counts `json:"-"`
	Pending   int    `json:"outbox_pending"` // Pending is the sum of Waiting.
	Allowance int    `json:"daily_allowance"`
	Used      int    `json:"used_today"`
	Held      string `json:"outbox_held,omitzero"`    // Held is why the things that wait are not being sent.
	Problem   string `json:"outbox_problem,omitzero"` // Problem is what went wrong in the last flush.
}

// State describes what waits of the session with the given row, or of store.AllSessions.
func (o *Outbox) State(session int64) (State, error) {
	a, accountErr := o.account()
	calls, callsErr := o.Store.WaitingCalls(session, o.Now())
	receipts, receiptsErr := o.Store.WaitingReceipts(session, 0)
	if err := cmp.Or(accountErr, callsErr, receiptsErr); err != nil {
		return State{}, err
	}
	n := Counts{Calls: len(calls)}
	for _, r := range receipts {
		if !r.Committed {
			n.Commitments++
		}
		if r.Page == store.PageWaiting && !o.isExpired(r) {
			n.Pages++
		}
	}
	s := State{Waiting: n, Pending: n.Calls + n.Commitments + n.Pages, Allowance: o.Allowance, Used: a.Used}
	if s.Pending > 0 || session == store.AllSessions { // Otherwise the problem must be another session's.
		s.Problem = a.Problem
	}
	switch {
	case n.Pages > 0 && !a.hasQuota(zambo.Handover):
		s.Held = "Zambo's quota for pages is spent until 00:00 UTC"
	case s.Pending > 0 && !a.hasQuota(zambo.JournalLog):
		s.Held = "Zambo's quota for journal entries is spent until 00:00 UTC"
	case n.Calls > 0 && o.Disclosure == store.SendNothing:
		s.Held = "auto_journal is false, so no single call is sent"
	case n.Calls > 0 && !o.maySendCall(a, calls[0].Leftover):
		s.Held = fmt.Sprintf("%d of today's %d journal entries are used, and the rest are kept for new receipts",
			s.Used, s.Allowance)
	}
	return s, nil
}

// One process sends at a time, and at most one more waits to follow it, holding nextSenderLock. So whoever finds that
// lock taken knows that a flush has yet to start, and need not start another.
const nextSenderLock = "next-sender.lock"

// retryDelay keeps a server that is down from costing a process for each call.
const retryDelay = 30 * time.Second

// NeedsSender reports whether a background flush is worth starting, after a call or at the end of a turn.
func (o *Outbox) NeedsSender(turnEnded bool) bool {
	if !turnEnded {
		a, err := o.account()
		if err != nil || !o.maySendCall(a, false) || o.Now().Sub(a.FailedAt).Abs() < retryDelay {
			return false
		}
	}
	if waiting, _ := o.Store.HasWaiting(); !waiting {
		return false
	}
	unlock, _ := disk.TryLock(o.Store.Path(nextSenderLock))
	if unlock != nil {
		unlock()
	}
	return unlock != nil
}

// FlushInBackground is Flush for a background process. It does nothing if another such process is already waiting.
func (o *Outbox) FlushInBackground() error {
	unlockNext, err := disk.TryLock(o.Store.Path(nextSenderLock))
	if unlockNext != nil {
		_, err = o.flush(store.AllSessions, unlockNext)
	}
	return err
}
