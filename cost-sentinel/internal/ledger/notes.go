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
	if session == "" || parent == "" || root == session ||
		tx.exec("INSERT OR IGNORE INTO sessions VALUES (?, ?)", session, root) == 0 {
		return
	}
	// That its calls came first is rare enough for a scan.
	if tx.exists("SELECT 1 FROM session_totals WHERE id = ?", session) {
		tx.exec("UPDATE sessions SET root = ? WHERE root = ?", root, session)
		tx.edit(tx.calls("WHERE root_session = ?", session), func(c *budget.Call) { c.RootSession = root })
	}
}

// Warn notes that a warning was given, and reports whether it is the first to reach that percentage.
func (tx *Tx) Warn(subject string, percent int64) (first bool) {
	return tx.exec("INSERT INTO warnings VALUES (?1, ?2) ON CONFLICT DO UPDATE SET percent = ?2 WHERE percent < ?2",
		subject, percent) > 0
}

// Rearm lets the warnings come again whose subjects start with a text.
func (tx *Tx) Rearm(prefix string) {
	tx.exec("DELETE FROM warnings WHERE substr(subject, 1, length(?1)) = ?1", prefix)
}

// Heard notes that an event came from a profile. Whole seconds spare most events the write.
func (tx *Tx) Heard(profile string) {
	tx.exec(`INSERT INTO profiles (name, last_event) VALUES (?1, ?2)
		ON CONFLICT DO UPDATE SET last_event = ?2 WHERE last_event <> ?2`, profile, tx.Now.Unix())
}

// LastEvents returns when each profile's last event came, in Unix seconds.
func (tx *Tx) LastEvents() map[string]float64 {
	times := map[string]float64{}
	var profile string
	var seconds float64
	tx.each("SELECT name, last_event FROM profiles WHERE last_event > 0", nil, []any{&profile, &seconds},
		func() { times[profile] = seconds })
	return times
}
