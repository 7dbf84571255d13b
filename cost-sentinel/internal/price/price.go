// Package price says what a model call costs: exact arithmetic on token rates,
// and a built-in book of list prices. It touches no file, clock or network.
package price

import (
	"math"
	"math/bits"

	"hermes-tools/cost-sentinel/internal/budget"
)

// Unset stands for a cache rate that nobody gave. Zero means free.
const Unset = -1

// Rates are nano-dollars per million tokens. The zero value is a free model.
type Rates struct {
	Input        int64
	Output       int64
	CacheRead    int64
	CacheWrite   int64
	CacheWrite1h int64
}

// NewRates returns rates whose cache rates are all Unset.
func NewRates(input, output int64) Rates {
	return Rates{Input: input, Output: output, CacheRead: Unset, CacheWrite: Unset, CacheWrite1h: Unset}
}

// Filled returns the rates that Cost applies. Cached tokens without a rate of
// their own are ordinary input, and one-hour writes are ordinary writes.
func (r Rates) Filled() Rates {
	if r.CacheRead < 0 {
		r.CacheRead = r.Input
	}
	if r.CacheWrite < 0 {
		r.CacheWrite = r.Input
	}
	if r.CacheWrite1h < 0 {
		r.CacheWrite1h = r.CacheWrite
	}
	return r
}

// Cost returns the nano-dollars that u costs; a negative count is read as zero. The exact sum is
// rounded once, half up, and a sum past math.MaxInt64 (nine billion dollars) stays there.
func (r Rates) Cost(u budget.Tokens) int64 {
	const million = 1_000_000
	r = r.Filled()
	written := max(u.CacheWrite, 0)
	forAnHour := min(max(u.CacheWrite1h, 0), written)
	high, low := uint64(0), uint64(million/2)
	for _, item := range [...]struct{ tokens, rate int64 }{
		{u.Input, r.Input},
		{u.Output, r.Output},
		{u.CacheRead, r.CacheRead},
		{written - forAnHour, r.CacheWrite},
		{forAnHour, r.CacheWrite1h},
	} {
		itemHigh, itemLow := bits.Mul64(uint64(max(item.tokens, 0)), uint64(max(item.rate, 0)))
		var carry uint64
		low, carry = bits.Add64(low, itemLow, 0)
		if high += itemHigh + carry; high >= million/2 {
			return math.MaxInt64
		}
	}
	nanoUSD, _ := bits.Div64(high, low, million)
	return int64(nanoUSD)
}

// A Tier replaces the rates of a whole request whose prompt, cached tokens
// included, is longer than Above.
type Tier struct {
	Above int64
	Rates Rates
}

// A Price is what one seller asks for one model. Price{Rates: r} is a flat price.
type Price struct {
	Seller     string // the book's name for who asks it, such as "anthropic" or "openrouter"
	Rates      Rates
	Tiers      []Tier // shortest prompt first
	FeeNanoUSD int64  // added to each request
}

// Cost returns the nano-dollars that one request with usage u costs.
func (p Price) Cost(u budget.Tokens) int64 {
	prompt := cappedSum(u.Input, u.CacheRead, u.CacheWrite)
	rates := p.Rates
	for _, tier := range p.Tiers {
		if prompt > tier.Above {
			rates = tier.Rates
		}
	}
	return cappedSum(rates.Cost(u), p.FeeNanoUSD)
}

// Amount is Cost within the bounds of what the ledger stores.
func (p Price) Amount(u budget.Tokens) budget.NanoUSD {
	return min(budget.NanoUSD(p.Cost(u)), budget.MaxAmount)
}

// Free reports whether no request can cost anything.
func (p Price) Free() bool {
	return p.Rates.Filled() == Rates{} && len(p.Tiers) == 0 && p.FeeNanoUSD == 0
}

func cappedSum(terms ...int64) (sum int64) {
	for _, term := range terms {
		sum += min(max(term, 0), math.MaxInt64-sum)
	}
	return sum
}
