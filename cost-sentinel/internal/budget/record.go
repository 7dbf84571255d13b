package budget

import (
	"fmt"
	"time"
)

// The kinds of call.
const (
	Main   = "main"
	Aux    = "aux"
	Failed = "error" // has no cost, and is in no total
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

// Total counts each token once.
func (t Tokens) Total() int64 { return t.Input + t.Output + t.CacheRead + t.CacheWrite }

// Cost is what a call came to, and who said so.
type Cost struct {
	Amount NanoUSD
	Class  Class
	Status string // Hermes's actual, estimated, included or unknown; or assumed or local
	Source string
}

// Repriced is the Source of a cost that a user's price gave to a call that was assumed, local or
// unpriced. Such a call follows the price when it is set again, so that a slip can be mended.
const Repriced = "user_repriced"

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
}

// Total is one roll-up.
type Total struct {
	Group
	Cost   NanoUSD
	Calls  int64
	Tokens int64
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

// ApplyTo makes a change of a setting. A new mode also ends a `resume today`.
func (c Change) ApplyTo(set func(key, value string)) {
	set(c.Key, c.Value)
	if c.Key == KeyMode {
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
	Since   float64
	Failed  bool // keep failed calls
	Void    bool // keep calls that were reset
	Limit   int
}
