package sentinel

import (
	"errors"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/ledger"
	"hermes-tools/cost-sentinel/internal/price"
	"hermes-tools/shared/hermes"
)

// Outcome is what a change did.
type Outcome struct {
	Before   budget.Budget
	Budget   budget.Budget
	Replaced budget.Change    // Replaced is the setting with the value that it had before, which is empty for none.
	Allowed  []budget.Balance // Allowed has the limits that Allow applied to.
	Calls    int64            // Calls is how many calls were repriced or reset.
}

// commit makes the change that choose returns, applies it to past calls and tells the other machines.
func (s *Sentinel) commit(choose func(*ledger.Tx) (key, value string)) (o Outcome, err error) {
	var reachesCalls bool
	err = s.Ledger.Update(func(tx *ledger.Tx) {
		key, value := choose(tx)
		o.Before, o.Replaced = tx.Budget(), budget.Change{Key: key, Value: tx.Settings[key]}
		tx.Change(key, value)
		o.Budget = tx.Budget()
		if reachesCalls = tx.HasAddedBackfill(); reachesCalls {
			o.Calls = tx.Backfill()
		}
	})
	if err != nil {
		return o, err
	}
	if reachesCalls {
		calls, err := s.Ledger.FinishBackfills()
		s.Problems = errors.Join(s.Problems, err) // The change is made, and the next command goes on with the calls.
		o.Calls += calls
	}
	o.Calls += s.Fleet.Sync()
	return o, nil
}

func (s *Sentinel) set(key, value string) (Outcome, error) {
	return s.commit(func(*ledger.Tx) (string, string) { return key, value })
}

// SetLimit sets a limit. An amount of 0 removes it.
func (s *Sentinel) SetLimit(limit budget.Limit) (Outcome, error) {
	return s.set(limit.Key(), limit.Amount.Decimal())
}

// SetMode sets the mode, and ends any `resume`.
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

// Allow lets a further amount be spent against each limit that is reached.
func (s *Sentinel) Allow(more budget.NanoUSD) (o Outcome, err error) {
	var reached []budget.Balance
	var mode budget.Mode
	err = s.Ledger.Update(func(tx *ledger.Tx) {
		tx.DropDeadHolds()
		mode, reached = tx.Budget().Mode, s.Reached(tx, tx.Budget())
	})
	switch {
	case err != nil:
		return o, err
	case mode != budget.Block:
		return o, budget.Invalid("the mode is %s, so no request is refused and there is nothing to resume", mode)
	case len(reached) == 0:
		return o, budget.Invalid("no limit is reached, so there is nothing to resume")
	}
	o, err = s.commit(func(tx *ledger.Tx) (string, string) {
		granted := tx.Budget().Allowances.Grant(more, reached, tx.Now)
		for i, balance := range reached {
			reached[i].Allowed = granted.Of(balance, tx.Now)
		}
		return budget.KeyAllowances, granted.String()
	})
	o.Allowed = reached
	return o, err
}

// SetZone sets the time zone, which says when a day ends.
func (s *Sentinel) SetZone(zone string) (Outcome, error) {
	if err := checkZone(zone); err != nil {
		return Outcome{}, err
	}
	return s.set(budget.KeyZone, zone)
}

// SetPrice sets a model's rates, or with nil removes them. If since is a day, calls from that day on
// get the rates even if they had a price.
func (s *Sentinel) SetPrice(model string, rates *price.Rates, since string) (Outcome, error) {
	return s.commit(func(tx *ledger.Tx) (string, string) {
		if rates == nil {
			return price.Key(model), ""
		}
		r := price.Repricing{Rates: *rates}
		if since != "" {
			r.Since = max(1, tx.StartOfDay(since))
		}
		return price.Key(model), r.Setting()
	})
}

// OverrideMode sets the mode when the ledger does not work.
func OverrideMode(home hermes.Home, mode budget.Mode) error {
	return ledger.OverrideMode(dataDir(home), mode)
}

// Reset takes today's calls, in the current scope, out of every total.
func (s *Sentinel) Reset() (Outcome, error) {
	var calls int64
	o, err := s.commit(func(tx *ledger.Tx) (string, string) {
		reset := budget.Reset{
			From: tx.StartOfDay(tx.Today()), Until: budget.Seconds(tx.Now), Profile: s.ScopeProfile(tx.Budget()),
		}
		calls = tx.SpendSince(reset.Profile, tx.Today()).Calls
		return budget.KeyReset, reset.String()
	})
	o.Calls = calls
	return o, err
}
