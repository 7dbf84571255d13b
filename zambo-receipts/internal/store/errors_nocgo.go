//go:build !cgo

package store

// isAboutRow never holds without cgo, since no database can be opened.
func isAboutRow(error) bool { return false }
