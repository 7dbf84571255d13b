package price

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"hermes-tools/cost-sentinel/internal/budget"
)

const usd = 1_000_000_000

func TestRatesCost(t *testing.T) {
	sonnet := Rates{Input: 3 * usd, Output: 15 * usd, CacheRead: 0.3 * usd, CacheWrite: 3.75 * usd,
		CacheWrite1h: 6 * usd}
	noHourRate := sonnet
	noHourRate.CacheWrite1h = Unset
	for name, tt := range map[string]struct {
		rates Rates
		usage budget.Tokens
		want  budget.NanoUSD
	}{
		"every bucket": {sonnet,
			budget.Tokens{Input: 1000, Output: 500, CacheRead: 20_000, CacheWrite: 3000, CacheWrite1h: 1000},
			30_000_000},
		"unset cache is input": {NewRates(2*usd, 8*usd),
			budget.Tokens{Input: 1, Output: 1, CacheRead: 10, CacheWrite: 100, CacheWrite1h: 50}, 230_000},
		"unset hour is a write":   {noHourRate, budget.Tokens{CacheWrite: 100, CacheWrite1h: 100}, 375_000},
		"zero cache rate is free": {Rates{Input: usd}, budget.Tokens{CacheRead: 1000, CacheWrite: 1000}, 0},
		"hour is within writes":   {sonnet, budget.Tokens{CacheWrite: 10, CacheWrite1h: 999}, 60_000},
		"negative counts": {sonnet,
			budget.Tokens{Input: -5, Output: 1, CacheRead: -5, CacheWrite: -5, CacheWrite1h: -5}, 15_000},
		"rounded once, at the end": {NewRates(400_000, 400_000), budget.Tokens{Input: 1, Output: 1}, 1},
		"half rounds up":           {NewRates(500_000, 0), budget.Tokens{Input: 1}, 1},
		"product past 64 bits":     {NewRates(600*usd, 0), budget.Tokens{Input: 1e12}, 6e8 * usd},
		"sum past 64 bits": {sonnet,
			budget.Tokens{Input: math.MaxInt64, Output: math.MaxInt64, CacheRead: math.MaxInt64,
				CacheWrite: math.MaxInt64, CacheWrite1h: 1}, math.MaxInt64},
	} {
		if got := tt.rates.Cost(tt.usage); got != tt.want {
			t.Errorf("%s: cost is %d, want %d", name, got, tt.want)
		}
	}
}

func TestCostEqualsUnboundedArithmetic(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		width := 1 + random.IntN(62)
		draw := func() int64 { return random.Int64N(1 << width) }
		var r Rates
		for _, rate := range r.Fields() {
			*rate = budget.NanoUSD(draw())
		}
		u := budget.Tokens{Input: draw(), Output: draw(), CacheRead: draw(), CacheWrite: draw(), CacheWrite1h: draw()}
		u.CacheWrite += u.CacheWrite1h
		sum := big.NewInt(500_000)
		for i, tokens := range []int64{u.Input, u.Output, u.CacheRead, u.CacheWrite - u.CacheWrite1h, u.CacheWrite1h} {
			sum.Add(sum, new(big.Int).Mul(big.NewInt(tokens), big.NewInt(int64(*r.Fields()[i]))))
		}
		want := int64(math.MaxInt64)
		if sum.Div(sum, big.NewInt(1_000_000)).IsInt64() {
			want = sum.Int64()
		}
		if got := r.Cost(u); int64(got) != want {
			t.Fatalf("%+v costs %d at %+v, want %d", u, got, r, want)
		}
	}
}

func TestTierRepricesTheWholeRequest(t *testing.T) {
	p := Price{Rates: NewRates(usd, 2*usd),
		Tiers: []Tier{{100, NewRates(3*usd, 4*usd)}, {200, NewRates(5*usd, 6*usd)}}, Fee: 7}
	for usage, want := range map[budget.Tokens]budget.NanoUSD{
		{Input: 100, Output: 1000}:                            2_100_007,
		{Input: 1, CacheRead: 50, CacheWrite: 50, Output: 10}: 343_007,
		{Input: 201, Output: 10}:                              1_065_007,
		{Input: math.MaxInt64, CacheRead: math.MaxInt64}:      budget.MaxAmount,
	} {
		if got := p.Cost(usage); got != want {
			t.Errorf("%+v costs %d, want %d", usage, got, want)
		}
	}
}

func TestFree(t *testing.T) {
	if !(Price{}).Free() || !(Price{Rates: NewRates(0, 0)}).Free() {
		t.Error("zero rates are not free")
	}
	for _, p := range []Price{{Rates: NewRates(0, 1)}, {Fee: 1}, {Tiers: []Tier{{1, NewRates(1, 1)}}}} {
		if p.Free() {
			t.Errorf("%+v is free", p)
		}
	}
}
