package ledger

import (
	"crypto/rand"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/price"
)

// Change puts on record a change that this profile makes now, and applies it.
func (tx *Tx) Change(key, value string) { tx.Apply(tx.LogChange(key, value)) }

// LogChange puts on record a change that this profile makes now, without applying it. The change is marked as
// unsent even on a machine that shares its budget with no other. Joining clears those marks.
func (tx *Tx) LogChange(key, value string) budget.Change {
	c := budget.Change{
		ID: rand.Text(), Seconds: budget.Seconds(tx.Now), Profile: tx.ledger.config.Own.Profile, Key: key, Value: value,
	}
	tx.insertChange(c, true)
	return c
}

// LogPastReset puts on record a reset that the Python plugin made, unless it is there.
func (tx *Tx) LogPastReset(r budget.Reset) {
	id := budget.Reset{From: r.From, Profile: r.Profile}.String()
	tx.insertChange(
		budget.Change{ID: id, Seconds: r.Until, Profile: r.Profile, Key: budget.KeyReset, Value: r.String()}, false)
}

func (tx *Tx) insertChange(c budget.Change, unsent bool) (added bool) {
	return tx.exec("INSERT OR IGNORE INTO changes VALUES (?, ?, ?, ?, ?, ?, ?)",
		c.ID, c.Seconds, c.Machine, c.Profile, c.Key, c.Value, unsent) > 0
}

// Apply makes a change. What it does to past calls is left to a backfill.
func (tx *Tx) Apply(c budget.Change) {
	if c.Key == budget.KeyReset {
		tx.forgetWarnings(budget.DaySubjectPrefix(tx.Now, budget.ParseReset(c.Value).Profile))
		tx.Set(budget.KeyAllowances, "") // They were counted from the spend that is now taken away.
		tx.addBackfill(c.Key, c.Value)
		return
	}
	c.ApplyTo(tx.Set)
	if _, setsPrice := price.ParseChange(c); setsPrice {
		tx.addBackfill(c.Key, c.Value)
	}
}

// changes reads changes. The rest of the query follows the tables' names.
func (tx *Tx) changes(rest string) []budget.Change {
	var c budget.Change
	return list(tx.statements, &c, []any{&c.ID, &c.Seconds, &c.Machine, &c.Profile, &c.Key, &c.Value, &c.Revision},
		`SELECT id, ts, machine, profile, key, value, coalesce(revision, 0)
		FROM changes LEFT JOIN shared_log USING (id) `+rest)
}

// Changes returns every change on record, newest first.
func (tx *Tx) Changes() []budget.Change { return tx.changes("ORDER BY ts DESC, changes.rowid DESC") }

const inLogOrder = " ORDER BY revision NULLS LAST, changes.rowid"

// SharedLog returns the log of changes that machines share, as it will be once the unsent changes have arrived.
func (tx *Tx) SharedLog() []budget.Change {
	return tx.changes("WHERE unsent OR revision > 0" + inLogOrder)
}

// UnsentChanges returns the changes that the shared log lacks, oldest first.
func (tx *Tx) UnsentChanges() []budget.Change { return tx.changes("WHERE unsent" + inLogOrder) }

// StoreSharedLog stores the whole shared log, and returns the changes that were not on record. A change that was in
// the log before, and is missing now, becomes unsent.
func (tx *Tx) StoreSharedLog(log []budget.Change) (added []budget.Change) {
	tx.exec("UPDATE changes SET unsent = 1 WHERE id IN (SELECT id FROM shared_log)")
	for _, c := range log {
		if tx.insertChange(c, false) {
			added = append(added, c)
		}
		tx.exec("UPDATE changes SET unsent = 0 WHERE id = ?", c.ID)
		tx.exec("REPLACE INTO shared_log VALUES (?, ?)", c.ID, c.Revision)
	}
	return added
}

// ForgetSharedLog makes every change on record one of this machine alone.
func (tx *Tx) ForgetSharedLog() {
	tx.exec("DELETE FROM shared_log")
	tx.exec("UPDATE changes SET unsent = 0")
}
