package ledger

import (
	"cmp"
	"math"

	"hermes-tools/cost-sentinel/internal/budget"
)

// Recent returns the latest calls that a filter keeps, newest first.
func (tx *Tx) Recent(f budget.Filter) []budget.Call {
	if f.Session != "" {
		f.Since, f.Until = tx.sessionSpan(f.Session)
	}
	// Naming every profile lets calls_by_time serve the query for all of them.
	return tx.calls(`INDEXED BY calls_by_time WHERE profile IN (SELECT ?1 UNION SELECT name FROM profiles WHERE ?1 = '')
		AND ts >= ?2 AND ts < ?3 AND (?4 OR kind <> 'error') AND (?5 OR NOT void) AND ?6 IN ('', root_session)
		ORDER BY ts DESC LIMIT ?7`,
		f.Profile, f.Since, cmp.Or(f.Until, math.MaxFloat64), f.Failed, f.Void, f.Session, f.Limit)
}

// sessionSpan returns times between which the calls of a root session lie, since no index leads to them.
func (tx *Tx) sessionSpan(root string) (since, until float64) {
	since = math.MaxFloat64
	var first, last string
	if tx.one("SELECT min(day), max(day) FROM totals WHERE dimension = 'session' AND name = ? HAVING count(*) > 0",
		[]any{root}, &first, &last) {
		zone := tx.Now.Location()
		since, until = budget.Seconds(budget.StartOfDay(first, zone)), budget.Seconds(budget.EndOfDay(last, zone))
	}
	// Calls that failed or were reset are in no total, so they are looked up by the sessions that hooks reported.
	tx.one(`SELECT min(?2, min(ts)), max(?3, max(ts) + 1) FROM api_calls
		WHERE session_id IN (SELECT ?1 UNION SELECT id FROM sessions WHERE root = ?1) HAVING count(*) > 0`,
		[]any{root, since, until}, &since, &until)
	return since, until
}

// Profiles returns the profiles of this machine that the ledger knows of.
func (tx *Tx) Profiles() []string {
	var name string
	return list(tx.statements, &name, []any{&name}, "SELECT name FROM profiles WHERE name <> ''")
}

// Session is a root session with its profile.
type Session struct{ ID, Profile string }

// TopSession returns the most expensive of the sessions that made a call today, or the zero Session if none did.
func (tx *Tx) TopSession(profile string) (s Session) {
	tx.one(`SELECT id, profile FROM session_totals WHERE day = ? AND cost_nano_usd > 0 AND ? IN ('', profile)
		ORDER BY cost_nano_usd DESC LIMIT 1`, []any{tx.Today(), profile}, &s.ID, &s.Profile)
	return s
}

// SessionsAtLimit returns the sessions that a session limit may be stopping: the last that were refused today,
// the most expensive that have reached it today, and those with a request in flight. Of each of the first two kinds it
// returns no more than most, and takes cron runs last, since a job can reach its limit many times a day.
func (tx *Tx) SessionsAtLimit(l budget.Limit, most int) []Session {
	var s Session
	return list(tx.statements, &s, []any{&s.ID, &s.Profile}, `SELECT DISTINCT session, profile FROM (
		SELECT * FROM (SELECT session, profile FROM refusals WHERE ts >= ?1 AND ?2 IN ('', profile)
			GROUP BY 1, 2 ORDER BY session GLOB 'cron_*', max(ts) DESC LIMIT ?3)
		UNION ALL SELECT * FROM (SELECT id, profile FROM session_totals
			WHERE day = ?4 AND cost_nano_usd >= ?5 AND ?2 IN ('', profile)
			ORDER BY id GLOB 'cron_*', cost_nano_usd DESC LIMIT ?3)
		UNION ALL SELECT session, profile FROM holds WHERE ?2 IN ('', profile)
		) WHERE session <> ''`, tx.midnight(), l.Profile, most, tx.Today(), int64(l.Amount))
}

// Totals returns the totals in one dimension of a profile, or with "" of all, from one day to another.
func (tx *Tx) Totals(dimension budget.Dimension, profile, first, last string) []budget.Total {
	tx.flushTotals()
	var t budget.Total
	return list(tx.statements, &t, totalFields(&t), "SELECT "+totalColumns+` FROM totals
		WHERE dimension = ?4 AND calls > 0 AND `+inScopeSince, profile, first, last, string(dimension))
}

// SessionTotals is Totals by session, with only the fields that a breakdown needs, since a month can have tens of
// thousands of sessions. If most is not 0, it returns the totals of only that many of the most expensive sessions.
func (tx *Tx) SessionTotals(profile, first, last string, most int) []budget.Total {
	const inPeriod = "FROM totals WHERE dimension = 'session' AND calls > 0 AND " + inScopeSince
	const top = "SELECT name " + inPeriod + " GROUP BY name ORDER BY sum(cost_nano_usd) DESC, name LIMIT ?4"
	var count int
	if most == 0 { // Counting the rows takes less time than growing a slice to hold them.
		tx.one("SELECT count(*) "+inPeriod, []any{profile, first, last}, &count)
	}
	var t budget.Total
	totals := make([]budget.Total, 0, count)
	fields := []any{
		&t.Name, (*string)(&t.Class), (*int64)(&t.Amount), (*int64)(&t.CaughtUp), &t.Calls,
		&t.Tokens.Input, &t.Tokens.Output, &t.Tokens.CacheRead, &t.Tokens.CacheWrite,
	}
	tx.each(`SELECT name, class, cost_nano_usd, caught_up_nano_usd, calls,
		input_tokens, output_tokens, cache_read_tokens, cache_write_tokens `+inPeriod+`
		AND (?4 = 0 OR +name IN (`+top+`))`,
		[]any{profile, first, last, most}, fields, func() { totals = append(totals, t) })
	return totals
}

// UsedPriceBook reports whether the price book priced any call in a span of time.
func (tx *Tx) UsedPriceBook(since, until float64) bool {
	return tx.exists("SELECT 1 FROM api_calls WHERE cost_source = 'price_book' AND ts >= ? AND ts < ?", since, until)
}

// AssumedModels returns the named models that have assumed calls from one day to another, the most expensive first.
func (tx *Tx) AssumedModels(profile, first, last string) []string {
	var model string
	return list(tx.statements, &model, []any{&model}, `SELECT name FROM totals
		WHERE dimension = 'model' AND class = 'assumed' AND name <> '' AND calls > 0 AND `+inScopeSince+`
		GROUP BY name ORDER BY sum(cost_nano_usd) DESC, name`, profile, first, last)
}
