package ledger

import (
	"cmp"
	"time"

	"hermes-tools/cost-sentinel/internal/budget"
)

// Tx is one transaction on the ledger. After a statement fails, its methods do nothing and return zero values.
// Update or View then rolls back and returns the error.
type Tx struct {
	*statements
	Now      time.Time         // Now is read once, and is in the install's time zone.
	Settings map[string]string // Settings is for reading. Set changes a setting.

	ledger          *Ledger
	began           time.Time
	unflushed       totalsByGroup // unflushed has what is yet to be added to the stored totals.
	writtenProfiles []string      // writtenProfiles lists the profiles whose calls were written.
	revision        int64         // revision is the last that was given out, or 0 if it is not known.
	modeInFile      budget.Mode
	budgetChanged   bool
	addedBackfill   bool
}

func (l *Ledger) begin(s *statements) *Tx {
	tx := &Tx{
		statements: s, Now: l.config.Now(), Settings: map[string]string{},
		ledger: l, began: time.Now(), unflushed: totalsByGroup{},
	}
	var key, value string
	s.each("SELECT key, value FROM main.settings", nil, []any{&key, &value}, func() { tx.Settings[key] = value })
	tx.useZone()
	return tx
}

// useZone puts Now in the time zone that the settings name.
func (tx *Tx) useZone() {
	if name := cmp.Or(tx.Settings[budget.KeyZone], "UTC"); name != tx.ledger.zone.String() {
		zone, err := time.LoadLocation(name)
		tx.Fail(err)
		tx.ledger.zone = cmp.Or(zone, time.UTC)
	}
	tx.Now = tx.Now.In(tx.ledger.zone)
}

// Today returns the current day in the install's time zone.
func (tx *Tx) Today() string { return budget.DayOf(tx.Now) }

// DayOf returns the day of a time, given in Unix seconds, in the install's time zone.
func (tx *Tx) DayOf(seconds float64) string {
	return budget.DayOf(budget.Time(seconds).In(tx.Now.Location()))
}

// StartOfDay returns when a day begins in the install's time zone, in Unix seconds.
func (tx *Tx) StartOfDay(day string) float64 {
	return budget.Seconds(budget.StartOfDay(day, tx.Now.Location()))
}

func (tx *Tx) midnight() float64 { return tx.StartOfDay(tx.Today()) }

// Budget returns the budget that is in force.
func (tx *Tx) Budget() budget.Budget { return budget.FromSettings(tx.Settings, tx.Today()) }

// Set stores a setting, or removes it if the value is empty. A new time zone starts a rebuild of the totals.
func (tx *Tx) Set(key, value string) {
	if tx.Settings[key] == value {
		return
	}
	tx.budgetChanged = tx.budgetChanged || budget.IsUserSetting(key)
	if value == "" {
		delete(tx.Settings, key)
		tx.exec("DELETE FROM main.settings WHERE key = ?", key)
	} else {
		tx.Settings[key] = value
		tx.exec("REPLACE INTO main.settings VALUES (?, ?)", key, value)
	}
	if key == budget.KeyZone {
		tx.useZone()
		tx.rebuildTotalsFrom("")
	}
}
