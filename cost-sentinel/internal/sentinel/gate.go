package sentinel

import (
	"fmt"
	"slices"
	"time"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/ledger"
	"hermes-tools/shared/hermes"
)

// gateTurn answers at the start of a turn. It holds nothing, and leaves the holds of others to
// gateRequest, since a refusal here costs the user the prompt.
func (s *Sentinel) gateTurn(tx *ledger.Tx, e *event) hermes.Reply {
	b, session := tx.Budget(), tx.Root(string(e.Session))
	if stop, refused := b.Refuses(s.Standings(tx, b, session)); refused {
		if _, free := holdFor(tx, e); !free {
			return hermes.Block(s.refusal(tx, e, stop))
		}
	}
	return s.warn(tx, e, session)
}

// gateRequest admits a request while spent plus held is under every limit, and holds its likely cost.
func (s *Sentinel) gateRequest(tx *ledger.Tx, e *event) hermes.Reply {
	b, session := tx.Budget(), tx.Root(string(e.Session))
	tx.Settle(e.question()) // a question that is sent again does not stand in its own way
	standings := s.Standings(tx, b, session)
	stop, refused := s.refuses(tx, e, b, session, standings)
	if refused && !stop.Reached() {
		tx.DropDeadHolds()
		stop, refused = s.refuses(tx, e, b, session, standings)
	}
	hold, free := holdFor(tx, e)
	if refused && !free {
		tx.Refuse(e.question(), e.request())
		return hermes.Block(s.refusal(tx, e, stop))
	}
	tx.Hold(hold, e.request(), s.Home.Profile, session)
	return hermes.Reply{Notice: s.notice(tx, e, b, session, standings)}
}

func (s *Sentinel) refuses(tx *ledger.Tx, e *event, b budget.Budget, session string, standings []budget.Standing) (budget.Standing, bool) {
	if !b.Blocks() || len(standings) == 0 {
		return budget.Standing{}, false
	}
	inScope, inSession := tx.Held(s.ScopeProfile(b), session)
	if b.Scope == budget.Fleet {
		inScope = max(inScope, e.fleetHeld)
	}
	for i := range standings {
		standings[i].Held = inScope
		if standings[i].Period == budget.Session {
			standings[i].Held = inSession
		}
	}
	return b.Refuses(standings)
}

// unattended lists the platforms where no person reads the reply.
var unattended = []name{"cron", "subagent", "curator", "webhook", "msgraph_webhook", "api_server"}

// warn gives the warnings that are due, if a person will see them.
func (s *Sentinel) warn(tx *ledger.Tx, e *event, session string) hermes.Reply {
	b := tx.Budget()
	return hermes.Reply{Notice: s.notice(tx, e, b, session, s.Standings(tx, b, session))}
}

func (s *Sentinel) notice(tx *ledger.Tx, e *event, b budget.Budget, session string, standings []budget.Standing) (text string) {
	if e.unseen || slices.Contains(unattended, e.Extra.Platform) {
		return ""
	}
	for _, standing := range standings {
		threshold := b.Warning(standing)
		if threshold == 0 {
			continue
		}
		subject := warningSubject(standing.Period, tx.Now, s.ScopeProfile(b), session)
		if tx.Warn(subject+standing.Limit.Decimal(), threshold) {
			text = joinLines(text, s.warning(b, standing, threshold))
		}
	}
	return text
}

// warningSubject names one run of a period. With the limit after it, it is what is warned of once.
func warningSubject(period budget.Period, now time.Time, profile, session string) string {
	if period == budget.Session {
		return "session " + session + " "
	}
	return fmt.Sprintf("%s %s %s ", period, firstDay(period, now), profile)
}
