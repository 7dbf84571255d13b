//go:build cgo

package ledger

import (
	"errors"

	"github.com/mattn/go-sqlite3"
)

// Available returns why this build cannot open a ledger, or nil.
func Available() error { return nil }

func causeOf(err error) Cause {
	problem, _ := errors.AsType[sqlite3.Error](err)
	switch problem.Code {
	case sqlite3.ErrBusy, sqlite3.ErrProtocol:
		return Locked
	case sqlite3.ErrCorrupt, sqlite3.ErrNotADB:
		return Damaged
	}
	return Other
}
