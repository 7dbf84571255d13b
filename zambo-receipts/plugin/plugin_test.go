package plugin_test

import (
	"strings"
	"testing"

	"hermes-tools/shared/hermestest"
	"hermes-tools/zambo-receipts/internal/zambotest"
)

func TestAdapter(t *testing.T) {
	zambo, other := zambotest.New(t), zambotest.New(t)
	hermestest.RunAdapterTests(t, "zambo-receipts", "ZAMBO="+zambo.APIURL, "OTHER_HOST="+other.URL)
	if sent := strings.Join(zambo.Requests(), "\n"); !strings.Contains(sent, "handover") ||
		strings.Contains(sent, "hush") {
		t.Errorf("want a handover and nothing marked hush in:\n%s", sent)
	}
	if requests := other.Requests(); len(requests) > 0 {
		t.Errorf("a host that is not configured got %q", requests)
	}
}

func BenchmarkAdapter(b *testing.B) {
	hermestest.BenchAdapter(b, "zambo-receipts")
}
