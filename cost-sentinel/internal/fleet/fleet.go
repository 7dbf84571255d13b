// Package fleet shares calls, totals, holds and changes between machines through PostgreSQL.
//
// The database decides nothing. Each exchange takes one lock, leaves this machine's news and takes
// away the others', so the machine that asks last has seen everything that was admitted before.
package fleet

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

//go:embed schema.sql
var schema string

const (
	// checkFormat divides by zero in a newer format, which ends the transaction before it writes.
	checkFormat = "SELECT 1 / (version <= 1)::integer FROM head"
	// lock puts all writers in one order. Holders' locks have positive numbers.
	lock = "SELECT pg_advisory_xact_lock(-7165074649429406323)"
	// A commit does not wait for the disk: calls that the server loses are sent again. The keepalives
	// end the lock and the holds of a machine that has vanished. Every query has an index made for it.
	session = `SET search_path = cost_sentinel; SET synchronous_commit = off; SET default_transaction_isolation = 'read committed';
		SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3;
		SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off; SET jit = off; SELECT pg_advisory_lock(%d)`
)

var errNotJoined = errors.New("the database does not know this machine; run `cost-sentinel fleet join` again")

// Client is one machine's connection. It connects when it is needed, and is for one goroutine at a time.
type Client struct {
	Membership
	conn   *pgx.Conn
	holder int64
}

// Close drops the connection, and with it this process's holds.
func (c *Client) Close() {
	if c.conn != nil {
		c.conn.Close(context.Background())
		c.conn = nil
	}
}

func (c *Client) connect(ctx context.Context) error {
	config, err := c.config()
	if err != nil {
		return err
	}
	if c.conn, err = pgx.ConnectConfig(ctx, config); err != nil {
		return err
	}
	c.holder = rand.Int64()
	_, err = c.conn.Exec(ctx, fmt.Sprintf(session, c.holder))
	return err
}

// do runs work, which must be safe to repeat: a connection that has died while idle is replaced once.
func (c *Client) do(ctx context.Context, work func() error) (err error) {
	if c.conn != nil {
		if err = work(); err == nil || !c.conn.IsClosed() {
			return explain(err)
		}
		c.Close()
	}
	if err = c.connect(ctx); err != nil {
		c.Close()
		return explain(err)
	}
	return explain(work())
}

func explain(err error) error {
	problem, fromServer := errors.AsType[*pgconn.PgError](err)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, context.DeadlineExceeded):
		return errors.New("the database did not answer in time")
	case errors.Is(err, pgx.ErrNoRows) || fromServer && problem.Code == "42P01": // no such table
		return errNotJoined
	case fromServer && problem.Code == "22012": // see checkFormat
		return errors.New("the database has a format that is newer than this release knows; upgrade cost-sentinel")
	case fromServer:
		return errors.New(problem.Message)
	}
	lines := strings.Split(err.Error(), "\n\t") // one for each attempt, with TLS and without
	return errors.New(lines[len(lines)-1])
}

// Register makes the tables if need be and gives this machine its name there: the one that it had,
// else the one wanted, with a number if that is taken.
func (c *Client) Register(ctx context.Context, wanted string, now float64) error {
	return c.do(ctx, func() error {
		return pgx.BeginFunc(ctx, c.conn, func(tx pgx.Tx) error {
			if err := prepare(ctx, tx); err != nil {
				return err
			}
			for n, name := 2, wanted; ; n, name = n+1, fmt.Sprint(wanted, "-", n) {
				if _, err := tx.Exec(ctx, "INSERT INTO machines VALUES ($1, $2, $3) ON CONFLICT DO NOTHING", name, c.ID, now); err != nil {
					return err
				}
				err := tx.QueryRow(ctx, "SELECT name FROM machines WHERE id = $1", c.ID).Scan(&c.Machine)
				if !errors.Is(err, pgx.ErrNoRows) {
					return err
				}
			}
		})
	})
}

func prepare(ctx context.Context, tx pgx.Tx) error {
	if _, err := tx.Exec(ctx, "SET LOCAL synchronous_commit = on; "+lock); err != nil {
		return err
	}
	var hasSchema, hasTables bool
	if err := tx.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'cost_sentinel'),
		EXISTS (SELECT FROM pg_tables WHERE schemaname = 'cost_sentinel' AND tablename = 'head')`).Scan(&hasSchema, &hasTables); err != nil {
		return err
	}
	statements := checkFormat
	if !hasSchema {
		statements = "CREATE SCHEMA cost_sentinel; " + schema
	} else if !hasTables { // an administrator has made the schema for us
		statements = schema
	}
	_, err := tx.Exec(ctx, statements)
	return err
}
