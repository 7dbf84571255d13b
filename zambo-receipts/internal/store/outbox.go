package store

import "time"

// This file holds the queries for the outbox, which is the calls and receipts that wait to be sent.

// Calls past either bound fall out of the outbox, and so do pages past the age. A commitment never does.
const (
	MaxWaitingCalls = 500
	MaxWait         = 7 * 24 * time.Hour
)

// AllSessions stands in for a session's row where a query is not to be limited to one session.
const AllSessions int64 = -1

// selectWaitingIDs takes the earliest time and the largest number of calls that the outbox allows.
const selectWaitingIDs = "SELECT id FROM calls WHERE send > 0 AND at >= ?1 ORDER BY id DESC LIMIT ?2"

// WaitingCall is a call in the outbox.
type WaitingCall struct {
	Call
	Row, Session int64
	// Leftover means that no page is likely to show the call. Either its page was made without it, or its session has
	// had no call today and no page waits, as after a cron run.
	Leftover bool
}

// WaitingCalls returns a session's calls that are in the outbox, oldest first but with the leftovers last.
func (s *Store) WaitingCalls(session int64, now time.Time) ([]WaitingCall, error) {
	fields := func(c *WaitingCall) []any { return append(c.fields(), &c.Row, &c.Session, &c.Leftover) }
	calls, err := all(s, fields, `SELECT `+callColumns+`, id, session, EXISTS (
			SELECT 1 FROM receipts r WHERE r.session = calls.session AND published_at AND seal ->> 'calls' >= seq
		) OR (SELECT last_call < ?5 FROM sessions WHERE id = calls.session) AND NOT EXISTS (
			SELECT 1 FROM receipts r WHERE r.session = calls.session AND waiting AND publication ->> 'page' = 'waiting'
		) AS leftover FROM calls WHERE id IN (`+selectWaitingIDs+`) AND ?3 IN (session, ?4) ORDER BY leftover, id`,
		now.Add(-MaxWait).UnixMilli(), MaxWaitingCalls, session, AllSessions, now.Truncate(24*time.Hour).UnixMilli())
	for i := range calls {
		calls[i].setSaltedDigests()
	}
	return calls, err
}

// WaitingReceipts returns a session's receipts that are in the outbox and come after the given row, oldest first.
func (s *Store) WaitingReceipts(session, after int64) ([]Receipt, error) {
	return all(s, (*Receipt).fields, selectReceipts+"WHERE waiting AND id > ? AND ? IN (session, ?) ORDER BY id",
		after, session, AllSessions)
}

// HasWaiting reports whether anything is in the outbox.
func (s *Store) HasWaiting() (waiting bool, err error) {
	err = s.get("SELECT EXISTS (SELECT 1 FROM calls WHERE send > 0) OR EXISTS (SELECT 1 FROM receipts WHERE waiting)",
		nil, &waiting)
	return waiting, err
}

// These statements take calls and pages out of the outbox. The second takes the pages' new state.
const (
	dequeueCalls    = "UPDATE calls SET send = 0, text = '' WHERE send > 0"
	setWaitingPages = `UPDATE receipts SET publication = json_set(publication, '$.page', ?)
		WHERE waiting AND publication ->> 'page' = 'waiting'`
)

// Dequeue takes a call out of the outbox, because Zambo has either accepted or refused it.
func (s *Store) Dequeue(call WaitingCall, accepted bool) error {
	return s.Update(func() error {
		return s.exec(dequeueCalls+" AND id = ?; UPDATE sessions SET sent = sent + ? WHERE id = ?",
			call.Row, accepted, call.Session)
	})
}

// TrimOutbox takes out the calls that are past the outbox's bounds. They stay in their chains.
func (s *Store) TrimOutbox(now time.Time) error {
	return s.exec(dequeueCalls+" AND id NOT IN ("+selectWaitingIDs+")", now.Add(-MaxWait).UnixMilli(), MaxWaitingCalls)
}

// CancelOutbox makes sure that nothing recorded so far is sent, unless somebody asks again to publish it.
func (s *Store) CancelOutbox() error {
	return s.exec(dequeueCalls+";"+setWaitingPages+`; UPDATE receipts SET waiting = 0 WHERE waiting;
		UPDATE running_calls SET send = 0, publishable = 0; UPDATE sessions SET publishable = 0`, PageExpired)
}
