//go:build cgo

package ledger

import (
	"errors"
	"slices"

	"github.com/mattn/go-sqlite3"
)

// IsRejected reports whether SQLite refused what was to be written, as it will at any later try.
func IsRejected(err error) bool {
	problem, _ := errors.AsType[sqlite3.Error](err)
	return slices.Contains([]sqlite3.ErrNo{sqlite3.ErrConstraint, sqlite3.ErrTooBig, sqlite3.ErrMismatch}, problem.Code)
}
