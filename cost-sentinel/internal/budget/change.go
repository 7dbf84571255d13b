package budget

import "fmt"

// Change is one entry in the record of who changed the budget.
type Change struct {
	ID      string
	Seconds float64
	Machine string
	Profile string
	Key     string // Key is a setting, or KeyReset.
	Value   string // Value is empty to remove a setting.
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
	Profile     string // Profile is one of the machine that made the change, or empty for all on every machine.
}

func (r Reset) String() string { return fmt.Sprintf("%.6f %.6f %s", r.From, r.Until, r.Profile) }

// ParseReset is the inverse of Reset.String.
func ParseReset(text string) (r Reset) {
	_, _ = fmt.Sscan(text, &r.From, &r.Until, &r.Profile) // The profile may be empty.
	return r
}
