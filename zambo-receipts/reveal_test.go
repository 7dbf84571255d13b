package main

import (
	"database/sql"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	_ "github.com/mattn/go-sqlite3"

	"hermes-tools/shared/hermestest"
)

// work records five calls in session "s", and keeps their texts in a stand-in for Hermes's history.
func (u *user) work() *sql.DB {
	call := func(tool, result string, arguments object) string {
		return u.call("s", tool, "args", arguments, "result", result)
	}
	events := []string{
		call("read_file", `{"content": "confidential"}`, object{"path": "orders.csv"}),
		call("write_file", `{"bytes_written": 6}`, object{"path": "résumé.txt", "content": "hush\r\n"}),
		call("terminal", `{"output": "6 passed\u001b[2J\nverified", "exit_code": 0}`, object{"command": "pytest -q"}),
		call("terminal", "{}", object{"command": "deploy --token sk-0123456789abcdefghij"}),
		call("mcp_shop_orders", "first\n\nsecond", object{"query": "open", "limit": 1.5}),
	}
	u.hook(events...)
	history := u.home.Command("python3", "examples/history.py")
	history.Stdin = strings.NewReader(strings.Join(events, ""))
	if output, err := history.CombinedOutput(); err != nil {
		u.Fatalf("%v\n%s", err, output)
	}
	db, err := sql.Open("sqlite3", filepath.Join(u.home.Dir, "state.db"))
	hermestest.Must(u, err)
	u.Cleanup(func() { db.Close() })
	return db
}

func execute(t *testing.T, db *sql.DB, statement string) {
	t.Helper()
	result, err := db.Exec(statement)
	hermestest.Must(t, err)
	if changed, _ := result.RowsAffected(); changed == 0 {
		t.Fatalf("nothing was changed by %s", statement)
	}
}

// wantRevealed wraps with --reveal, compares the calls that verify then prints, and returns what wrap said.
func (u *user) wantRevealed(list string, want []int, flags ...string) string {
	u.Helper()
	out := filepath.Join(u.TempDir(), "r.html")
	said := u.run(0, "", append([]string{"wrap", "--reveal", list, "--out", out}, flags...)...)
	var verdict struct{ Revealed []struct{ Seq int } }
	hermestest.Must(u, json.Unmarshal([]byte(u.run(0, "", "verify", out, "--json")), &verdict))
	var got []int
	for _, call := range verdict.Revealed {
		got = append(got, call.Seq)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		u.Errorf("--reveal %s: %s", list, diff)
	}
	return said
}

// wantRefused demands that wrap fails, and neither signs a receipt nor writes a file.
func (u *user) wantRefused(list string, reasons ...string) {
	u.Helper()
	out, before := filepath.Join(u.TempDir(), "r.html"), u.run(0, "", "show")
	refusal := u.expect(1, object{}, "wrap", "--summary=new", "--reveal", list, "--out", out)
	contains(u.T, refusal["error"].(string), reasons...)
	if _, err := os.Stat(out); err == nil || u.run(0, "", "show") != before {
		u.Errorf("--reveal %s wrote something", list)
	}
}

func TestRevealChosenCalls(t *testing.T) {
	t.Parallel()
	u := newUser(t, "publish: false")
	u.work()
	contains(t, u.run(0, "", "show"), "read_file  orders.csv", "terminal  pytest -q", "deploy --token [masked]")
	closed := u.expect(0, object{}, "wrap")

	out := filepath.Join(t.TempDir(), "r.json")
	u.expect(0, object{"log_sha256": closed["log_sha256"]}, "wrap", "--reveal", "3, write_file", "--out", out)
	u.expect(0, object{"revealed": []any{
		object{"seq": 2.0, "arguments": object{"path": "résumé.txt", "content": "hush\r\n"},
			"result": `{"bytes_written": 6}`},
		object{"seq": 3.0, "arguments": object{"command": "pytest -q"},
			"result": `{"output": "6 passed\u001b[2J\nverified", "exit_code": 0}`},
	}}, "verify", out)
	contains(t, u.run(0, "", "verify", out),
		"call 3: terminal, ok", "| 6 passed\\x1b[2J\n    | verified", "Exit status: 0")
	if strings.Contains(read(t, out), "confidential") {
		t.Error("a closed call's text is in the receipt")
	}

	u.wantRevealed("1-3,2,5,", []int{1, 2, 3, 5})
	for _, list := range []string{"6", "0", "3-2"} {
		u.wantRefused(list, "1 to 5")
	}
	u.wantRefused("patch", "not a call's")
	contains(t, u.expect(1, object{}, "wrap", "--reveal", "3")["error"].(string), "--out")
	contains(t, u.expect(1, object{}, "wrap", "--reveal", "3", "4", "--out", out)["error"].(string), "commas")
}

