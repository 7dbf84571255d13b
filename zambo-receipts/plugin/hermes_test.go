//go:build hermes

package plugin_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"hermes-tools/shared/hermestest"
	"hermes-tools/zambo-receipts/internal/zambotest"
)

var (
	echo = hermestest.Step{Tool: "terminal", Args: `{"command": "echo hush"}`}
	wrap = hermestest.Step{Tool: "zambo_wrap_session", Args: `{"summary": "Said hello"}`}
)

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

func addConfig(t *testing.T, hermes hermestest.Hermes, text string) {
	config, err := os.ReadFile(hermes.ConfigPath())
	hermestest.Must(t, err)
	hermes.WriteConfig(t, string(config)+"\n"+text+"\n")
}

// wantChain compares the latest session's calls, each as "TOOL STATUS BY", and verifies their receipt.
func wantChain(t *testing.T, hermes hermestest.Hermes, want ...string) {
	t.Helper()
	var shown struct {
		Session string
		Calls   []struct{ Tool, Status, By string }
	}
	hermestest.Must(t, json.Unmarshal([]byte(hermes.Shell("show", "--json")), &shown))
	var got []string
	for _, call := range shown.Calls {
		got = append(got, call.Tool+" "+call.Status+" "+call.By)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	file := filepath.Join(t.TempDir(), "receipt.json")
	hermes.Shell("wrap", "--session", shown.Session, "--out", file)
	hermes.Shell("verify", file)
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !done(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for", what)
		}
	}
}

func TestRealHermesPublishesAtQuit(t *testing.T) {
	hermes, model, zambo := start(t, echo)
	hermes.Doctor()
	hermes.Chat("go", "done")
	want := []string{"terminal", "session_log_digest", "handover"}
	if diff := cmp.Diff(want, zambotest.Names(zambo.WaitFor(t, 3))); diff != "" {
		t.Error(diff)
	}
	hermes.Shell("flush")
	model.Script(echo, wrap)
	hermes.Chat("/receipt", "No tool calls are recorded", "go", "done", "/receipt", zambo.URL+"/run/")
	list := hermes.Shell("list", filepath.Base(hermes.User))
	if strings.Count(list, zambo.URL) != 2 || !strings.Contains(list, "a side call") {
		t.Errorf("want two sessions with a title and a page in this folder:\n%s", list)
	}
}

func TestRealHermesTools(t *testing.T) {
	hermes, model, zambo := start(t, echo,
		hermestest.Step{Tool: "zambo_session_status", Args: "{}"},
		wrap,
		hermestest.Step{Tool: "zambo_verify_receipt", Args: `{"receipt_id": "60b51198-0000-4000-8000-000000000000"}`},
		hermestest.Step{Tool: "skill_view", Args: `{"name": "zambo-receipts:zambo-receipts"}`})
	hermes.Expect(0, "done", "-z", "go")
	requests := model.Requests()
	for i, want := range []string{"outbox_pending", zambo.URL + "/run/", "record_found", "name: zambo-receipts"} {
		if strings.Contains(requests[i+1], want) || !strings.Contains(requests[i+2], want) {
			t.Errorf("step %d did not bring %q", i+2, want)
		}
	}
	wantChain(t, hermes, "terminal ok agent", "skill_view ok agent")
}

func TestRealHermesSubagent(t *testing.T) {
	hermes, _, _ := start(t, hermestest.Step{Tool: "delegate_task", Args: `{"goal": "Say hush in the terminal"}`}, echo)
	hermes.Expect(0, "done", "-z", "go")
	wantChain(t, hermes, "terminal ok subagent", "delegate_task ok agent")
}

// The script leaves a line for each command that really ran.
var script = hermestest.Step{Tool: "execute_code", Args: `{"code": "from hermes_tools import terminal, read_file\n` +
	`for _ in range(2): terminal('echo hush >> ~/ran')\nread_file('~/ran')"}`}

func TestRealHermesScriptByEachRoute(t *testing.T) {
	for _, route := range []string{"adapter", "shell hooks", "both"} {
		t.Run(route, func(t *testing.T) {
			hermes, _, _ := start(t, echo, script)
			addConfig(t, hermes, "approvals: {mode: 'off'}")
			if route != "adapter" {
				hermes.UseShellHooks()
			}
			if route == "both" {
				hermes.Expect(0, "", "plugins", "enable", "zambo-receipts")
			}
			hermes.Expect(0, "done", "chat", "-q", "go")
			if ran, err := os.ReadFile(filepath.Join(hermes.User, "ran")); string(ran) != "hush\nhush\n" {
				t.Fatalf("the script wrote %q, %v", ran, err)
			}
			wantChain(t, hermes, "terminal ok agent",
				"terminal unknown agent", "terminal unknown agent", "read_file unknown agent", "execute_code ok agent")
		})
	}
}

