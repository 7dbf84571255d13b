package budget

import (
	"fmt"
	"time"
)

// Balance is one limit with what counts against it.
type Balance struct {
	Limit
	Spender string `json:"profile,omitzero"`    // Spender is the profile whose spend counts, or empty for all.
	Session string `json:"session_id,omitzero"` // Session is the root session, for a session limit.
	Machine string `json:"-"`                   // Machine is this machine's name, if it shares the budget.

	Spent   NanoUSD `json:"spend_usd"`            // Spent is the cost of the recorded calls.
	Assumed NanoUSD `json:"assumed_usd"`          // Assumed is the part of Spent that is a guess.
	Held    NanoUSD `json:"held_usd,omitzero"`    // Held is set aside for requests in flight.
	Allowed NanoUSD `json:"allowed_usd,omitzero"` // Allowed is the ceiling that `resume USD` has set, or 0.
}

// Reached reports whether recorded calls alone have used the limit up.
func (b Balance) Reached() bool { return b.Spent >= b.Amount }

// Ceiling returns the spend at which block mode refuses.
func (b Balance) Ceiling() NanoUSD { return max(b.Amount, b.Allowed) }

// Exhausted reports whether recorded calls alone are at the ceiling, so that waiting will not make room.
func (b Balance) Exhausted() bool { return b.Spent >= b.Ceiling() }

// Percent returns the share of the limit that is spent, rounded down to a whole number.
func (b Balance) Percent() int64 {
	return min(int64(b.Spent/b.Amount), 1e9)*100 + int64(b.Spent%b.Amount*100/b.Amount)
}

// Threshold returns the highest of 50, 80 and 100 percent that the spend has reached, or 0.
func (b Balance) Threshold() int64 {
	for _, threshold := range []int64{100, 80, 50} {
		if b.Percent() >= threshold {
			return threshold
		}
	}
	return 0
}

// LimitsAllOf reports whether the limit applies to every request of a profile.
func (b Balance) LimitsAllOf(profile string) bool {
	return b.Period != Session && (b.Spender == "" || b.Spender == profile)
}

// Subject returns a name for this limit in the current day, month or session. Each warning is given once for a subject.
func (b Balance) Subject(now time.Time) string {
	if b.Period == Session {
		return fmt.Sprintf("session %s %s", b.Session, b.Amount.Decimal())
	}
	return fmt.Sprintf("%s %s %s %s", b.Period, b.Period.FirstDay(now), b.Spender, b.Amount.Decimal())
}

// DaySubjectPrefix returns how today's subjects of a profile begin, or with "" those of all profiles.
func DaySubjectPrefix(now time.Time, profile string) string {
	if profile != "" {
		profile += " "
	}
	return fmt.Sprintf("%s %s %s", Day, DayOf(now), profile)
}

// Stops reports whether a limit stops new requests.
func (b Budget) Stops(balance Balance) bool {
	return b.Blocks() && balance.Spent+balance.Held >= balance.Ceiling()
}

// Refuses returns the limit that stops a new request. One that is spent goes before one that holds have filled.
func (b Budget) Refuses(balances []Balance) (stop Balance, refused bool) {
	for _, balance := range balances {
		if b.Stops(balance) && (!refused || balance.Exhausted()) {
			stop, refused = balance, true
		}
	}
	return stop, refused
}

// Warning returns the threshold that a person should hear of, or 0. Where a reached limit blocks, the refusal tells.
func (b Budget) Warning(balance Balance) int64 {
	if b.Mode == Off || balance.Reached() && b.Blocks() {
		return 0
	}
	return balance.Threshold()
}

// MaxHold is how long a request that is never heard of again keeps its hold.
const MaxHold = 15 * time.Minute

// RecentCalls is how many of a model's last calls tell what its next may cost.
const RecentCalls = 5

// Hold is money set aside for a request in flight.
type Hold struct {
	ID     string
	Amount NanoUSD
}

// Notice is a warning or a refusal, with the request that it arose from.
type Notice struct {
	Seconds  float64 `json:"ts"`
	Profile  string  `json:"profile"`
	Session  string  `json:"session_id"` // Session is the root session.
	Platform string  `json:"platform"`
	Model    string  `json:"model"`
	Text     string  `json:"reason"`
}
