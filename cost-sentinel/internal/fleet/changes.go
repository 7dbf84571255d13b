package fleet

import (
	"strings"
	"time"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/ledger"
)

// follow applies the changes that are new to this machine. All machines then have to agree, so each setting
// gets the value that it has at the end of the log. Changes that the database has lost are sent again.
func follow(tx *ledger.Tx, rep reply) {
	for _, c := range tx.StoreLog(rep.Log) {
		// A reset reaches the machines that had joined by then, unless it is of one machine's profile.
		if c.Key != budget.KeyReset || isSharedReset(c.Change) && float64(c.Revision) > rep.Joined*1e6 {
			tx.Apply(c.Change)
		}
	}
	for key, value := range settingsAfter(tx.SharedLog()) {
		if tx.Settings[key] != value && strings.HasPrefix(key, budget.KeyPrice) {
			tx.Apply(budget.Change{Key: key, Value: value}) // The calls have to follow a price.
		}
		tx.Set(key, value)
	}
}

func settingsAfter(log []ledger.SharedChange) map[string]string {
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
	ledger.SharedChange
	Reset       *budget.Reset `json:",omitzero"`
	ZoneStarts  []float64
	ZoneOffsets []int // from UTC in seconds, each from its start on
}

func newChange(shared ledger.SharedChange) change {
	c := change{SharedChange: shared}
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
