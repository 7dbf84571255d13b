package fleet

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"hermes-tools/cost-sentinel/internal/budget"
)

// callColumns is what is shared of a call. Error text is not among it.
const callColumns = `event_id, ts, kind, profile, session_id, root_session, turn_id, platform, model, provider,
	input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, cache_write_1h_tokens, reasoning_tokens,
	cost_nano_usd, class, cost_status, cost_source, void`

const unnestCalls = `unnest($3::text[], $4::float8[], $5::text[], $6::text[], $7::text[], $8::text[], $9::text[], $10::text[], $11::text[], $12::text[],
	$13::bigint[], $14::bigint[], $15::bigint[], $16::bigint[], $17::bigint[], $18::bigint[],
	$19::bigint[], $20::text[], $21::text[], $22::text[], $23::boolean[])`

// callFields returns the fields of c in the order of callColumns.
func callFields(c *budget.Call) []any {
	t := &c.Tokens
	return []any{
		&c.EventID, &c.Seconds, &c.Kind, &c.Profile, &c.Session, &c.RootSession, &c.Turn, &c.Platform, &c.Model, &c.Provider,
		&t.Input, &t.Output, &t.CacheRead, &t.CacheWrite, &t.CacheWrite1h, &t.Reasoning,
		(*int64)(&c.Cost.Amount), (*string)(&c.Cost.Class), &c.Cost.Status, &c.Cost.Source, &c.Void,
	}
}

// callArrays returns an array for each of callColumns.
func callArrays(calls []budget.Call) (arrays []any) {
	var c budget.Call
	fields := callFields(&c)
	arrays = make([]any, len(fields))
	for _, c = range calls {
		for i, field := range fields {
			switch value := field.(type) {
			case *string: // the Python plugin's rows may hold what the server would refuse
				arrays[i] = extend(arrays[i], budget.Cut(*value, budget.MaxName+len(":error")))
			case *int64:
				arrays[i] = extend(arrays[i], *value)
			case *float64:
				arrays[i] = extend(arrays[i], *value)
			case *bool:
				arrays[i] = extend(arrays[i], *value)
			}
		}
	}
	return arrays
}

func extend[T any](array any, value T) any {
	values, _ := array.([]T)
	return append(values, value)
}

func (c *Client) calls(ctx context.Context, from string, args ...any) (calls []budget.Call, err error) {
	err = c.do(ctx, func() error {
		rows, _ := c.conn.Query(ctx, "SELECT machine, "+callColumns+" FROM "+from, args...) // the rows carry the error
		calls, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (call budget.Call, err error) {
			err = row.Scan(append([]any{&call.Machine}, callFields(&call)...)...)
			return call, err
		})
		return err
	})
	return calls, err
}

// Recent returns other machines' latest calls, newest first.
func (c *Client) Recent(ctx context.Context, f budget.Filter) ([]budget.Call, error) {
	return c.calls(ctx, `machines m, LATERAL (SELECT * FROM calls WHERE machine = m.name AND ts >= $2
		AND ($3 OR kind <> 'error') AND ($4 OR NOT void) ORDER BY ts DESC LIMIT $5) c
		WHERE m.name <> $1 ORDER BY ts DESC LIMIT $5`, c.Machine, f.Since, f.Failed, f.Void, f.Limit)
}

// Reprice gives other machines' repriceable calls of a model, or for "*" the assumed ones, a new cost.
// Those machines do the same to their own ledgers when they next connect.
func (c *Client) Reprice(ctx context.Context, model string, cost func(budget.Call) budget.Cost) (changed int64, err error) {
	condition := "lower(model) = lower($2) AND kind <> 'error' AND (class <> 'priced' OR cost_source = '" + budget.Repriced + "')"
	if model == "*" {
		condition = "class = 'assumed' AND $2 = '*'"
	}
	calls, err := c.calls(ctx, "calls WHERE machine <> $1 AND "+condition, c.Machine, model)
	byMachine := map[string][]budget.Call{}
	for _, call := range calls {
		if next := cost(call); next != call.Cost {
			call.Cost = next
			byMachine[call.Machine] = append(byMachine[call.Machine], call)
			changed++
		}
	}
	for machine, calls := range byMachine {
		for part := range slices.Chunk(calls, BatchCalls) {
			if err == nil {
				err = c.setCosts(ctx, machine, model, condition, part)
			}
		}
	}
	return changed, err
}

func (c *Client) setCosts(ctx context.Context, machine, model, condition string, calls []budget.Call) error {
	return c.do(ctx, func() error {
		batch := &pgx.Batch{}
		batch.Queue(lock)
		// The condition is checked again, since a call may have got its real cost in the meantime.
		batch.Queue(`UPDATE calls SET (cost_nano_usd, class, cost_status, cost_source) = (new_cost, new_class, new_status, new_source)
			FROM (SELECT event_id id, cost_nano_usd new_cost, class new_class, cost_status new_status, cost_source new_source
				FROM `+unnestCalls+` given (`+callColumns+`)) priced
			WHERE machine = $1 AND event_id = id AND (`+condition+`) IS TRUE`, append([]any{machine, model}, callArrays(calls)...)...)
		return c.conn.SendBatch(ctx, batch).Close()
	})
}

// BatchCalls is how many calls one transaction should write, so that other machines' gates wait little.
const BatchCalls = 500

const selectTotals = `SELECT dimension, to_char(day, 'YYYY-MM-DD'), machine, profile, name, provider, class, cost_nano_usd, calls, tokens
	FROM totals WHERE machine <> $1 AND `

func scanTotals(rows pgx.Rows) ([]budget.Total, error) {
	return pgx.CollectRows(rows, pgx.RowToStructByPos[budget.Total])
}

// Sessions returns other machines' totals by session between two days. No machine keeps a copy of those.
func (c *Client) Sessions(ctx context.Context, first, last string) (totals []budget.Total, err error) {
	err = c.do(ctx, func() error {
		rows, _ := c.conn.Query(ctx, selectTotals+"dimension = 'session' AND day BETWEEN $2 AND $3 AND calls > 0", c.Machine, first, last)
		totals, err = scanTotals(rows)
		return err
	})
	return totals, err
}
