package plugin_test

import (
	"testing"

	"hermes-tools/shared/hermestest"
)

func TestAdapter(t *testing.T) {
	hermestest.RunAdapterTests(t, "tallyseal")
}

func BenchmarkAdapter(b *testing.B) {
	hermestest.BenchAdapter(b, "tallyseal")
}
