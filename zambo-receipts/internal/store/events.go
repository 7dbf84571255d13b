package store

import "time"

// This file holds what recording needs besides the chain: the events that were handled, and the calls still running.

// EventID identifies an event, which may be delivered more than once, and both by the adapter and by a shell hook.
type EventID struct {
	ID      int64 // ID is the same in every delivery by one route.
	Content int64 // Content is the same by both routes, but also for two calls that are exactly alike.
	Shell   bool  // Shell means that the route is a shell hook.
}

// MarkSeen records that the session has had an event. It reports false if the session had it before, by either route.
func (s *Store) MarkSeen(session Session, e EventID) (isNew bool, err error) {
	// The last condition is for release 0.1.0, which knew only the id. That id is stored as the content too.
	err = s.get(`INSERT OR IGNORE INTO events SELECT ?1, ?2, ?3, ?4
		WHERE NOT EXISTS (SELECT 1 FROM events WHERE session = ?1 AND content = ?2 AND shell = NOT ?3)
		AND NOT EXISTS (SELECT 1 FROM events WHERE session = ?1 AND content = ?4)
		RETURNING true`, []any{session.ID, e.Content, e.Shell, e.ID}, &isNew)
	return isNew, err
}

// SetLastEvent records the time of an event that is not a call's.
func (s *Store) SetLastEvent(at time.Time) error {
	return s.exec("UPDATE last_event SET at = ?", at.UnixMilli())
}

// LastEvent returns the time of the profile's latest event of any kind, or the zero time.
func (s *Store) LastEvent() (at time.Time, err error) {
	err = s.get("SELECT max(at, (SELECT coalesce(max(last_call), 0) FROM sessions WHERE calls > 0)) FROM last_event",
		nil, asMillis{&at})
	return at, err
}

// RunningCall is a call that has begun. Its Call is what enters the chain if its end is never reported.
type RunningCall struct {
	Call
	Row, Session int64
	Key          int64  // Key is the same in the events of the call's start and of its end.
	Task         string // Task is the id of the call's turn.
	PID          int    // PID is the Hermes process that runs the call.
	Namespace    string // Namespace names the container within which PID has a meaning.
}

const runningColumns = "session, call_key, task, pid, namespace, tool, at, status, made_by, arguments, send, " +
	"publishable"

func (c *RunningCall) fields() []any {
	return []any{&c.Session, &c.Key, &c.Task, &c.PID, &c.Namespace, &c.Tool, asMillis{&c.At}, &c.Status, &c.By,
		(*[]byte)(&c.Arguments), &c.Send, &c.Publishable}
}

// AddRunningCall records that a call has begun.
func (s *Store) AddRunningCall(c RunningCall) error {
	return s.exec("INSERT INTO running_calls ("+runningColumns+") VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
		c.fields()...)
}

// RunningCalls returns the running calls of all sessions, oldest first.
func (s *Store) RunningCalls() ([]RunningCall, error) {
	return all(s, func(c *RunningCall) []any { return append(c.fields(), &c.Row) },
		"SELECT "+runningColumns+", id FROM running_calls ORDER BY id")
}

// CountRunningCalls counts the running calls of one session.
func (s *Store) CountRunningCalls(session Session) (count int, err error) {
	err = s.get("SELECT count(*) FROM running_calls WHERE session = ?", []any{session.ID}, &count)
	return count, err
}

// DeleteRunningCall deletes a call that RunningCalls returned.
func (s *Store) DeleteRunningCall(c RunningCall) error {
	return s.exec("DELETE FROM running_calls WHERE id = ?", c.Row)
}

// EndRunningCall deletes the newest of the session's running calls that has the key. Some providers reuse their call
// ids, and an older call with the same key is then one that never ended.
func (s *Store) EndRunningCall(session Session, key int64) error {
	return s.exec(`DELETE FROM running_calls
		WHERE id = (SELECT max(id) FROM running_calls WHERE session = ? AND call_key = ?)`, session.ID, key)
}
