//go:build !cgo

package ledger

// IsRejected is false in a build without SQLite, which has to compile so that it can say what it lacks.
func IsRejected(error) bool { return false }
