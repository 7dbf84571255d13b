package budget

import "strings"

// These are the kinds of call.
const (
	Main    = "main"    // Main is a request of the agent's own loop.
	Aux     = "aux"     // Aux is a side call, which Hermes makes for a title, a compression and the like.
	History = "history" // History stands for CallCount requests that Hermes has on record and no hook reported.
	Failed  = "error"   // Failed is an error. It has no cost, and is in no total.
)

// Class says how sure a cost is.
type Class string

// These are the classes. Local and Unpriced calls count as $0.
const (
	Priced   Class = "priced"
	Assumed  Class = "assumed"
	Local    Class = "local"
	Unpriced Class = "unpriced"
)

// Tokens is the usage of one call.
type Tokens struct {
	Input        int64 // Input was neither read from nor written to the cache.
	Output       int64
	CacheRead    int64
	CacheWrite   int64
	CacheWrite1h int64 // CacheWrite1h is a part of CacheWrite.
	Reasoning    int64 // Reasoning is a part of Output.
}

// Prompt counts what the model read, cached or not.
func (t Tokens) Prompt() int64 { return t.Input + t.CacheRead + t.CacheWrite }

// Total counts each token once.
func (t Tokens) Total() int64 { return t.Prompt() + t.Output }

// Cost is what a call came to, and who said so.
type Cost struct {
	Amount NanoUSD
	Class  Class
	Status string // Status is Hermes's actual, estimated, included or unknown, or else assumed or local.
	Source string
}

// These are the sources of a cost, apart from those that Hermes names.
const (
	ProviderReply = "provider_reply" // ProviderReply is the charge that the reply itself stated.
	UserPrice     = "user"
	PriceBook     = "price_book"
	AssumedRate   = "assumed"      // AssumedRate is the rate for unknown models.
	EarlierCall   = "earlier_call" // EarlierCall is what the same tokens cost in another call of the model.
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

// FromUser reports whether the cost rests on a price that the user has set.
func (c Cost) FromUser() bool { return c.Source == UserPrice || c.Source == Repriced }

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
	Row          int64 // Row is its id in the ledger that it was read from, or 0.
	EventID      string
	Seconds      float64 // Seconds is when it ended, in Unix seconds.
	Kind         string
	Machine      string // Machine is empty for this one.
	Profile      string // Profile is empty for a call of the Python plugin that no profile's copy has.
	Session      string
	RootSession  string // RootSession is the session that it counts for, such as a subagent's first ancestor.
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
	Void         bool // Void is set if it is in no total, as after `reset`.
}

// IsSide reports whether the call is one that hooks report as a side call. A call of the kind History has in Turn
// Hermes's name for its task. The review that follows a long turn is such a task, but it runs the agent's own loop.
func (c *Call) IsSide() bool {
	return c.Kind == Aux || c.Kind == History && c.Turn != "" && c.Turn != "background_review"
}

// HasUsage reports whether a call's tokens were reported, in which case Hermes counts them too.
func (c *Call) HasUsage() bool {
	return c.Kind != Failed && c.Cost.Source != Unreported && c.Tokens.Total() > 0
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

// Filter selects the latest calls.
type Filter struct {
	Profile string // Profile is empty for all.
	Session string // Session is a root session, or empty for all.
	Since   float64
	Until   float64 // Until is excluded, or 0 for no end.
	Failed  bool    // Failed keeps failed calls.
	Void    bool    // Void keeps void calls.
	Limit   int
}
