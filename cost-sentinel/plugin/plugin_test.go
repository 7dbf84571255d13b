package plugin_test

import (
	"testing"

	"hermes-tools/shared/hermestest"
)

func TestAdapter(t *testing.T) {
	hermestest.RunAdapterTests(t, "cost-sentinel")
}

func BenchmarkAdapter(b *testing.B) {
	hermestest.BenchAdapter(b, "cost-sentinel")
}
