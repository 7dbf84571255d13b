//go:build hermes

package plugin_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"hermes-tools/shared/hermestest"
)

const refusal = "to allow $2 more"

// noTitles spares these tests a side call whose time they cannot know.
const noTitles = "auxiliary: {title_generation: {enabled: false}}\n"

var toolCall = hermestest.Step{Tool: "cost_report", Args: "{}"}

// start returns a Hermes in block mode whose model costs $0.10 a call.
func start(t *testing.T, apiMode, limit string, script ...hermestest.Step) (hermestest.Hermes, *hermestest.Model) {
	model := hermestest.NewModel(t, script...)
	hermes := hermestest.NewHermes(t, "cost-sentinel", model, "stand-in", apiMode, noTitles)
	hermes.Shell("price", "stand-in", "--input", "100", "--output", "0")
	hermes.Shell("set", limit)
	hermes.Shell("block")
	return hermes, model
}

// check compares the requests that arrived and the kinds of call that were recorded, oldest first.
func check(t *testing.T, hermes hermestest.Hermes, model *hermestest.Model, requests int, kinds ...string) {
	t.Helper()
	var report struct{ Recent []struct{ Kind string } }
	hermestest.Must(t, json.Unmarshal([]byte(hermes.Shell("report", "--json", "--include-errors")), &report))
	var recorded []string
	for _, call := range slices.Backward(report.Recent) {
		if call.Kind != "aux" {
			recorded = append(recorded, call.Kind)
		}
	}
	if diff := cmp.Diff([]any{requests, kinds}, []any{len(model.Requests()), recorded}); diff != "" {
		t.Error(diff)
	}
}

func TestRealHermesStopsInMidTurn(t *testing.T) {
	hermes, model := start(t, "chat_completions", "0.30", slices.Repeat([]hermestest.Step{toolCall}, 10)...)
	hermes.Doctor()
	hermes.Expect(0, refusal, "chat", "-q", "go")
	check(t, hermes, model, 3, "main", "main", "main")
	if !strings.Contains(model.Requests()[1], "today_spend_usd") {
		t.Error("the model did not get cost_report's result")
	}
	hermes.Expect(0, refusal, "-z", "go")
	check(t, hermes, model, 3, "main", "main", "main")
}

func TestRealHermesRefusesInEveryProtocol(t *testing.T) {
	for _, mode := range []string{"anthropic_messages", "codex_responses"} {
		t.Run(mode, func(t *testing.T) {
			hermes, model := start(t, mode, "0.10")
			hook := hermes.Command(hermestest.Build(t, "cost-sentinel"), "hook")
			hook.Stdin = strings.NewReader(`{"hook_event_name":"post_api_request",
				"extra":{"model":"stand-in","usage":{"input_tokens":1000}}}`)
			hermestest.Must(t, hook.Run())
			hermes.Expect(0, refusal, "chat", "-q", "go")
			check(t, hermes, model, 0, "main")

			hermes.Shell("warn") // the same request does arrive once it is let through
			hermes.Try("chat", "-q", "go")
			if len(model.Requests()) == 0 {
				t.Error("no request arrived in warn mode")
			}
		})
	}
}

func TestRealHermesCountsCutReplies(t *testing.T) {
	cut := hermestest.Step{Text: "and so on", Cut: true}
	hermes, model := start(t, "chat_completions", "0.20", cut, cut, cut)
	hermes.Expect(0, refusal, "-z", "go")
	check(t, hermes, model, 2, "main", "main")
}

func TestRealHermesRecordsAFailure(t *testing.T) {
	hermes, model := start(t, "chat_completions", "5", hermestest.Step{Status: 400})
	hermes.Try("-z", "go")
	check(t, hermes, model, 1, "error")
}

func TestRealHermesPricesWithItsEngine(t *testing.T) {
	model := hermestest.NewModel(t)
	hermes := hermestest.NewHermes(t, "cost-sentinel", model, hermestest.ListedModel, "chat_completions", noTitles)
	hermes.Expect(0, "done", "-z", "go")
	var report struct {
		Spend float64 `json:"today_spend_usd"`
	}
	hermestest.Must(t, json.Unmarshal([]byte(hermes.Shell("report", "--json")), &report))
	if report.Spend != hermestest.ListedCallUSD {
		t.Errorf("recorded $%v, want $%v", report.Spend, hermestest.ListedCallUSD)
	}
}

func TestRealHermesWithADamagedLedger(t *testing.T) {
	hermes, model := start(t, "chat_completions", "5")
	ledger := filepath.Join(hermes.DataDir("cost-sentinel"), "fleet.db")
	_ = os.Remove(ledger + "-wal")
	hermestest.Must(t, os.WriteFile(ledger, []byte(strings.Repeat("damaged ", 1000)), 0o600))
	hermes.Chat("go", "could not check the budget", "/cost warn", "fleet.db", "go", "done")
	if got := len(model.Requests()); got != 1 {
		t.Errorf("%d requests arrived, want 1", got)
	}
}

