package sentinel

import (
	"cmp"
	"slices"
	"time"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/ledger"
	"hermes-tools/cost-sentinel/internal/price"
)

// route is where a request goes.
type route struct {
	model, provider, baseURL string
	answered                 string // the model that the reply names, which an alias or a preset hides
}

func (e *event) route() route {
	return route{model: string(e.Extra.Model), provider: string(e.Extra.Provider), baseURL: e.Extra.BaseURL, answered: string(e.Extra.ResponseModel)}
}

// Quote is a model's price as far as it is known without Hermes, and the Cost, less its amount, that it gives.
type Quote struct {
	Price price.Price
	Cost  budget.Cost
}

// quote returns the first of: a subscription, the user's price, the book's, a local address, the assumed rate.
func quote(settings map[string]string, r route, at time.Time) Quote {
	if r.provider == "openai-codex" {
		return Quote{Cost: budget.Cost{Class: budget.Priced, Status: "included", Source: "none"}}
	}
	if own, set := userPrice(settings, r.model); set && r.model != price.AnyModel {
		return Quote{own, budget.Estimate(0, budget.UserPrice)}
	}
	for _, model := range slices.Compact([]string{r.model, cmp.Or(r.answered, r.model)}) {
		if listed, found := price.Lookup(model, r.provider, r.baseURL, at); found {
			return Quote{listed, budget.Estimate(0, budget.PriceBook)}
		}
	}
	if price.Local(r.baseURL) {
		return Quote{Cost: budget.Cost{Class: budget.Local, Status: string(budget.Local), Source: string(budget.Local)}}
	}
	guess, _ := userPrice(settings, price.AnyModel)
	return Quote{guess, assumed(0)}
}

func userPrice(settings map[string]string, model string) (price.Price, bool) {
	key := price.Key(model)
	r, set := price.ParseChange(budget.Change{Key: key, Value: settings[key]})
	return r.Price(), set
}

func assumed(amount budget.NanoUSD) budget.Cost {
	return budget.Cost{Amount: amount, Class: budget.Assumed, Status: string(budget.Assumed), Source: string(budget.Assumed)}
}

// ownCost prices a call that has usage.
func ownCost(settings map[string]string, c budget.Call, r route) budget.Cost {
	if c.Tokens.Total() == 0 {
		return budget.Cost{Class: budget.Priced, Status: "included", Source: "none"}
	}
	q := quote(settings, r, budget.Time(c.Seconds))
	q.Cost.Amount = q.Price.Amount(c.Tokens)
	return q.Cost
}

// withHostCost returns the better of a call's cost and Hermes's figure. What the provider billed
// goes first. An estimate yields to the user's price, and to the book's where cache writes are kept
// for an hour, which Hermes prices as if for five minutes.
func withHostCost(c budget.Call, host hostCost) budget.Cost {
	if host.Status == "included" {
		host.Amount = cmp.Or(host.Amount, "0")
	}
	amount, err := budget.ParseUSD(string(host.Amount))
	if err != nil || host.Status == "unknown" {
		return c.Cost
	}
	if (budget.Cost{Status: string(host.Status)}).Billed() {
		return budget.Cost{Amount: amount, Class: budget.Priced, Status: string(host.Status), Source: string(host.Source)}
	}
	source := c.Cost.Source
	if c.Cost.Billed() && c.Tokens.Total() > 0 || source == budget.UserPrice || source == budget.Repriced ||
		source == budget.PriceBook && c.Tokens.CacheWrite1h > 0 {
		return c.Cost
	}
	return budget.Estimate(amount, string(host.Source))
}

func fromHermes(c budget.Cost) bool {
	return c.Class == budget.Priced && !slices.Contains([]string{budget.UserPrice, budget.PriceBook, budget.Repriced}, c.Source)
}

// QuoteOf returns a model's price at a provider, or with "" on the route of its last call.
func QuoteOf(tx *ledger.Tx, model, provider string) Quote {
	r := route{model: model, provider: provider}
	if calls := tx.LastCalls(model); provider == "" && len(calls) > 0 {
		r.provider = calls[0].Provider
		if calls[0].Cost.Class == budget.Local {
			r.baseURL = "http://localhost"
		}
	}
	return quote(tx.Settings, r, tx.Now)
}
