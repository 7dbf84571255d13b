package budget

import (
	"fmt"
	"time"
)

// Balance is one limit beside what counts against it.
type Balance struct {
	Limit
	Spender string `json:"profile,omitzero"`    // Spender is the profile whose spend counts, or empty for all.
	Session string `json:"session_id,omitzero"` // Session is the root session, for a session limit.
	Machine string `json:"-"`                   // Machine is this machine's name, if it shares the budget.

	Spent   NanoUSD `json:"spend_usd"`            // Spent is the cost of the booked calls.
	Assumed NanoUSD `json:"assumed_usd"`          // Assumed is the part of Spent that is a guess.
	Held    NanoUSD `json:"held_usd,omitzero"`    // Held is set aside for requests in flight.
	Allowed NanoUSD `json:"allowed_usd,omitzero"` // Allowed is the ceiling that `resume USD` has set, or 0.
}

// Reached reports whether booked calls alone have used the limit up.
func (s Balance) Reached() bool { return s.Spent >= s.Amount }

// Ceiling returns the spend at which block mode refuses.
func (s Balance) Ceiling() NanoUSD { return max(s.Amount, s.Allowed) }

// Exhausted reports whether booked calls alone are at the ceiling, so that waiting will not make room.
func (s Balance) Exhausted() bool { return s.Spent >= s.Ceiling() }

// Percent returns the share of the limit that is spent, rounded down to a whole number.
func (s Balance) Percent() int64 {
	return min(int64(s.Spent/s.Amount), 1e9)*100 + int64(s.Spent%s.Amount*100/s.Amount)
}

// LimitsAllOf reports whether the limit applies to every request of a profile.
func (s Balance) LimitsAllOf(profile string) bool {
	return s.Period != Session && (s.Spender == "" || s.Spender == profile)
}

// Subject names this limit in this day, month or session, which is what a warning is given once for.
func (s Balance) Subject(now time.Time) string {
	if s.Period == Session {
		return fmt.Sprintf("session %s %s", s.Session, s.Amount.Decimal())
	}
	return fmt.Sprintf("%s %s %s %s", s.Period, s.Period.FirstDay(now), s.Spender, s.Amount.Decimal())
}

// DaySubjects returns how the subjects of a profile's day begin, or with "" those of all profiles.
func DaySubjects(now time.Time, profile string) string {
	if profile != "" {
		profile += " "
	}
	return fmt.Sprintf("%s %s %s", Day, DayOf(now), profile)
}

// Stops reports whether a limit stops new requests.
func (b Budget) Stops(s Balance) bool { return b.Blocks() && s.Spent+s.Held >= s.Ceiling() }

// Refuses returns the limit that stops a new request. One that is spent goes before one that is only held.
func (b Budget) Refuses(balances []Balance) (stop Balance, refused bool) {
	for _, s := range balances {
		if b.Stops(s) && (!refused || s.Exhausted()) {
			stop, refused = s, true
		}
	}
	return stop, refused
}

// Warning returns the highest threshold, in percent, that s has passed and a person should hear of, or 0. Where a
// reached limit blocks, the refusal does the telling.
func (b Budget) Warning(s Balance) int64 {
	if b.Mode == Off || s.Reached() && b.Blocks() {
		return 0
	}
	for _, threshold := range []int64{100, 80, 50} {
		if s.Percent() >= threshold {
			return threshold
		}
	}
	return 0
}

// MaxHold is how long a request that is never heard of again keeps its hold.
const MaxHold = 15 * time.Minute

// RecentCalls is how many of a model's last calls tell what its next may cost.
const RecentCalls = 5

// Hold is money set aside for a request in flight.
type Hold struct {
	ID      string
	Amount  NanoUSD
	Machine string // Machine is empty for this one.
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
