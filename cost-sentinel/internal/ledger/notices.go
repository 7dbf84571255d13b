package ledger

import "hermes-tools/cost-sentinel/internal/budget"

// MarkWarned records that a warning is given, and reports whether it is the first on its subject at that percentage.
func (tx *Tx) MarkWarned(subject string, percent int64) (first bool) {
	return tx.exec("INSERT INTO warnings VALUES (?1, ?2) ON CONFLICT DO UPDATE SET percent = ?2 WHERE percent < ?2",
		subject, percent) > 0
}

// forgetWarnings lets the warnings come again whose subjects have a prefix.
func (tx *Tx) forgetWarnings(prefix string) {
	tx.exec("DELETE FROM warnings WHERE substr(subject, 1, length(?1)) = ?1", prefix)
}

// SetUnread keeps a notice for the next chat, in place of any earlier one on its subject.
func (tx *Tx) SetUnread(subject string, n budget.Notice) {
	tx.exec("REPLACE INTO unread VALUES (?, ?, ?, ?, ?)", subject, n.Seconds, n.Profile, n.Session, n.Text)
}

// DropUnread forgets the notice on a subject.
func (tx *Tx) DropUnread(subject string) { tx.exec("DELETE FROM unread WHERE subject = ?", subject) }

// TakeUnread returns the notices that wait for a chat, oldest first, and forgets them.
func (tx *Tx) TakeUnread() []budget.Notice {
	var n budget.Notice
	notices := list(tx.statements, &n, []any{&n.Seconds, &n.Profile, &n.Session, &n.Text},
		"SELECT ts, profile, session, text FROM unread ORDER BY ts")
	if len(notices) > 0 {
		tx.exec("DELETE FROM unread")
	}
	return notices
}

// AddRefusal puts a refusal on record, unless one with that id is there.
func (tx *Tx) AddRefusal(id string, r budget.Notice) {
	tx.exec("INSERT OR IGNORE INTO refusals VALUES (?, ?, ?, ?, ?, ?, ?)",
		id, r.Seconds, r.Profile, r.Session, r.Platform, r.Model, r.Text)
}

// Refusals returns the latest refusals that a filter keeps, newest first.
func (tx *Tx) Refusals(f budget.Filter) []budget.Notice {
	var r budget.Notice
	return list(tx.statements, &r, []any{&r.Seconds, &r.Profile, &r.Session, &r.Platform, &r.Model, &r.Text},
		`SELECT ts, profile, session, platform, model, reason FROM refusals
		WHERE ? IN ('', profile) AND ? IN ('', session) ORDER BY ts DESC LIMIT ?`, f.Profile, f.Session, f.Limit)
}

// SessionRefusals is how often a root session was refused.
type SessionRefusals struct {
	Profile, Session string
	Count            int64
}

// RefusedToday returns the sessions that were refused today, the latest first.
func (tx *Tx) RefusedToday() []SessionRefusals {
	var r SessionRefusals
	return list(tx.statements, &r, []any{&r.Profile, &r.Session, &r.Count},
		"SELECT profile, session, count(*) FROM refusals WHERE ts >= ? GROUP BY 1, 2 ORDER BY max(ts) DESC",
		tx.midnight())
}

// SetLastEvent records that an event has come from a profile. It keeps whole seconds, which spares most events a write.
func (tx *Tx) SetLastEvent(profile string) {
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
