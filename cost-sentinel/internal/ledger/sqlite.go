package ledger

import (
	"context"
	"database/sql"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/mattn/go-sqlite3"
)

// database is one connection to one SQLite file.
type database struct {
	path        string
	info        os.FileInfo // info tells whether the path still leads to this file.
	busyTimeout time.Duration
	pool        *sql.DB
	conn        *sql.Conn
}

func openDatabase(path string, busyTimeout time.Duration) (db *database, err error) {
	db = &database{path: path, busyTimeout: busyTimeout}
	if db.info, err = prepareFile(path); err != nil {
		return nil, fileError(path, err)
	}
	name := fmt.Sprintf("file:%s?_busy_timeout=%d&_synchronous=NORMAL&_mutex=no&_stmt_cache_size=64&_cache_size=-65536",
		(&url.URL{Path: filepath.ToSlash(path)}).EscapedPath(), busyTimeout.Milliseconds())
	if db.pool, err = sql.Open("sqlite3", name); err != nil {
		return nil, err
	}
	if db.conn, err = db.pool.Conn(context.Background()); err != nil {
		db.pool.Close()
		return nil, fileError(path, err)
	}
	return db, nil
}

// prepareFile makes sure that a private file is at path, and refuses one that is not a database. SQLite would not
// notice that while a write-ahead log holds the first page, and would write to the file.
//
// This process must not have the file open in SQLite, whose locks the system drops when any handle is closed.
func prepareFile(path string) (os.FileInfo, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	const magic = "SQLite format 3\x00"
	head := make([]byte, len(magic))
	if n, _ := file.Read(head); n > 0 && string(head) != magic {
		return nil, sqlite3.Error{Code: sqlite3.ErrNotADB}
	}
	info, err := file.Stat()
	if err == nil && info.Mode().Perm()&0o077 != 0 {
		// The Python plugin and `hermes import` leave files that others can read. They work even if they are not ours.
		for _, suffix := range []string{"", "-wal", "-shm"} {
			_ = os.Chmod(path+suffix, 0o600)
		}
		_ = os.Chmod(filepath.Dir(path), 0o700)
	}
	return info, err
}

// moved reports whether a path no longer leads to the file that was opened.
func moved(path string, opened os.FileInfo) bool {
	info, err := os.Stat(path)
	return err != nil || !os.SameFile(info, opened)
}

// close ends the connection. The last one to end folds the write-ahead log into the file and deletes the log.
func (db *database) close() {
	db.conn.Close()
	db.pool.Close()
}

// transact runs work in one transaction. It does not use sql.Tx, which starts a goroutine for every query.
func (db *database) transact(work func(*statements)) error {
	s := db.statements()
	s.exec("BEGIN")
	work(s)
	s.exec("COMMIT")
	if s.err != nil {
		db.statements().exec("ROLLBACK") // This fails if SQLite has rolled back already.
	}
	return fileError(db.path, s.err)
}

// execUnlessBusy runs a statement that nothing depends on, and hardly waits for a lock.
func (db *database) execUnlessBusy(query string, args ...any) error {
	s := db.statements()
	s.exec("PRAGMA busy_timeout = 20")
	s.exec(query, args...)
	db.statements().exec(fmt.Sprint("PRAGMA busy_timeout = ", db.busyTimeout.Milliseconds()))
	return s.err
}

// statements runs SQL until the first error, which it keeps. Later statements do nothing.
type statements struct {
	conn *sql.Conn
	err  error
}

func (db *database) statements() *statements { return &statements{conn: db.conn} }

// Err returns the first error, if there was one.
func (s *statements) Err() error { return s.err }

// Fail makes the transaction roll back with err, unless that is nil.
func (s *statements) Fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

// exec runs a statement and returns the number of rows that it changed.
func (s *statements) exec(query string, args ...any) (changed int64) {
	if s.err != nil {
		return 0
	}
	var result sql.Result
	if result, s.err = s.conn.ExecContext(context.Background(), query, args...); s.err == nil {
		changed, s.err = result.RowsAffected()
	}
	return changed
}

// each scans every row of a query into the given pointers, and then calls row.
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
	s.Fail(rows.Err())
}

// one is each for a query with at most one row. It reports whether there was one.
func (s *statements) one(query string, args []any, into ...any) (found bool) {
	s.each(query, args, into, func() { found = true })
	return found
}

// exists reports whether a query has a row.
func (s *statements) exists(query string, args ...any) (found bool) {
	s.one("SELECT EXISTS ("+query+")", args, &found)
	return found
}

// list returns the value that item has after each row is scanned. The pointers in into have to point into item.
func list[T any](s *statements, item *T, into []any, query string, args ...any) (items []T) {
	s.each(query, args, into, func() { items = append(items, *item) })
	return items
}
