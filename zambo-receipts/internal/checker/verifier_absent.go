//go:build !checker

package checker

var verifierGzip, goRuntimeScript string
