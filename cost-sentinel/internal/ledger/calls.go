package ledger

import (
	"database/sql/driver"
	"strings"

	"hermes-tools/cost-sentinel/internal/budget"
)

const costAndClass = `coalesce(cost_nano_usd, 0), CASE WHEN cost_nano_usd IS NULL THEN 'unpriced'
	WHEN cost_status IN ('assumed', 'local') THEN cost_status ELSE 'priced' END`

// calls reads whole rows. The rest of the query follows the table's name.
func (tx *Tx) calls(rest string, args ...any) []budget.Call {
	var c budget.Call
	t := &c.Tokens
	return list(tx.statements, &c, []any{
		&c.EventID, &c.Seconds, &c.Kind, &c.Profile, &c.Session, &c.RootSession, &c.Turn, &c.Platform, &c.Model, &c.Provider,
		&t.Input, &t.Output, &t.CacheRead, &t.CacheWrite, &t.CacheWrite1h, &t.Reasoning,
		(*int64)(&c.Cost.Amount), (*string)(&c.Cost.Class), &c.Cost.Status, &c.Cost.Source, &c.ErrorType, &c.ErrorMessage, &c.Void,
	}, `SELECT coalesce(event_id, ''), ts, kind, profile, session_id, root_session, turn_id, platform, model, provider,
		input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, cache_write_1h_tokens, reasoning_tokens,
		`+costAndClass+`, cost_status, cost_source, error_type, error_message, void FROM main.api_calls `+rest, args...)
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

// nextRevisions returns the parameter :revision, to which a statement adds each row's id.
func (tx *Tx) nextRevisions() driver.NamedValue {
	base := tx.nextRevision()
	tx.revision = 0
	return named("revision", base)
}

// costValues fills the columns from cost_nano_usd to cost_label. In cost_usd, which the Python
// plugin and users' own queries add up, a call that was reset is 0.
func costValues(c *budget.Call) []any {
	var nanos, dollars any
	if c.Cost.Class != budget.Unpriced {
		nanos, dollars = int64(c.Cost.Amount), c.Cost.Amount.Dollars()
	}
	if c.Void {
		dollars = 0.0
	}
	return []any{nanos, dollars, c.Cost.Status, c.Cost.Source, c.Cost.Label()}
}

var insertCall = "INSERT INTO main.api_calls (" + callColumns + ", revision) VALUES (?" +
	strings.Repeat(", ?", strings.Count(callColumns, ",")+1) + ") ON CONFLICT DO NOTHING"

// Add stores a call and counts it, unless its event is already there.
func (tx *Tx) Add(c budget.Call) {
	t := c.Tokens
	values := append([]any{
		c.Seconds, budget.DayOf(budget.Time(c.Seconds).UTC()), c.Kind, c.Session, c.Turn, c.RequestID, c.Platform, c.Model,
		c.Provider, c.APIMode, c.CallCount, c.Duration, t.Input, t.Output, t.CacheRead, t.CacheWrite, t.Reasoning, t.Total(),
		c.FinishReason, c.ErrorType, c.ErrorMessage, t.CacheWrite1h, c.EventID, c.Profile, c.RootSession,
	}, costValues(&c)...)
	if tx.exec(insertCall, append(values, c.Void, tx.nextRevision())...) > 0 {
		tx.count(&c, +1)
	}
}

// SetCost gives a stored call another cost.
func (tx *Tx) SetCost(c budget.Call, cost budget.Cost) {
	if c.Cost == cost {
		return
	}
	tx.count(&c, -1)
	c.Cost = cost
	tx.count(&c, +1)
	tx.exec(`UPDATE main.api_calls SET (cost_nano_usd, cost_usd, cost_status, cost_source, cost_label, revision) = (?, ?, ?, ?, ?, ?)
		WHERE event_id = ?`, append(costValues(&c), tx.nextRevision(), c.EventID)...)
}

// Call returns the call that an event stored.
func (tx *Tx) Call(eventID string) (budget.Call, bool) {
	if calls := tx.calls("WHERE event_id = ?", eventID); len(calls) > 0 {
		return calls[0], true
	}
	return budget.Call{}, false
}

// ofProfile keeps the calls of one profile, or for an empty name all, in a way that calls_by_time serves.
const ofProfile = "profile IN (SELECT ?1 UNION SELECT name FROM profiles WHERE ?1 = '')"

// Recent returns the latest calls that a filter keeps, newest first.
func (tx *Tx) Recent(f budget.Filter) []budget.Call {
	return tx.calls(`INDEXED BY calls_by_time WHERE `+ofProfile+` AND ts >= ?2 AND (?3 OR kind <> 'error') AND (?4 OR NOT void)
		ORDER BY ts DESC LIMIT ?5`, f.Profile, f.Since, f.Failed, f.Void, f.Limit)
}

// Void takes the calls of a profile, or with "" all, between two times out of the totals.
func (tx *Tx) Void(profile string, from, until float64) {
	const condition = ofProfile + " AND ts BETWEEN ?2 AND ?3"
	tx.UpdateCopies()
	tx.countRows(-1, condition, profile, from, until)
	tx.exec("UPDATE OR FAIL main.api_calls SET void = 1, cost_usd = 0, revision = ?4 + id WHERE kind <> 'error' AND NOT void AND "+condition,
		profile, from, until, tx.nextRevisions().Value)
}

const ofModel = "INDEXED BY calls_by_model WHERE model = ?1 COLLATE NOCASE AND kind <> 'error'"

// Repriceable returns the last few calls before a row whose cost a new price for a model replaces (see
// budget.Repriced), and the row to go on from, or 0. For the model "*" they are the assumed ones.
func (tx *Tx) Repriceable(model string, before int64) (calls []budget.Call, next int64) {
	const mostRows, mostCalls = 100_000, 4000
	which := ofModel + " AND (cost_nano_usd IS NULL OR cost_status IN ('assumed', 'local') OR cost_source = '" + budget.Repriced + "')"
	if model == "*" {
		which = "WHERE cost_status = 'assumed'"
	}
	which += " AND id >= ?2 AND id < ?3"
	tx.one("SELECT max(0, min(?, coalesce(max(id), 0)) - ?) FROM main.api_calls", []any{before, mostRows}, &next)
	tx.one("SELECT id FROM main.api_calls "+which+" ORDER BY id DESC LIMIT 1 OFFSET ?4", []any{model, next, before, mostCalls}, &next)
	return tx.calls(which, model, next, before), next
}

// LastCalls returns a model's last calls, newest first.
func (tx *Tx) LastCalls(model string) []budget.Call {
	return tx.calls(ofModel+" ORDER BY id DESC LIMIT ?2", model, budget.RecentCalls)
}

// SideCalls counts a turn's side calls that used the given tokens. One made on another thread may
// name no turn, so those of the last day count too.
func (tx *Tx) SideCalls(turn string, t budget.Tokens) (count int64) {
	tx.one(`SELECT count(*) FROM main.api_calls INDEXED BY side_calls WHERE kind = 'aux' AND turn_id IN (?, '') AND ts > ? - 86400
		AND (input_tokens, output_tokens, cache_read_tokens, cache_write_tokens) = (?, ?, ?, ?)`,
		[]any{turn, budget.Seconds(tx.Now), t.Input, t.Output, t.CacheRead, t.CacheWrite}, &count)
	return count
}

// WrittenAfter returns up to limit calls in the order that they were written or changed after a
// revision, and the revision that they reach.
func (tx *Tx) WrittenAfter(revision int64, limit int) (calls []budget.Call, reached int64) {
	tx.one("SELECT coalesce(max(revision), ?1) FROM (SELECT revision FROM main.api_calls WHERE revision > ?1 ORDER BY revision LIMIT ?2)",
		[]any{revision, limit}, &reached)
	if reached == revision {
		return nil, reached
	}
	return tx.calls("WHERE revision > ? AND revision <= ? ORDER BY revision", revision, reached), reached
}
