//go:build !cgo

package ledger

// SQLite is written in C. This name is not defined, so that the compiler's error gives the cause.
var _ = cost_sentinel_needs_cgo_and_a_C_compiler
