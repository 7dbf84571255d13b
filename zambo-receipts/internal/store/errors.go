package store

import (
	"errors"
	"fmt"
	"strings"
)

// Error is a failure of the database itself.
type Error struct {
	Path string
	Err  error
}

func (e *Error) Error() string {
	if cause := e.Err.Error(); strings.Contains(cause, "malformed") || strings.Contains(cause, "not a database") {
		return fmt.Sprintf("%s is damaged (%s); restore it with `hermes import`, or move it aside to start a new one "+
			"with the same key. New calls wait in pending/ until then", e.Path, cause)
	}
	return fmt.Sprintf("%s: %v", e.Path, e.Err)
}

func (s *Store) wrap(err error) error {
	if err == nil {
		return nil
	}
	return &Error{s.Path(fileName), err}
}

// IsUnavailable reports whether err comes of the database's own state, such as a lock, a full disk or a damaged file.
// Any other error concerns only the row that was being read or written, and trying again would not mend it.
func IsUnavailable(err error) bool {
	failure, ok := errors.AsType[*Error](err)
	return ok && !isAboutRow(failure.Err)
}
