package main

import (
	"database/sql"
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

// writeHistory runs statements on Hermes's state.db.
func (u *user) writeHistory(statements string) {
	db, err := sql.Open("sqlite3", filepath.Join(u.home.Dir, "state.db"))
	hermestest.Must(u, err)
	defer db.Close()
	_, err = db.Exec(statements)
	hermestest.Must(u, err)
}

// history writes a state.db with the given rows of id, title, cwd, session_key and started_at.
func (u *user) history(rows string) {
	u.writeHistory("CREATE TABLE sessions (id, title, cwd, session_key, started_at); " +
		"INSERT INTO sessions VALUES " + rows)
}

func TestChatAndModelLearnOnlyOfTheirOwnSession(t *testing.T) {
	t.Parallel()
	u := newUser(t, "auto_journal: false")
	u.history(`('ann1', '', '', 'dm:ann', 1), ('ann2', '', '', 'dm:ann', 3), ('ann', '', '', 'dm:bob', 2)`)
	u.hook(u.call("ann1", "terminal"))
	link := u.expect(0, object{}, "wrap", "--publish")["url"].(string)
	contains(t, u.run(0, "", "chat", "--session=ann1"), "The receipt for this session's 1 tool call is at "+link)
	contains(t, u.run(0, "", "chat", "--chat=dm:ann"), "an earlier session in this chat", link)
	for _, args := range [][]string{
		{"chat"}, {"chat", "--chat=dm:bob"}, {"chat", "--session=ann"}, {"status", "--json", "--own=ann"},
	} {
		if answer := u.run(0, "", args...); strings.Contains(answer, "/run/") || strings.Contains(answer, "ann1") {
			t.Errorf("%v gave away another session:\n%s", args, answer)
		}
	}
	refusal := u.expect(1, object{}, "wrap", "--publish", "--own=ann")
	if contains(t, refusal["error"].(string), "no tool calls"); refusal["hint"] != nil {
		t.Errorf("the model is sent to look at other sessions: %v", refusal)
	}
	contains(t, u.expect(1, object{}, "status", "--own=")["error"].(string), "no telling which session")
}

// asAgent runs a command in the terminal of a session's agent, and returns all that the agent sees.
func (u *user) asAgent(session string, args ...string) string {
	command := u.home.Command(u.binary, args...)
	command.Env = append(command.Env, "HERMES_SESSION_ID="+session)
	output, _ := command.CombinedOutput()
	return string(output)
}

func TestAgentsTerminalReachesOnlyItsOwnSession(t *testing.T) {
	t.Parallel()
	u := newUser(t, "auto_journal: false")
	u.history(`('ann-1', 'Tax for Ann', '', '', 1), ('bob-1', 'Tax for Bob', '', '', 2)`)
	u.hook(u.call("ann-1", "terminal"), u.call("bob-1", "terminal"), u.call("ann-2", "terminal"),
		u.event("subagent_start", "bob-1", "child_session_id", "helper"))
	u.run(0, "", "wrap", "ann-1", "--publish")
	// The first command will find a damaged idle session, of which a person would be warned.
	u.sql("UPDATE sessions SET idle_since = 1, head = '' WHERE name = 'ann-2'")
	const refused = "your own shell"
	for line, want := range map[string]string{
		"list": "Tax for Bob", "list --all --json": `"total": 1`, "list tax": "Tax for Bob",
		"list ann": "no sessions match", "show": "session bob-1", "show bob": "session bob-1", "status helper": "bob-1",
		"show ann-1": refused, "show ann": refused, "show nobody": refused, "status --session=ann-1": refused,
		"wrap ann-2 --publish": refused, "forget bob-1": refused, "forget --before=2999-01-01": refused,
	} {
		seen := u.asAgent("helper", strings.Fields(line)...)
		if contains(t, seen, want); strings.Contains(strings.ToLower(seen), "ann") || strings.Contains(seen, "/run/") {
			t.Errorf("%s gave away another session:\n%s", line, seen)
		}
	}
	contains(t, u.asAgent("ann", "list"), "Only this session is listed", "no sessions match")
	u.expect(0, object{"total": 3}, "list")
	u.expectExecuted("session_log_digest", "handover")
}

func TestWrapDoesNotGuessTheSession(t *testing.T) {
	t.Parallel()
	u := newUser(t, "publish: false")
	u.history(`('client-1', 'Acme invoices', '', '', 1)`)
	u.hook(u.call("old", "terminal", "ended_at", time.Now().Unix()-7200), u.call("client-1", "terminal"))
	u.expect(0, object{"session": "client-1"}, "wrap")
	u.hook(u.call("cron_1", "terminal"))
	contains(t, u.expect(1, object{}, "wrap")["error"].(string), "client-1", "Acme invoices", "cron_1")
	contains(t, u.expect(1, object{}, "wrap", "--session=c")["error"].(string), "several start with c")
	contains(t, u.expect(1, object{}, "show", "clinet")["error"].(string), "no such session")
	u.expect(0, object{"session": "client-1"}, "wrap", "--session=cl")
	contains(t, u.asAgent("client-1", "wrap"), "in session client-1")
}

func TestSummaryAndAttachmentsOutlastLaterCalls(t *testing.T) {
	t.Parallel()
	u, out := newUser(t, "auto_journal: false"), filepath.Join(t.TempDir(), "r.json")
	const summary = "Fixed the reset password: customers can log in"
	u.hook(u.call("s", "terminal"))
	first := u.expect(0, object{"summary": summary}, "wrap", "--publish", "--summary", summary, "--goal", "Logins",
		"--attach", "examples/report.csv", "--out", out)
	sent := read(t, out)
	if again := u.expect(0, object{"log_sha256": first["log_sha256"]}, "wrap", "--out", out); again["warnings"] != nil {
		t.Errorf("the same receipt got a warning: %v", again)
	}

	u.hook(u.call("s", "later"), u.event("on_session_finalize", "s"))
	u.expectExecuted("session_log_digest", "handover", "session_log_digest", "handover")
	if page := u.zambo.Executed()[3].Arguments; page["summary"] != summary || page["goal"] != "Logins" {
		t.Errorf("the second page says %v", page)
	}
	second := u.expect(0, object{"calls": 2, "replaced": first["log_sha256"]}, "wrap", "--out", out)
	u.expect(0, object{"summary": summary, "goal": "Logins"}, "verify", out, "--file", "examples/report.csv")
	contains(t, u.run(0, "", "list"), first["url"].(string), second["url"].(string))

	hermestest.Must(t, os.Remove(filepath.Join(u.keyDir(), "default.json")))
	contains(t, u.run(0, "", "wrap", "--receipt", first["log_sha256"].(string)[:8], "--out", out),
		"a different receipt")
	if diff := cmp.Diff(sent, read(t, out)); diff != "" {
		t.Error(diff)
	}
	file := u.expect(0, object{"calls": 2, "page": "local"}, "wrap")["receipt_file"].(string)
	u.run(0, "", "verify", file, "--key", strings.TrimSpace(u.run(0, "", "key")))
	contains(t, u.run(0, "", "wrap", "--summary", "Set the password: hunter2"), "warning", "Set the password: [masked]")
}

func TestLaterPageTakesThePlaceOfOneThatWaits(t *testing.T) {
	t.Parallel()
	u := newUser(t, "auto_journal: false")
	u.zambo.Set(zambotest.Behaviour{Down: true})
	for range 2 {
		u.hook(u.call("s", "terminal"))
		u.expect(1, object{"page": "waiting"}, "wrap", "--publish")
	}
	u.zambo.Set(zambotest.Behaviour{})
	u.run(0, "", "flush")
	u.expectExecuted("session_log_digest", "session_log_digest", "handover")
}

func TestPrivateSessionStaysPrivateWhenResumed(t *testing.T) {
	t.Parallel()
	u := newUser(t, "publish: false")
	u.hook(u.call("s", "terminal"), u.event("on_session_finalize", "s"))
	u.configure()
	u.hook(u.event("pre_llm_call", "s"), u.event("on_session_end", "s"), u.event("on_session_finalize", "s"))
	u.expectNothingSent()
}

func TestListFindsByTitleFolderSummaryAndDate(t *testing.T) {
	t.Parallel()
	u := newUser(t, "publish: false")
	u.history(`('a', 'Rechnungen für MÜLLER', '/srv/acme', '', 1), ('b', '100% [done]', NULL, '', 2)`)
	lastWeek := time.Now().AddDate(0, 0, -7)
	u.hook(u.call("a", "terminal", "ended_at", lastWeek.Unix()), u.call("b", "terminal"), u.call("c", "terminal"))
	u.run(0, "", "wrap", "--session=c", "--summary=Paid Müller")
	contains(t, u.run(0, "", "list"), lastWeek.Format("2006-01-02 15:04"), "Rechnungen für MÜLLER  (/srv/acme)")
	for args, want := range map[string]string{
		"müller": "c a", "ACME": "a", "% [": "b", "*": "", "nobody": "",
		"müller --since=" + lastWeek.Format(time.DateOnly):                  "c a",
		"müller --since=" + lastWeek.AddDate(0, 0, 1).Format(time.DateOnly): "c",
	} {
		var got []string
		for _, row := range u.expect(0, object{}, strings.Fields("list "+args)...)["sessions"].([]any) {
			got = append(got, row.(object)["session"].(string))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("list %s found %v, want %s", args, got, want)
		}
	}
	contains(t, u.expect(1, object{}, "list", "--since=tuesday")["error"].(string), "give a date such as")
}

func TestForgetDeletesForReal(t *testing.T) {
	t.Parallel()
	u := newUser(t, "journal_results: full", "daily_calls: 3")
	holder, err := sql.Open("sqlite3", u.data("receipts.db")) // As with a running hook, the log is never removed.
	hermestest.Must(t, err)
	defer holder.Close()
	u.hook(u.event("subagent_start", "gone-session", "child_session_id", "gone-child"))
	hermestest.Must(t, holder.QueryRow("SELECT 1 FROM aliases").Scan(new(int)))
	for i := range 50 {
		u.hook(u.call("gone-child", "gone_tool", "result", "gone text"), u.call("kept", fmt.Sprint("tool", i)))
	}
	u.hook(u.call("old", "gone_tool", "ended_at", time.Now().AddDate(0, 0, -2).Unix()))
	wrapped := u.expect(0, object{}, "wrap", "--session=gone", "--summary=gone summary", "--publish")
	u.expect(0, object{"sessions": []any{"gone-session"}, "public_pages": []any{wrapped["url"]}}, "forget", "gone")
	yesterday := time.Now().AddDate(0, 0, -1).Format(time.DateOnly)
	u.expect(0, object{"sessions": []any{"old"}}, "forget", "--before", yesterday)
	for _, trace := range []string{"gone", wrapped["log_sha256"].(string), wrapped["receipt_id"].(string)} {
		if strings.Contains(u.allData(), trace) {
			t.Errorf("%s is still on disk", trace)
		}
	}
	contains(t, u.expect(1, object{}, "forget", "gone")["error"].(string), "no such session")
	u.run(1, "", "forget", "")
	u.run(1, "", "forget")
	u.expect(0, object{"calls": 50, "session": "kept"}, "wrap")
}

// A hook that finds the write-ahead log long makes a checkpoint, and a second one is then refused without any wait.
func TestForgetWaitsForAnotherCheckpoint(t *testing.T) {
	t.Parallel()
	u := newUser(t, "publish: false")
	u.hook(u.call("gone", "terminal"))
	// This holds the lock of a checkpoint, which is byte 121 of the file (https://sqlite.org/walformat.html).
	checkpointer := u.home.Command("python3", "-c", `import fcntl, sqlite3, sys, time
db = sqlite3.connect(sys.argv[1])
count = lambda: db.execute("SELECT count(*) FROM calls").fetchall()[0][0]
count()
locks = open(sys.argv[1] + "-shm", "r+")
fcntl.lockf(locks, fcntl.LOCK_EX, 1, 121)
print(flush=True)
while count():
    time.sleep(0.01)
time.sleep(0.5)`, u.data("receipts.db"))
	ready, _ := checkpointer.StdoutPipe()
	hermestest.Must(t, checkpointer.Start())
	t.Cleanup(func() { _ = checkpointer.Process.Kill(); _ = checkpointer.Wait() })
	_, err := ready.Read(make([]byte, 1))
	hermestest.Must(t, err)
	u.run(0, "", "forget", "gone")
	if strings.Contains(u.allData(), "gone") {
		t.Error("the session is still on disk")
	}
}

func TestForgetReachesTheFilesBesideTheDatabase(t *testing.T) {
	t.Parallel()
	u := newUser(t, "publish: false")
	entry := func(session string) string {
		return fmt.Sprintf(`{"session_key": %q, "metadata": {"result_sha256": %q, "result": "%[1]s text"}}`,
			session, strings.Repeat("ab", 32)) + "\n"
	}
	hermestest.Must(t, os.MkdirAll(u.data("pending"), 0o700))
	for name, content := range map[string]string{
		"outbox.jsonl":   entry("gone") + entry("kept"),
		"pending/1.json": u.call("gone", "waiting"),
		"pending/2.json": `{"session_id": "gone", "extra": {"result": "cut sho`,
		"pending/3.json": `{"session_id": "kept", "extra": {"result": "cut sho`,
	} {
		hermestest.Must(t, os.WriteFile(u.data(name), []byte(content), 0o600))
	}
	u.run(0, "", "forget", "gone")
	if strings.Contains(u.allData(), "gone") {
		t.Error("the session is still on disk")
	}
	contains(t, u.allData(), entry("kept"), `{"session_id": "kept"`)
	contains(t, u.run(0, "", "status"), "can never be stored: 1 ")
}

func TestEmptyValueClearsWhatWasKept(t *testing.T) {
	t.Parallel()
	u := newUser(t, "auto_journal: false")
	u.hook(u.call("s", "terminal"), u.call("s", "memory", "origin", "background_review"))
	u.run(0, "", "wrap", "s", "--publish", "--summary=Done.", "--goal=Work", "--attach=examples/report.csv")
	contains(t, u.run(0, "", "wrap", "s"), "Done.", "report.csv, as it was when you attached it")

	const summary = "Hermes session with 1 tool call: terminal (1)."
	cleared := u.expect(0, object{}, "wrap", "s", "--publish", "--summary=", "--goal=", "--attach=")
	u.expect(0, object{"summary": summary, "goal": "", "attachments": []any{}},
		"verify", cleared["receipt_file"].(string))
	if page := u.zambo.Executed()[3].Arguments; page["summary"] != summary || page["goal"] == "Work" {
		t.Errorf("the second page says %v", page)
	}
}

func TestIDAfterCompactionIsFoundInHermessHistory(t *testing.T) {
	t.Parallel()
	u := newUser(t, "publish: false")
	u.writeHistory(`CREATE TABLE sessions (id, parent_session_id, end_reason, model_config);
		INSERT INTO sessions VALUES ('first', NULL, 'compression', NULL), ('second', 'first', 'compression', '{}'),
			('third', 'second', 'compression', NULL), ('fourth', 'third', NULL, NULL),
			('branch', 'first', NULL, '{"_branched_from": "first"}'), ('next', 'fourth', NULL, NULL),
			('new', 'third', NULL, '{"_reset_from": "third"}')`)
	u.hook(u.call("first", "before"), u.call("third", "after"), u.call("branch", "other"), u.call("next", "other"),
		u.call("new", "other"))
	u.expect(0, object{"session": "first", "calls": 2, "page": "none"}, "status", "--own=fourth")
	u.hook(u.event("on_session_finalize", "fourth"))
	u.expect(0, object{"calls": 2, "page": "local"}, "status", "first")
	u.expect(0, object{"total": 4}, "list")

	u.writeHistory(`ALTER TABLE sessions ADD title; ALTER TABLE sessions ADD cwd;
		UPDATE sessions SET title = 'Shop totals' WHERE id = 'fourth'`)
	contains(t, u.run(0, "", "list", "shop"), "first", "Shop totals")
}
