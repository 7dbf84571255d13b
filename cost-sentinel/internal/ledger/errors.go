package ledger

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"hermes-tools/cost-sentinel/internal/budget"
)

// Error is a ledger file that cannot be used.
type Error struct {
	Path  string
	Cause Cause
	Err   error
}

// Cause is why a file cannot be used, in a word for scripts.
type Cause string

// The causes that call for different remedies.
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
		remedy := "it is made anew from fleet.db"
		if filepath.Base(e.Path) == fleetFile {
			remedy = "the budget and the calls come back from their copies"
		}
		return fmt.Sprintf("%s is damaged and was left as it is (%v); "+
			"move it aside with its -wal and -shm files, and %s", e.Path, e.Err, remedy)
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
	_, named := errors.AsType[*Error](err)
	if _, invalid := errors.AsType[*budget.InvalidError](err); named || invalid || err == nil {
		return err
	}
	// The driver's error codes exist only in a build with cgo. One without should compile, and say what it lacks.
	problem := &Error{Path: path, Cause: Other, Err: err}
	switch text := err.Error(); {
	case strings.Contains(text, "database is locked"), strings.Contains(text, "locking protocol"):
		problem.Cause = Locked
	case strings.Contains(text, "malformed"), strings.Contains(text, "not a database"):
		problem.Cause = Damaged
	}
	return problem
}
