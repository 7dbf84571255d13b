package ledger

import (
	"database/sql"
	"slices"
	"strings"

	"hermes-tools/cost-sentinel/internal/budget"
)

// callColumns is every column of api_calls but id, which each file gives out for itself, and revision.
// The mutableColumns can change after a row is written.
const (
	fixedColumns = `ts, day, kind, session_id, turn_id, api_request_id, platform, model, provider, api_mode,
		api_duration, finish_reason, error_type, error_message, event_id`
	mutableColumns = "profile, root_session, api_call_count, input_tokens, output_tokens, cache_read_tokens, " +
		"cache_write_tokens, cache_write_1h_tokens, reasoning_tokens, total_tokens, " +
		"cost_nano_usd, cost_usd, cost_status, cost_source, cost_label, void"
	callColumns = fixedColumns + ", " + mutableColumns
)

// costClass is the budget.Class of a row.
const costClass = `CASE WHEN cost_nano_usd IS NULL THEN 'unpriced'
	WHEN cost_status IN ('assumed', 'local') THEN cost_status ELSE 'priced' END`

var (
	insertCall = "INSERT INTO main.api_calls " + withPlaceholders(callColumns, "VALUES") + " ON CONFLICT DO NOTHING"
	updateCall = "UPDATE main.api_calls SET " + withPlaceholders(mutableColumns, "=") + " WHERE id = ?"
)

// withPlaceholders returns "(COLUMNS, revision) OPERATOR (?, ...)".
func withPlaceholders(columns, operator string) string {
	placeholders := "?" + strings.Repeat(", ?", strings.Count(columns, ",")+1)
	return "(" + columns + ", revision) " + operator + " (" + placeholders + ")"
}

