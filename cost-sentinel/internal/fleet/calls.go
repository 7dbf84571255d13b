package fleet

import (
	"slices"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/price"
)

// row is a row of the table calls, by column.
type row map[string]any

// newRow returns what is shared of a call. Error text is not among it.
func newRow(c budget.Call) row {
	t := c.Tokens
	r := row{
		"event_id": c.EventID, "ts": c.Seconds, "kind": c.Kind, "profile": c.Profile, "call_count": c.CallCount,
		"session_id": c.Session, "root_session": c.RootSession, "turn_id": c.Turn, "platform": c.Platform,
		"model": c.Model, "provider": c.Provider, "input_tokens": t.Input, "output_tokens": t.Output,
		"cache_read_tokens": t.CacheRead, "cache_write_tokens": t.CacheWrite,
		"cache_write_1h_tokens": t.CacheWrite1h, "reasoning_tokens": t.Reasoning,
		"cost_nano_usd": int64(c.Cost.Amount), "class": c.Cost.Class,
		"cost_status": c.Cost.Status, "cost_source": c.Cost.Source, "void": c.Void,
	}
	for column, value := range r {
		if text, isText := value.(string); isText { // The Python plugin's rows may hold what the server refuses.
			r[column] = budget.Truncate(text, budget.MaxName+len(":error"))
		}
	}
	return r
}

// otherMachines is the names of all machines but the one whose id is $1.
const otherMachines = "(SELECT name FROM cost_sentinel.machines WHERE id <> $1)"

// reprice gives other machines' calls each price that a request sets, so that it counts while those machines are
// asleep. They do the same to their own ledgers when they next connect.
func (db *database) reprice(req request) (repriced int64, err error) {
	changes := req.Changes
	req.Changes = nil
	for _, change := range changes {
		r, setsPrice := price.ParseChange(change.Change)
		if !setsPrice || change.Revision != 0 {
			continue
		}
		rows, err := db.newCosts(r)
		if err != nil {
			return 0, err
		}
		for req.Repriced = range slices.Chunk(rows, batchCalls) {
			if _, err := db.exchange(req); err != nil {
				return 0, err
			}
		}
		repriced += int64(len(rows))
	}
	return repriced, nil
}

// newCosts returns the calls of other machines whose cost a price changes, each with its new cost.
func (db *database) newCosts(r price.Repricing) (rows []row, err error) {
	calls, err := query[budget.Call](db, longTimeout, `SELECT cost_sentinel.call_json(c) FROM cost_sentinel.calls c
		WHERE (lower(model) = lower($2) AND kind <> 'error' OR $2 = '*' AND class = 'assumed')
		AND (class <> 'priced' OR cost_source = $3 OR ts >= nullif($4::float8, 0)) AND machine IN `+otherMachines,
		db.member.ID, r.Model, budget.Repriced, r.Since)
	for _, c := range calls {
		if cost := r.Cost(c); cost != c.Cost {
			rows = append(rows, row{
				"machine": c.Machine, "event_id": c.EventID, "pushed": c.Row, "cost_nano_usd": int64(cost.Amount),
				"class": cost.Class, "cost_status": cost.Status, "cost_source": cost.Source,
			})
		}
	}
	return rows, err
}

// Recent returns other machines' latest calls, newest first. Only the database has those.
func (f *Fleet) Recent(filter budget.Filter) []budget.Call {
	return ask[budget.Call](f, `SELECT cost_sentinel.call_json(c) FROM `+otherMachines+` m,
		LATERAL (SELECT * FROM cost_sentinel.calls
			WHERE machine = m.name AND ts >= $2 AND ($3 OR kind <> 'error') AND ($4 OR NOT void)
			AND ($6::float8 = 0 OR ts < $6) AND $7::text IN ('', root_session)
			ORDER BY ts DESC LIMIT $5) c
		ORDER BY ts DESC LIMIT $5`,
		filter.Since, filter.Failed, filter.Void, filter.Limit, filter.Until, filter.Session)
}

// Sessions returns other machines' totals by session from one day to another. Only the database has those.
func (f *Fleet) Sessions(first, last string) []budget.Total {
	return ask[budget.Total](f, `SELECT cost_sentinel.total_json(t) FROM cost_sentinel.totals t
		WHERE dimension = 'session' AND day BETWEEN $2 AND $3 AND calls > 0 AND machine IN `+otherMachines, first, last)
}

// ask runs a command's query after Sync. Without a database the answer is empty, and State tells of a failure.
func ask[T any](f *Fleet, sql string, args ...any) []T {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	state := f.State()
	if state.Machine == "" || state.Err != nil {
		return nil
	}
	answer, err := query[T](&f.db, shortTimeout, sql, append([]any{f.db.member.ID}, args...)...)
	state.Err = explain(err)
	f.state.Store(&state)
	return answer
}
