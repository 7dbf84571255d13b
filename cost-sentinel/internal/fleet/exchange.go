package fleet

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"hermes-tools/cost-sentinel/internal/budget"
)

// News is what a machine leaves in the database.
type News struct {
	Calls       []budget.Call // all that its ledger wrote after revision From, up to To
	From, To    int64
	Changes     []budget.Change
	Holds       []budget.Hold // all of this process's
	Asking      string        // the model of the last hold, which grows to its recent cost anywhere; or empty
	KnownBefore int64         // the Revision of the last Reply that was stored
}

// Reply is what the database then holds.
type Reply struct {
	Revision int64
	Joined   float64         // when this machine first did
	Pushed   int64           // where the next News has to start
	Totals   []budget.Total  // other machines' that have changed, but for those by session
	Changes  []budget.Change // everyone's, oldest first
	Holds    []budget.Hold   // everyone's
}

// Exchange takes one round trip, and is one transaction. Repeating it does no harm.
func (c *Client) Exchange(ctx context.Context, news News) (reply Reply, err error) {
	err = c.do(ctx, func() error {
		reply = Reply{}
		batch := &pgx.Batch{}
		batch.Queue(lock)
		batch.Queue(checkFormat)
		c.queueCalls(batch, news)
		for _, change := range news.Changes {
			c.queueChange(batch, change)
		}
		c.queueHolds(batch, news)
		c.queueReply(batch, news.KnownBefore, &reply)
		return c.conn.SendBatch(ctx, batch).Close()
	})
	return reply, err
}

func (c *Client) queueCalls(batch *pgx.Batch, news News) {
	if news.To == news.From {
		return
	}
	// Two processes of a machine can arrive out of order, and another machine's reset is for good.
	batch.Queue(`INSERT INTO calls SELECT $1, $2, * FROM `+unnestCalls+`
		ON CONFLICT (machine, event_id) DO UPDATE SET (pushed, profile, root_session, cost_nano_usd, class, cost_status, cost_source, void) =
			($2, excluded.profile, excluded.root_session, excluded.cost_nano_usd, excluded.class, excluded.cost_status, excluded.cost_source,
			calls.void OR excluded.void)
		WHERE calls.pushed < $2`, append([]any{c.Machine, news.To}, callArrays(news.Calls)...)...)
	batch.Queue("UPDATE machines SET pushed = $3 WHERE name = $1 AND pushed BETWEEN $2 AND $3", c.Machine, news.From, news.To)
}

// queueChange records a change and, if it is new, does to the stored calls what their machines will do to theirs.
func (c *Client) queueChange(batch *pgx.Batch, change budget.Change) {
	const noted = `WITH noted AS (INSERT INTO changes VALUES (next_revision(), $1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING RETURNING id) `
	values := []any{change.ID, change.Seconds, c.Machine, change.Profile, change.Key, change.Value}
	batch.Queue("SELECT set_config('synchronous_commit', 'on', true)") // unlike a call, it is sent only once
	reset := budget.ParseReset(change.Value)
	switch {
	case change.Key == budget.KeyZone:
		starts, offsets := zoneOffsets(change.Value)
		batch.Queue(noted+"SELECT set_zone($7, $8) FROM noted", append(values, starts, offsets)...)
	case change.Key == budget.KeyReset && reset.Profile == "":
		batch.Queue(noted+`UPDATE calls SET void = true FROM noted
			WHERE machine = ANY (ARRAY (SELECT name FROM machines)) AND ts BETWEEN $7 AND $8 AND kind <> 'error' AND NOT void`,
			append(values, reset.From, reset.Until)...)
	default:
		batch.Queue(noted+"SELECT FROM noted", values...)
	}
}

// zoneOffsets returns a zone's offsets from UTC in seconds, each with the time from which it applies.
func zoneOffsets(name string) (starts []float64, offsets []int) {
	zone, err := time.LoadLocation(name)
	if err != nil {
		zone = time.UTC // a ledger takes no such name
	}
	for t := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC).In(zone); t.Year() < 2100; {
		if _, offset := t.Zone(); len(offsets) == 0 || offset != offsets[len(offsets)-1] {
			starts, offsets = append(starts, budget.Seconds(t)), append(offsets, offset)
		}
		_, end := t.ZoneBounds()
		if end.IsZero() {
			break
		} else if !end.After(t) { // as happens on the last day of a leap year
			end = t.Add(24 * time.Hour)
		}
		t = end
	}
	return starts, offsets
}

func (c *Client) queueHolds(batch *pgx.Batch, news News) {
	ids, amounts := make([]string, len(news.Holds)), make([]int64, len(news.Holds))
	for i, hold := range news.Holds {
		ids[i], amounts[i] = hold.ID, int64(hold.Amount)
	}
	batch.Queue(`WITH ended AS (DELETE FROM holds WHERE holder = $1 AND id <> ALL ($3) OR expires < now())
		INSERT INTO holds SELECT $1, $2, h.id, greatest(h.amount, CASE WHEN h.n = cardinality($3) AND $5 <> '' THEN
			(SELECT max(cost_nano_usd) FROM (SELECT cost_nano_usd FROM calls
				WHERE lower(model) = lower($5) AND kind <> 'error' ORDER BY ts DESC LIMIT $6) recent)
			END), now() + $7
		FROM unnest($3::text[], $4::bigint[]) WITH ORDINALITY h (id, amount, n)
		WHERE h.id NOT IN (SELECT id FROM holds WHERE holder = $1)`,
		c.holder, c.Machine, ids, amounts, news.Asking, budget.RecentCalls, budget.MaxHold)
}

func (c *Client) queueReply(batch *pgx.Batch, known int64, reply *Reply) {
	batch.Queue("SELECT revision, joined, pushed FROM head, machines WHERE name = $1 AND id = $2", c.Machine, c.ID).
		QueryRow(func(row pgx.Row) error { return row.Scan(&reply.Revision, &reply.Joined, &reply.Pushed) })
	batch.Queue(selectTotals+"dimension <> 'session' AND revision > $2", c.Machine, known).
		Query(func(rows pgx.Rows) (err error) { reply.Totals, err = scanTotals(rows); return })
	batch.Queue(`SELECT id, ts, CASE WHEN machine = $1 THEN '' ELSE machine END, profile, key, value
		FROM changes WHERE revision > $2 ORDER BY revision`, c.Machine, known).
		Query(func(rows pgx.Rows) (err error) {
			reply.Changes, err = pgx.CollectRows(rows, pgx.RowToStructByPos[budget.Change])
			return
		})
	batch.Queue(`SELECT DISTINCT ON (machine, id) id, amount_nano_usd, CASE WHEN machine = $1 THEN '' ELSE machine END FROM holds
		WHERE holder = $2 OR NOT pg_try_advisory_xact_lock_shared(holder)`, c.Machine, c.holder).
		Query(func(rows pgx.Rows) (err error) {
			reply.Holds, err = pgx.CollectRows(rows, pgx.RowToStructByPos[budget.Hold])
			return
		})
}
