//go:build !cgo

package ledger

import "errors"

// Available returns why this build cannot open a ledger, or nil.
func Available() error {
	return errors.New("this binary was built without cgo, which SQLite needs; install a C compiler and build again with CGO_ENABLED=1")
}

func causeOf(error) Cause { return Other }
