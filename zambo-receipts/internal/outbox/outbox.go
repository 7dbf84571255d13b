// Package outbox decides what goes to Zambo and when. What waits is a query on the store.
package outbox

import (
	"fmt"
	"strings"
	"time"

	"hermes-tools/zambo-receipts/internal/disk"
	"hermes-tools/zambo-receipts/internal/store"
	"hermes-tools/zambo-receipts/internal/zambo"
)

// Calls past these bounds, and pages past the age, fall out of the outbox. A commitment never does.
const (
	MaxCalls = 500
	MaxAge   = 7 * 24 * time.Hour
)

// Outbox is one profile's sending.
type Outbox struct {
	Store     *store.Store
	Server    zambo.Server
	Live      store.Disclosure // This is the most that may be sent of a single call.
	Allowance int              // This is how many journal entries we try in a day.
	Now       func() time.Time
}

func (o *Outbox) waitingCalls() ([]store.WaitingCall, error) {
	return o.Store.WaitingCalls(o.Now().Add(-MaxAge), MaxCalls)
}

func (o *Outbox) expired(r store.Receipt) bool { return o.Now().Sub(r.Queued) > MaxAge }

// Counts counts things that wait or were sent.
type Counts struct{ Calls, Commitments, Pages int }

// State describes the outbox.
type State struct {
	Pending   int    `json:"outbox_pending"`
	Allowance int    `json:"daily_allowance"`
	Used      int    `json:"used_today"`
	Held      string `json:"outbox_held,omitzero"`    // This is why what waits is not being sent.
	Problem   string `json:"outbox_problem,omitzero"` // This is what went wrong in the last flush.
	Waiting   Counts `json:"-"`
}

// State describes the outbox. It counts only what waits of one session, or of all if that is nil.
func (o *Outbox) State(only *store.Session) (State, error) {
	a, err := o.account()
	if err != nil {
		return State{}, err
	}
	calls, err := o.waitingCalls()
	if err != nil {
		return State{}, err
	}
	var n Counts
	allLeftovers := true
	for _, call := range calls {
		if only == nil || call.Session == only.ID {
			n.Calls, allLeftovers = n.Calls+1, allLeftovers && call.Leftover
		}
	}
	receipts, err := o.Store.WaitingReceipts(0)
	for _, r := range receipts {
		if only != nil && r.Session != only.ID {
			continue
		}
		if !r.Committed {
			n.Commitments++
		}
		if r.Page == store.Waiting && !o.expired(r) {
			n.Pages++
		}
	}
	s := State{
		Pending: n.Calls + n.Commitments + n.Pages, Waiting: n,
		Allowance: o.liveAllowance(a), Used: a.Used, Problem: a.Problem,
	}
	switch {
	case s.Pending > 0 && len(a.OverQuota) > 0:
		s.Held = fmt.Sprintf("Zambo's quota for %s is spent until 00:00 UTC", strings.Join(a.OverQuota, " and "))
	case n.Calls > 0 && o.Live == store.Nothing:
		s.Held = "auto_journal is false, so no single call is sent"
	case n.Calls > 0 && !o.maySend(a, s.Allowance, allLeftovers):
		s.Held = fmt.Sprintf("%d of today's %d journal entries are used, and the rest are kept for new receipts",
			s.Used, s.Allowance)
	}
	return s, err
}

// One process sends at a time, and at most one more waits in the background to follow it. So
// whoever finds this second lock taken knows that a flush will start after now.
const nextLock = "next-sender.lock"

// retryDelay keeps a server that is down from costing a process for each call.
const retryDelay = 30 * time.Second

// NeedsSender reports whether a background flush is worth starting, after a call or at the end of a turn.
func (o *Outbox) NeedsSender(turnEnded bool) bool {
	if !turnEnded {
		a, err := o.account()
		if err != nil || !o.maySend(a, o.liveAllowance(a), false) || o.Now().Sub(a.FailedAt).Abs() < retryDelay {
			return false
		}
	}
	if waiting, _ := o.Store.HasWaiting(); !waiting {
		return false
	}
	unlock, _ := disk.TryLock(o.Store.Path(nextLock))
	if unlock != nil {
		unlock()
	}
	return unlock != nil
}

// FlushInBackground is Flush for a background process. It does nothing if another one is already waiting.
func (o *Outbox) FlushInBackground() error {
	leaveQueue, err := disk.TryLock(o.Store.Path(nextLock))
	if leaveQueue != nil {
		_, err = o.flush(nil, leaveQueue)
	}
	return err
}
