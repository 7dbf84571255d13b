package sentinel

import (
	"slices"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/ledger"
)

// holdFor returns the larger of the price of a request's input and the model's recent cost per call.
// A request that is free passes the gate at any limit.
func holdFor(tx *ledger.Tx, e *event) (hold budget.Hold, free bool) {
	r := e.route()
	q, last := quote(tx.Settings, r, tx.Now), tx.LastCalls(r.model)
	hold.ID = e.question()
	// A turn's question has no address, so an unknown model may be a local one. The request's own gate will know.
	undecided := e.Extra.GateFollows && q.Cost.Class == budget.Assumed && len(last) == 0
	if undecided || knownFree(q, r, last) {
		return hold, true
	}
	hold.Amount = q.Price.Cost(budget.Tokens{Input: count(e.Extra.InputTokens)})
	for _, c := range last {
		hold.Amount = max(hold.Amount, c.Cost.Amount)
	}
	return hold, false
}

// knownFree reports whether a request can cost nothing, by its price and by the model's last calls
// with the same provider. A turn's question names only the model, so there every call tells.
func knownFree(q Quote, r route, last []budget.Call) bool {
	turn := r.provider == "" && r.baseURL == ""
	last = slices.DeleteFunc(slices.Clone(last), func(c budget.Call) bool {
		return !c.HasUsage() || !turn && c.Provider != r.provider
	})
	paid := slices.ContainsFunc(last, func(c budget.Call) bool {
		return hasPrice(c.Cost) && c.Cost.Amount > 0
	})
	switch {
	case q.Cost.Class == budget.Priced && q.Price.Free():
		return true
	case paid || q.Cost.Class == budget.Local: // A local address can be a relay to a paid model.
		return !paid
	case len(last) == 0 || last[0].Cost.Amount > 0:
		return false
	case q.Cost.Source == budget.UserPrice:
		return last[0].Cost.Billed()
	}
	// A price of the user's or the book's would have been found above, so it no longer holds.
	own := isUsers(last[0].Cost) || last[0].Cost.Source == budget.PriceBook
	return last[0].Cost.Class == budget.Priced && !own || turn && last[0].Cost.Class == budget.Local
}
