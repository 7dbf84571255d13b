//go:build !cgo

package store

// concernsOneRow is never true without cgo, since no database can be opened.
func concernsOneRow(error) bool { return false }
