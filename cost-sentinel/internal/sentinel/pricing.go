package sentinel

import (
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
	answered                 string // the model that the reply names, if a router or an alias hides it
	tier                     string // the service tier, such as priority
}

func (e *event) route() route {
	x := &e.Extra
	r := route{model: string(x.Model), provider: string(x.Provider), baseURL: x.BaseURL, tier: string(x.ServiceTier)}
	// A reply leaves out a variant such as ":free", which is a part of the price.
	if plain, _, _ := strings.Cut(r.model, ":"); string(x.ResponseModel) != plain && x.ResponseModel != x.Model {
		r.answered = string(x.ResponseModel)
	}
	return r
}

// listed returns the book's price for the model that answered, or else for the one that was asked for.
func (r route) listed(at time.Time) (price.Price, bool) {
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

// atTier turns a cost at the standard tier into a guess at the route's.
func (r route) atTier(c budget.Cost) budget.Cost {
	if factor, special := tierFactors[r.tier]; special && c.Amount > 0 {
		return budget.Assumption(budget.NanoUSD(min(float64(c.Amount)*factor, float64(budget.MaxAmount))), c.Source)
	}
	return c
}

// hasPrice reports whether a cost rests on the model's own price, even if the tier's factor is a guess.
func hasPrice(c budget.Cost) bool {
	guesses := []string{string(budget.Assumed), budget.Unreported, earlierCall}
	return c.Class == budget.Priced || c.Class == budget.Assumed && !slices.Contains(guesses, c.Source)
}

// earlierCall is the source of a cost that was taken over from another call of the model.
const earlierCall = "earlier_call"

// likeLastCalls returns c's cost or, if that rests on no price, a guess from the model's last calls. Behind a router
// or an alias, only a call whose reply was seen shows what a token costs.
func likeLastCalls(c budget.Call, lastCalls []budget.Call) budget.Cost {
	if hasPrice(c.Cost) {
		return c.Cost
	}
	for _, last := range lastCalls {
		if last.Provider == c.Provider && last.HasUsage() && hasPrice(last.Cost) && !isUsers(last.Cost) {
			if last.Cost.Amount > 0 {
				return budget.Assumption(last.Usage().Scaled(c.Tokens), earlierCall)
			}
			c.Cost = budget.Estimate(0, earlierCall) // A router may have chosen a free model only this once.
		}
	}
	return c.Cost
}

func isUsers(c budget.Cost) bool { return c.Source == budget.UserPrice || c.Source == budget.Repriced }

// Quote is a model's price as far as it is known without Hermes, and the Cost, less its amount, that it gives.
type Quote struct {
	Price price.Price
	Cost  budget.Cost
}

var included = budget.Cost{Class: budget.Priced, Status: "included", Source: "none"}

// quote returns the first of: a subscription, the user's price, the book's, a local address, the assumed rate.
func quote(settings map[string]string, r route, at time.Time) Quote {
	if r.provider == "openai-codex" {
		return Quote{Cost: included}
	}
	for _, model := range []string{r.model, r.answered} {
		if own, set := userPrice(settings, model); set && model != price.AnyModel {
			return Quote{own, budget.Estimate(0, budget.UserPrice)}
		}
	}
	if listed, found := r.listed(at); found {
		return Quote{listed, budget.Estimate(0, budget.PriceBook)}
	}
	if price.Local(r.model, r.baseURL) {
		return Quote{Cost: budget.Cost{Class: budget.Local, Status: string(budget.Local), Source: string(budget.Local)}}
	}
	guess, _ := userPrice(settings, price.AnyModel)
	return Quote{guess, budget.Assumption(0, string(budget.Assumed))}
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

func userPrice(settings map[string]string, model string) (price.Price, bool) {
	key := price.Key(model)
	r, set := price.ParseChange(budget.Change{Key: key, Value: settings[key]})
	return r.Price(), set
}

// costOf prices a call that has usage.
func costOf(settings map[string]string, c budget.Call, r route, offered figure) budget.Cost {
	var q Quote
	if c.Cost = included; c.Tokens.Total() > 0 {
		q = quote(settings, r, budget.Time(c.Seconds))
		c.Cost = q.Cost
		if c.Cost.Amount = q.Price.Cost(c.Tokens); q.Cost.Source != budget.UserPrice {
			c.Cost = r.atTier(c.Cost)
		}
	}
	return better(c, r, q.Price, offered)
}

// withFigure returns the better of a call's cost and a figure that came later.
func withFigure(c budget.Call, r route, offered figure) budget.Cost {
	listed, _ := r.listed(budget.Time(c.Seconds))
	return better(c, r, listed, offered)
}

func better(c budget.Call, r route, listed price.Price, offered figure) budget.Cost {
	switch {
	case offered.Class == "" || offered.Status == "unknown" || c.Cost.Source == providerReply:
		return c.Cost
	case offered.Billed():
		return offered.Cost
	case c.Cost.Billed() && c.Tokens.Total() > 0, isUsers(c.Cost):
		return c.Cost
	case offered.tierPriced: // The book has only the standard tier.
		return budget.Estimate(offered.Amount, offered.Source)
	case c.Cost.Source == budget.PriceBook && bookKnowsBetter(c.Tokens, listed, offered):
		return c.Cost
	}
	return r.atTier(budget.Estimate(offered.Amount, offered.Source))
}

// bookKnowsBetter reports whether Hermes's estimate is likely to be wrong. Its prices are flat however long
// the prompt is, it takes every cache write for one of five minutes, and its built-in table can be old.
func bookKnowsBetter(t budget.Tokens, listed price.Price, offered figure) bool {
	if t.CacheWrite1h > 0 || len(listed.Tiers) > 0 && t.Prompt() > listed.Tiers[0].Above {
		return true
	}
	date := versionDate.FindString(offered.version)
	return offered.Source == "official_docs_snapshot" && date != "" && date < price.BookDate()[:len(date)]
}

// versionDate finds the month or day in a name such as "openai-pricing-2026-03-16".
var versionDate = regexp.MustCompile(`20\d\d-\d\d(-\d\d)?`)
