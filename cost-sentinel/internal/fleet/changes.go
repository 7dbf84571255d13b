package fleet

import (
	"strings"
	"time"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/ledger"
)

// applyLog applies the changes in a reply that are new to this machine. All machines then have to agree, so each
// setting gets the value that it has at the end of the log. Changes that the database has lost are sent again.
func applyLog(tx *ledger.Tx, rep reply) {
	for _, c := range tx.StoreSharedLog(rep.Log) {
		// A reset reaches the machines that had joined by then, unless it is of one machine's profile.
		// A revision is a time in microseconds.
		if c.Key != budget.KeyReset || isSharedReset(c) && float64(c.Revision) > rep.Joined*1e6 {
			tx.Apply(c)
		}
	}
	for key, value := range settingsAfter(tx.SharedLog()) {
		if tx.Settings[key] != value && strings.HasPrefix(key, budget.KeyPrice) {
			tx.Apply(budget.Change{Key: key, Value: value}) // The calls have to follow a price.
		}
		tx.Set(key, value)
	}
}

// settingsAfter returns the settings that a series of changes leads to.
func settingsAfter(log []budget.Change) map[string]string {
	settings := map[string]string{}
	for _, c := range log {
		if budget.IsUserSetting(c.Key) {
			c.ApplyTo(func(key, value string) { settings[key] = value })
		}
	}
	return settings
}

func isSharedReset(c budget.Change) bool {
	return c.Key == budget.KeyReset && budget.ParseReset(c.Value).Profile == ""
}

// change is a change, with what the database needs to apply it to the calls of machines that are asleep.
type change struct {
	budget.Change
	Reset *budget.Reset `json:",omitzero"`
	// For a new time zone, these are its offsets from UTC in seconds, and the time from which each applies.
	ZoneStarts  []float64
	ZoneOffsets []int
}

func newChange(made budget.Change) change {
	c := change{Change: made}
	if isSharedReset(c.Change) {
		c.Reset = new(budget.ParseReset(c.Value))
	}
	if c.Key != budget.KeyZone {
		return c
	}
	zone, err := time.LoadLocation(c.Value)
	for t := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC); err == nil && !t.IsZero() && t.Year() < 2100; {
		_, offset := t.In(zone).Zone()
		c.ZoneStarts, c.ZoneOffsets = append(c.ZoneStarts, budget.Seconds(t)), append(c.ZoneOffsets, offset)
		_, end := t.In(zone).ZoneBounds()
		if !end.IsZero() && !end.After(t) { // This happens on the last day of a leap year.
			end = t.Add(24 * time.Hour)
		}
		t = end
	}
	return c
}
