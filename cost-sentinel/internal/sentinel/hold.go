package sentinel

import (
	"slices"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/ledger"
)

// holdFor returns the larger of the price of a request's input and the model's recent cost per call.
func holdFor(tx *ledger.Tx, e *event) (hold budget.Hold, free bool) {
	r := e.route()
	q, last := quote(tx.Settings, r, tx.Now), tx.LastCalls(r.model)
	hold.ID = e.question()
	if knownFree(q, r, last) {
		return hold, true
	}
	hold.Amount = q.Price.Amount(budget.Tokens{Input: int64(max(0, min(e.Extra.InputTokens, maxTokens)))})
	for _, c := range last {
		hold.Amount = max(hold.Amount, c.Cost.Amount)
	}
	return hold, false
}

// knownFree reports whether a request can cost nothing, by its price and by the model's last calls
// with the same provider. A turn's question names only the model, so there every call tells.
func knownFree(q Quote, r route, last []budget.Call) bool {
	turn := r.provider == "" && r.baseURL == ""
	last = slices.DeleteFunc(slices.Clone(last), func(c budget.Call) bool { return c.Tokens.Total() == 0 || !turn && c.Provider != r.provider })
	switch {
	case q.Cost.Class == budget.Local: // unless it is a relay, for which Hermes has a price
		return !slices.ContainsFunc(last, func(c budget.Call) bool { return fromHermes(c.Cost) && c.Cost.Amount > 0 })
	case q.Cost.Class == budget.Priced && q.Price.Free():
		return true
	case len(last) == 0 || last[0].Cost.Amount > 0:
		return false
	case q.Cost.Source == budget.UserPrice:
		return last[0].Cost.Billed()
	}
	return fromHermes(last[0].Cost) || turn && last[0].Cost.Class == budget.Local
}
