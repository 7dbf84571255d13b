package fleet

import (
	"context"
	_ "embed"
	"errors"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

var (
	//go:embed schema.sql
	schemaSQL string
	//go:embed exchange.sql
	exchangeSQL string
)

const (
	shortTimeout = 3 * time.Second
	longTimeout  = 5 * time.Minute // for work that goes through every call, such as a new zone
)

// lockSQL puts the writers of all machines in one order.
const lockSQL = "SELECT pg_advisory_xact_lock(-7165074649429406323)"

// beginSQL starts a transaction that sees what the lock's last owner wrote, whatever the server's default is.
const beginSQL = "BEGIN ISOLATION LEVEL READ COMMITTED"

// limitsSQL has the server end a transaction whose machine has vanished, and with it the lock.
const limitsSQL = `SELECT set_config('idle_in_transaction_session_timeout', '10s', true),
	set_config('tcp_user_timeout', '10s', true)`

// PostgreSQL's error codes.
const (
	undefinedSchema   = "3F000"
	undefinedTable    = "42P01"
	undefinedFunction = "42883"
)

// database is a machine's connection, which is made when it is needed.
type database struct {
	member membership
	conn   *pgx.Conn
}

func (db *database) close() {
	if db.conn != nil {
		db.conn.Close(context.Background())
		db.conn = nil
	}
}

// do runs work, which must be safe to repeat: a connection that has died while idle is replaced once.
// Any failure ends the connection, and so any transaction.
func (db *database) do(ctx context.Context, timeout time.Duration, work func(context.Context) error) (err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	for {
		reused := db.conn != nil
		if !reused {
			if err := db.connect(ctx); err != nil {
				return err
			}
		}
		if err = work(ctx); err == nil {
			return nil
		}
		died := db.conn.IsClosed()
		if db.close(); !reused || !died {
			return err
		}
	}
}

func (db *database) connect(ctx context.Context) error {
	config, err := db.member.config()
	if err != nil {
		return err
	}
	config.DefaultQueryExecMode = pgx.QueryExecModeExec // A pool may not keep prepared statements.
	ctx, cancel := context.WithTimeout(ctx, shortTimeout)
	defer cancel()
	db.conn, err = pgx.ConnectConfig(ctx, config)
	return err
}

// migrate makes the schema, or brings that of an earlier release up to date.
func (db *database) migrate(ctx context.Context) error {
	return db.do(ctx, longTimeout, func(ctx context.Context) error {
		_, err := db.conn.Exec(ctx, beginSQL+"; "+limitsSQL+"; "+lockSQL+"; SET LOCAL search_path = cost_sentinel")
		if err != nil {
			return err
		}
		var hasSchema, isCurrent bool
		err = db.conn.QueryRow(ctx, `SELECT to_regnamespace('cost_sentinel') IS NOT NULL,
			to_regproc('cost_sentinel.exchange') IS NOT NULL`).Scan(&hasSchema, &isCurrent)
		if err != nil {
			return err
		}
		var script string
		if !hasSchema { // Otherwise an administrator may have made it, and we may lack the right to.
			script = "CREATE SCHEMA cost_sentinel;"
		}
		if !isCurrent {
			script += schemaSQL + exchangeSQL
		}
		_, err = db.conn.Exec(ctx, script+"COMMIT")
		return err
	})
}

func hasCode(err error, code string) bool {
	problem, fromServer := errors.AsType[*pgconn.PgError](err)
	return fromServer && problem.Code == code
}

// explain turns the driver's error into one line for the user.
func explain(err error) error {
	problem, fromServer := errors.AsType[*pgconn.PgError](err)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, context.DeadlineExceeded):
		return errors.New("the database did not answer in time")
	case hasCode(err, undefinedSchema) || hasCode(err, undefinedTable):
		return errors.New("the database has lost its tables; restore it, or run `cost-sentinel fleet join` again")
	case fromServer:
		return errors.New(problem.Message)
	}
	attempts := strings.Split(err.Error(), "\n\t") // The driver tries with TLS and without.
	return errors.New(attempts[len(attempts)-1])
}
