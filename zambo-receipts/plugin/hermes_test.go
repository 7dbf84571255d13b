//go:build hermes

package plugin_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"hermes-tools/shared/hermestest"
	"hermes-tools/zambo-receipts/internal/zambotest"
)

var echo = hermestest.Step{Tool: "terminal", Args: `{"command": "echo hush"}`}

func start(t *testing.T, script ...hermestest.Step) (hermestest.Hermes, *hermestest.Model, *zambotest.Server) {
	model, zambo := hermestest.NewModel(t, script...), zambotest.New(t)
	config := fmt.Sprintf("plugins: {entries: {zambo-receipts: {settings: {api_url: %q}}}}", zambo.APIURL)
	hermes := hermestest.NewHermes(t, "zambo-receipts", model, "stand-in", "chat_completions", config)
	t.Cleanup(func() { zambo.RemoveData(hermes.DataDir("zambo-receipts")) })
	t.Cleanup(func() {
		hermes.Shell("flush") // waits for the sender
		if sent := strings.Join(zambo.Requests(), "\n"); strings.Contains(sent, "hush") {
			t.Errorf("an argument or a result was sent:\n%s", sent)
		}
	})
	return hermes, model, zambo
}

func wantCalls(t *testing.T, hermes hermestest.Hermes, want int) {
	t.Helper()
	var status struct{ Calls int }
	hermestest.Must(t, json.Unmarshal([]byte(hermes.Shell("status", "--json")), &status))
	if status.Calls != want {
		t.Errorf("the session has %d calls, want %d", status.Calls, want)
	}
}

func TestRealHermesPublishesAtQuit(t *testing.T) {
	hermes, _, zambo := start(t, echo)
	hermes.Doctor()
	hermes.Chat("go", "done")
	if diff := cmp.Diff([]string{"terminal", "session_log_digest", "handover"}, zambotest.Names(zambo.WaitFor(t, 3))); diff != "" {
		t.Error(diff)
	}
	hermes.Shell("flush")
	hermes.Chat("/receipt", zambo.URL+"/run/")
}

func TestRealHermesTools(t *testing.T) {
	hermes, model, zambo := start(t, echo,
		hermestest.Step{Tool: "zambo_session_status", Args: "{}"},
		hermestest.Step{Tool: "zambo_wrap_session", Args: `{"summary": "Said hello"}`},
		hermestest.Step{Tool: "zambo_verify_receipt", Args: `{"receipt_id": "60b51198-0000-4000-8000-000000000000"}`},
		hermestest.Step{Tool: "skill_view", Args: `{"name": "zambo-receipts:zambo-receipts"}`})
	hermes.Expect(0, "done", "-z", "go")
	requests := model.Requests()
	for i, want := range []string{"outbox_pending", zambo.URL + "/run/", "record_found", "name: zambo-receipts"} {
		if strings.Contains(requests[i+1], want) || !strings.Contains(requests[i+2], want) {
			t.Errorf("step %d did not bring %q", i+2, want)
		}
	}
	wantCalls(t, hermes, 2)
}

func TestRealHermesSubagent(t *testing.T) {
	hermes, _, _ := start(t, hermestest.Step{Tool: "delegate_task", Args: `{"goal": "Say hush in the terminal"}`}, echo)
	hermes.Expect(0, "done", "-z", "go")
	wantCalls(t, hermes, 2)
}

func TestRealHermesShellHooks(t *testing.T) {
	hermes, _, zambo := start(t, echo)
	hermes.UseShellHooks()
	hermes.Expect(0, "done", "chat", "-q", "go")
	zambo.WaitFor(t, 3)
	wantCalls(t, hermes, 1)
}