func TestRevealRefusesCredentials(t *testing.T) {
	t.Parallel()
	u := newUser(t, "publish: false")
	u.work()
	u.wantRefused("3-4", "call 4", "deploy --token [masked]", "--force")
	contains(t, u.wantRevealed("terminal", []int{3}), "did not reveal call 4", "credential")
	u.wantRevealed("4", []int{4}, "--force")
}

func TestRevealAnUnfinishedCall(t *testing.T) {
	t.Parallel()
	u := newUser(t, "publish: false")
	execute(t, u.work(), `INSERT INTO messages VALUES ('s', 'assistant', NULL,
		json_array(json_object('name', 'terminal', 'arguments', '{"command": "./deploy.sh"}')))`)
	u.hook(u.event("pre_tool_call", "s", "tool", "terminal", "args", object{"command": "./deploy.sh"}),
		u.event("on_session_finalize", "s"))
	out := filepath.Join(t.TempDir(), "r.html")
	u.run(0, "", "wrap", "--reveal", "6", "--out", out)
	contains(t, u.run(0, "", "verify", out), "call 6: terminal, unfinished", "./deploy.sh", "none was reported")
}

func TestRevealUsesOnlyTextWithTheRecordedDigest(t *testing.T) {
	t.Parallel()
	u := newUser(t, "publish: false")
	db := u.work()
	// Hermes adds hints after results, wraps those from outside, calls some tools through another, and has subagents.
	execute(t, db, `UPDATE messages SET content = content || char(10, 10) || '[hint]' WHERE content LIKE '%passed%'`)
	execute(t, db, `UPDATE messages SET content = '<untrusted_tool_result source="x">' || char(10) || 'Beware.' ||
		char(10, 10) || content || char(10) || '</untrusted_tool_result>' WHERE content LIKE 'first%'`)
	execute(t, db, `UPDATE messages SET tool_calls = json_array(json_object('name', 'tool_call', 'arguments',
		'{"name": "mcp_shop_orders", "arguments": {"query": "open", "limit": 1.50}}'))
		WHERE tool_calls LIKE '%mcp_shop%'`)
	execute(t, db, `INSERT INTO sessions VALUES ('child', 's'), ('grandchild', 'child')`)
	execute(t, db, `UPDATE messages SET session_id = 'grandchild' WHERE rowid <= 2`)
	u.wantRevealed("all", []int{1, 2, 3, 4, 5}, "--force")

	execute(t, db, `UPDATE messages SET content = replace(content, '6 passed', '9 passed')`)
	execute(t, db, `DELETE FROM messages WHERE tool_calls LIKE '%write_file%'`)
	u.wantRefused("1,3", "call 3", "differs")
	contains(t, u.wantRevealed("all", []int{1, 5}), "did not reveal calls 2-3", "did not reveal call 4")

	hermestest.Must(t, os.WriteFile(filepath.Join(u.home.Dir, "state.db"), []byte("no database"), 0o600))
	u.wantRefused("1", "call 1", "state.db cannot be read")
	contains(t, u.run(0, "", "show"), "5 calls")
}

