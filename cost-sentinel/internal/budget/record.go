package budget

import (
	"fmt"
	"strings"
	"time"
)

// The kinds of call.
const (
	Main    = "main"
	Aux     = "aux"
	History = "history" // stands for the CallCount requests that only Hermes's own history knew of
	Failed  = "error"   // has no cost, and is in no total
)

// Class says how sure a cost is.
type Class string

// The classes. Limits count all of them; the last two weigh nothing.
const (
	Priced   Class = "priced"
	Assumed  Class = "assumed"
	Local    Class = "local"
	Unpriced Class = "unpriced"
)

// Tokens is the usage of one call.
type Tokens struct {
	Input        int64 // neither read from nor written to the cache
	Output       int64
	CacheRead    int64
	CacheWrite   int64
	CacheWrite1h int64 // a part of CacheWrite
	Reasoning    int64 // a part of Output
}

// Prompt counts what the model read, cached or not.
func (t Tokens) Prompt() int64 { return t.Input + t.CacheRead + t.CacheWrite }

// Total counts each token once.
func (t Tokens) Total() int64 { return t.Prompt() + t.Output }

// Cost is what a call came to, and who said so.
type Cost struct {
	Amount NanoUSD
	Class  Class
	Status string // Hermes's actual, estimated, included or unknown; or assumed or local
	Source string
}

// Where a cost came from, when not from Hermes or the provider.
const (
	UserPrice = "user"
	PriceBook = "price_book"
	// Repriced is the user's price, given to a call that was assumed, local or unpriced. Such a call
	// follows the price when it is set again, so that a slip can be mended.
	Repriced = "user_repriced"
	// Unreported is the price of the input of a request whose usage nobody reported.
	Unreported = "unreported"
)

// Estimate returns a cost that was worked out from a known price.
func Estimate(amount NanoUSD, source string) Cost {
	return Cost{Amount: amount, Class: Priced, Status: "estimated", Source: source}
}

// Assumption returns a cost whose price or whose tokens are a guess.
func Assumption(amount NanoUSD, source string) Cost {
	return Cost{Amount: amount, Class: Assumed, Status: string(Assumed), Source: source}
}

// Billed reports whether the provider has said what the call cost, or a subscription covers it.
func (c Cost) Billed() bool { return c.Status == "actual" || c.Status == "included" }

// Label returns the cost in a word, with ~ before an estimate.
func (c Cost) Label() string {
	switch {
	case c.Class == Unpriced:
		return "n/a"
	case c.Class == Local || c.Status == "included":
		return c.Status
	case c.Class == Assumed:
		return "~" + c.Amount.String() + " assumed"
	case c.Status == "actual":
		return c.Amount.String()
	}
	return "~" + c.Amount.String()
}

// Call is one request to a model.
type Call struct {
	Row          int64 // its id in the ledger that it was read from, or 0
	EventID      string
	Seconds      float64
	Kind         string
	Machine      string // empty for this one
	Profile      string // empty for a row of the Python plugin that no profile's file shows
	Session      string
	RootSession  string // the session that it counts for: a subagent's is its first ancestor's
	Turn         string
	RequestID    string
	Platform     string
	Model        string
	Provider     string
	APIMode      string
	CallCount    int64
	Duration     float64
	Tokens       Tokens
	Cost         Cost
	FinishReason string
	ErrorType    string
	ErrorMessage string
	Void         bool // reset took it out of the totals
}

// Dimension is what a roll-up is broken down by. Each call counts once in each.
type Dimension string

// The dimensions.
const (
	ByModel    Dimension = "model"
	ByPlatform Dimension = "platform"
	BySession  Dimension = "session"
)

// Group names the calls that one roll-up covers.
type Group struct {
	Dimension Dimension
	Day       string
	Machine   string
	Profile   string
	Name      string // of the model, platform or root session
	Provider  string // only by model
	Class     Class
	Job       string // the cron job; only by model
}

// Total is one roll-up.
type Total struct {
	Group
	Cost   NanoUSD
	Calls  int64
	Tokens int64

	Usage    Tokens  // the four kinds of token that Tokens adds up
	CaughtUp NanoUSD // the part of Cost that is of the kind History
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

// JobOf returns the id of the cron job that a session is a run of, or "". Hermes calls a run cron_JOB_DATE_TIME.
func JobOf(session string) string {
	const stamp = len("_20060102_150405")
	rest, isCron := strings.CutPrefix(session, "cron_")
	if !isCron || len(rest) <= stamp || strings.Trim(rest[len(rest)-stamp:], "_0123456789") != "" {
		return ""
	}
	return rest[:len(rest)-stamp]
}

// MaxHold is how long a request that is never heard of again keeps its hold.
const MaxHold = 15 * time.Minute

// RecentCalls is how many of a model's last calls tell what its next may cost.
const RecentCalls = 5

// Hold is money set aside for a request in flight.
type Hold struct {
	ID      string
	Amount  NanoUSD
	Machine string // empty for this one
}

// Change is one entry in the record of who changed the budget.
type Change struct {
	ID      string
	Seconds float64
	Machine string
	Profile string
	Key     string // a setting, or KeyReset
	Value   string // empty removes a setting
}

// ApplyTo makes a change of a setting. A new mode ends any `resume`, and `resume USD` ends a `resume today`.
func (c Change) ApplyTo(set func(key, value string)) {
	set(c.Key, c.Value)
	if c.Key == KeyMode {
		set(KeyAllowances, "")
	}
	if c.Key == KeyMode || c.Key == KeyAllowances {
		set(KeyResumed, "")
	}
}

// Reset is the value of a Change that takes calls out of the totals.
type Reset struct {
	From, Until float64
	Profile     string // of the machine that it was made on; empty for all of every machine
}

func (r Reset) String() string { return fmt.Sprintf("%.6f %.6f %s", r.From, r.Until, r.Profile) }

// ParseReset is the inverse of Reset.String.
func ParseReset(text string) (r Reset) {
	_, _ = fmt.Sscan(text, &r.From, &r.Until, &r.Profile) // the profile may be empty
	return r
}

// Filter selects the latest calls.
type Filter struct {
	Profile string // empty for all
	Session string // a root session, or empty for all
	Since   float64
	Until   float64 // excluded; 0 is no end
	Failed  bool    // keep failed calls
	Void    bool    // keep calls that were reset
	Limit   int
}
