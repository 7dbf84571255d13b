package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"hermes-tools/shared/hermestest"
)

func (u *user) start(session, toolName string, extra ...any) string {
	return u.event("pre_tool_call", session, append([]any{"tool", toolName}, extra...)...)
}

// expectChain compares a session's calls, each as "TOOL STATUS BY", and checks that they make a sound receipt.
func (u *user) expectChain(session string, want ...string) {
	u.Helper()
	var got []string
	for _, call := range u.expect(0, object{}, "show", session)["calls"].([]any) {
		got = append(got, fmt.Sprint(call.(object)["tool"], " ", call.(object)["status"], " ", call.(object)["by"]))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		u.Fatalf("(-want +got):\n%s", diff)
	}
	u.run(0, "", "verify", u.expect(0, object{"calls": len(want)}, "wrap", "--session",
		session)["receipt_file"].(string))
}

func TestCallWithoutAnEndEntersTheChainOnce(t *testing.T) {
	t.Parallel()
	u := newUser(t, "publish: false")
	hermes := exec.Command("sleep", "600")
	hermestest.Must(t, hermes.Start())
	events := []string{
		u.start("s", "read_file", "tool_call_id", "call_0", "pid", hermes.Process.Pid),
		u.call("s", "read_file", "tool_call_id", "call_0"),
		u.start("s", "deploy", "tool_call_id", "call_0", "pid", hermes.Process.Pid),
	}
	u.hook(events...)
	u.expect(0, object{"calls": 1, "calls_running": 1}, "status")
	u.expect(0, object{"calls": 1, "warnings": []any{"the receipt leaves out 1 call still running"}}, "wrap")

	hermestest.Must(t, hermes.Process.Kill())
	_ = hermes.Wait()
	u.expectChain("s", "read_file ok agent", "deploy unfinished agent")
	u.hook(events...)
	u.hook(u.event("on_session_finalize", "s"))
	u.expectChain("s", "read_file ok agent", "deploy unfinished agent")
}

func TestCallInAnotherContainerWaitsForItsNextTurn(t *testing.T) {
	t.Parallel()
	u := newUser(t, "publish: false")
	u.hook(u.start("s", "deploy", "task_id", "s", "tool_call_id", "1", "pid", 1<<30))
	u.sql("UPDATE running_calls SET namespace = 'another'")
	u.expect(0, object{"calls": 0, "calls_running": 1}, "status", "--session=s")
	u.hook(u.event("pre_llm_call", "s", "task_id", "s"), u.call("s", "resumed"))
	u.expectChain("s", "deploy unfinished agent", "resumed ok agent")
}

func TestEndOfATurnOrSessionClosesItsCalls(t *testing.T) {
	t.Parallel()
	u := newUser(t, "publish: false")
	u.hook(
		u.event("subagent_start", "s", "child_session_id", "child"),
		u.start("child", "background", "task_id", "sa-0", "tool_call_id", "1"),
		u.start("s", "interrupted", "task_id", "s", "tool_call_id", "1"),
		u.event("on_session_end", "s", "task_id", "s"),
		u.start("s", "last", "task_id", "s", "tool_call_id", "2"),
		u.event("on_session_finalize", "s"),
		u.call("child", "background", "task_id", "sa-0", "tool_call_id", "1"),
	)
	u.expectChain("s", "interrupted unfinished agent", "last unfinished agent", "background ok subagent")
}

var eventID = regexp.MustCompile(`"event_id":"\d+"`)

// script returns the events of an execute_code call. Hermes 0.20.3 reports no end for the calls inside it.
func (u *user) script(id string) []string {
	return []string{
		u.event("pre_llm_call", "s", "task_id", id),
		u.start("s", "execute_code", "task_id", id, "tool_call_id", "1"),
		u.start("", "terminal", "task_id", id, "args", "ls"),
		u.start("", "terminal", "task_id", id, "args", "ls"),
		u.start("", "read_file", "task_id", id), u.call("", "read_file", "task_id", id),
		u.call("s", "execute_code", "task_id", id, "tool_call_id", "1"),
		u.event("on_session_end", "s", "task_id", id),
	}
}

var scriptChain = []string{
	"read_file ok agent", "terminal unknown agent", "terminal unknown agent", "execute_code ok agent",
}

func TestAdapterAndShellHookCountACallOnce(t *testing.T) {
	t.Parallel()
	for _, routes := range []string{"adapter", "shell", "adapter shell", "shell adapter"} {
		u := newUser(t, "publish: false")
		var events []string
		for _, event := range append(u.script("turn-1"), u.script("turn-2")...) {
			reports := map[string]string{"adapter": event, "shell": eventID.ReplaceAllString(event, `"x":0`)}
			for route := range strings.FieldsSeq(routes) {
				events = append(events, reports[route])
			}
		}
		u.hook(events...)
		u.expectChain("s", append(scriptChain, scriptChain...)...)
		u.expect(0, object{"total": 1}, "list")
		if aliases := u.sql("SELECT count(*) FROM aliases"); aliases != "0" {
			t.Errorf("%s: the turns left %s aliases", routes, aliases)
		}
	}
}

func TestReviewAloneMakesNoNewPage(t *testing.T) {
	t.Parallel()
	u := newUser(t, "auto_journal: false")
	u.hook(u.call("s", "terminal"))
	link := u.expect(0, object{}, "wrap", "--publish")["url"]
	u.hook(u.call("s", "memory", "origin", "background_review"), u.event("on_session_finalize", "s"))
	u.expectExecuted("session_log_digest", "handover")
	u.expect(0, object{"receipt_url": link}, "status")
	u.expectChain("s", "terminal ok agent", "memory ok review")
}

func TestPendingHoldsOnlyWhatWouldBeStored(t *testing.T) {
	t.Parallel()
	u := newUser(t, "publish: false")
	u.hook(u.call("s", "first"))
	database, sound := u.data("receipts.db"), read(t, u.data("receipts.db"))
	u.edit(database, func(string) string { return "this is no database" })
	contains(t, u.hook(u.start("s", "second", "args", "PRIVATE", "tool_call_id", "1"),
		u.call("s", "second", "args", "PRIVATE", "tool_call_id", "1", "result", "PRIVATE", "error_message", "PRIVATE"),
		u.event("pre_llm_call", "s", "user_message", "PRIVATE")), `"waiting"`)
	if strings.Contains(u.allData(), "PRIVATE") {
		t.Error("pending/ holds text")
	}
	failure := u.expect(1, object{}, "status")
	contains(t, fmt.Sprint(failure), "receipts.db is damaged", "move it aside", "Events waiting", ": 3.")

	u.edit(database, func(string) string { return sound })
	hermestest.Must(t, os.WriteFile(filepath.Join(u.data("pending"), "0.json"), []byte(`{"hook_ev`), 0o600))
	u.expectChain("s", "first ok agent", "second ok agent")
	contains(t, u.run(0, "", "status"), "set aside")
}
