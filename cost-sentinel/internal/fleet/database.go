package fleet

import (
	"context"
	_ "embed"
	"errors"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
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
	longTimeout  = 5 * time.Minute // longTimeout is for work that goes through every call, such as a new zone.
)

// These are error codes of PostgreSQL.
const (
	undefinedSchema   = "3F000"
	undefinedFunction = "42883"
)

// database is a machine's connection, which is made when it is needed.
type database struct {
	ctx     context.Context
	member  membership
	address string // address is where the database is, without the password.
	conn    *pgx.Conn
}

func (db *database) close() {
	if db.conn != nil {
		db.conn.Close(db.ctx)
		db.conn = nil
	}
}

// query runs a statement that is safe to repeat, and decodes each row from JSON. It takes one round trip.
func query[T any](db *database, timeout time.Duration, sql string, args ...any) (answer []T, err error) {
	reused := db.conn != nil
	if !reused {
		if err := db.connect(); err != nil {
			return nil, err
		}
	}
	ctx, cancel := context.WithTimeout(db.ctx, timeout)
	defer cancel()
	rows, _ := db.conn.Query(ctx, sql, args...) // The rows carry the error.
	answer, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (value T, err error) {
		err = json.Unmarshal(row.RawValues()[0], &value, json.RejectUnknownMembers(true))
		return value, err
	})
	if db.conn.IsClosed() {
		db.conn = nil
		if reused && ctx.Err() == nil { // The connection died while it was idle.
			return query[T](db, timeout, sql, args...)
		}
	}
	return answer, err
}

func (db *database) connect() error {
	config, err := db.member.config()
	if err != nil {
		return err
	}
	config.DefaultQueryExecMode = pgx.QueryExecModeExec // A pool may not keep prepared statements.
	ctx, cancel := context.WithTimeout(db.ctx, shortTimeout)
	defer cancel()
	db.conn, err = pgx.ConnectConfig(ctx, config)
	return err
}

// migrate makes the schema, or upgrades that of an earlier release.
func (db *database) migrate() error {
	ctx, cancel := context.WithTimeout(db.ctx, longTimeout)
	defer cancel()
	_, err := db.conn.Exec(ctx, schemaSQL+exchangeSQL)
	return err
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
	case hasCode(err, undefinedSchema):
		return errors.New("the database has lost its tables; restore it, or run `cost-sentinel fleet join` again")
	case fromServer:
		return errors.New(problem.Message)
	}
	attempts := strings.Split(err.Error(), "\n\t") // The driver tries with TLS and without.
	return errors.New(attempts[len(attempts)-1])
}
