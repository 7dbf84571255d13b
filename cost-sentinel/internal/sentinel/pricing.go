package sentinel

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/price"
)

// AnyModel is the name under which the rate for unknown models is set.
const AnyModel = "*"

// Where a cost came from, when not from Hermes.
const (
	SourceUser = "user"
	SourceBook = "price_book"
)

var defaultAssumed = price.NewRates(3*int64(budget.USD), 15*int64(budget.USD))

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
	if rates, set := decodeRates(settings[priceKey(r.model)]); set && r.model != AnyModel {
		return Quote{price.Price{Rates: rates}, estimate(0, SourceUser)}
	}
	for _, model := range slices.Compact([]string{r.model, cmp.Or(r.answered, r.model)}) {
		if listed, found := price.Lookup(model, r.provider, r.baseURL, at); found {
			return Quote{listed, estimate(0, SourceBook)}
		}
	}
	if price.Local(r.baseURL) {
		return Quote{Cost: budget.Cost{Class: budget.Local, Status: string(budget.Local), Source: string(budget.Local)}}
	}
	rates, set := decodeRates(settings[priceKey(AnyModel)])
	if !set {
		rates = defaultAssumed
	}
	return Quote{price.Price{Rates: rates}, assumed(0)}
}

func estimate(amount budget.NanoUSD, source string) budget.Cost {
	return budget.Cost{Amount: amount, Class: budget.Priced, Status: "estimated", Source: source}
}

func assumed(amount budget.NanoUSD) budget.Cost {
	return budget.Cost{Amount: amount, Class: budget.Assumed, Status: string(budget.Assumed), Source: string(budget.Assumed)}
}

func amountOf(p price.Price, t budget.Tokens) budget.NanoUSD {
	return min(budget.NanoUSD(p.Cost(t)), budget.MaxAmount)
}

// ownCost prices a call that has usage.
func ownCost(settings map[string]string, c budget.Call, r route) budget.Cost {
	if c.Tokens.Total() == 0 {
		return budget.Cost{Class: budget.Priced, Status: "included", Source: "none"}
	}
	q := quote(settings, r, budget.Time(c.Seconds))
	q.Cost.Amount = amountOf(q.Price, c.Tokens)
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
	if billed(string(host.Status)) {
		return budget.Cost{Amount: amount, Class: budget.Priced, Status: string(host.Status), Source: string(host.Source)}
	}
	source := c.Cost.Source
	if billed(c.Cost.Status) && c.Tokens.Total() > 0 || source == SourceUser || source == budget.Repriced ||
		source == SourceBook && c.Tokens.CacheWrite1h > 0 {
		return c.Cost
	}
	return estimate(amount, string(host.Source))
}

func fromHermes(c budget.Cost) bool {
	return c.Class == budget.Priced && !slices.Contains([]string{SourceUser, SourceBook, budget.Repriced}, c.Source)
}

func billed(status string) bool { return status == "actual" || status == "included" }

// reprice returns the cost that new rates for a model give to one of its repriceable calls.
func reprice(c budget.Call, model string, rates price.Rates) budget.Cost {
	p := price.Price{Rates: rates}
	switch {
	case c.Tokens.Total() == 0 && (!p.Free() || model == AnyModel):
		return c.Cost // it came without usage
	case model == AnyModel:
		return assumed(amountOf(p, c.Tokens))
	}
	return estimate(amountOf(p, c.Tokens), budget.Repriced)
}

// priceKey folds case as SQLite does when it looks for the model's calls: A to Z alone.
func priceKey(model string) string {
	return budget.KeyPrice + strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII {
			return r
		}
		return unicode.ToLower(r)
	}, model)
}

const ratesFormat = "%d %d %d %d %d"

func encodeRates(r price.Rates) string {
	return fmt.Sprintf(ratesFormat, r.Input, r.Output, r.CacheRead, r.CacheWrite, r.CacheWrite1h)
}

// decodeRates reads the value of a price setting.
func decodeRates(text string) (r price.Rates, ok bool) {
	if text == "" {
		return r, false
	}
	_, err := fmt.Sscanf(text, ratesFormat, &r.Input, &r.Output, &r.CacheRead, &r.CacheWrite, &r.CacheWrite1h)
	return r, err == nil
}
