package ledger

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/mattn/go-sqlite3"

	"hermes-tools/cost-sentinel/internal/budget"
)

// Bounds on the pages kept in memory and on the write-ahead log that stays on disk. Only a change
// to many calls at once, such as a migration, comes near them.
const (
	cacheKiB      = "65536"
	logLimitBytes = "16000000"
)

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
		remedy := "it is made anew from fleet.db"
		if filepath.Base(e.Path) == fleetFile {
			remedy = "the budget and the calls come back from their copies"
		}
		return fmt.Sprintf("%s is damaged and was left as it is (%v); move it aside with its -wal file, and %s", e.Path, e.Err, remedy)
	}
	return fmt.Sprintf("%s: %v", e.Path, e.Err)
}

// IsLocked reports whether err is about a lock, which may be gone at the next try.
func IsLocked(err error) bool {
	problem, ok := errors.AsType[*Error](err)
	return ok && problem.Cause == Locked
}

// blame names the file that err came from, unless err already names one.
func blame(path string, err error) error {
	if _, named := errors.AsType[*Error](err); named || err == nil {
		return err
	} else if _, invalid := errors.AsType[*budget.InvalidError](err); invalid {
		return err
	}
	return &Error{Path: path, Cause: causeOf(err), Err: err}
}

// file is one connection to one database.
type file struct {
	path     string
	info     os.FileInfo
	conn     connection
	patience time.Duration
}

func openFile(path string, patience time.Duration) (*file, error) {
	info, err := prepareFile(path)
	if err != nil {
		return nil, blame(path, err)
	}
	// SQLite's own wait for a lock backs off to 100 ms, which starves a process among busy ones.
	const options = "?_busy_timeout=8&_synchronous=NORMAL&_mutex=no&_stmt_cache_size=48&_cache_size=-" + cacheKiB
	f := &file{path: path, info: info, patience: patience}
	err = f.whileLocked(func() error {
		conn, err := new(sqlite3.SQLiteDriver).Open("file:" + (&url.URL{Path: filepath.ToSlash(path)}).EscapedPath() + options)
		f.conn, _ = conn.(connection)
		return err
	})
	return f, blame(path, err)
}

// prepareFile makes a private, empty file where there is none, and refuses one that is no database.
// SQLite would not notice that while a write-ahead log holds the first page, and would write to it.
// The file must not be open in SQLite, whose locks the system drops when any handle of it is closed.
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
	f.conn = nil
}

// moved reports whether a path no longer leads to the file that was opened.
func moved(path string, opened os.FileInfo) bool {
	info, err := os.Stat(path)
	return err != nil || !os.SameFile(info, opened)
}

func (f *file) whileLocked(try func() error) error {
	deadline := time.Now().Add(f.patience)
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
	return blame(f.path, f.whileLocked(func() error {
		s := f.statements()
		if s.exec(begin); s.err != nil {
			return s.err
		}
		work(s)
		if s.exec("COMMIT"); s.err != nil {
			f.statements().exec("ROLLBACK") // SQLite may have done it already
		}
		return s.err
	}))
}

// run runs a statement that cannot be part of a transaction.
func (f *file) run(query string, args ...any) error {
	return blame(f.path, f.whileLocked(func() error {
		s := f.statements()
		s.exec(query, args...)
		return s.err
	}))
}

func (f *file) statements() *statements {
	if f.conn == nil { // a fleet's exchange can outlast the ledger
		return &statements{err: os.ErrClosed}
	}
	return &statements{conn: f.conn}
}
