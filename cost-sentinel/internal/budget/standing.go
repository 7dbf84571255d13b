package budget

import (
	"fmt"
	"maps"
	"time"

	"github.com/go-json-experiment/json"
)

// Standing is one limit beside what counts against it.
type Standing struct {
	Limit
	Spender string // Spender is the profile whose spend counts, or empty for all profiles.
	Session string // Session is the root session whose spend counts against a session limit.
	Machine string // Machine is this machine's name, if it shares the budget with others.

	Spent   NanoUSD // Spent is the cost of the booked calls.
	Assumed NanoUSD // Assumed is the part of Spent that is a guess.
	Held    NanoUSD // Held is set aside for requests in flight.
	Allowed NanoUSD // Allowed is the spend up to which `resume USD` lets requests through, or 0.
}

// Reached reports whether booked calls alone have used the limit up.
func (s Standing) Reached() bool { return s.Spent >= s.Amount }

// Ceiling returns the spend at which block mode refuses.
func (s Standing) Ceiling() NanoUSD { return max(s.Amount, s.Allowed) }

// Exhausted reports whether booked calls alone are at the ceiling, so that waiting will not make room.
func (s Standing) Exhausted() bool { return s.Spent >= s.Ceiling() }

// Remaining returns what is left of the limit, never less than zero.
func (s Standing) Remaining() NanoUSD { return max(0, s.Amount-s.Spent) }

// Percent returns the share of the limit that is spent, rounded down to a whole number.
func (s Standing) Percent() int64 {
	return min(int64(s.Spent/s.Amount), 1e9)*100 + int64(s.Spent%s.Amount*100/s.Amount)
}

// LimitsAllOf reports whether the limit applies to every request of a profile.
func (s Standing) LimitsAllOf(profile string) bool {
	return s.Period != Session && (s.Spender == "" || s.Spender == profile)
}

// Subject names this limit in this day, month or session, which is what a warning is given once for.
func (s Standing) Subject(now time.Time) string {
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
func (b Budget) Stops(s Standing) bool { return b.Blocks() && s.Spent+s.Held >= s.Ceiling() }

// Refuses returns the limit that stops a new request. One that is spent goes before one that is only held.
func (b Budget) Refuses(standings []Standing) (stop Standing, refused bool) {
	for _, s := range standings {
		if b.Stops(s) && (!refused || s.Exhausted()) {
			stop, refused = s, true
		}
	}
	return stop, refused
}

// Warning returns the highest threshold, in percent, that s has passed and a person should hear of, or 0. Where a
// reached limit blocks, the refusal does the telling.
func (b Budget) Warning(s Standing) int64 {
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

// Allowances is what `resume USD` has granted. Amounts are plain nano-dollars, as they are stored.
type Allowances struct {
	Last     int64                `json:"last"` // Last is the USD of the latest command, for the record.
	Ceilings map[string]allowance `json:"ceilings"`
}

type allowance struct {
	Ceiling int64  `json:"ceiling"`
	Day     string `json:"day"` // Day is when it was granted.
}

// allowanceDays outlasts any month. Nothing says when a session has ended, so its allowance is kept as long.
const allowanceDays = 31

// ParseAllowances is the inverse of Allowances.String. It takes unreadable text for no allowance.
func ParseAllowances(text string) (a Allowances) {
	if text != "" && json.Unmarshal([]byte(text), &a) != nil {
		return Allowances{}
	}
	return a
}

func (a Allowances) String() string {
	text, _ := json.Marshal(a, json.Deterministic(true))
	return string(text)
}

// Of returns the spend up to which requests pass a limit, or 0.
func (a Allowances) Of(s Standing, now time.Time) NanoUSD {
	if len(a.Ceilings) == 0 {
		return 0
	}
	return NanoUSD(a.Ceilings[allowanceKey(s, now)].Ceiling)
}

// Grant returns the allowances with room for a further amount at each of the given limits. The room is counted from
// what is spent, so a limit that was overshot gets all of it, and granting it twice in a row does not double it.
func (a Allowances) Grant(more NanoUSD, standings []Standing, now time.Time) Allowances {
	granted := Allowances{Last: int64(more), Ceilings: map[string]allowance{}}
	maps.Copy(granted.Ceilings, a.Ceilings)
	oldest := DaysBefore(now, allowanceDays)
	maps.DeleteFunc(granted.Ceilings, func(_ string, old allowance) bool { return old.Day < oldest })
	for _, s := range standings {
		granted.Ceilings[allowanceKey(s, now)] = allowance{int64(max(s.Spent, s.Amount) + more), DayOf(now)}
	}
	return granted
}

// allowanceKey keeps apart the profiles of one name on different machines, since all machines get the allowances.
func allowanceKey(s Standing, now time.Time) string {
	if s.Spender == "" {
		return s.Subject(now)
	}
	return s.Subject(now) + " " + s.Machine
}