func TestRevealedTextGoesNowhereElse(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.work()
	out := filepath.Join(t.TempDir(), "r.html")
	said := u.run(0, "", "wrap", "--reveal", "2", "--publish", "--out", out)
	contains(t, read(t, out), "hush", u.zambo.URL+"/run/")
	u.run(0, "", "wrap", "--out", out)
	places := map[string]string{
		"wrap": said, "Zambo": strings.Join(u.zambo.Requests(), ""), "a later wrap": read(t, out),
	}
	hermestest.Must(t, filepath.WalkDir(u.data(), func(path string, entry os.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			content, _ := os.ReadFile(path) // SQLite's side files come and go.
			places[path] = string(content)
		}
		return err
	}))
	for place, content := range places {
		if strings.Contains(content, "hush") {
			t.Errorf("the revealed text is in %s", place)
		}
	}

	contains(t, u.asAgent("s", "wrap", "--reveal", "2", "--out", out), "your own shell")
	if strings.Contains(read(t, out), "hush") {
		t.Error("the agent's terminal revealed a call")
	}
}

func TestCheckerReplacesOnlyAChecker(t *testing.T) {
	t.Parallel()
	u, out := newUser(t, "publish: false"), filepath.Join(t.TempDir(), "checker.html")
	key, earlier := strings.TrimSpace(u.run(0, "", "key")), strings.TrimSpace(newUser(t).run(0, "", "key"))
	u.expect(0, object{"keys": []any{key}}, "checker", "--out", out)
	u.expect(0, object{"keys": []any{key, earlier}}, "checker", "--out", out, "--key", earlier)
	if strings.Contains(read(t, out), "PRIVATE+KEY") {
		t.Error("the checker holds the private key")
	}
	hermestest.Must(t, os.WriteFile(out, []byte("mine"), 0o600))
	contains(t, u.expect(1, object{}, "checker", "--out", out)["error"].(string), "is not a checker")
	contains(t, u.expect(1, object{}, "checker")["error"].(string), "--out")
	if read(t, out) != "mine" {
		t.Error("the checker replaced another file")
	}
}

func TestWrapSaysWhenItDropsRevealedCalls(t *testing.T) {
	t.Parallel()
	u := newUser(t, "publish: false")
	u.work()
	for _, name := range []string{"r.html", "r.json"} {
		out := filepath.Join(t.TempDir(), name)
		u.run(0, "", "wrap", "--reveal=3", "--out", out)
		if again := u.expect(0, object{}, "wrap", "--reveal=3", "--out", out); again["warnings"] != nil {
			t.Errorf("the same file got a warning: %v", again)
		}
		contains(t, u.run(0, "", "wrap", "--out", out), "now reveals none")
	}
}

func TestRevealSaysWhichCallsHermesNeverKeeps(t *testing.T) {
	t.Parallel()
	u := newUser(t, "publish: false")
	u.work()
	u.hook(append(u.script("turn"), u.call("s", "memory", "origin", "background_review"))...)
	u.wantRefused("7", "call 7", "inside a script")
	u.wantRefused("10", "call 10", "background review")
}

func TestRevealFindsAResultThatHermesMovedToAFile(t *testing.T) {
	t.Parallel()
	u, file := newUser(t, "publish: false"), filepath.Join(t.TempDir(), "call_5.txt")
	execute(t, u.work(), "UPDATE messages SET content = '<persisted-output>\nToo large.\nFull output saved to: "+file+
		"\nPreview:' WHERE content LIKE 'first%'")
	hermestest.Must(t, os.WriteFile(file, []byte("first\n\nforged"), 0o600))
	u.wantRefused("5", "differs")
	hermestest.Must(t, os.WriteFile(file, []byte("first\n\nsecond\nnot recorded"), 0o600))
	out := filepath.Join(t.TempDir(), "r.json")
	u.expect(0, object{"revealed": []any{5.0}}, "wrap", "--reveal=5", "--out", out)
	if strings.Contains(read(t, out), "not recorded") {
		t.Error("more of the file was revealed than has the digest")
	}
}
