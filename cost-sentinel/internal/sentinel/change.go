package sentinel

import (
	"crypto/rand"
	"errors"
	"strings"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/ledger"
	"hermes-tools/cost-sentinel/internal/price"
)

// change puts a change on record and applies it.
func (s *Sentinel) change(tx *ledger.Tx, key, value string) {
	c := s.newChange(tx, key, value)
	tx.Note(c, true) // joining a fleet drops the marks that were made outside it
	apply(tx, c)
}

func (s *Sentinel) newChange(tx *ledger.Tx, key, value string) budget.Change {
	return budget.Change{ID: rand.Text(), Seconds: budget.Seconds(tx.Now), Profile: s.Home.Profile, Key: key, Value: value}
}

// apply makes a change. What a price or a zone does to past calls is left as a backlog.
func apply(tx *ledger.Tx, c budget.Change) {
	if c.Key == budget.KeyReset {
		r := budget.ParseReset(c.Value)
		tx.Rearm(warningSubject(budget.Day, tx.Now, r.Profile, ""))
		tx.Void(r.Profile, r.From, r.Until)
		return
	}
	c.ApplyTo(tx.Set)
	if model, rates, isPrice := newRates(c); isPrice {
		startRepricing(tx, model, rates)
	}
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
	var backlog bool
	err = s.Ledger.Update(func(tx *ledger.Tx) {
		_ = s.mirror(tx)
		key, value := choose(tx)
		s.change(tx, key, value)
		o, backlog = Outcome{Budget: tx.Budget(), Calls: step(tx)}, hasBacklog(tx)
		tx.Fail(s.mirror(tx))
	})
	if err != nil {
		return o, err
	}
	if backlog {
		calls, err := s.finishBacklog()
		o.Calls, s.Trouble = o.Calls+calls, errors.Join(s.Trouble, err)
	}
	if s.fleetErr == nil {
		o.Calls += s.sync()
	}
	return o, nil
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
			r.provider = calls[0].Provider
			if calls[0].Cost.Class == budget.Local {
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
