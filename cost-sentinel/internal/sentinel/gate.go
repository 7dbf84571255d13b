package sentinel

import (
	"slices"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/fleet"
	"hermes-tools/cost-sentinel/internal/ledger"
	"hermes-tools/shared/hermes"
)

// The gate is asked before each turn, and again before each request of the turn.
const (
	turnQuestion    = "pre_llm_call"
	requestQuestion = "llm_execution"
)

func (e *event) isQuestion() bool { return e.Name == turnQuestion || e.Name == requestQuestion }

// gateTurn answers at the start of a turn. It holds nothing. It also leaves the holds of others to gateRequest,
// because a refusal here costs the user the prompt.
func (s *Sentinel) gateTurn(tx *ledger.Tx, e *event) hermes.Reply {
	b := tx.Budget()
	balances := s.Balances(tx, b, tx.Root(string(e.Session)))
	if stop, refused := b.Refuses(balances); refused {
		if _, free := holdFor(tx, e); !free {
			return s.refuse(tx, e, stop)
		}
	}
	return s.notices(tx, e, b, balances)
}

// gateRequest admits a request while what is spent and held is under every limit, and holds its likely cost.
func (s *Sentinel) gateRequest(tx *ledger.Tx, e *event) hermes.Reply {
	b, session := tx.Budget(), tx.Root(string(e.Session))
	tx.EndHold(e.questionID()) // A question that is sent again must not stand in its own way.
	balances := s.Balances(tx, b, session)
	if b.Blocks() {
		AddHolds(tx, balances, s.Fleet.State().Held)
	}
	stop, refused := b.Refuses(balances)
	if refused && !stop.Exhausted() { // Looking for dead processes takes time, so it is done only when it matters.
		tx.DropDeadHolds()
		AddHolds(tx, balances, s.Fleet.State().Held)
		stop, refused = b.Refuses(balances)
	}
	hold, free := holdFor(tx, e)
	if refused && !free {
		tx.RememberRefused(e.questionID(), e.request())
		return s.refuse(tx, e, stop)
	}
	tx.Hold(hold, e.request(), s.Home.Profile, session)
	return s.notices(tx, e, b, balances)
}

// CheckGate returns what would keep the gate from answering. It also drops the holds of processes that are gone.
func (s *Sentinel) CheckGate() error {
	if state := s.Fleet.State(); state.Machine == "" && state.Err != nil {
		return state.Err // The file that says whether this machine shares its budget cannot be read.
	}
	return s.Ledger.Update((*ledger.Tx).DropDeadHolds)
}

// fleetQuestion returns what the other machines are told of a question. It is nil for a turn, which holds nothing.
func (e *event) fleetQuestion() fleet.Question {
	if e.Name != requestQuestion {
		return nil
	}
	return func(tx *ledger.Tx) (budget.Hold, string) {
		hold, free := holdFor(tx, e)
		if free {
			return hold, ""
		}
		return hold, string(e.Extra.Model)
	}
}

// holdFor returns the hold for a request: the price of its input, or the most that one of the model's last calls
// cost if that is more. A request that is free passes the gate at any limit.
func holdFor(tx *ledger.Tx, e *event) (hold budget.Hold, free bool) {
	r := e.route()
	q, lastCalls := quote(tx.Settings, r, tx.Now), tx.LastCalls(r.model)
	hold.ID = e.questionID()
	// A turn's question has no address, so an unknown model may be a local one. The request's own question will tell.
	undecided := e.Extra.GateFollows && q.Cost.Class == budget.Assumed && len(lastCalls) == 0
	if undecided || isFree(q, r, lastCalls) {
		return hold, true
	}
	hold.Amount = q.Price.Cost(budget.Tokens{Input: clampCount(e.Extra.InputTokens)})
	for _, c := range lastCalls {
		hold.Amount = max(hold.Amount, c.Cost.Amount)
	}
	return hold, false
}

// isFree reports whether a request is known to cost nothing, from its price and from the model's last calls at the
// same provider. A turn's question names no provider, so there the calls at every provider count.
func isFree(q Quote, r route, lastCalls []budget.Call) bool {
	isTurn := r.provider == "" && r.baseURL == ""
	lastCalls = slices.DeleteFunc(slices.Clone(lastCalls), func(c budget.Call) bool {
		return !c.HasUsage() || !isTurn && c.Provider != r.provider
	})
	switch {
	case q.Cost.Class == budget.Priced && q.Price.Free():
		return true
	case slices.ContainsFunc(lastCalls, func(c budget.Call) bool { return hasPrice(c.Cost) && c.Cost.Amount > 0 }):
		return false // Even a local address can be a relay to a paid model.
	case q.Cost.Class == budget.Local:
		return true
	case len(lastCalls) == 0 || lastCalls[0].Cost.Amount > 0:
		return false
	}
	// The last call cost nothing, and the question is whether its reason still holds.
	switch last := lastCalls[0].Cost; {
	case q.Cost.Source == budget.UserPrice:
		return last.Billed()
	case last.Class == budget.Local:
		return isTurn
	case last.FromUser() || last.Source == budget.PriceBook:
		return false // The quote would be free if that price were still in force.
	default:
		return last.Class == budget.Priced
	}
}
