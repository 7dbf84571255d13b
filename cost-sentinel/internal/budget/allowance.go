package budget

import (
	"maps"
	"time"

	"github.com/go-json-experiment/json"
)

// Allowances is what `resume USD` has granted. Its amounts are nano-dollars, and are stored as such.
type Allowances struct {
	Last     int64                `json:"last"`     // Last is the amount that was last granted.
	Ceilings map[string]allowance `json:"ceilings"` // Ceilings has one for each allowanceKey.
}

type allowance struct {
	Ceiling int64  `json:"ceiling"`
	Day     string `json:"day"` // Day is when it was granted.
}

// allowanceDays is how long an allowance is kept, which outlasts any month. Nothing says when a session has ended,
// so its allowance is kept as long.
const allowanceDays = 31

// ParseAllowances is the inverse of Allowances.String. It takes unreadable text for no allowance.
func ParseAllowances(text string) (a Allowances) {
	if text != "" && json.Unmarshal([]byte(text), &a) != nil {
		return Allowances{}
	}
	return a
}

// String returns the allowances as the value of the setting KeyAllowances.
func (a Allowances) String() string {
	text, _ := json.Marshal(a, json.Deterministic(true))
	return string(text)
}

// Of returns the spend up to which an allowance lets requests pass a limit, or 0 if there is none.
func (a Allowances) Of(b Balance, now time.Time) NanoUSD {
	if len(a.Ceilings) == 0 {
		return 0
	}
	return NanoUSD(a.Ceilings[allowanceKey(b, now)].Ceiling)
}

// Grant returns the allowances with room for a further amount at each of the given limits. The room is counted from
// what is spent, so a limit that was overshot gets all of it, and granting it twice in a row does not double it.
func (a Allowances) Grant(more NanoUSD, balances []Balance, now time.Time) Allowances {
	granted := Allowances{Last: int64(more), Ceilings: map[string]allowance{}}
	maps.Copy(granted.Ceilings, a.Ceilings)
	oldest := DaysBefore(now, allowanceDays)
	maps.DeleteFunc(granted.Ceilings, func(_ string, old allowance) bool { return old.Day < oldest })
	for _, b := range balances {
		granted.Ceilings[allowanceKey(b, now)] = allowance{int64(max(b.Spent, b.Amount) + more), DayOf(now)}
	}
	return granted
}

// allowanceKey names the limit that an allowance is for. All machines get the allowances, so the key keeps apart
// their profiles of one name.
func allowanceKey(b Balance, now time.Time) string {
	if b.Spender == "" {
		return b.Subject(now)
	}
	return b.Subject(now) + " " + b.Machine
}
