// Package store keeps one profile's sessions, calls and receipts in a SQLite file. All SQL for that file is here.
package store

import (
	"cmp"
	"context"
	"database/sql"
	_ "embed"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	_ "github.com/mattn/go-sqlite3"

	"hermes-tools/zambo-receipts/internal/disk"
)

//go:embed schema.sql
var schema string

const (
	fileName = "receipts.db"
	version  = 1
	options  = "?_busy_timeout=10000&_synchronous=NORMAL&_mutex=no&_stmt_cache_size=32"
)

// Store is one connection to a profile's database. It is not safe for concurrent use.
type Store struct {
	dir  string
	file os.FileInfo
	db   *sql.DB
	conn *sql.Conn
}

// Open opens the database in dir, and makes both if need be. It moves the files of release 0.1.0 into it.
// A process must have only one Store for a folder, because reading the file's header drops SQLite's locks on it.
func Open(dir string) (*Store, error) {
	s := &Store{dir: dir}
	err := s.open()
	if err == nil {
		err = s.migrate()
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Empty returns a store in memory, so that looking at an unused profile makes no files.
func Empty(dir string) (*Store, error) {
	s := &Store{dir: dir}
	if err := s.connect(":memory:"); err != nil {
		return nil, err
	}
	return s, s.exec(schema)
}

func (s *Store) open() error {
	path := s.Path(fileName)
	unused, err := s.isUnused()
	if unused {
		if err := os.MkdirAll(s.dir, 0o700); err != nil {
			return err
		}
		unlock, lockErr := disk.Lock(s.Path("setup.lock"))
		if lockErr != nil {
			return lockErr
		}
		defer unlock()
		unused, err = s.isUnused()
	}
	if unused {
		// A write-ahead log that lies here belongs to another file, and SQLite would replay it into this one.
		file, createErr := os.OpenFile(path, os.O_CREATE, disk.Private)
		err = errors.Join(createErr, file.Close(), os.RemoveAll(path+"-wal"), os.RemoveAll(path+"-shm"),
			os.Chmod(path, disk.Private), os.Chmod(s.dir, 0o700))
	}
	if err != nil {
		return err
	}
	if s.file, err = os.Stat(path); err != nil {
		return err
	}
	if err := s.connect("file:" + (&url.URL{Path: filepath.ToSlash(path)}).EscapedPath() + options); err != nil {
		return err
	}
	var found int
	switch err := s.get("PRAGMA user_version", nil, &found); {
	case err != nil:
		return err
	case found > version:
		return fmt.Errorf("%s has version %d, which needs a newer zambo-receipts", path, found)
	case found == 0:
		return s.exec("BEGIN;" + schema + "COMMIT; PRAGMA journal_mode = WAL")
	case unused: // A page that was waiting at the time of the backup may have been made since.
		return s.exec(`UPDATE receipts SET publication = json_set(publication, '$.page', 'unknown')
				WHERE waiting AND publication ->> 'page' = 'waiting';
			PRAGMA schema_version = 2; PRAGMA journal_mode = WAL; PRAGMA wal_checkpoint(TRUNCATE)`)
	}
	return nil
}

// isUnused reports whether the file is missing, half made, or a backup that we have not opened since it was restored.
// SQLite's backup, which `hermes backup` uses, sets the schema counter of its copy to 1, and ours is always higher.
func (s *Store) isUnused() (bool, error) {
	file, err := os.Open(s.Path(fileName))
	if err != nil {
		return errors.Is(err, fs.ErrNotExist), err
	}
	defer file.Close()
	const journalMode, wal, schemaCounter = 18, 2, 40 // See https://sqlite.org/fileformat.html.
	header := make([]byte, 100)
	if n, _ := file.Read(header); n > 0 && !strings.HasPrefix(string(header), "SQLite format 3\x00") {
		return false, s.wrap(errors.New("file is not a database"))
	}
	return header[journalMode] != wal || binary.BigEndian.Uint32(header[schemaCounter:]) <= 1, nil
}

func (s *Store) connect(source string) (err error) {
	if s.db, err = sql.Open("sqlite3", source); err == nil {
		s.conn, err = s.db.Conn(context.Background())
	}
	return s.wrap(err)
}

// Close closes the database.
func (s *Store) Close() {
	if s.conn != nil {
		s.conn.Close()
	}
	if s.db != nil {
		s.db.Close()
	}
}

// Replaced reports whether the file has been moved away, or restored from a backup, since it was opened.
func (s *Store) Replaced() bool {
	now, err := os.Stat(s.Path(fileName))
	return err != nil || !os.SameFile(now, s.file)
}

// Path returns the path of a file in the data folder.
func (s *Store) Path(name ...string) string { return filepath.Join(s.dir, filepath.Join(name...)) }

// Update runs change in one transaction, which is rolled back if change fails.
func (s *Store) Update(change func() error) error {
	if err := s.exec("BEGIN IMMEDIATE"); err != nil {
		return err
	}
	err := change()
	if err == nil {
		err = s.exec("COMMIT")
	}
	if err != nil {
		_ = s.exec("ROLLBACK") // SQLite may have done so already.
	}
	return err
}

func (s *Store) exec(statement string, args ...any) error {
	_, err := s.conn.ExecContext(context.Background(), statement, args...)
	return s.wrap(err)
}

// get reads a query's first row, and leaves into as it is if there is none.
func (s *Store) get(query string, args []any, into ...any) error {
	err := s.conn.QueryRowContext(context.Background(), query, args...).Scan(into...)
	if errors.Is(err, sql.ErrNoRows) {
		return nil
	}
	return s.wrap(err)
}

// rows yields a query's rows. The columns function names the fields of a T in the order of the query's columns.
func rows[T any](s *Store, columns func(*T) []any, query string, args ...any) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var row, zero T
		result, err := s.conn.QueryContext(context.Background(), query, args...)
		if err == nil {
			defer result.Close()
			for into := columns(&row); err == nil && result.Next(); row = zero {
				if err = result.Scan(into...); err == nil && !yield(row, nil) {
					return
				}
			}
			err = errors.Join(err, result.Err())
		}
		if err != nil {
			yield(zero, s.wrap(err))
		}
	}
}

