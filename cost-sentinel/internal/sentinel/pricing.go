package sentinel

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/ledger"
	"hermes-tools/cost-sentinel/internal/price"
)

// route is where a request goes.
type route struct {
	model, provider, baseURL string
	answered                 string // answered is the model that the reply names, if a router or an alias hides it.
	tier                     string // tier is the service tier, such as priority.
}

func (e *event) route() route {
	x := &e.Extra
	r := route{model: string(x.Model), provider: string(x.Provider), baseURL: x.BaseURL, tier: string(x.ServiceTier)}
	// A reply leaves out a variant such as ":free", on which the price depends.
	if plain, _, _ := strings.Cut(r.model, ":"); string(x.ResponseModel) != plain && x.ResponseModel != x.Model {
		r.answered = string(x.ResponseModel)
	}
	return r
}

// listPrice returns the price book's price for the model that answered, or else for the one that was asked for.
func (r route) listPrice(at time.Time) (price.Price, bool) {
	if r.answered != "" {
		if p, found := price.Lookup(r.answered, r.provider, r.baseURL, at); found {
			return p, true
		}
	}
	return price.Lookup(r.model, r.provider, r.baseURL, at)
}

// tierFactors says what a service tier usually does to a list price. The real factor depends on the model: 1.7 to
// 2.5 for OpenAI's priority, and 2 to 6 for Anthropic's fast mode.
var tierFactors = map[string]float64{"flex": 0.5, "priority": 2, "fast": 2, "ultrafast": 6}

// atTier turns a cost at the standard tier into a guess at the route's tier.
func (r route) atTier(c budget.Cost) budget.Cost {
	if factor, special := tierFactors[r.tier]; special && c.Amount > 0 {
		return budget.Assumption(budget.NanoUSD(min(float64(c.Amount)*factor, float64(budget.MaxAmount))), c.Source)
	}
	return c
}

// Quote is a model's price as far as it is known without Hermes.
type Quote struct {
	Price price.Price
	Cost  budget.Cost // Cost has the class, the status and the source that a call gets from the price.
}

var subscription = budget.Cost{Class: budget.Priced, Status: "included", Source: "none"}