func TestRealHermesChat(t *testing.T) {
	hermes, model := start(t, "chat_completions", "5")
	hermes.Chat("/cost set 0.2", "$0.20", "one", "50%", "two", "done", "three", refusal, "/cost resume today",
		"until", "four", "done")
	check(t, hermes, model, 3, "main", "main", "main")
}

func TestRealHermesCountsASubagentInItsSession(t *testing.T) {
	delegate := hermestest.Step{Tool: "delegate_task", Args: `{"goal": "Read the report again and again"}`}
	hermes, model := start(t, "chat_completions", "5", delegate, toolCall, toolCall, toolCall, toolCall)
	hermes.Shell("set", "0.30", "--per", "session")
	hermes.Expect(0, " set USD --per session", "-z", "go")
	check(t, hermes, model, 3, "main", "main", "main")
}

func TestRealHermesServesThePane(t *testing.T) {
	hermes, _ := start(t, "chat_completions", "5")
	call := hermes.Serve()
	for _, c := range []struct {
		method, path, body string
		status             int
		want               string
	}{
		{"POST", "/budget", `{"daily_limit_usd": 7.5, "enforce": "warn"}`, 200, `"enforce":"warn"`},
		{"POST", "/budget", `{"daily_limit_usd": -1}`, 400, "negative"},
		{"GET", "/budget", "", 200, `"daily_limit_usd":7.5`},
		{"GET", "/summary?days=3", "", 200, `"remaining_usd":7.5`},
	} {
		if status, reply := call(c.method, "/api/plugins/cost-sentinel"+c.path, c.body); status != c.status ||
			!strings.Contains(reply, c.want) {
			t.Errorf("%s %s: got %d %s, want %d with %s", c.method, c.path, status, reply, c.status, c.want)
		}
	}
}

func TestRealHermesShellHooks(t *testing.T) {
	hermes, model := start(t, "chat_completions", "5", hermestest.Step{Tool: "skills_list", Args: "{}"})
	hermes.UseShellHooks()
	hermes.Expect(0, "done", "chat", "-q", "go")
	check(t, hermes, model, 2, "main", "main")
}

func TestRealHermesProfilesAndCronShareOneBudget(t *testing.T) {
	hermes, model := start(t, "chat_completions", "0.20")
	config, err := os.ReadFile(hermes.ConfigPath())
	hermestest.Must(t, err)
	hermes.NewProfile(t, "work").WriteConfig(t, string(config))
	hermes.Shell("install", "--all-profiles")
	hermes.Expect(0, "done", "-p", "work", "-z", "go")
	hermes.Expect(0, "nightly", "cron", "create", "every 1h", "go", "--name", "nightly")
	for range 2 {
		hermes.Try("cron", "run", "nightly")
		hermes.Try("cron", "tick")
	}
	check(t, hermes, model, 2, "main", "main")
	for by, want := range map[string]string{"profile": "work", "platform": "cron"} {
		if report := hermes.Shell("report", "--csv", "--by", by); !strings.Contains(report, "\n"+want+",") {
			t.Errorf("no %s in:\n%s", want, report)
		}
	}
	hermes.Expect(0, refusal, "-p", "work", "-z", "go")
}

func TestRealHermesBackupAndImport(t *testing.T) {
	hermes, model := start(t, "chat_completions", "5")
	backup := filepath.Join(t.TempDir(), "backup.zip")
	hermes.Expect(0, "done", "-z", "go")
	before := hermes.Shell("report", "--csv")
	hermes.Expect(0, "", "backup", "-o", backup)
	hermes.Expect(0, "done", "-z", "go")
	hermes.Shell("set", "7")
	hermestest.Must(t, hermes.WithoutServices("import", "--force", backup).Run())
	if diff := cmp.Diff(before, hermes.Shell("report", "--csv")); diff != "" {
		t.Error(diff)
	}
	hermes.Expect(0, "done", "-z", "go")
	check(t, hermes, model, 3, "main", "main")
	if status := hermes.Shell("status"); !strings.Contains(status, "of $5.00") || strings.Contains(status, ".db") {
		t.Error(status)
	}
}

func TestRealHermesCountsOnceWithAHooksBlockToo(t *testing.T) {
	hermes, model := start(t, "chat_completions", "5", hermestest.Step{Status: 429}, toolCall)
	hermes.UseShellHooks()
	hermes.Expect(0, "", "plugins", "enable", "cost-sentinel")
	hermes.Expect(0, "done", "chat", "-q", "go")
	check(t, hermes, model, 3, "error", "main", "main")
}
