package sentinel

import (
	"time"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/ledger"
	"hermes-tools/shared/hermes"
)

// A hook waits for the fleet's database only at the gate and at its exit, and only so long.
const (
	gateWait  = 200 * time.Millisecond
	exitWait  = time.Second
	sendDelay = 3 * time.Millisecond // a question that follows at once takes the news along
	retryWait = time.Second
)

// sendSoon has news sent in the background, and again until it has arrived.
func (s *Sentinel) sendSoon(l *link, delay time.Duration) {
	if l.scheduled.Swap(true) {
		return
	}
	time.AfterFunc(delay, func() {
		l.turn <- struct{}{}
		defer func() { <-l.turn }()
		l.scheduled.Store(false)
		if l.closed.Load() {
			return
		}
		if result := s.exchange(l); result.err != nil {
			s.sendSoon(l, retryWait)
		} else if result.more {
			s.sendSoon(l, 0)
		}
	})
}

// exchangeBy is exchange for a hook. One that is late goes on in the background, so that a slow
// connection still gets made.
func (s *Sentinel) exchangeBy(l *link, deadline time.Time) (result exchanged, inTime bool) {
	late := time.NewTimer(time.Until(deadline))
	defer late.Stop()
	select {
	case l.turn <- struct{}{}:
	case <-late.C:
		return result, false
	}
	done := make(chan exchanged, 1)
	go func() {
		defer func() { <-l.turn }()
		done <- s.exchange(l)
	}()
	select {
	case result = <-done:
		return result, result.err == nil
	case <-late.C:
		return result, false
	}
}

// askFleet answers a question with what the other machines have spent and hold. A request's hold is
// in the database before the rules see the answer, and is taken back if they refuse.
func (s *Sentinel) askFleet(l *link, e *event) (hermes.Reply, error) {
	deadline := time.Now().Add(gateWait)
	if e.Name != "llm_execution" {
		return s.answerBy(l, e, deadline)
	}
	var notice string
	if l.refused { // look before holding: processes that keep asking would else hold each other out
		look, err := s.answerBy(l, e, deadline)
		if look.Block != "" || err != nil {
			return look, err
		}
		notice = look.Notice
	}
	l.asking.Store(e)
	reply, err := s.answerBy(l, e, deadline)
	l.refused, reply.Notice = reply.Block != "", joinLines(notice, reply.Notice)
	return reply, err
}

// answerBy decides after an exchange or, if that is not done in time, from what was last known.
func (s *Sentinel) answerBy(l *link, e *event, deadline time.Time) (hermes.Reply, error) {
	result, inTime := s.exchangeBy(l, deadline)
	e.fleetHolds = result.holds
	reply, err := s.transact(e)
	holding := l.asking.Swap(nil) != nil
	if !inTime || result.more || holding && (reply.Block != "" || err != nil) {
		s.sendSoon(l, 0)
	}
	return reply, err
}

// heldInFleet returns what the fleet's database showed as held, less what this ledger knows of already.
func heldInFleet(tx *ledger.Tx, e *event) (held budget.NanoUSD) {
	for _, hold := range e.fleetHolds {
		if hold.Machine == "" {
			if _, booked := tx.Call(hold.ID); booked || hold.ID == e.question() || tx.Answer(hold.ID).Asked {
				continue
			}
		}
		held += hold.Amount
	}
	return held
}

// flush gives what a hook has recorded a last chance to be sent.
func (s *Sentinel) flush(l *link) {
	deadline := time.Now().Add(exitWait)
	for more := l != nil && l.recorded; more; {
		result, _ := s.exchangeBy(l, deadline)
		more = result.more
	}
}

// close ends the link as soon as no exchange is under way, without waiting for that.
func (l *link) close() {
	if l == nil || l.closed.Swap(true) {
		return
	}
	go func() {
		l.turn <- struct{}{}
		l.client.Close()
		<-l.turn
	}()
}
