package ledger

import "hermes-tools/cost-sentinel/internal/budget"

// Root returns the session that a session's spend counts for.
func (tx *Tx) Root(session string) string {
	root := session
	tx.one("SELECT root FROM sessions WHERE id = ?", []any{session}, &root)
	return root
}

// Link makes a session's spend count for the root of another, along with what it has spent already.
func (tx *Tx) Link(session, parent string) {
	root := tx.Root(parent)
	if root == session || tx.exec("INSERT OR IGNORE INTO sessions VALUES (?, ?)", session, root) == 0 {
		return
	}
	if tx.one("SELECT 1 FROM session_totals WHERE id = ?", []any{session}) { // its calls came first, which is rare enough for a scan
		tx.exec("UPDATE sessions SET root = ? WHERE root = ?", root, session)
		tx.rewrite("root_session = :root", "root_session = :session", named("root", root), named("session", session))
	}
}

// Warn notes that a warning was given, and reports whether it is the first to reach that percentage.
func (tx *Tx) Warn(subject string, percent int64) (first bool) {
	return tx.exec("INSERT INTO warnings VALUES (?1, ?2) ON CONFLICT DO UPDATE SET percent = ?2 WHERE percent < ?2", subject, percent) > 0
}

// Rearm lets the warnings come again whose subjects start with a text.
func (tx *Tx) Rearm(prefix string) {
	tx.exec("DELETE FROM warnings WHERE substr(subject, 1, length(?1)) = ?1", prefix)
}

// Heard notes that an event came from a profile. Whole seconds spare most events the write.
func (tx *Tx) Heard(profile string) {
	tx.exec("INSERT INTO profiles (name, last_event) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET last_event = ?2 WHERE last_event <> ?2", profile, tx.Now.Unix())
}

// LastEvents returns when each profile's last event came, in Unix seconds.
func (tx *Tx) LastEvents() map[string]float64 {
	times := map[string]float64{}
	var profile string
	var seconds float64
	tx.each("SELECT name, last_event FROM profiles WHERE last_event > 0", nil, []any{&profile, &seconds}, func() { times[profile] = seconds })
	return times
}

// Note puts a change on record, and reports whether it was new. An unsent one is for other machines too.
func (tx *Tx) Note(c budget.Change, unsent bool) (first bool) {
	return tx.exec("INSERT OR IGNORE INTO changes VALUES (?, ?, ?, ?, ?, ?, ?)", c.ID, c.Seconds, c.Machine, c.Profile, c.Key, c.Value, unsent) > 0
}

func (tx *Tx) changes(rest string, args ...any) []budget.Change {
	var c budget.Change
	return list(tx.statements, &c, []any{&c.ID, &c.Seconds, &c.Machine, &c.Profile, &c.Key, &c.Value},
		"SELECT id, ts, machine, profile, key, value FROM changes "+rest, args...)
}

// Changes returns the whole record, newest first.
func (tx *Tx) Changes() []budget.Change { return tx.changes("ORDER BY ts DESC, rowid DESC") }

// Unsent returns the changes that other machines have yet to get, oldest first.
func (tx *Tx) Unsent() []budget.Change { return tx.changes("WHERE unsent ORDER BY rowid") }

// Sent takes a change off Unsent.
func (tx *Tx) Sent(c budget.Change) {
	tx.exec("UPDATE changes SET unsent = 0 WHERE id = ? AND unsent", c.ID)
}
