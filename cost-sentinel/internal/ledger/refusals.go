package ledger

import "hermes-tools/cost-sentinel/internal/budget"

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

func (tx *Tx) midnight() float64 {
	return budget.Seconds(budget.StartOfDay(tx.Today(), tx.Now.Location()))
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
