package sentinel

import (
	"hermes-tools/cost-sentinel/internal/ledger"
	"hermes-tools/shared/hermes"
)

// gateTurn answers at the start of a turn. It holds nothing, and leaves the holds of others to gateRequest, since a
// refusal here costs the user the prompt.
func (s *Sentinel) gateTurn(tx *ledger.Tx, e *event) hermes.Reply {
	b, session := tx.Budget(), tx.Root(string(e.Session))
	balances := s.Balances(tx, b, session)
	if stop, refused := b.Refuses(balances); refused {
		if _, free := holdFor(tx, e); !free {
			return s.refuse(tx, e, stop)
		}
	}
	return s.notices(tx, e, b, balances)
}

// gateRequest admits a request while spent plus held is under every limit, and holds its likely cost.
func (s *Sentinel) gateRequest(tx *ledger.Tx, e *event) hermes.Reply {
	b, session := tx.Budget(), tx.Root(string(e.Session))
	tx.Settle(e.question()) // A question that is sent again does not stand in its own way.
	balances := s.Balances(tx, b, session)
	if b.Blocks() {
		AddHolds(tx, balances, s.Fleet.State().Held)
	}
	stop, refused := b.Refuses(balances)
	if refused && !stop.Exhausted() {
		tx.DropDeadHolds()
		AddHolds(tx, balances, s.Fleet.State().Held)
		stop, refused = b.Refuses(balances)
	}
	hold, free := holdFor(tx, e)
	if refused && !free {
		tx.Refuse(e.question(), e.request())
		return s.refuse(tx, e, stop)
	}
	tx.Hold(hold, e.request(), s.Home.Profile, session)
	return s.notices(tx, e, b, balances)
}
