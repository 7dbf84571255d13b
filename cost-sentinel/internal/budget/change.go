package budget

import "fmt"

// Change is one entry in the record of who changed the budget.
type Change struct {
	ID      string
	Seconds float64
	Machine string // Machine is empty for this one.
	Profile string
	Key     string // Key is a setting, or KeyReset.
	Value   string // Value is empty to remove a setting.
	// Revision is its place in the log that machines share, or 0 if it has not been there.
	Revision int64
}

// ApplyTo calls set for each setting that the change affects. A new mode ends any `resume`, and
// `resume USD` ends a `resume today`.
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
	From, Until float64 // From and Until are Unix seconds, and are included.
	Profile     string  // Profile is on the machine that made the change, or empty for all on every machine.
}

// String returns the reset as the value of a Change.
func (r Reset) String() string { return fmt.Sprintf("%.6f %.6f %s", r.From, r.Until, r.Profile) }

// ParseReset is the inverse of Reset.String.
func ParseReset(text string) (r Reset) {
	_, _ = fmt.Sscan(text, &r.From, &r.Until, &r.Profile) // The profile may be empty.
	return r
}
