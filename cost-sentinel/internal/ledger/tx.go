package ledger

import (
	"time"

	"hermes-tools/cost-sentinel/internal/budget"
)

// Tx is one transaction on fleet.db. After a statement fails, its methods do nothing and return
// zero values; Update or View then rolls back and returns the error.
type Tx struct {
	*statements
	Now      time.Time // read once, in the install's zone
	Settings map[string]string

	ledger        *Ledger
	began         time.Time
	rollUp        map[budget.Group]*budget.Total // changes to the totals that have yet to be written
	written       map[string]bool                // the profiles whose calls were written
	revision      int64                          // the latest that was given out; 0 until a row is written
	modeFile      budget.Mode                    // what the mode file holds
	budgetChanged bool
}

func (l *Ledger) begin(s *statements) *Tx {
	tx := &Tx{
		statements: s, Settings: map[string]string{}, ledger: l, began: time.Now(),
		rollUp: map[budget.Group]*budget.Total{}, written: map[string]bool{},
	}
	var key, value string
	s.each("SELECT key, value FROM main.settings", nil, []any{&key, &value}, func() { tx.Settings[key] = value })
	tx.Now = l.config.Now().In(tx.zone(tx.Settings[budget.KeyZone]))
	return tx
}

func (tx *Tx) zone(name string) *time.Location {
	if tx.ledger.zones[name] == nil {
		zone, err := time.LoadLocation(name)
		if tx.Fail(err); err != nil {
			return time.UTC
		}
		tx.ledger.zones[name] = zone
	}
	return tx.ledger.zones[name]
}

// Today returns the current day in the install's zone.
func (tx *Tx) Today() string { return budget.DayOf(tx.Now) }

// Budget returns the budget that is in force.
func (tx *Tx) Budget() budget.Budget { return budget.FromSettings(tx.Settings, tx.Today()) }

// Set stores a setting; an empty value removes it. A new zone starts a job that moves the calls to their days.
func (tx *Tx) Set(key, value string) {
	old := tx.Settings[key]
	if old == value {
		return
	}
	tx.budgetChanged = tx.budgetChanged || budget.IsUserSetting(key)
	if value == "" {
		delete(tx.Settings, key)
		tx.exec("DELETE FROM main.settings WHERE key = ?", key)
	} else {
		tx.Settings[key] = value
		tx.exec("INSERT INTO main.settings VALUES (?1, ?2) ON CONFLICT DO UPDATE SET value = ?2", key, value)
	}
	if key == budget.KeyZone {
		tx.Now = tx.Now.In(tx.zone(value))
		tx.addRecount("")
	}
}
