package ledger

import (
	"crypto/rand"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/price"
)

// NewChange returns a change that this profile makes now.
func (tx *Tx) NewChange(key, value string) budget.Change {
	return budget.Change{
		ID: rand.Text(), Seconds: budget.Seconds(tx.Now), Profile: tx.ledger.config.Own.Profile, Key: key, Value: value,
	}
}

// Change puts a change on record and applies it.
func (tx *Tx) Change(key, value string) {
	c := tx.NewChange(key, value)
	tx.Note(c, true) // Joining a fleet drops the marks that were made outside it.
	tx.Apply(c)
}

// Apply makes a change. What it does to past calls is left as a job.
func (tx *Tx) Apply(c budget.Change) {
	if c.Key == budget.KeyReset {
		tx.Rearm(budget.DaySubjects(tx.Now, budget.ParseReset(c.Value).Profile))
		tx.Set(budget.KeyAllowances, "") // They were counted from the spend that is now taken away.
	} else {
		c.ApplyTo(tx.Set)
	}
	if _, reprices := price.ParseChange(c); reprices || c.Key == budget.KeyReset {
		tx.addJob(c.Key, c.Value)
	}
}

// Note puts a change on record, and reports whether it was new. An unsent one is for other machines too.
func (tx *Tx) Note(c budget.Change, unsent bool) (first bool) {
	return tx.exec("INSERT OR IGNORE INTO changes VALUES (?, ?, ?, ?, ?, ?, ?)",
		c.ID, c.Seconds, c.Machine, c.Profile, c.Key, c.Value, unsent) > 0
}

func (tx *Tx) changes(rest string, args ...any) []budget.Change {
	var c budget.Change
	return list(tx.statements, &c, []any{&c.ID, &c.Seconds, &c.Machine, &c.Profile, &c.Key, &c.Value},
		"SELECT id, ts, machine, profile, key, value FROM changes "+rest, args...)
}

// Changes returns the whole record, newest first.
func (tx *Tx) Changes() []budget.Change { return tx.changes("ORDER BY ts DESC, rowid DESC") }
