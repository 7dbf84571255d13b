package budget

// Dimension is what totals are broken down by. Each call counts once in each dimension.
type Dimension string

// These are the dimensions.
const (
	ByModel    Dimension = "model"
	ByPlatform Dimension = "platform"
	BySession  Dimension = "session"
)

// Group names the calls that one Total covers.
type Group struct {
	Dimension Dimension
	Day       string
	Machine   string // Machine is empty for this one.
	Profile   string
	Name      string // Name is the model, the platform or the root session.
	Provider  string // Provider is set only in the dimension ByModel.
	Job       string // Job is the cron job. It is set only in the dimension ByModel.
	Class     Class
}

// Total is the sum of the calls of a Group. Of the tokens it has input, output, cache reads and cache writes.
type Total struct {
	Group
	Usage
	CaughtUp NanoUSD // CaughtUp is the part of Amount that was found in Hermes's history.
}

// Add adds the usage of some calls of one kind to the total or, with a sign of -1, takes it away.
func (t *Total) Add(sign int64, kind string, u Usage) {
	t.Calls += sign * u.Calls
	t.Amount += NanoUSD(sign) * u.Amount
	t.Tokens = combine(t.Tokens, u.Tokens, func(sum, tokens int64) int64 { return sum + sign*tokens })
	if kind == History {
		t.CaughtUp += NanoUSD(sign) * u.Amount
	}
}
