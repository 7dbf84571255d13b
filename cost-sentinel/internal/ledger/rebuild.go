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

// rebuildLastDay works on the totals of the last day with calls before a time. Once they are stored, it returns when
// that day began, and until then the time that it was given. It returns 0 if there is no such day from firstDay on.
func (tx *Tx) rebuildLastDay(firstDay string, before int64) (next int64) {
	var last sql.NullFloat64
	tx.one("SELECT max((SELECT max(ts) FROM main.api_calls WHERE profile = name AND ts < ?)) FROM "+allProfiles,
		[]any{before}, &last)
	day, sum := firstDay, &tx.ledger.partialSum
	if last.Valid && tx.DayOf(last.Float64) >= firstDay {
		day = tx.DayOf(last.Float64)
		next = min(int64(tx.StartOfDay(day)), before-1)
		if !tx.canContinue(sum, day, next, before) {
			*sum = daySum{day: day, start: next, end: before, reached: float64(next), totals: totalsByGroup{}}
		}
		if tx.sumNextCalls(sum); sum.reached < float64(before) {
			return before
		}
	} else {
		*sum = daySum{}
	}
	tx.flushTotals()
	tx.exec(`DELETE FROM totals WHERE dimension IN ('model', 'platform', 'session') AND day >= ? AND day < ?
		AND machine = ''`, day, tx.DayOf(float64(before)))
	for _, total := range sum.totals {
		tx.replaceTotal(total)
	}
	*sum = daySum{}
	if before == endOfTime || day >= tx.Today() {
		// A session's sum is the same in any time zone, and its last day matters only if that is today.
		const ranToday = "id IN (SELECT name FROM totals WHERE dimension = 'session' AND day = ?1)"
		tx.exec("UPDATE session_totals SET day = '' WHERE day >= ?1 AND NOT "+ranToday, tx.Today())
		tx.exec("UPDATE session_totals SET day = ?1 WHERE day <> ?1 AND "+ranToday, tx.Today())
	}
	return next
}

// A daySum is the totals of a day's first calls. A busy day has more calls than one transaction may add up.
type daySum struct {
	day        string
	start, end int64
	reached    float64 // The calls from start up to this time are in totals.
	revision   int64   // They are there as they were at this revision of the ledger.
	totals     totalsByGroup
}

// canContinue reports whether a sum is of the given day, and no call in its span has been written since.
func (tx *Tx) canContinue(sum *daySum, day string, start, end int64) bool {
	const written = `SELECT 1 FROM main.api_calls INDEXED BY calls_by_revision
		WHERE revision > ? AND ts >= ? AND ts < ?`
	return sum.day == day && sum.start == start && sum.end == end &&
		!tx.exists(written, sum.revision, start, sum.reached)
}

// sumNextCalls adds a batch of calls to a sum. SQLite adds up those that are alike, which is quicker than reading each.
func (tx *Tx) sumNextCalls(sum *daySum) {
	from := sum.reached
	tx.one(`SELECT coalesce(min((SELECT ts FROM main.api_calls WHERE profile = name AND ts > ?1 AND ts < ?2
		ORDER BY ts LIMIT 1 OFFSET ?3)), ?2) FROM `+allProfiles, []any{from, sum.end, batchSize}, &sum.reached)
	sum.revision = tx.lastRevision("main")

	var alike budget.Call
	var u budget.Usage
	t := &u.Tokens
	tx.each(`SELECT profile, root_session, platform, model, provider, kind, `+costClass+` AS class,
			coalesce(sum(cost_nano_usd), 0), sum(iif(kind = 'history', api_call_count, 1)),
			sum(input_tokens), sum(output_tokens), sum(cache_read_tokens), sum(cache_write_tokens)
		FROM main.api_calls INDEXED BY calls_by_time WHERE profile IN `+allProfiles+` AND ts >= ? AND ts < ?
			AND event_id IS NOT NULL AND kind <> 'error' AND NOT void
		GROUP BY root_session, model, +profile, platform, provider, kind, class`, []any{from, sum.reached},
		[]any{
			&alike.Profile, &alike.RootSession, &alike.Platform, &alike.Model, &alike.Provider, &alike.Kind,
			(*string)(&alike.Cost.Class), (*int64)(&u.Amount), &u.Calls,
			&t.Input, &t.Output, &t.CacheRead, &t.CacheWrite,
		}, func() { sum.totals.add(+1, &alike, sum.day, u) })
}
