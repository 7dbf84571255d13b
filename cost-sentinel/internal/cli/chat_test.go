package cli

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/message"
)

func TestSplitWordsAsPeopleType(t *testing.T) {
	for text, want := range map[string][]string{
		"  set\u00a05\n":      {"set", "5"},
		"set 5 —per month":    {"set", "5", "--per", "month"},
		"price “my model” -x": {"price", "my model", "-x"},
		"price ‘*’":           {"price", "*"},
		"price 'left open":    {"price", "left open"},
		"set $(reboot);`x`":   {"set", "$(reboot);`x`"},
	} {
		if diff := cmp.Diff(want, splitWords(text)); diff != "" {
			t.Errorf("%q: %s", text, diff)
		}
	}
}

// A command that a message suggests has to reach the model that it names.
func FuzzSuggestedNameReadsBack(f *testing.F) {
	for _, seed := range []string{"llama3:8b", "it's a \"model\"", "*", "a;b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, name string) {
		words := splitWords("price " + message.Quote(name) + " --free")
		if name == "" || name != budget.Printable(name) || strings.ContainsAny(name, "‘’“”—–") {
			return // A chat has no way to spell these.
		}
		if diff := cmp.Diff([]string{"price", name, "--free"}, words); diff != "" {
			t.Error(diff)
		}
	})
}
