package fleet

import (
	"context"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/price"
)

// row is a row of the table calls, by column.
type row map[string]any

// columns returns pointers to what is shared of a call. Error text is not among it.
func columns(c *budget.Call) row {
	t := &c.Tokens
	return row{
		"event_id": &c.EventID, "ts": &c.Seconds, "kind": &c.Kind, "profile": &c.Profile, "call_count": &c.CallCount,
		"session_id": &c.Session, "root_session": &c.RootSession, "turn_id": &c.Turn, "platform": &c.Platform,
		"model": &c.Model, "provider": &c.Provider, "input_tokens": &t.Input, "output_tokens": &t.Output,
		"cache_read_tokens": &t.CacheRead, "cache_write_tokens": &t.CacheWrite,
		"cache_write_1h_tokens": &t.CacheWrite1h, "reasoning_tokens": &t.Reasoning,
		"cost_nano_usd": (*int64)(&c.Cost.Amount), "class": &c.Cost.Class,
		"cost_status": &c.Cost.Status, "cost_source": &c.Cost.Source, "void": &c.Void,
	}
}

func newRow(c budget.Call) row {
	r := columns(&c)
	for _, value := range r {
		if text, isText := value.(*string); isText { // The Python plugin's rows may hold what the server refuses.
			*text = budget.Cut(*text, budget.MaxName+len(":error"))
		}
	}
	return r
}

// storedCall is a call in the database, with the revision that its machine sent it at.
type storedCall struct {
	budget.Call
	pushed int64
}

func scanCall(result pgx.CollectableRow) (c storedCall, err error) {
	fields := columns(&c.Call)
	fields["machine"], fields["pushed"] = &c.Machine, &c.pushed
	var into []any
	for _, column := range result.FieldDescriptions() {
		into = append(into, fields[column.Name])
	}
	err = result.Scan(into...)
	return c, err
}

// otherMachines is the names of all machines but the one whose id is $1.
const otherMachines = "(SELECT name FROM cost_sentinel.machines WHERE id <> $1)"

// reprice gives other machines' calls the prices that a request is the first to set. Those machines do the
// same to their own ledgers when they next connect.
func (db *database) reprice(ctx context.Context, req request) (repriced int64, err error) {
	for _, change := range req.Changes {
		r, isPrice := price.ParseChange(change.Change)
		if !isPrice || change.Revision != 0 {
			continue
		}
		which := "lower(model) = lower($2) AND kind <> 'error'"
		if r.Model == price.AnyModel {
			which = "class = 'assumed' AND $2 = '*'"
		}
		calls, err := query(ctx, db, longTimeout, scanCall, `SELECT * FROM cost_sentinel.calls WHERE machine IN `+
			otherMachines+` AND `+which+` AND (class <> 'priced' OR cost_source = $3 OR ts >= nullif($4::float8, 0))`,
			r.Model, budget.Repriced, r.Since)
		if err != nil {
			return repriced, err
		}
		calls = slices.DeleteFunc(calls, func(c storedCall) bool { return r.Cost(c.Call) == c.Cost })
		for batch := range slices.Chunk(calls, batchCalls) {
			part := req
			part.Changes = nil
			for _, c := range batch {
				c.Cost = r.Cost(c.Call)
				row := newRow(c.Call)
				row["machine"], row["pushed"] = c.Machine, c.pushed
				part.Repriced = append(part.Repriced, row)
			}
			if _, err := db.exchange(ctx, part); err != nil {
				return repriced, err
			}
			repriced += int64(len(batch))
		}
	}
	return repriced, nil
}

// Recent returns other machines' latest calls, newest first. No machine keeps a copy of those.
func (f *Fleet) Recent(filter budget.Filter) []budget.Call {
	scan := func(result pgx.CollectableRow) (budget.Call, error) {
		c, err := scanCall(result)
		return c.Call, err
	}
	return ask(f, scan, `SELECT c.* FROM `+otherMachines+` m, LATERAL (SELECT * FROM cost_sentinel.calls
		WHERE machine = m.name AND ts >= $2 AND ($3 OR kind <> 'error') AND ($4 OR NOT void)
			AND ($6::float8 = 0 OR ts < $6) AND $7::text IN ('', root_session)
		ORDER BY ts DESC LIMIT $5) c ORDER BY ts DESC LIMIT $5`,
		filter.Since, filter.Failed, filter.Void, filter.Limit, filter.Until, filter.Session)
}

// Sessions returns other machines' totals by session from one day to another. No machine keeps a copy of those.
func (f *Fleet) Sessions(first, last string) []budget.Total {
	scan := func(result pgx.CollectableRow) (total budget.Total, err error) {
		err = json.Unmarshal(result.RawValues()[0], &total)
		return total, err
	}
	return ask(f, scan, `SELECT cost_sentinel.total_json(t) FROM cost_sentinel.totals t
		WHERE dimension = 'session' AND day BETWEEN $2 AND $3 AND calls > 0 AND machine IN `+otherMachines, first, last)
}

// ask runs a command's query after Sync. Without a database the answer is empty, and State tells of a failure.
func ask[T any](f *Fleet, scan pgx.RowToFunc[T], sql string, args ...any) (answer []T) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.db.member.URL == "" || f.state.Err != nil {
		return nil
	}
	answer, err := query(f.ctx, &f.db, shortTimeout, scan, sql, args...)
	f.state.Err = explain(err)
	return answer
}

// query runs a query whose first parameter is this machine's id.
func query[T any](ctx context.Context, db *database, timeout time.Duration, scan pgx.RowToFunc[T],
	sql string, args ...any,
) (answer []T, err error) {
	err = db.do(ctx, timeout, func(ctx context.Context) error {
		rows, _ := db.conn.Query(ctx, sql, append([]any{db.member.ID}, args...)...) // The rows carry the error.
		answer, err = pgx.CollectRows(rows, scan)
		return err
	})
	return answer, err
}
