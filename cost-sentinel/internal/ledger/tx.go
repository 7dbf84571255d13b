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

	ledger   *Ledger
	pending  rollUp
	revision int64 // the latest that was given out; 0 until a row is written
}

// UpdateCopies has every profile's copy brought up to date after the transaction.
func (tx *Tx) UpdateCopies() { tx.ledger.reconcileDue = true }

func (l *Ledger) begin(s *statements) *Tx {
	tx := &Tx{statements: s, ledger: l, Now: l.config.Now(), Settings: map[string]string{}, pending: rollUp{}}
	var key, value string
	s.each("SELECT key, value FROM main.settings", nil, []any{&key, &value}, func() { tx.Settings[key] = value })
	tx.enterZone()
	return tx
}

func (tx *Tx) enterZone() {
	l, name := tx.ledger, tx.Settings[budget.KeyZone]
	if tx.err == nil && (l.zone == nil || l.zone.String() != name) {
		l.zone, tx.err = time.LoadLocation(name)
	}
	if tx.err == nil {
		tx.Now = tx.Now.In(l.zone)
	}
}

// Today returns the current day in the install's zone.
func (tx *Tx) Today() string { return budget.DayOf(tx.Now) }

// Budget returns the budget that is in force.
func (tx *Tx) Budget() budget.Budget { return budget.Read(tx.Settings, tx.Today()) }

// Set stores a setting; an empty value removes it. A new zone starts a Recount.
func (tx *Tx) Set(key, value string) {
	if tx.Settings[key] == value {
		return
	}
	if value == "" {
		delete(tx.Settings, key)
		tx.exec("DELETE FROM main.settings WHERE key = ?", key)
	} else {
		tx.Settings[key] = value
		tx.exec("INSERT INTO main.settings VALUES (?1, ?2) ON CONFLICT DO UPDATE SET value = ?2", key, value)
	}
	if key == budget.KeyZone {
		tx.enterZone()
		tx.startRecount()
	}
}
