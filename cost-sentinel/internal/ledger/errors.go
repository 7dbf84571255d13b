package ledger

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/mattn/go-sqlite3"

	"hermes-tools/cost-sentinel/internal/budget"
)

// Error says that the ledger or one of its copies cannot be used.
type Error struct {
	Path  string
	Cause Cause
	Err   error
}

// Cause is why a file cannot be used, in a word for scripts.
type Cause string

// These are the causes that call for different remedies.
const (
	Locked  Cause = "locked"
	Damaged Cause = "damaged"
	Other   Cause = "ledger"
)

func (e *Error) Error() string {
	switch e.Cause {
	case Locked:
		return e.Path + " is locked by another program"
	case Damaged:
		remedy := "it is made anew from " + ledgerFile
		if filepath.Base(e.Path) == ledgerFile {
			remedy = "the budget and the calls come back from their copies"
		}
		return fmt.Sprintf("%s is damaged and was left as it is (%v); "+
			"move it aside with its -wal and -shm files, and %s", e.Path, e.Err, remedy)
	}
	return fmt.Sprintf("%s: %v", e.Path, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

// fileError returns err as an *Error about a file, unless it is nil, is one already or is the user's mistake.
func fileError(path string, err error) error {
	if err == nil || errors.As(err, new(*Error)) || errors.As(err, new(*budget.InvalidError)) {
		return err
	}
	switch sqliteCode(err) {
	case sqlite3.ErrBusy, sqlite3.ErrProtocol:
		return &Error{path, Locked, err}
	case sqlite3.ErrCorrupt, sqlite3.ErrNotADB:
		return &Error{path, Damaged, err}
	}
	return &Error{path, Other, err}
}

// IsLocked reports whether err is about a lock, which may be gone at the next try.
func IsLocked(err error) bool {
	problem, ok := errors.AsType[*Error](err)
	return ok && problem.Cause == Locked
}

// IsRejected reports whether SQLite refused the values that were to be written, as it will at any later try.
func IsRejected(err error) bool {
	code := sqliteCode(err)
	return code == sqlite3.ErrConstraint || code == sqlite3.ErrTooBig || code == sqlite3.ErrMismatch
}

// sqliteCode returns 0 for an error that is not SQLite's.
func sqliteCode(err error) sqlite3.ErrNo {
	problem, _ := errors.AsType[sqlite3.Error](err)
	return problem.Code
}
