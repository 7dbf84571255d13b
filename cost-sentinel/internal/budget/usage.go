package budget

// Usage is what one or more calls used, and what they cost.
type Usage struct {
	Calls  int64
	Tokens Tokens
	Amount NanoUSD
}

// Usage returns the usage of the requests that a call stands for.
func (c *Call) Usage() Usage {
	if c.Kind == History {
		return Usage{c.CallCount, c.Tokens, c.Cost.Amount}
	}
	return Usage{1, c.Tokens, c.Cost.Amount}
}

// Empty reports whether u has no calls or no tokens.
func (u Usage) Empty() bool { return u.Calls <= 0 || u.Tokens.Total() <= 0 }

// Without returns what is left of u when the calls and tokens of other are taken away. The amount shrinks
// in proportion, so it stays at u's own prices.
func (u Usage) Without(other Usage) Usage {
	left := Usage{
		Calls:  max(0, u.Calls-other.Calls),
		Tokens: combine(u.Tokens, other.Tokens, func(a, b int64) int64 { return max(0, a-b) }),
	}
	if left.Empty() {
		return Usage{}
	}
	left.Amount = u.Scaled(left.Tokens)
	return left
}

// Split divides u into n average calls and the rest. The two add up to u exactly.
func (u Usage) Split(n int64) (part, rest Usage) {
	share := func(total, _ int64) int64 { return total/u.Calls*n + total%u.Calls*n/u.Calls }
	part = Usage{n, combine(u.Tokens, Tokens{}, share), NanoUSD(share(int64(u.Amount), 0))}
	tokens := combine(u.Tokens, part.Tokens, func(a, b int64) int64 { return a - b })
	return part, Usage{u.Calls - n, tokens, u.Amount - part.Amount}
}

// Scaled returns what other tokens cost at u's prices.
func (u Usage) Scaled(other Tokens) NanoUSD {
	return NanoUSD(min(float64(u.Amount)*other.weight()/max(u.Tokens.weight(), 0.1), float64(MaxAmount)) + 0.5)
}

// weight returns a number that is proportional to the price of the tokens at most providers.
func (t Tokens) weight() float64 {
	return float64(t.Input) + 5*float64(t.Output) + 0.1*float64(t.CacheRead) + 1.25*float64(t.CacheWrite)
}

// combine applies f to each kind of token.
func combine(a, b Tokens, f func(a, b int64) int64) Tokens {
	return Tokens{
		f(a.Input, b.Input), f(a.Output, b.Output), f(a.CacheRead, b.CacheRead),
		f(a.CacheWrite, b.CacheWrite), f(a.CacheWrite1h, b.CacheWrite1h), f(a.Reasoning, b.Reasoning),
	}
}

// ClockSlack is by how many seconds a hook and Hermes's own history may differ on when a call ended.
const ClockSlack = 1.0
