package report

import (
	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/ledger"
	"hermes-tools/cost-sentinel/internal/message"
	"hermes-tools/cost-sentinel/internal/price"
	"hermes-tools/cost-sentinel/internal/sentinel"
	"hermes-tools/shared/hermes"
)

// BudgetChange is the answer of a command that changes a limit, the mode or the scope.
type BudgetChange struct {
	Budget
	ProfileLimits []budget.Limit `json:"profile_limits"`
	Replaced      string         `json:"replaced"`
	Reached       []Limit        `json:"reached,omitzero"` // Reached has the limits that `resume USD` applied to.
	Ungated       []string       `json:"uncovered_profiles"`
	Advice        []string       `json:"-"` // Advice says how to make the limits hold in the profiles of Ungated.
}

// NewBudgetChange describes the outcome of a change to the budget.
func NewBudgetChange(home hermes.Home, o sentinel.Outcome) BudgetChange {
	c := BudgetChange{
		Budget: newBudget(o.Budget), Replaced: message.Replaced(o.Before, o.Budget),
		Reached: newLimits(o.Budget, o.Allowed),
	}
	for _, l := range o.Budget.Limits {
		if l.Profile != "" {
			c.ProfileLimits = append(c.ProfileLimits, l)
		}
	}
	all, _ := profiles(home) // `status` names a config that cannot be read.
	for _, p := range all {
		if p.Gated {
			continue
		}
		c.Ungated = append(c.Ungated, p.Name)
		if len(o.Budget.Limits) > 0 {
			c.Advice = append(c.Advice, p.Advice())
		}
	}
	return c
}

// Zone is the answer of `timezone`.
type Zone struct {
	Name     string `json:"timezone"`
	Today    string `json:"today"`
	Replaced string `json:"-"` // Replaced is the zone that SetZone changed, if it changed one.
}

// ReadZone returns the zone in which the day ends.
func ReadZone(s *sentinel.Sentinel) (z Zone, err error) {
	err = s.Ledger.View(func(tx *ledger.Tx) { z = Zone{Name: tx.Now.Location().String(), Today: tx.Today()} })
	return z, err
}

// SetZone sets the zone in which the day ends.
func SetZone(s *sentinel.Sentinel, name string) (Zone, error) {
	outcome, err := s.SetZone(name)
	if err != nil {
		return Zone{}, err
	}
	z, err := ReadZone(s)
	if outcome.Replaced.Value != z.Name {
		z.Replaced = outcome.Replaced.Value
	}
	return z, err
}

// Price is the answer of `price`.
type Price struct {
	Model    string         `json:"model"`
	Source   string         `json:"source"`
	Rates    price.Rates    `json:"usd_per_million"`
	Tiers    []price.Tier   `json:"tiers"`
	Fee      budget.NanoUSD `json:"request_fee_usd"`
	BookDate string         `json:"price_book_date"`
	Repriced *int64         `json:"repriced_calls,omitzero"` // Repriced is nil unless the price was changed.
	Origin   string         `json:"-"`                       // Origin says in words where the price comes from.
	Used     bool           `json:"-"`                       // Used is set if the ledger has a call of the model.
	Replaced string         `json:"-"`                       // Replaced is the command that set the former price.
}

// ReadPrice returns the price that the next call of a model would get, if Hermes had no figure for it.
func ReadPrice(s *sentinel.Sentinel, model string) (p Price, err error) {
	err = s.Ledger.View(func(tx *ledger.Tx) {
		quote := sentinel.QuoteOf(tx, model, "")
		p = Price{
			Model: model, Source: quote.Cost.Source, Rates: quote.Price.Rates.Filled(), Fee: quote.Price.Fee,
			BookDate: price.BookDate(), Origin: describeOrigin(model, quote), Used: len(tx.LastCalls(model)) > 0,
		}
		for _, tier := range quote.Price.Tiers {
			p.Tiers = append(p.Tiers, price.Tier{Above: tier.Above, Rates: tier.Filled()})
		}
	})
	return p, err
}

// SetPrice is [sentinel.Sentinel.SetPrice], and returns the price that the model has afterwards.
func SetPrice(s *sentinel.Sentinel, model string, rates *price.Rates, since string) (Price, error) {
	outcome, err := s.SetPrice(model, rates, since)
	if err != nil {
		return Price{}, err
	}
	p, err := ReadPrice(s, model)
	p.Repriced = &outcome.Calls
	if outcome.Replaced.Value != "" {
		p.Replaced = "`" + message.PriceCommand(outcome.Replaced) + "`"
	}
	return p, err
}

func describeOrigin(model string, q sentinel.Quote) string {
	switch {
	case model == price.AnyModel:
		return "the rate assumed for unknown models"
	case q.Cost.Source == budget.UserPrice:
		return "your price"
	case q.Cost.Source == budget.PriceBook:
		return "the price at " + q.Price.Seller + " on " + price.BookDate() + ", from " + price.BookSource()
	case q.Cost.Class == budget.Local:
		return "free, since it last ran on a local address"
	case q.Cost.Class == budget.Assumed:
		return "not in the price book, so the assumed rate applies unless Hermes has a figure or the model runs locally"
	}
	return "included in a subscription"
}

// Reset is the answer of `reset`.
type Reset struct {
	Calls   int64        `json:"reset_calls"`
	Scope   budget.Scope `json:"scope"`
	Profile string       `json:"-"` // Profile is the one that was reset, or empty for all.
}

// ResetToday takes today's calls, in the current scope, out of every total.
func ResetToday(s *sentinel.Sentinel) (Reset, error) {
	outcome, err := s.Reset()
	return Reset{Calls: outcome.Calls, Scope: outcome.Budget.Scope, Profile: s.ScopeProfile(outcome.Budget)}, err
}