// quote returns the first that applies of a subscription, the user's price, the price book's, a local address and
// the assumed rate.
func quote(settings map[string]string, r route, at time.Time) Quote {
	if r.provider == "openai-codex" {
		return Quote{Cost: subscription}
	}
	for _, model := range []string{r.model, r.answered} {
		if p, set := userPrice(settings, model); set && model != price.AnyModel {
			return Quote{p, budget.Estimate(0, budget.UserPrice)}
		}
	}
	if p, found := r.listPrice(at); found {
		return Quote{p, budget.Estimate(0, budget.PriceBook)}
	}
	if price.Local(r.model, r.baseURL) {
		return Quote{Cost: budget.Cost{Class: budget.Local, Status: string(budget.Local), Source: string(budget.Local)}}
	}
	p, _ := userPrice(settings, price.AnyModel)
	return Quote{p, budget.Assumption(0, budget.AssumedRate)}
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

func userPrice(settings map[string]string, model string) (p price.Price, set bool) {
	key := price.Key(model)
	r, set := price.ParseChange(budget.Change{Key: key, Value: settings[key]})
	return r.Price(), set
}

// UnknownModels returns the models that were counted at the assumed rate from one day to another, the most expensive
// first.
func UnknownModels(tx *ledger.Tx, profile, first, last string) []string {
	// The cost of a request that was cut off is assumed too, though its model may have a price.
	return slices.DeleteFunc(tx.AssumedModels(profile, first, last), func(model string) bool {
		return !lacksPrice(tx, model, QuoteOf(tx, model, ""))
	})
}

// lacksPrice reports whether neither a quote nor a model's last calls have a price for it. The replies of a router or
// an alias bring one, and a price that the user gave to such a name would only hide it.
func lacksPrice(tx *ledger.Tx, model string, q Quote) bool {
	return q.Cost.Class == budget.Assumed && !slices.ContainsFunc(tx.LastCalls(model), func(c budget.Call) bool {
		return c.HasUsage() && hasPrice(c.Cost) || c.Cost.Source == budget.EarlierCall
	})
}

// reportedCost is what Hermes or the provider says that a call cost. The zero value says nothing.
type reportedCost struct {
	budget.Cost
	version    string // version names Hermes's table of prices.
	tierPriced bool   // tierPriced is set if the service tier made a difference to the amount.
}

func (h hermesCost) parse() reportedCost {
	if h.Status == "included" {
		h.Amount = cmp.Or(h.Amount, "0")
	}
	amount, err := budget.ParseUSD(string(h.Amount))
	if err != nil {
		return reportedCost{}
	}
	cost := budget.Cost{Amount: amount, Class: budget.Priced, Status: string(h.Status), Source: string(h.Source)}
	return reportedCost{cost, string(h.Version), h.TierPriced}
}

// reportedCost returns what the provider's reply says was billed, or else what Hermes says.
func (x *extra) reportedCost() reportedCost {
	c := x.Charge
	if c.Ticks != "" { // xAI counts in ten-billionths of a dollar.
		c.Cost = c.Ticks + "e-10"
	}
	amount, err := budget.ParseUSD(string(c.Cost))
	if c.OwnKey && err == nil { // With the user's own key, OpenRouter's cost is only its fee.
		var upstream budget.NanoUSD
		upstream, err = budget.ParseUSD(string(c.Upstream))
		amount = min(amount+upstream, budget.MaxAmount)
	}
	if err != nil {
		return x.Cost.parse()
	}
	return reportedCost{
		Cost: budget.Cost{Amount: amount, Class: budget.Priced, Status: "actual", Source: budget.ProviderReply},
	}
}

// costOf returns the cost of a call that has usage.
func costOf(settings map[string]string, c budget.Call, r route, reported reportedCost) budget.Cost {
	q := Quote{Cost: subscription} // The Python plugin gave a call of no tokens this status.
	if c.Tokens.Total() > 0 {
		q = quote(settings, r, budget.Time(c.Seconds))
	}
	c.Cost = q.Cost
	c.Cost.Amount = q.Price.Cost(c.Tokens)
	if q.Cost.Source != budget.UserPrice {
		c.Cost = r.atTier(c.Cost)
	}
	return betterCost(c, r, q.Price, reported)
}

// revisedCost returns the better of a stored call's cost and one that was reported later.
func revisedCost(c budget.Call, r route, reported reportedCost) budget.Cost {
	listPrice, _ := r.listPrice(budget.Time(c.Seconds))
	return betterCost(c, r, listPrice, reported)
}

// betterCost chooses between a call's cost and a reported one. What was billed goes first, then the user's price,
// then the price book where it knows better, and then Hermes's estimate.
func betterCost(c budget.Call, r route, listPrice price.Price, reported reportedCost) budget.Cost {
	switch {
	case reported.Class == "" || reported.Status == "unknown" || c.Cost.Source == budget.ProviderReply:
		return c.Cost
	case reported.Billed():
		return reported.Cost
	case c.Cost.Billed() && c.Tokens.Total() > 0, c.Cost.FromUser():
		return c.Cost
	case reported.tierPriced: // The price book has only the standard tier.
		return budget.Estimate(reported.Amount, reported.Source)
	case c.Cost.Source == budget.PriceBook && priceBookKnowsBetter(c.Tokens, listPrice, reported):
		return c.Cost
	}
	return r.atTier(budget.Estimate(reported.Amount, reported.Source))
}

// priceBookKnowsBetter reports whether Hermes's estimate is likely to be wrong. Its prices are flat however long the
// prompt is, it takes every cache write for one of five minutes, and its built-in table can be old.
func priceBookKnowsBetter(t budget.Tokens, listPrice price.Price, reported reportedCost) bool {
	if t.CacheWrite1h > 0 || len(listPrice.Tiers) > 0 && t.Prompt() > listPrice.Tiers[0].Above {
		return true
	}
	date := versionDate.FindString(reported.version)
	return reported.Source == "official_docs_snapshot" && date != "" && date < price.BookDate()[:len(date)]
}

// versionDate finds the month or day in a name such as "openai-pricing-2026-03-16".
var versionDate = regexp.MustCompile(`20\d\d-\d\d(-\d\d)?`)

// hasPrice reports whether a cost rests on the model's own price, even if the factor of its tier is a guess.
func hasPrice(c budget.Cost) bool {
	guesses := []string{budget.AssumedRate, budget.Unreported, budget.EarlierCall}
	return c.Class == budget.Priced || c.Class == budget.Assumed && !slices.Contains(guesses, c.Source)
}

// guessFromLastCalls returns c's cost or, if that rests on no price, a guess from the model's last calls. Behind a
// router or an alias, only a call whose reply was seen shows what a token costs.
func guessFromLastCalls(c budget.Call, lastCalls []budget.Call) budget.Cost {
	if hasPrice(c.Cost) {
		return c.Cost
	}
	for _, last := range lastCalls {
		if last.Provider != c.Provider || !last.HasUsage() || !hasPrice(last.Cost) || last.Cost.FromUser() {
			continue
		}
		if last.Cost.Amount > 0 {
			return budget.Assumption(last.Usage().Scaled(c.Tokens), budget.EarlierCall)
		}
		c.Cost = budget.Estimate(0, budget.EarlierCall) // A router may have chosen a free model only this once.
	}
	return c.Cost
}
