package ledger

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"time"

	_ "github.com/mattn/go-sqlite3" // It registers the driver.
)

// file is one connection to one database.
type file struct {
	path string
	info os.FileInfo
	db   *sql.DB
	conn *sql.Conn
}

func openFile(path string, busyTimeout time.Duration) (f *file, err error) {
	f = &file{path: path}
	if f.info, err = prepareFile(path); err != nil {
		return nil, blame(path, err)
	}
	name := fmt.Sprintf("file:%s?_busy_timeout=%d&_synchronous=NORMAL&_mutex=no&_stmt_cache_size=64&_cache_size=-65536",
		(&url.URL{Path: filepath.ToSlash(path)}).EscapedPath(), busyTimeout.Milliseconds())
	if f.db, err = sql.Open("sqlite3", name); err != nil {
		return nil, err
	}
	if f.conn, err = f.db.Conn(context.Background()); err != nil {
		f.db.Close()
		return nil, blame(path, err)
	}
	return f, nil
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
	var head [64]byte // It ends with the user_version.
	if n, _ := f.Read(head[:]); n > 0 && string(head[:len(magic)]) != magic {
		return nil, errors.New("file is not a database")
	} else if n > 0 && [4]byte(head[60:]) == [4]byte{} {
		makePrivate(path)
	}
	return f.Stat()
}

// makePrivate closes a ledger of the Python plugin to other users. Each process does that before it opens the
// file in SQLite, which gives a new write-ahead log the rights that the file has at that moment.
func makePrivate(path string) {
	for _, suffix := range []string{"", "-wal", "-shm"} {
		_ = os.Chmod(path+suffix, 0o600) // A file of another owner works all the same.
	}
	_ = os.Chmod(filepath.Dir(path), 0o700)
}

// close ends the connection. The last one to end folds the write-ahead log into the file and deletes it.
func (f *file) close() {
	f.conn.Close()
	f.db.Close()
}

// moved reports whether a path no longer leads to the file that was opened.
func moved(path string, opened os.FileInfo) bool {
	info, err := os.Stat(path)
	return err != nil || !os.SameFile(info, opened)
}

// transact runs work in one transaction. A sql.Tx would start a goroutine for itself and for each query.
func (f *file) transact(work func(*statements)) error {
	s := f.statements()
	s.exec("BEGIN")
	work(s)
	if s.exec("COMMIT"); s.err != nil {
		f.statements().exec("ROLLBACK") // SQLite may have done it already.
	}
	return blame(f.path, s.err)
}

func (f *file) statements() *statements { return &statements{conn: f.conn} }
