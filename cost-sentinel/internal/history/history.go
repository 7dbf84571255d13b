// Package history reads what Hermes itself keeps about a profile's sessions.
//
// state.db is Hermes's private format, and no other package knows its shape. It is opened
// read-only, its columns are checked before use, and the text of a message is never read.
package history

import (
	"database/sql"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	_ "github.com/mattn/go-sqlite3" // registers the driver

	"hermes-tools/shared/hermes"
)

// DB is a profile's state.db.
type DB struct{ sql *sql.DB }

// Path returns where a profile's state.db is.
func Path(home hermes.Home) string { return filepath.Join(home.Dir, "state.db") }

// Open returns nil, and no error, for a profile that has no state.db.
func Open(home hermes.Home) (*DB, error) {
	if _, err := os.Stat(Path(home)); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	path := url.URL{Path: filepath.ToSlash(Path(home))}
	db, err := sql.Open("sqlite3", "file:"+path.EscapedPath()+"?mode=ro&_busy_timeout=1000&_mutex=no")
	if err != nil {
		return nil, err
	}
	// A damaged or locked file has to fail here, or has would take it for one of another shape.
	if _, err := db.Exec("SELECT count(*) FROM sqlite_schema"); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return &DB{db}, nil
}

// Close closes the file.
func (db *DB) Close() { db.sql.Close() }

// has reports whether a table has all the given columns.
func (db *DB) has(table string, columns ...string) bool {
	_, err := db.sql.Exec("SELECT " + strings.Join(columns, ", ") + " FROM " + table + " LIMIT 0")
	return err == nil
}
