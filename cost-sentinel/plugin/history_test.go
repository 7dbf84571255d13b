//go:build hermes

package plugin_test

import (
	"database/sql"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	_ "github.com/mattn/go-sqlite3"

	"hermes-tools/shared/hermestest"
)

// The ledger equals the provider's bill whatever the adapter saw, on a state.db that Hermes itself wrote.
func TestRealHermesHistory(t *testing.T) {
	provider := hermestest.NewModel(t)
	h := hermestest.NewHermes(t, "cost-sentinel", provider, "gpt-4o", "chat_completions",
		"compression: {protect_last_n: 2, protect_first_n: 0}\n")
	var report struct {
		Spend     float64 `json:"spend_usd"`
		Rows      int
		Problems  []string
		BySession []struct {
			ID string `json:"session_id"`
		} `json:"by_session"`
	}
	var removed []hermestest.Charge // by a reset
	compare := func(when string) {
		t.Helper()
		hermestest.Must(t, json.Unmarshal([]byte(h.Shell("report", "--by", "session", "--json")), &report))
		bill, billed := provider.Bill()[len(removed):], 0.0
		for _, charge := range bill {
			billed += charged(t, charge)
		}
		t.Logf("%s: %d requests, billed $%.4f, recorded $%.4f", when, len(bill), billed, report.Spend)
		if math.Abs(report.Spend-billed) > 1e-6 || report.Rows != len(bill) || len(report.Problems) > 0 {
			t.Fatalf("%s: the bill is %+v\nand the report %+v:\n%s", when, bill, report, h.Shell("log", "--all"))
		}
	}
	ask := func(args []string, script ...step) {
		provider.Script(script...)
		h.Expect(0, "", append(args, "go")...)
	}
	chat, resume := []string{"chat", "-Q", "-q"}, []string{"chat", "--continue", "-Q", "-q"}
	tool := step{Tool: "skills_list", Args: "{}"}

	h.Expect(0, "", "plugins", "disable", "cost-sentinel")
	hermestest.Must(t, os.RemoveAll(h.DataDir("cost-sentinel")))
	ask([]string{"-z"}, step{Tool: "delegate_task", Args: `{"goal": "List the skills, and say how many"}`}, tool)
	compare("before install")
	if len(report.BySession) != 1 {
		t.Errorf("a subagent's spend is not its parent's: %+v", report.BySession)
	}
	ask(chat, tool)
	h.Expect(0, "", "plugins", "enable", "cost-sentinel")
	long := step{Tool: "terminal", Args: `{"command": "seq 5000"}`, Text: "Counting."}
	full := long
	full.Input = 180_000
	ask(resume, append(slices.Repeat([]step{long, tool}, 4), full, tool)...)
	compare("a chat that went on with the adapter, and was compressed")
	h.Expect(0, "", "plugins", "disable", "cost-sentinel")
	ask(resume, tool)
	compare("the same chat with the adapter off")

	h.Expect(0, "", "plugins", "enable", "cost-sentinel")
	h.Expect(0, "", "config", "set", "memory.nudge_interval", "2")
	h.Chat("Plan my week", "done", "And the next", "done", "/cost", "Today", "/cost", "Today")
	compare("a chat with a background review")
	h.Expect(0, "", "config", "set", "memory.nudge_interval", "0")
	h.Expect(0, "", "plugins", "disable", "cost-sentinel")

	h.Shell("reset")
	removed = provider.Bill()
	ask(resume)
	compare("after a reset")

	h.Expect(0, "", "profile", "create", "night", "--clone-all")
	ask(append([]string{"-p", "night"}, chat...), tool)
	compare("a profile without the plugin")
	archive := filepath.Join(t.TempDir(), "night.tar.gz")
	h.Expect(0, "", "profile", "export", "night", "-o", archive)
	h.Expect(0, "", "profile", "import", archive, "--name", "copy")
	compare("a copy of that profile")

	state, err := sql.Open("sqlite3", filepath.Join(h.Dir, "state.db"))
	hermestest.Must(t, err)
	defer state.Close()
	var session string
	for _, task := range []string{"title_generation", "background_review", "compression"} {
		row := state.QueryRow("SELECT session_id FROM session_model_usage WHERE task = ?", task)
		hermestest.Must(t, row.Scan(&session)) // Otherwise this test no longer provokes that task.
	}
	h.Expect(0, "", "sessions", "delete", session, "--yes")
	compare("after Hermes deleted the chat")
}
