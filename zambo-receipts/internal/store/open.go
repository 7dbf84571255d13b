package store

import (
	"context"
	"database/sql"
	_ "embed"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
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
	schemaVersion = 1
	options       = "?_busy_timeout=10000&_synchronous=NORMAL&_secure_delete=on&_mutex=no&_stmt_cache_size=32"
)

// Open opens the database in dir, making both if need be, and migrates the files of release 0.1.0 into it.
// A process must have only one Store for a folder, because reading the file's header drops SQLite's locks on it.
func Open(dir string) (*Store, error) {
	s := &Store{dir: dir}
	isNew, err := s.isNewFile()
	if isNew || err == nil && !disk.Exists(s.Path(AuthFile)) {
		err = s.setUp()
	} else if err == nil {
		_, err = s.connectToFile()
	}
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
	now, err := os.Stat(s.Path(databaseFile))
	return err != nil || !os.SameFile(now, s.file)
}

// isNewFile reports whether the database is missing, half made, or restored from a backup and not opened since.
// SQLite's backup, which `hermes backup` uses, sets the schema cookie of its copy to 1, and ours is always higher.
func (s *Store) isNewFile() (bool, error) {
	file, err := os.Open(s.Path(databaseFile))
	if errors.Is(err, fs.ErrNotExist) {
		return true, nil
	} else if err != nil {
		return false, err
	}
	defer file.Close()
	const journalModeOffset, walMode, schemaCookieOffset = 18, 2, 40 // See https://sqlite.org/fileformat.html.
	header := make([]byte, 100)
	if n, _ := file.Read(header); n > 0 && !strings.HasPrefix(string(header), "SQLite format 3\x00") {
		return false, s.wrap(errors.New("file is not a database"))
	}
	return header[journalModeOffset] != walMode || binary.BigEndian.Uint32(header[schemaCookieOffset:]) <= 1, nil
}

// setUp connects to a database that is new, restored from a backup, or imported from a profile's export.
func (s *Store) setUp() error {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	unlock, err := disk.Lock(s.Path("setup.lock"))
	if err != nil {
		return err
	}
	defer unlock()
	isNew, err := s.isNewFile() // Another process may have done the work while we waited for the lock.
	if isNew {
		// A write-ahead log that lies here belongs to another file, and SQLite would replay it into this one.
		path := s.Path(databaseFile)
		file, createErr := os.OpenFile(path, os.O_CREATE, disk.Private)
		err = errors.Join(createErr, file.Close(), os.RemoveAll(path+"-wal"), os.RemoveAll(path+"-shm"),
			os.Chmod(path, disk.Private), os.Chmod(s.dir, 0o700))
	}
	if err != nil {
		return err
	}
	version, err := s.connectToFile()
	if err == nil && version == 0 {
		err = s.exec("BEGIN;" + schema + "COMMIT; PRAGMA journal_mode = WAL")
	} else if err == nil && isNew { // A page that was waiting at the time of the backup may have been made since.
		err = s.exec(setWaitingPages+"; PRAGMA schema_version = 2; PRAGMA journal_mode = WAL;"+
			"PRAGMA wal_checkpoint(TRUNCATE)", PageUnknown)
	}
	if err != nil || disk.Exists(s.Path(AuthFile)) {
		return err
	}
	// An export leaves out AuthFile. It is for the profile that was exported to send what was waiting at the time.
	if err := s.CancelOutbox(); err != nil {
		return err
	}
	return disk.Write(s.Path(AuthFile), []byte("{}"))
}

// connectToFile connects to the database's file, and returns the version of its schema.
func (s *Store) connectToFile() (version int, err error) {
	path := s.Path(databaseFile)
	if s.file, err = os.Stat(path); err != nil {
		return 0, err
	}
	if err := s.connect("file:" + (&url.URL{Path: filepath.ToSlash(path)}).EscapedPath() + options); err != nil {
		return 0, err
	}
	if err = s.get("PRAGMA user_version", nil, &version); version > schemaVersion {
		err = fmt.Errorf("%s has version %d, which needs a newer zambo-receipts", path, version)
	}
	return version, err
}

func (s *Store) connect(source string) (err error) {
	if s.db, err = sql.Open("sqlite3", source); err == nil {
		s.conn, err = s.db.Conn(context.Background())
	}
	return s.wrap(err)
}
