package ledger

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"time"

	_ "github.com/mattn/go-sqlite3" // the driver
)

// patience is how long a transaction waits for a lock. The adapter gives the gate two seconds.
const patience = time.Second

// Error is a ledger file that cannot be used.
type Error struct {
	Path  string
	Cause Cause
	Err   error
}

// Cause is why a file cannot be used.
type Cause int

// The causes that call for different remedies.
const (
	Other Cause = iota
	Locked
	Damaged
)

func (e *Error) Error() string {
	switch e.Cause {
	case Locked:
		return e.Path + " is locked by another program"
	case Damaged:
		return fmt.Sprintf("%s is damaged and was left as it is (%v); move it aside with its -wal file: "+
			"its calls come back from the other ledgers, but the budget in fleet.db has to be set again", e.Path, e.Err)
	}
	return fmt.Sprintf("%s: %v", e.Path, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

// IsLocked reports whether err is about a lock, which may be gone at the next try.
func IsLocked(err error) bool {
	problem, ok := errors.AsType[*Error](err)
	return ok && problem.Cause == Locked
}

// blame names the file that err came from, unless err already names one.
func blame(path string, err error) error {
	if _, named := errors.AsType[*Error](err); named || err == nil {
		return err
	}
	return &Error{Path: path, Cause: causeOf(err), Err: err}
}

// file is one connection to one database.
type file struct {
	path string
	info os.FileInfo
	db   *sql.DB
	conn *sql.Conn
}

func openFile(path string) (*file, error) {
	info, err := prepareFile(path)
	if err != nil {
		return nil, blame(path, err)
	}
	// SQLite's own wait for a lock backs off to 100 ms, which starves a process among busy ones.
	const options = "?_busy_timeout=8&_synchronous=NORMAL&_mutex=no&_stmt_cache_size=48"
	db, err := sql.Open("sqlite3", "file:"+(&url.URL{Path: filepath.ToSlash(path)}).EscapedPath()+options)
	if err != nil {
		return nil, blame(path, err)
	}
	f := &file{path: path, info: info, db: db}
	if err := whileLocked(func() (err error) { f.conn, err = db.Conn(context.Background()); return }); err != nil {
		db.Close()
		return nil, blame(path, err)
	}
	return f, nil
}

// prepareFile makes a private, empty file where there is none, and refuses one that is no database.
// SQLite would not notice that while a write-ahead log holds the first page, and would write to it.
func prepareFile(path string) (os.FileInfo, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	f, err := os.OpenFile(path, os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	const magic = "SQLite format 3\x00"
	head := make([]byte, len(magic))
	if n, _ := f.Read(head); n > 0 && string(head) != magic {
		return nil, &Error{Path: path, Cause: Damaged, Err: errors.New("not a SQLite database")}
	}
	return f.Stat()
}

func (f *file) close() {
	f.conn.Close()
	f.db.Close()
}

// moved reports whether the path no longer leads to the open file.
func (f *file) moved() bool {
	info, err := os.Stat(f.path)
	return err != nil || !os.SameFile(info, f.info)
}

func whileLocked(try func() error) error {
	deadline := time.Now().Add(patience)
	for {
		err := try()
		if causeOf(err) != Locked || time.Now().After(deadline) {
			return err
		}
		time.Sleep(rand.N(time.Millisecond))
	}
}

// transact runs work in one transaction, and again from the start while the file is locked.
func (f *file) transact(begin string, work func(*statements)) error {
	return blame(f.path, whileLocked(func() error {
		s := &statements{conn: f.conn}
		if s.exec(begin); s.err == nil {
			work(s)
		}
		if s.exec("COMMIT"); s.err != nil {
			_, _ = f.conn.ExecContext(context.Background(), "ROLLBACK") // SQLite may have done it already
		}
		return s.err
	}))
}

// statements runs SQL until the first error, which it keeps; later statements do nothing.
type statements struct {
	conn *sql.Conn
	err  error
}

// exec returns the number of rows that the statement changed.
func (s *statements) exec(query string, args ...any) (changed int64) {
	if s.err != nil {
		return 0
	}
	result, err := s.conn.ExecContext(context.Background(), query, args...)
	if err == nil {
		changed, err = result.RowsAffected()
	}
	s.err = err
	return changed
}

// each scans every row of a query into the given pointers and calls row after it.
func (s *statements) each(query string, args, into []any, row func()) {
	if s.err != nil {
		return
	}
	rows, err := s.conn.QueryContext(context.Background(), query, args...)
	if err != nil {
		s.err = err
		return
	}
	defer rows.Close()
	for s.err == nil && rows.Next() {
		if s.err = rows.Scan(into...); s.err == nil {
			row()
		}
	}
	s.fail(rows.Err())
}

// one is each for a query with at most one row. It reports whether there was one.
func (s *statements) one(query string, args []any, into ...any) (found bool) {
	s.each(query, args, into, func() { found = true })
	return found
}

func (s *statements) fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

// list returns a copy of item for each row, which into has to scan into item.
func list[T any](s *statements, item *T, into []any, query string, args ...any) (items []T) {
	s.each(query, args, into, func() { items = append(items, *item) })
	return items
}
