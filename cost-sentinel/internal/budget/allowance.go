package budget

import (
	"maps"
	"time"

	"github.com/go-json-experiment/json"
)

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
func (a Allowances) Of(s Balance, now time.Time) NanoUSD {
	if len(a.Ceilings) == 0 {
		return 0
	}
	return NanoUSD(a.Ceilings[allowanceKey(s, now)].Ceiling)
}

// Grant returns the allowances with room for a further amount at each of the given limits. The room is counted from
// what is spent, so a limit that was overshot gets all of it, and granting it twice in a row does not double it.
func (a Allowances) Grant(more NanoUSD, balances []Balance, now time.Time) Allowances {
	granted := Allowances{Last: int64(more), Ceilings: map[string]allowance{}}
	maps.Copy(granted.Ceilings, a.Ceilings)
	oldest := DaysBefore(now, allowanceDays)
	maps.DeleteFunc(granted.Ceilings, func(_ string, old allowance) bool { return old.Day < oldest })
	for _, s := range balances {
		granted.Ceilings[allowanceKey(s, now)] = allowance{int64(max(s.Spent, s.Amount) + more), DayOf(now)}
	}
	return granted
}

// allowanceKey keeps apart the profiles of one name on different machines, since all machines get the allowances.
func allowanceKey(s Balance, now time.Time) string {
	if s.Spender == "" {
		return s.Subject(now)
	}
	return s.Subject(now) + " " + s.Machine
}
