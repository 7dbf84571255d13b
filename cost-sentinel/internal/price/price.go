// Package price says what a model call costs. It does exact arithmetic on token rates, and has a built-in price book
// of list prices. It touches no file, clock or network.
package price

import (
	"math"
	"math/big"

	"hermes-tools/cost-sentinel/internal/budget"
)

// Unset stands for a cache rate that nobody gave, since a rate of zero means free.
const Unset = -1

// Rates has the price of a million tokens of each kind. The zero value is a free model.
type Rates struct {
	Input        budget.NanoUSD `json:"input"`
	Output       budget.NanoUSD `json:"output"`
	CacheRead    budget.NanoUSD `json:"cache_read"`
	CacheWrite   budget.NanoUSD `json:"cache_write"`
	CacheWrite1h budget.NanoUSD `json:"cache_write_1h"`
}

// NewRates returns rates whose cache rates are all Unset.
func NewRates(input, output budget.NanoUSD) Rates {
	return Rates{Input: input, Output: output, CacheRead: Unset, CacheWrite: Unset, CacheWrite1h: Unset}
}

// Fields returns pointers to the five rates, in the order in which they are declared.
func (r *Rates) Fields() []*budget.NanoUSD {
	return []*budget.NanoUSD{&r.Input, &r.Output, &r.CacheRead, &r.CacheWrite, &r.CacheWrite1h}
}

// Filled returns the rates that Cost applies. Cached tokens without a rate of their own count as ordinary input, and
// one-hour cache writes without one count as ordinary writes.
func (r Rates) Filled() Rates {
	if r.CacheRead == Unset {
		r.CacheRead = r.Input
	}
	if r.CacheWrite == Unset {
		r.CacheWrite = r.Input
	}
	if r.CacheWrite1h == Unset {
		r.CacheWrite1h = r.CacheWrite
	}
	return r
}

// Cost returns what the tokens cost, taking a negative count for zero. The exact sum is rounded once, half up, and is
// at most math.MaxInt64, which is nine billion dollars.
func (r Rates) Cost(t budget.Tokens) budget.NanoUSD {
	const million = 1_000_000
	sum := big.NewInt(million / 2)
	add := func(tokens int64, rate budget.NanoUSD) {
		sum.Add(sum, new(big.Int).Mul(big.NewInt(max(tokens, 0)), big.NewInt(int64(rate))))
	}
	r = r.Filled()
	writtenForAnHour := max(0, min(t.CacheWrite1h, t.CacheWrite))
	add(t.Input, r.Input)
	add(t.Output, r.Output)
	add(t.CacheRead, r.CacheRead)
	add(t.CacheWrite-writtenForAnHour, r.CacheWrite)
	add(writtenForAnHour, r.CacheWrite1h)
	sum.Div(sum, big.NewInt(million))
	if !sum.IsInt64() {
		return math.MaxInt64
	}
	return budget.NanoUSD(sum.Int64())
}

// Tier has the rates for the whole of a request whose prompt, cached tokens included, is longer than Above.
type Tier struct {
	Above int64 `json:"above_tokens"`
	Rates
}

// Price is what one seller asks for one model. Price{Rates: r} is a flat price.
type Price struct {
	Seller string // Seller is spelled as in the price book, such as "anthropic" or "openrouter".
	Rates  Rates
	Tiers  []Tier         // Tiers begins with the one for the shortest prompts.
	Fee    budget.NanoUSD // Fee is added to each request.
}

// Cost returns what one request costs, up to the greatest amount that the ledger stores.
func (p Price) Cost(t budget.Tokens) budget.NanoUSD {
	rates := p.Rates
	for _, tier := range p.Tiers {
		if t.Prompt() > tier.Above {
			rates = tier.Rates
		}
	}
	return min(rates.Cost(t), budget.MaxAmount-p.Fee) + p.Fee
}

// Free reports whether no request can cost anything.
func (p Price) Free() bool {
	return p.Rates.Filled() == Rates{} && len(p.Tiers) == 0 && p.Fee == 0
}
