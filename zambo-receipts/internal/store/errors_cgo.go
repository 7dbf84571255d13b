//go:build cgo

package store

import (
	"errors"

	"github.com/mattn/go-sqlite3"
)

// isAboutRow also holds for an error that is not SQLite's, which is a stored value that could not be decoded.
func isAboutRow(err error) bool {
	cause, ok := errors.AsType[sqlite3.Error](err)
	return !ok || cause.Code == sqlite3.ErrConstraint || cause.Code == sqlite3.ErrTooBig ||
		cause.Code == sqlite3.ErrMismatch
}
