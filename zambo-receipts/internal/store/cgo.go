//go:build cgo

package store

import (
	"errors"

	"github.com/mattn/go-sqlite3"
)

// concernsOneRow is also true of an error that is not SQLite's, which means that a stored value could not be decoded.
func concernsOneRow(err error) bool {
	cause, ok := errors.AsType[sqlite3.Error](err)
	return !ok || cause.Code == sqlite3.ErrConstraint || cause.Code == sqlite3.ErrTooBig ||
		cause.Code == sqlite3.ErrMismatch
}
