// Package store keeps one profile's sessions, calls and receipts in a SQLite file. All SQL for that file is here.
package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"hermes-tools/zambo-receipts/internal/rawjson"
)

// These files lie in the data folder.
const (
	databaseFile = "receipts.db"
	// AuthFile holds the install's handles for Zambo. Hermes leaves files of this name out of a profile's export.
	AuthFile = "auth.json"
	// SenderLock is held by whoever sends to Zambo, in this release and in release 0.1.0.
	SenderLock = "sender.lock"
)

// Store is one connection to a profile's database. It is not safe for concurrent use.
type Store struct {
	dir           string
	file          os.FileInfo
	db            *sql.DB
	conn          *sql.Conn
	inTransaction bool
	// failure is the first error of a statement in the current transaction, after which no further one runs. SQLite may
	// have rolled back because of that error, and would then commit each later statement by itself.
	failure error
}

// Path returns the path of a file in the data folder.
func (s *Store) Path(name ...string) string { return filepath.Join(s.dir, filepath.Join(name...)) }

// Update runs change in a transaction, which is rolled back if change fails. Inside another Update, change becomes
// part of that one's transaction.
func (s *Store) Update(change func() error) error {
	if s.inTransaction {
		return change()
	}
	if err := s.exec("BEGIN IMMEDIATE"); err != nil {
		return err
	}
	s.inTransaction = true
	committed := false
	defer func() {
		s.inTransaction, s.failure = false, nil
		if !committed {
			_ = s.exec("ROLLBACK") // SQLite may have rolled back already.
		}
	}()
	if err := change(); err != nil {
		return err
	}
	err := s.exec("COMMIT")
	committed = err == nil
	return err
}

// Sync makes what is stored outlast a power cut, as far as it can without waiting for other processes.
func (s *Store) Sync() { _ = s.exec("PRAGMA wal_checkpoint(PASSIVE)") }

const checkpointTimeout = 30 * time.Second

// checkpoint moves the write-ahead log into the database, syncs that, and empties the log.
func (s *Store) checkpoint() error {
	// SQLite waits for readers and writers, but gives up at once if another process is in a checkpoint of its own.
	// A running hook begins one as soon as it finds the log long, which is just when we need ours.
	for deadline := time.Now().Add(checkpointTimeout); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		var busy bool
		if err := s.get("PRAGMA wal_checkpoint(TRUNCATE)", nil, &busy, new(int), new(int)); err != nil || !busy {
			return err
		}
	}
	return s.wrap(errors.New("another program is reading it, so its write-ahead log could not be emptied"))
}

func (s *Store) exec(statement string, args ...any) error {
	return s.run(func() error {
		_, err := s.conn.ExecContext(context.Background(), statement, args...)
		return err
	})
}

// get reads a query's first row. If there is none, it leaves into as it is.
func (s *Store) get(query string, args []any, into ...any) error {
	return s.run(func() error { return s.conn.QueryRowContext(context.Background(), query, args...).Scan(into...) })
}

func (s *Store) run(statement func() error) error {
	if s.failure != nil {
		return s.failure
	}
	err := statement()
	if err == nil || errors.Is(err, sql.ErrNoRows) {
		return nil
	}
	if s.inTransaction {
		s.failure = s.wrap(err)
	}
	return s.wrap(err)
}

// rows yields a query's rows. The function fields returns pointers into a T, in the order of the query's columns.
func rows[T any](s *Store, fields func(*T) []any, query string, args ...any) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var row, zero T
		result, err := s.conn.QueryContext(context.Background(), query, args...)
		if err != nil {
			yield(zero, s.wrap(err))
			return
		}
		defer result.Close()
		for into := fields(&row); result.Next(); row = zero {
			if err := result.Scan(into...); !yield(row, s.wrap(err)) || err != nil {
				return
			}
		}
		if err := result.Err(); err != nil {
			yield(zero, s.wrap(err))
		}
	}
}

// all is rows for a result that fits in memory.
func all[T any](s *Store, fields func(*T) []any, query string, args ...any) (list []T, err error) {
	for row, err := range rows(s, fields, query, args...) {
		if err != nil {
			return nil, err
		}
		list = append(list, row)
	}
	return list, nil
}

// asJSON stores a value as JSON text.
type asJSON struct{ value any }

func (j asJSON) Value() (driver.Value, error) {
	data, err := json.Marshal(j.value, rawjson.Lenient)
	return string(data), err
}

func (j asJSON) Scan(column any) error {
	text, _ := column.(string)
	return json.Unmarshal([]byte(text), j.value)
}

// asMillis stores a time as milliseconds since 1970. It reads 0 and NULL as the zero time.
type asMillis struct{ time *time.Time }

func (m asMillis) Value() (driver.Value, error) { return m.time.UnixMilli(), nil }

func (m asMillis) Scan(column any) error {
	if ms, _ := column.(int64); ms != 0 {
		*m.time = time.UnixMilli(ms).UTC()
	}
	return nil
}

// databaseError is an error of SQLite, or of decoding one of its values.
type databaseError struct {
	path string
	err  error
}

func (e *databaseError) Error() string {
	if cause := e.err.Error(); strings.Contains(cause, "malformed") || strings.Contains(cause, "not a database") {
		return fmt.Sprintf("%s is damaged (%s); restore it with `hermes import`, or move it aside to start a new one "+
			"with the same key. New calls wait in pending/ until then", e.path, cause)
	}
	return fmt.Sprintf("%s: %v", e.path, e.err)
}

func (s *Store) wrap(err error) error {
	if err == nil {
		return nil
	}
	return &databaseError{s.Path(databaseFile), err}
}

// IsUnavailable reports whether err comes from the database's own state, such as a lock, a full disk or a damaged
// file. Any other error concerns only the row that was being read or written, so trying again would not help.
func IsUnavailable(err error) bool {
	failure, ok := errors.AsType[*databaseError](err)
	return ok && !concernsOneRow(failure.err)
}
