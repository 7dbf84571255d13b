package ledger

import (
	"database/sql"

	"hermes-tools/cost-sentinel/internal/budget"
)

const (
	// keyRecount is the job that builds the totals anew, a day at a time. Its value is the first day that needs it.
	// Each day keeps its old totals until it has new ones, so the gate can answer meanwhile.
	keyRecount = "recount"
	endOfTime  = 100_000_000_000 // in Unix seconds
)

func (tx *Tx) addRecount(firstDay string) {
	tx.exec("INSERT INTO jobs (key, value, before) SELECT ?, ?, ? WHERE EXISTS (SELECT 1 FROM main.api_calls)",
		keyRecount, firstDay, endOfTime)
}

// firstOutdatedDay returns the first day with a total of release 0.1.0, which lacks the job and the kinds of token.
// A hook of that release goes on writing them until its Hermes is restarted.
func (tx *Tx) firstOutdatedDay() (day string) {
	tx.one(`SELECT day FROM totals INDEXED BY outdated_totals WHERE machine = ''
		AND tokens <> input_tokens + output_tokens + cache_read_tokens + cache_write_tokens ORDER BY day LIMIT 1`,
		nil, &day)
	return day
}

// allProfiles lets calls_by_time serve a query for every profile.
const allProfiles = "(SELECT name FROM profiles UNION SELECT '')"

// recountDay counts the last day with calls before a time, and returns when that day began. It returns 0 once
// there is no such day from firstDay on.
func (tx *Tx) recountDay(firstDay string, before int64) (start int64) {
	var last sql.NullFloat64
	tx.one("SELECT max((SELECT max(ts) FROM main.api_calls WHERE profile = name AND ts < ?)) FROM "+allProfiles,
		[]any{before}, &last)
	dayOf := func(seconds float64) string { return budget.DayOf(budget.Time(seconds).In(tx.Now.Location())) }
	day := firstDay
	if last.Valid && dayOf(last.Float64) >= firstDay {
		day = dayOf(last.Float64)
		start = min(budget.StartOfDay(day, tx.Now.Location()).Unix(), before-1)
	}
	tx.saveRollUp()
	tx.exec(`DELETE FROM totals WHERE dimension IN ('model', 'platform', 'session') AND day >= ? AND day < ?
		AND machine = ''`, day, dayOf(float64(before)))
	if start != 0 {
		tx.countBetween(day, start, before)
	}
	if before == endOfTime || day >= tx.Today() {
		// A session's sum is the same in any zone. Its last day matters only where it is today.
		tx.exec("UPDATE session_totals SET day = '' WHERE day >= ?", tx.Today())
		tx.exec(`UPDATE session_totals SET day = ?1
			WHERE id IN (SELECT name FROM totals WHERE dimension = 'session' AND day = ?1)`, tx.Today())
	}
	return start
}

// countBetween writes a day's totals. SQLite adds up the calls that are alike, which is quicker than reading each.
func (tx *Tx) countBetween(day string, start, end int64) {
	var c budget.Call
	var further int64 // the calls that c stands for, beyond those that Total.Count sees in it
	t := &c.Tokens
	tx.each(`SELECT profile, root_session, platform, model, provider, kind, `+costClass+` AS class,
			coalesce(sum(cost_nano_usd), 0), sum(max(1, api_call_count)), iif(kind = 'history', 0, count(*) - 1),
			sum(input_tokens), sum(output_tokens), sum(cache_read_tokens), sum(cache_write_tokens)
		FROM main.api_calls INDEXED BY calls_by_time WHERE profile IN `+allProfiles+` AND ts >= ? AND ts < ?
			AND event_id IS NOT NULL AND kind <> 'error' AND NOT void
		GROUP BY root_session, model, +profile, platform, provider, kind, class`, []any{start, end},
		[]any{
			&c.Profile, &c.RootSession, &c.Platform, &c.Model, &c.Provider, &c.Kind, (*string)(&c.Cost.Class),
			(*int64)(&c.Cost.Amount), &c.CallCount, &further, &t.Input, &t.Output, &t.CacheRead, &t.CacheWrite,
		}, func() {
			for _, total := range tx.totalsOf(&c, day) {
				total.Add(+1, c.Kind, c.Usage())
				total.Calls += further
			}
		})
	for _, total := range tx.rollUp {
		tx.exec("REPLACE "+intoTotals, totalFields(total)...)
	}
	clear(tx.rollUp)
}
