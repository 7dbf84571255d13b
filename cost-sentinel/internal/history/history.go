// Package history reads what Hermes itself keeps about a profile's sessions.
//
// state.db is Hermes's private format, and no other package knows its shape. It is opened
// read-only, the ledger works without it, and the text of a message is never read.
package history

import (
	"database/sql"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	_ "github.com/mattn/go-sqlite3" // registers the driver

	"hermes-tools/shared/hermes"
)

// DB is a profile's state.db.
type DB struct{ sql *sql.DB }

// Path returns where a profile's state.db is.
func Path(home hermes.Home) string { return filepath.Join(home.Dir, "state.db") }

// Open opens a profile's state.db. It returns nil, and no error, if there is none.
func Open(home hermes.Home) (*DB, error) {
	if _, err := os.Stat(Path(home)); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	path := url.URL{Path: filepath.ToSlash(Path(home))}
	db, err := sql.Open("sqlite3", "file:"+path.EscapedPath()+"?mode=ro&_busy_timeout=1000&_mutex=no")
	if err != nil {
		return nil, err
	}
	return &DB{db}, nil
}

// Close closes the file.
func (db *DB) Close() { db.sql.Close() }

// column returns the values of a query that has one column.
func column[T any](db *DB, query string, args ...any) (values []T, err error) {
	rows, err := db.sql.Query(query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() && err == nil {
		var value T
		err = rows.Scan(&value)
		values = append(values, value)
	}
	return values, errors.Join(err, rows.Err())
}
