package sentinel

import (
	"crypto/rand"
	"strings"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/ledger"
	"hermes-tools/cost-sentinel/internal/price"
)

// change puts a change on record and applies it. It returns how many calls it repriced.
func (s *Sentinel) change(tx *ledger.Tx, key, value string) int64 {
	c := s.newChange(tx, key, value)
	tx.Note(c, true) // joining a fleet drops the marks that were made outside it
	return apply(tx, c)
}

func (s *Sentinel) newChange(tx *ledger.Tx, key, value string) budget.Change {
	return budget.Change{ID: rand.Text(), Seconds: budget.Seconds(tx.Now), Profile: s.Home.Profile, Key: key, Value: value}
}

func apply(tx *ledger.Tx, c budget.Change) (calls int64) {
	if c.Key == budget.KeyReset {
		r := budget.ParseReset(c.Value)
		tx.Rearm(warningSubject(budget.Day, tx.Now, r.Profile, ""))
		tx.UpdateCopies()
		tx.Void(r.Profile, r.From, r.Until)
		return 0
	}
	c.ApplyTo(tx.Set)
	if model, rates, isPrice := newRates(c); isPrice {
		tx.UpdateCopies()
		for _, call := range tx.Repriceable(model) {
			if cost := reprice(call, model, rates); cost != call.Cost {
				tx.SetCost(call, cost)
				calls++
			}
		}
	}
	return calls
}

// newRates returns the rates that a change gives to a model's repriceable calls, if it does.
func newRates(c budget.Change) (model string, rates price.Rates, ok bool) {
	model, isPrice := strings.CutPrefix(c.Key, budget.KeyPrice)
	if isPrice && model == AnyModel && c.Value == "" {
		return model, defaultAssumed, true
	}
	rates, ok = decodeRates(c.Value)
	return model, rates, ok && isPrice
}

// Outcome is the state that a change left.
type Outcome struct {
	Budget budget.Budget
	Calls  int64 // that were repriced or reset
}

// commit makes the change that choose returns.
func (s *Sentinel) commit(choose func(*ledger.Tx) (key, value string)) (o Outcome, err error) {
	err = s.Ledger.Update(func(tx *ledger.Tx) {
		_ = s.alignMode(tx)
		key, value := choose(tx)
		o.Calls = s.change(tx, key, value)
		tx.Fail(s.alignMode(tx))
		o.Budget = tx.Budget()
	})
	if err == nil && s.fleetErr == nil {
		o.Calls += s.sync()
	}
	return o, err
}

func (s *Sentinel) set(key, value string) (Outcome, error) {
	return s.commit(func(*ledger.Tx) (string, string) { return key, value })
}

// SetLimit sets a period's limit; 0 removes it.
func (s *Sentinel) SetLimit(period budget.Period, limit budget.NanoUSD) (Outcome, error) {
	return s.set(period.Key(), limit.Decimal())
}

// SetMode sets the mode, and ends a `resume today`.
func (s *Sentinel) SetMode(mode budget.Mode) (Outcome, error) {
	return s.set(budget.KeyMode, string(mode))
}

// SetScope sets whose spend is held against the limits.
func (s *Sentinel) SetScope(scope budget.Scope) (Outcome, error) {
	return s.set(budget.KeyScope, string(scope))
}

// ResumeToday lets requests through until the day ends. The mode stays.
func (s *Sentinel) ResumeToday() (Outcome, error) {
	return s.commit(func(tx *ledger.Tx) (string, string) { return budget.KeyResumed, tx.Today() })
}

// SetZone sets where the day ends.
func (s *Sentinel) SetZone(zone string) (Outcome, error) {
	if err := checkZone(zone); err != nil {
		return Outcome{}, err
	}
	return s.set(budget.KeyZone, zone)
}

// SetPrice sets a model's rates, or with nil removes them.
func (s *Sentinel) SetPrice(model string, rates *price.Rates) (Outcome, error) {
	if rates == nil {
		return s.set(priceKey(model), "")
	}
	return s.set(priceKey(model), encodeRates(*rates))
}

// Quote returns a model's price, on the route of its last call if it has one.
func (s *Sentinel) Quote(model string) (q Quote, err error) {
	err = s.Ledger.View(func(tx *ledger.Tx) {
		r := route{model: model}
		if calls := tx.LastCalls(model); len(calls) > 0 {
			if r.provider = calls[0].Provider; calls[0].Cost.Class == budget.Local {
				r.baseURL = "http://localhost"
			}
		}
		q = quote(tx.Settings, r, tx.Now)
	})
	return q, err
}

// Reset takes today's calls, in the current scope, out of every total.
func (s *Sentinel) Reset() (Outcome, error) {
	var calls int64
	o, err := s.commit(func(tx *ledger.Tx) (string, string) {
		profile := s.ScopeProfile(tx.Budget())
		calls = tx.SpendSince(profile, tx.Today()).Calls
		from := budget.Start(tx.Today(), tx.Now.Location())
		return budget.KeyReset, budget.Reset{From: budget.Seconds(from), Until: budget.Seconds(tx.Now), Profile: profile}.String()
	})
	o.Calls = calls
	return o, err
}
