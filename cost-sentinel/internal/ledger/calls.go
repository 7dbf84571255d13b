package ledger

import (
	"database/sql"
	"strings"

	"hermes-tools/cost-sentinel/internal/budget"
)

const costClass = `CASE WHEN cost_nano_usd IS NULL THEN 'unpriced'
	WHEN cost_status IN ('assumed', 'local') THEN cost_status ELSE 'priced' END`

// calls reads rows. The rest of the query follows the table's name.
func (tx *Tx) calls(rest string, args ...any) []budget.Call {
	var c budget.Call
	t := &c.Tokens
	return list(tx.statements, &c, []any{
		&c.Row, &c.EventID, &c.Seconds, &c.Kind, &c.Profile, &c.Session, &c.RootSession, &c.Turn, &c.Platform,
		&c.Model, &c.Provider, &c.CallCount,
		&t.Input, &t.Output, &t.CacheRead, &t.CacheWrite, &t.CacheWrite1h, &t.Reasoning,
		(*int64)(&c.Cost.Amount), (*string)(&c.Cost.Class), &c.Cost.Status, &c.Cost.Source,
		&c.ErrorType, &c.ErrorMessage, &c.Void,
	}, `SELECT id, coalesce(event_id, ''), ts, kind, profile, session_id, root_session, turn_id, platform,
		model, provider, api_call_count,
		input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, cache_write_1h_tokens, reasoning_tokens,
		coalesce(cost_nano_usd, 0), `+costClass+`, cost_status, cost_source,
		error_type, error_message, void FROM main.api_calls `+rest, args...)
}

// nextRevision returns a number above every row's. It follows the clock, so that it is also above
// those in a copy when fleet.db has lost its last writes or was started anew.
func (tx *Tx) nextRevision() int64 {
	if tx.revision == 0 {
		tx.one("SELECT coalesce(max(revision), 0) FROM main.api_calls", nil, &tx.revision)
		tx.revision = max(tx.revision, tx.Now.UnixMicro())
	}
	tx.revision++
	return tx.revision
}

// countWritten runs a statement that gives each row that it writes the revision :revision + id, and counts those rows.
func (tx *Tx) countWritten(statement string, args ...any) {
	base := sql.Named("revision", tx.nextRevision())
	tx.revision = 0
	if tx.exec(statement, append(args, base)...) > 0 {
		for _, c := range tx.calls("WHERE revision > :revision", base) {
			tx.wrote(c)
		}
	}
}

// wrote counts a call that was just written.
func (tx *Tx) wrote(c budget.Call) {
	if !tx.written[c.Profile] {
		tx.written[c.Profile] = true
		tx.exec("INSERT OR IGNORE INTO profiles (name) VALUES (?)", c.Profile)
	}
	tx.count(+1, c)
}

// HasWritten reports whether the transaction has added or changed a call.
func (tx *Tx) HasWritten() bool { return len(tx.written) > 0 }

// changingValues fills changingColumns. In cost_usd, which the Python plugin and users' own queries add up,
// a call that was reset is 0.
func changingValues(c *budget.Call) []any {
	var nanos, dollars any
	if c.Cost.Class != budget.Unpriced {
		nanos, dollars = int64(c.Cost.Amount), c.Cost.Amount.Dollars()
	}
	if c.Void {
		dollars = 0.0
	}
	t := c.Tokens
	return []any{
		c.Profile, c.RootSession, c.CallCount, t.Input, t.Output, t.CacheRead, t.CacheWrite, t.CacheWrite1h,
		t.Reasoning, t.Total(), nanos, dollars, c.Cost.Status, c.Cost.Source, c.Cost.Label(), c.Void,
	}
}

var (
	insertCall = "INSERT INTO main.api_calls " + withValues(callColumns, "VALUES") + " ON CONFLICT DO NOTHING"
	updateCall = "UPDATE main.api_calls SET " + withValues(changingColumns, "=") + " WHERE id = ?"
)

// withValues returns "(COLUMNS, revision) OPERATOR (?, ...)".
func withValues(columns, operator string) string {
	values := "?" + strings.Repeat(", ?", strings.Count(columns, ",")+1)
	return "(" + columns + ", revision) " + operator + " (" + values + ")"
}

