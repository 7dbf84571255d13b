package ledger

import "hermes-tools/cost-sentinel/internal/budget"

// SharedChange is a change in the log that several machines share.
type SharedChange struct {
	budget.Change
	Revision int64 // its place in the log, or 0 if it has not been there yet
}

func (tx *Tx) sharedChanges(condition string) []SharedChange {
	var c SharedChange
	return list(tx.statements, &c, []any{&c.ID, &c.Seconds, &c.Machine, &c.Profile, &c.Key, &c.Value, &c.Revision},
		`SELECT id, ts, machine, profile, key, value, coalesce(revision, 0) FROM changes LEFT JOIN shared_log USING (id)
		WHERE `+condition+` ORDER BY revision NULLS LAST, changes.rowid`)
}

// SharedLog returns the shared log as it will be once the unsent changes have arrived.
func (tx *Tx) SharedLog() []SharedChange { return tx.sharedChanges("unsent OR revision > 0") }

// Unsent returns the changes that the shared log lacks, oldest first.
func (tx *Tx) Unsent() []SharedChange { return tx.sharedChanges("unsent") }

// StoreLog stores the whole shared log and returns the changes that were not on record. A change that was
// in the log before and is missing now becomes unsent.
func (tx *Tx) StoreLog(log []SharedChange) (added []SharedChange) {
	tx.exec("UPDATE changes SET unsent = 1 WHERE id IN (SELECT id FROM shared_log)")
	for _, c := range log {
		if tx.Note(c.Change, false) {
			added = append(added, c)
		}
		tx.exec("UPDATE changes SET unsent = 0 WHERE id = ?", c.ID)
		tx.exec("REPLACE INTO shared_log VALUES (?, ?)", c.ID, c.Revision)
	}
	return added
}

// ForgetLog makes every change on record one of this machine alone.
func (tx *Tx) ForgetLog() {
	tx.exec("DELETE FROM shared_log")
	tx.exec("UPDATE changes SET unsent = 0")
}
