package price

import (
	"fmt"
	"strings"
	"unicode"

	"hermes-tools/cost-sentinel/internal/budget"
)

// AnyModel is the name under which the rate for unknown models is set.
const AnyModel = "*"

// Key returns the name of the setting that holds the user's price for a model. It puts only A to Z in lower case, as
// SQLite does when it looks for the model's calls.
func Key(model string) string {
	return budget.KeyPrice + strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII {
			return r
		}
		return unicode.ToLower(r)
	}, model)
}

// Repricing is a price that the user has set, and what it does to the calls that are already stored.
type Repricing struct {
	Model string
	Rates Rates
	// Since is a time in Unix seconds, or 0. Calls from then on get the price even if they already had one.
	Since float64
}

// Setting returns the value that is stored under Key(r.Model).
func (r Repricing) Setting() string {
	p := r.Rates
	text := fmt.Sprintf("%d %d %d %d %d", p.Input, p.Output, p.CacheRead, p.CacheWrite, p.CacheWrite1h)
	if r.Since != 0 {
		text += fmt.Sprintf(" %.0f", r.Since)
	}
	return text
}

// ParseChange returns the price that a change sets, if it sets one. A change that removes the rate for unknown models
// sets the built-in one.
func ParseChange(c budget.Change) (r Repricing, ok bool) {
	r.Model, ok = strings.CutPrefix(c.Key, budget.KeyPrice)
	if !ok || c.Value == "" {
		r.Rates = NewRates(3*budget.USD, 15*budget.USD)
		return r, ok && r.Model == AnyModel
	}
	p := &r.Rates
	read, _ := fmt.Sscan(c.Value, &p.Input, &p.Output, &p.CacheRead, &p.CacheWrite, &p.CacheWrite1h, &r.Since)
	return r, read >= len(p.Fields()) // Since is optional.
}

// Price returns the rates as a flat price. Most sellers ask a tenth for a cache read, so that is
// assumed of an unknown model.
func (r Repricing) Price() Price {
	if r.Model == AnyModel && r.Rates.CacheRead == Unset {
		r.Rates.CacheRead = r.Rates.Input / 10
	}
	return Price{Rates: r.Rates}
}

// Cost returns what a stored call of the model, or for AnyModel an assumed call, costs now.
func (r Repricing) Cost(c budget.Call) budget.Cost {
	p, old := r.Price(), c.Cost
	wasGuess := old.Class != budget.Priced || old.Source == budget.Repriced
	overruled := r.Since != 0 && c.Seconds >= r.Since && !old.Billed()
	switch {
	case c.Kind == budget.Failed, !wasGuess && !overruled:
		return old
	case c.Tokens.Total() == 0 && (!p.Free() || r.Model == AnyModel):
		return old // A call without usage has nothing to put a price on.
	case r.Model == AnyModel && old.Source != string(budget.Assumed):
		return old // Its cost does not rest on the rate for unknown models.
	case r.Model == AnyModel, old.Source == budget.Unreported:
		return budget.Assumption(p.Cost(c.Tokens), old.Source)
	case !wasGuess:
		return budget.Estimate(p.Cost(c.Tokens), budget.UserPrice)
	}
	return budget.Estimate(p.Cost(c.Tokens), budget.Repriced)
}