// all is rows for a result that fits in memory.
func all[T any](s *Store, columns func(*T) []any, query string, args ...any) (list []T, err error) {
	for row, err := range rows(s, columns, query, args...) {
		if err != nil {
			return nil, err
		}
		list = append(list, row)
	}
	return list, nil
}

// Meta reads a value of the whole profile, and leaves into as it is if there is none.
func (s *Store) Meta(name string, into any) error {
	return s.get("SELECT value FROM meta WHERE name = ?", []any{name}, asJSON{into})
}

// SetMeta stores a value of the whole profile.
func (s *Store) SetMeta(name string, value any) error {
	return s.exec("INSERT OR REPLACE INTO meta VALUES (?, ?)", name, asJSON{value})
}

// Compact leaves nothing of deleted rows in the database's free pages or its write-ahead log.
func (s *Store) Compact() error { return cmp.Or(s.exec("VACUUM"), s.checkpoint()) }

// checkpoint moves the write-ahead log into the database, syncs that, and empties the log.
func (s *Store) checkpoint() error {
	var busy bool
	err := s.get("PRAGMA wal_checkpoint(TRUNCATE)", nil, &busy, new(int), new(int))
	if err == nil && busy {
		err = s.wrap(errors.New("another program is reading it, so its write-ahead log could not be emptied"))
	}
	return err
}

// Sync makes what is stored outlast a power cut, as far as it can without waiting for anyone.
func (s *Store) Sync() { _ = s.exec("PRAGMA wal_checkpoint(PASSIVE)") }
