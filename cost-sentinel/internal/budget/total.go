package budget

// Dimension is what totals are broken down by. Each call counts once in each.
type Dimension string

// The dimensions.
const (
	ByModel    Dimension = "model"
	ByPlatform Dimension = "platform"
	BySession  Dimension = "session"
)

// Group names the calls that one Total covers.
type Group struct {
	Dimension Dimension
	Day       string
	Machine   string
	Profile   string
	Name      string // Name is the model, the platform or the root session.
	Provider  string // Provider is set only by model.
	Class     Class
	Job       string // Job is the cron job, and is set only by model.
}

// Total is the sum of the calls of a Group.
type Total struct {
	Group
	Cost   NanoUSD
	Calls  int64
	Tokens int64

	Usage    Tokens  // Usage has the four kinds of token that Tokens adds up.
	CaughtUp NanoUSD // CaughtUp is the part of Cost that is of the kind History.
}

// Count adds a call to the total or, with a sign of -1, takes it away.
func (t *Total) Count(c *Call, sign int64) {
	t.Cost += NanoUSD(sign) * c.Cost.Amount
	t.Tokens += sign * c.Tokens.Total()
	t.Usage.Input += sign * c.Tokens.Input
	t.Usage.Output += sign * c.Tokens.Output
	t.Usage.CacheRead += sign * c.Tokens.CacheRead
	t.Usage.CacheWrite += sign * c.Tokens.CacheWrite
	if c.Kind == History {
		t.CaughtUp += NanoUSD(sign) * c.Cost.Amount
		sign *= max(1, c.CallCount)
	}
	t.Calls += sign
}