// Add stores a call and counts it, unless its event is already there.
func (tx *Tx) Add(c budget.Call) {
	values := append([]any{
		c.Seconds, budget.DayOf(budget.Time(c.Seconds).UTC()), c.Kind, c.Session, c.Turn, c.RequestID, c.Platform,
		c.Model, c.Provider, c.APIMode, c.Duration, c.FinishReason, c.ErrorType, c.ErrorMessage, c.EventID,
	}, changingValues(&c)...)
	if tx.exec(insertCall, append(values, tx.nextRevision())...) > 0 {
		tx.wrote(c)
		tx.replaceHistory(&c)
	}
}

// edit lets change alter the changingColumns of stored calls. It returns how many calls changed.
func (tx *Tx) edit(calls []budget.Call, change func(*budget.Call)) (changed int64) {
	for _, old := range calls {
		c := old
		if change(&c); c == old {
			continue
		}
		tx.count(-1, old)
		tx.exec(updateCall, append(changingValues(&c), tx.nextRevision(), c.Row)...)
		tx.wrote(c)
		changed++
	}
	return changed
}

// Revise gives a stored call other tokens or another cost.
func (tx *Tx) Revise(stored budget.Call, tokens budget.Tokens, cost budget.Cost) {
	tx.edit([]budget.Call{stored}, func(c *budget.Call) { c.Tokens, c.Cost = tokens, cost })
	if !stored.HasUsage() {
		stored.Tokens, stored.Cost = tokens, cost
		tx.replaceHistory(&stored)
	}
}

// Call returns the call that an event stored.
func (tx *Tx) Call(eventID string) (budget.Call, bool) {
	if calls := tx.calls("WHERE event_id = ?", eventID); len(calls) > 0 {
		return calls[0], true
	}
	return budget.Call{}, false
}

// LastCalls returns a model's last calls, newest first.
func (tx *Tx) LastCalls(model string) []budget.Call {
	return tx.calls(`INDEXED BY calls_by_model WHERE model = ? COLLATE NOCASE AND kind <> 'error'
		AND (kind = 'history') = 0 ORDER BY id DESC LIMIT ?`, model, budget.RecentCalls)
}

// LastOfSession returns a session's last main calls whose input was reported, newest first.
func (tx *Tx) LastOfSession(session string, limit int) []budget.Call {
	return tx.calls(`WHERE session_id = ? AND kind = 'main' AND cost_source <> 'unreported'
		AND input_tokens + cache_read_tokens + cache_write_tokens > 0 ORDER BY id DESC LIMIT ?`, session, limit)
}

// SideCalls counts a turn's side calls that used the given tokens. One made on another thread may
// name no turn, so those of the last day count too.
func (tx *Tx) SideCalls(turn string, t budget.Tokens) (count int64) {
	tx.one(`SELECT count(*) FROM main.api_calls INDEXED BY side_calls
		WHERE kind = 'aux' AND turn_id IN (?, '') AND ts > ? - 86400
		AND (input_tokens, output_tokens, cache_read_tokens, cache_write_tokens) = (?, ?, ?, ?)`,
		[]any{turn, budget.Seconds(tx.Now), t.Input, t.Output, t.CacheRead, t.CacheWrite}, &count)
	return count
}

// WrittenAfter returns up to limit calls in the order that they were written or changed after a
// revision, and the revision that they reach.
func (tx *Tx) WrittenAfter(revision int64, limit int) (calls []budget.Call, reached int64) {
	if reached = tx.endOfBatch("main", revision, limit); reached == revision {
		return nil, reached
	}
	return tx.calls("WHERE revision > ? AND revision <= ? ORDER BY revision", revision, reached), reached
}

// endOfBatch returns the last revision of the next rows after a revision, or that revision if there are none.
func (tx *Tx) endOfBatch(database string, after int64, limit int) (last int64) {
	tx.one(`SELECT coalesce(max(revision), ?1) FROM
		(SELECT revision FROM `+database+`.api_calls WHERE revision > ?1 ORDER BY revision LIMIT ?2)`,
		[]any{after, limit}, &last)
	return last
}
