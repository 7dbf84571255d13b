package price

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"hermes-tools/cost-sentinel/internal/budget"
)

var noon = time.Date(2026, 10, 14, 12, 0, 0, 0, time.UTC)

func bookLines() []string {
	return strings.Split(strings.TrimSuffix(book, "\n"), "\n")[1:]
}

// Lookup trusts the price book, so whatever the generator writes has to pass here.
func TestBookIsWellFormed(t *testing.T) {
	if _, err := time.Parse(time.DateOnly, BookDate()); err != nil ||
		!strings.HasPrefix(BookSource(), "@pydantic/genai-prices ") {
		t.Errorf("the book is %q of %q", BookSource(), BookDate())
	}
	const figure = `\d{1,4}(\.\d{1,9})?`
	const rates = figure + `,` + figure + `(,(` + figure + `)?){0,3}`
	format := regexp.MustCompile(`^([^\s.A-Z]+ \S+ )` + rates + `( >\d+ ` + rates + `)*( fee ` + figure + `)?` +
		`( from \d{4}-\d\d-\d\d| hours \d\d:\d\d-\d\d:\d\d)?$`)
	previous := book[:1]
	for _, line := range bookLines() {
		match := format.FindStringSubmatch(line)
		if match == nil || match[1] < previous {
			t.Fatalf("malformed or out of order: %s", line)
		}
		previous = match[1]
	}
}

func TestEveryEntryIsFoundAtItsSeller(t *testing.T) {
	for _, line := range bookLines() {
		fields := strings.Fields(line)
		model, provider := fields[0], fields[1]
		if host, ok := strings.CutPrefix(provider, "huggingface_"); ok {
			model, provider = model+":"+host, "huggingface"
		}
		want, _ := listed(fields[0], fields[1], noon)
		got, ok := Lookup(model, provider, "", noon)
		if !ok || !cmp.Equal(got, want) {
			t.Errorf("%s: got %+v, %v (is its seller in sellers.go?)", line, got, ok)
		}
	}
}

func TestFigures(t *testing.T) {
	got, _ := parseFigures(strings.Fields("3,15,0.003625,,6 >200000 6,22.5 fee 0.012"), noon)
	want := Price{
		Rates: Rates{3 * usd, 15 * usd, 3_625_000, Unset, 6 * usd},
		Tiers: []Tier{{200_000, NewRates(6*usd, 22.5*usd)}},
		Fee:   12_000_000,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestListPrices(t *testing.T) {
	for _, tt := range []struct {
		model, at string
		usage     budget.Tokens
		want      budget.NanoUSD
	}{
		{"claude-haiku-4-5", "2026-10-14T12:00:00Z",
			budget.Tokens{Input: 1000, Output: 500, CacheRead: 20_000, CacheWrite: 3000, CacheWrite1h: 1000},
			10_000_000},
		{"anthropic/claude-sonnet-4.5", "2026-10-14T12:00:00Z", budget.Tokens{Input: 200_000, Output: 1000},
			615_000_000},
		{"anthropic/claude-sonnet-4.5", "2026-10-14T12:00:00Z",
			budget.Tokens{Input: 200_000, CacheRead: 1, Output: 1000}, 1_222_500_600},
		{"o3", "2025-06-09T23:59:59Z", budget.Tokens{Input: 1e6}, 10 * usd},
		{"o3", "2025-06-09T19:00:00-05:00", budget.Tokens{Input: 1e6}, 2 * usd},
		{"deepseek-v4-pro", "2026-10-14T03:59:59Z", budget.Tokens{Input: 1e6}, 1.32 * usd},
		{"deepseek-v4-pro", "2026-10-14T04:00:00Z", budget.Tokens{Input: 1e6}, 0.66 * usd},
	} {
		at, _ := time.Parse(time.RFC3339, tt.at)
		if p, _ := Lookup(tt.model, "", "", at); p.Cost(tt.usage) != tt.want {
			t.Errorf("%s at %s: %+v costs %d, want %d", tt.model, tt.at, tt.usage, p.Cost(tt.usage), tt.want)
		}
	}
}
