package ledger

import (
	"database/sql"

	"hermes-tools/cost-sentinel/internal/budget"
)

const (
	// keyTotals is the backfill that builds the totals anew, a day at a time. Its value is the first day that needs
	// it. Each day keeps its old totals until it has new ones, so the gate can answer meanwhile.
	keyTotals = "totals"
	// endOfTime, in Unix seconds, is where that backfill begins.
	endOfTime = 100_000_000_000
)

func (tx *Tx) rebuildTotalsFrom(firstDay string) { tx.addBackfill(keyTotals, firstDay) }

// firstOutdatedDay returns the first day with a total of release 0.1.0, which lacks the cron job and the kinds of
// token. A hook of that release goes on writing such totals until its Hermes is restarted.
func (tx *Tx) firstOutdatedDay() (day string) {
	tx.one(`SELECT day FROM totals INDEXED BY outdated_totals WHERE machine = ''
		AND tokens <> input_tokens + output_tokens + cache_read_tokens + cache_write_tokens ORDER BY day LIMIT 1`,
		nil, &day)
	return day
}

// allProfiles lets the index calls_by_time, which begins with the profile, serve a query for all of them.
const allProfiles = "(SELECT name FROM profiles UNION SELECT '')"

// rebuildLastDay builds the totals of the last day with calls before a time, and returns when that day began.
// It returns 0 once there is no such day from firstDay on.
func (tx *Tx) rebuildLastDay(firstDay string, before int64) (start int64) {
	var last sql.NullFloat64
	tx.one("SELECT max((SELECT max(ts) FROM main.api_calls WHERE profile = name AND ts < ?)) FROM "+allProfiles,
		[]any{before}, &last)
	day := firstDay
	if last.Valid && tx.DayOf(last.Float64) >= firstDay {
		day = tx.DayOf(last.Float64)
		start = min(int64(tx.StartOfDay(day)), before-1)
	}
	tx.flushTotals()
	tx.exec(`DELETE FROM totals WHERE dimension IN ('model', 'platform', 'session') AND day >= ? AND day < ?
		AND machine = ''`, day, tx.DayOf(float64(before)))
	if start != 0 {
		tx.sumDay(day, start, before)
	}
	if before == endOfTime || day >= tx.Today() {
		// A session's sum is the same in any time zone, and its last day matters only if that is today.
		tx.exec("UPDATE session_totals SET day = '' WHERE day >= ?", tx.Today())
		tx.exec(`UPDATE session_totals SET day = ?1
			WHERE id IN (SELECT name FROM totals WHERE dimension = 'session' AND day = ?1)`, tx.Today())
	}
	return start
}

// sumDay writes a day's totals. SQLite adds up the calls that are alike, which is much quicker than reading each.
func (tx *Tx) sumDay(day string, start, end int64) {
	var alike budget.Call
	var sum budget.Usage
	t := &sum.Tokens
	tx.each(`SELECT profile, root_session, platform, model, provider, kind, `+costClass+` AS class,
			coalesce(sum(cost_nano_usd), 0), sum(iif(kind = 'history', api_call_count, 1)),
			sum(input_tokens), sum(output_tokens), sum(cache_read_tokens), sum(cache_write_tokens)
		FROM main.api_calls INDEXED BY calls_by_time WHERE profile IN `+allProfiles+` AND ts >= ? AND ts < ?
			AND event_id IS NOT NULL AND kind <> 'error' AND NOT void
		GROUP BY root_session, model, +profile, platform, provider, kind, class`, []any{start, end},
		[]any{
			&alike.Profile, &alike.RootSession, &alike.Platform, &alike.Model, &alike.Provider, &alike.Kind,
			(*string)(&alike.Cost.Class), (*int64)(&sum.Amount), &sum.Calls,
			&t.Input, &t.Output, &t.CacheRead, &t.CacheWrite,
		}, func() { tx.addToTotals(+1, &alike, day, sum) })
	for _, total := range tx.unflushed {
		tx.replaceTotal(total)
	}
	clear(tx.unflushed)
}