// mutableValues returns the values of the mutableColumns. A void call has 0 in cost_usd, because the Python plugin
// and users' own queries add up that column.
func mutableValues(c *budget.Call) []any {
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

// calls reads calls. The rest of the query follows the table's name.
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

// nextRevision returns a number above the revision of every row. It follows the clock, so that it is also above
// those in a copy when the ledger has lost its last writes or was started anew.
func (tx *Tx) nextRevision() int64 {
	if tx.revision == 0 {
		tx.revision = max(tx.lastRevision("main"), tx.Now.UnixMicro())
	}
	tx.revision++
	return tx.revision
}

// lastRevision returns the highest revision in the database main or copy, or 0 if it has no calls.
func (s *statements) lastRevision(database string) (last int64) {
	s.one("SELECT coalesce(max(revision), 0) FROM "+database+".api_calls", nil, &last)
	return last
}

// Add stores a call and counts it, unless one with its EventID is there.
func (tx *Tx) Add(c budget.Call) {
	values := append([]any{
		c.Seconds, budget.DayOf(budget.Time(c.Seconds).UTC()), c.Kind, c.Session, c.Turn, c.RequestID, c.Platform,
		c.Model, c.Provider, c.APIMode, c.Duration, c.FinishReason, c.ErrorType, c.ErrorMessage, c.EventID,
	}, mutableValues(&c)...)
	if tx.exec(insertCall, append(values, tx.nextRevision())...) > 0 {
		tx.afterWrite(c)
		tx.replaceCaughtUp(&c)
	}
}

// edit lets change alter the mutableColumns of stored calls, and returns how many calls it altered.
func (tx *Tx) edit(calls []budget.Call, change func(*budget.Call)) (changed int64) {
	for _, old := range calls {
		c := old
		change(&c)
		if c != old {
			tx.count(-1, old)
			tx.exec(updateCall, append(mutableValues(&c), tx.nextRevision(), c.Row)...)
			tx.afterWrite(c)
			changed++
		}
	}
	return changed
}

// writeMany runs a statement that writes calls which are in no total, and counts them. The statement has to give
// each row the revision `:revision + id`.
func (tx *Tx) writeMany(statement string, args ...any) {
	base := sql.Named("revision", tx.nextRevision())
	tx.revision = 0
	if tx.exec(statement, append(args, base)...) > 0 {
		for _, c := range tx.calls("WHERE revision > :revision", base) {
			tx.afterWrite(c)
		}
	}
}

// afterWrite counts a call that was just written, and remembers that its profile's copy needs it.
func (tx *Tx) afterWrite(c budget.Call) {
	if !slices.Contains(tx.writtenProfiles, c.Profile) {
		tx.writtenProfiles = append(tx.writtenProfiles, c.Profile)
		tx.exec("INSERT OR IGNORE INTO profiles (name) VALUES (?)", c.Profile)
	}
	tx.count(+1, c)
}

// HasWritten reports whether the transaction has added or changed a call.
func (tx *Tx) HasWritten() bool { return len(tx.writtenProfiles) > 0 }

// Revise gives a stored call other tokens or another cost.
func (tx *Tx) Revise(stored budget.Call, tokens budget.Tokens, cost budget.Cost) {
	tx.edit([]budget.Call{stored}, func(c *budget.Call) { c.Tokens, c.Cost = tokens, cost })
	if !stored.HasUsage() {
		stored.Tokens, stored.Cost = tokens, cost
		tx.replaceCaughtUp(&stored)
	}
}

// Void takes a call out of the totals. It stays on record.
func (tx *Tx) Void(eventID string) { tx.edit(tx.calls("WHERE event_id = ?", eventID), void) }

func void(c *budget.Call) { c.Void = c.Kind != budget.Failed }

// Call returns the call with an EventID.
func (tx *Tx) Call(eventID string) (c budget.Call, found bool) {
	if calls := tx.calls("WHERE event_id = ?", eventID); len(calls) > 0 {
		return calls[0], true
	}
	return c, false
}

// LastCalls returns the last calls of a model that hooks reported, newest first.
func (tx *Tx) LastCalls(model string) []budget.Call {
	return tx.calls(`INDEXED BY calls_by_model WHERE model = ? COLLATE NOCASE AND kind <> 'error'
		AND (kind = 'history') = 0 ORDER BY id DESC LIMIT ?`, model, budget.RecentCalls)
}

// LastOfSession returns a session's last main calls whose input was reported, newest first.
func (tx *Tx) LastOfSession(session string, limit int) []budget.Call {
	return tx.calls(`WHERE session_id = ? AND kind = 'main' AND cost_source <> 'unreported'
		AND input_tokens + cache_read_tokens + cache_write_tokens > 0 ORDER BY id DESC LIMIT ?`, session, limit)
}

// CountSideCalls returns how many of a turn's side calls used the given tokens. A side call that was made on another
// thread may name no turn, so such calls of the last 24 hours count too.
func (tx *Tx) CountSideCalls(turn string, t budget.Tokens) (count int64) {
	tx.one(`SELECT count(*) FROM main.api_calls INDEXED BY side_calls
		WHERE kind = 'aux' AND turn_id IN (?, '') AND ts > ? - 86400
		AND (input_tokens, output_tokens, cache_read_tokens, cache_write_tokens) = (?, ?, ?, ?)`,
		[]any{turn, budget.Seconds(tx.Now), t.Input, t.Output, t.CacheRead, t.CacheWrite}, &count)
	return count
}

// WrittenAfter returns up to limit calls that were written or changed after a revision, in that order, and the
// revision of the last.
func (tx *Tx) WrittenAfter(revision int64, limit int) (calls []budget.Call, last int64) {
	last = tx.endOfBatch("main", revision, limit)
	if last > revision {
		calls = tx.calls("WHERE revision > ? AND revision <= ? ORDER BY revision", revision, last)
	}
	return calls, last
}

// endOfBatch returns the last revision of the next rows after a revision, or that revision if there are none.
func (tx *Tx) endOfBatch(database string, after int64, limit int) (last int64) {
	tx.one(`SELECT coalesce(max(revision), ?1) FROM
		(SELECT revision FROM `+database+`.api_calls WHERE revision > ?1 ORDER BY revision LIMIT ?2)`,
		[]any{after, limit}, &last)
	return last
}