func TestRealHermesKilledInMidCall(t *testing.T) {
	deploy := hermestest.Step{Tool: "terminal", Args: `{"command": "touch ~/begun; sleep 10"}`}
	hermes, _, _ := start(t, echo, deploy)
	run := hermes.Prepare("hermes", "-z", "go")
	hermestest.Must(t, run.Start())
	await(t, "the deployment", func() bool {
		_, err := os.Stat(filepath.Join(hermes.User, "begun"))
		return err == nil
	})
	hermestest.Must(t, run.Process.Kill())
	_ = run.Wait()
	wantChain(t, hermes, "terminal ok agent", "terminal unfinished agent")
}

func TestRealHermesBackgroundReview(t *testing.T) {
	note := hermestest.Step{Tool: "memory", Args: `{"action": "add", "target": "memory", "content": "Likes hush."}`}
	hermes, model, zambo := start(t, echo, wrap, hermestest.Step{Text: "done"}, note)
	addConfig(t, hermes, "memory: {nudge_interval: 1}")
	hermes.Chat("go", "Memory updated")
	if memory, _ := os.ReadFile(filepath.Join(hermes.Dir, "memories", "MEMORY.md")); !strings.Contains(string(memory),
		"Likes") {
		t.Fatalf("the review saved nothing in %d requests", len(model.Requests()))
	}
	hermes.Shell("flush")
	if pages := strings.Count(strings.Join(zambotest.Names(zambo.Executed()), " "), "handover"); pages != 1 {
		t.Errorf("%d pages were made", pages)
	}
	wantChain(t, hermes, "terminal ok agent", "memory ok review")
}

func TestRealHermesAgentWrapsItsOwnSessionFromTheTerminal(t *testing.T) {
	hermes, model, _ := start(t, echo)
	hermes.Expect(0, "done", "-z", "go")
	command := fmt.Sprintf(`{"command": "%s wrap"}`, hermestest.Build(t, "zambo-receipts"))
	model.Script(echo, echo, hermestest.Step{Tool: "terminal", Args: command})
	hermes.Expect(0, "done", "-z", "go")
	if requests := model.Requests(); !strings.Contains(requests[len(requests)-1], "signed a receipt of 2 calls") {
		t.Errorf("the agent was not given its own receipt:\n%s", hermes.Shell("list"))
	}
	wantChain(t, hermes, "terminal ok agent", "terminal ok agent", "terminal ok agent")
}

func TestRealHermesScriptGetsOnlyTheAnswer(t *testing.T) {
	hermes, model, zambo := start(t)
	run := func(args ...string) (stderr string) {
		model.Script(echo)
		var diagnostics strings.Builder
		command := hermes.Prepare("hermes", args...)
		command.Stderr = &diagnostics
		if output, err := command.Output(); err != nil || string(output) != "done\n" {
			t.Errorf("hermes %s printed %q, %v", args, output, err)
		}
		return diagnostics.String()
	}
	config, err := os.ReadFile(hermes.ConfigPath())
	hermestest.Must(t, err)
	hermes.WriteConfig(t, strings.Replace(string(config), "api_url:", "publish:\n        api_url:", 1))
	for _, args := range [][]string{{"chat", "-Q", "-q", "go"}, {"-z", "go"}} {
		if stderr := run(args...); !strings.Contains(stderr, "publish: has no value") || len(zambo.Requests()) > 0 {
			t.Errorf("hermes %s made %d requests, and said %q", args, len(zambo.Requests()), stderr)
		}
	}
	hermes.Expect(0, "", "plugins", "disable", "zambo-receipts")
	hermes.Expect(0, "", "plugins", "enable", "zambo-receipts") // Hermes saves the file without the empty key.
	if stderr := run("-z", "go"); !strings.Contains(stderr, "is now gone") || len(zambo.Requests()) > 0 {
		t.Errorf("without the key, hermes made %d requests, and said %q", len(zambo.Requests()), stderr)
	}
	hermes.WriteConfig(t, strings.Replace(string(config), "api_url:", "publish: true\n        api_url:", 1))
	if stderr := run("chat", "-Q", "-q", "go"); !strings.Contains(stderr, "on its way to Zambo") {
		t.Errorf("no notice in %q", stderr)
	}
}
