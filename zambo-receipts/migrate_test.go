package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"hermes-tools/shared/hermestest"
)

// The files in testdata/v1 were written by release 0.1.0, and must never be regenerated.
const releasedSession = "sessions/e47125968b3b71049fbc4802d1e40a71"

func newReleasedUser(t *testing.T, settings ...string) *user {
	u := newUser(t, settings...)
	hermestest.Must(t, os.CopyFS(u.data(), os.DirFS("testdata/v1/data")))
	return u
}

func (u *user) edit(path string, change func(string) string) {
	hermestest.Must(u, os.WriteFile(path, []byte(change(read(u.T, path))), 0o600))
}

func TestReleasedFilesMigrateWhole(t *testing.T) {
	t.Parallel()
	u := newReleasedUser(t, "publish: false")
	key := strings.TrimSpace(u.run(0, "", "key"))
	contains(t, read(t, "testdata/v1/data/key.json"), `"public":"`+key+`"`)
	const link = "http://127.0.0.1:43491/run/97fd323a-13aa-4397-8f33-f34dbc38add5"
	u.expect(0, object{"session": "parent", "calls": 3, "journaled_live": 2, "receipt_url": link, "last_url": link},
		"status", "--session=child")
	// The sample's waiting call is too old to be sent, so the outbox is read directly.
	waiting := u.sql(`SELECT group_concat(concat_ws(' ', seq, send, queued, zambo_id)) FROM calls, sessions WHERE send`)
	if want := "3 1 3 hermes-916f76dd48862cbc9a5ba3c2ef6c6d71"; waiting != want {
		t.Errorf("got %q, want %q", waiting, want)
	}
	contains(t, read(t, u.data("auth.json")), `"caller_handle":"issued-handle-1"`)
	call := u.expect(0, object{}, "show")["calls"].([]any)[2].(object)
	contains(t, read(t, "testdata/v1/data/"+releasedSession+"/calls.jsonl"),
		call["result"].(object)["salt"].(string), call["arguments"].(object)["salt"].(string))

	again := filepath.Join(t.TempDir(), "again.json")
	u.expect(0, object{"binding": "confirmed", "calls_shown": 2}, "wrap", "--receipt=daa66548", "--out", again)
	if diff := cmp.Diff(read(t, "testdata/v1/receipt.json"), read(t, again)); diff != "" {
		t.Error(diff)
	}
	for _, path := range []string{"testdata/v1/receipt.json", "testdata/v1/receipt.html"} {
		u.expect(0, object{"calls": 2}, "verify", path, "--key", key, "--file", "testdata/v1/delivered.txt")
	}

	u.hook(u.call("child", "known", "event_id", "1"), u.call("child", "new", "event_id", "new"))
	file := u.expect(0, object{"calls": 4, "summary": "A sample."}, "wrap")["receipt_file"].(string)
	u.run(0, "", "verify", file, "--key", key, "--file", "testdata/v1/delivered.txt")
	if strings.Contains(u.allData(), "PRIVATE+KEY") {
		t.Error("the private key is still in the data folder")
	}
}

func TestDamagedReleasedSessionIsSetAside(t *testing.T) {
	t.Parallel()
	lines := func(n int) func(string) string {
		return func(log string) string { return strings.Join(strings.SplitAfter(log, "\n")[:n], "") }
	}
	replace := func(old, text string) func(string) string {
		return func(content string) string { return strings.Replace(content, old, text, 1) }
	}
	for _, c := range []struct {
		file, want string
		change     func(string) string
	}{
		{"calls.jsonl", "its last receipt holds 2 calls, but its log only 1", lines(2)},
		{"calls.jsonl", "holds 2 calls", lines(0)},
		{"calls.jsonl", "line 3 of calls.jsonl", replace(`"status":"error"`, `"status":"ok"`)},
		{"calls.jsonl", "line 2 of calls.jsonl", replace(`"salt":"e4`, `"salt":"e5`)},
		{"calls.jsonl", "line 2 of calls.jsonl", replace(`{"event"`, `{event`)},
		{"sent.json", "sent.json", replace("{", "")},
		{"receipt-1.json", "receipt-1.json", replace("terminal", "termina1")},
	} {
		u := newReleasedUser(t, "publish: false")
		u.addReleasedSessions(1)
		u.edit(u.data(releasedSession, c.file), c.change)
		kept := read(t, u.data(releasedSession, "receipt-1.json"))
		contains(t, u.run(0, "", "status"), "could not be migrated", c.want, "1 recorded")
		aside := u.data("damaged", filepath.Base(releasedSession))
		if read(t, filepath.Join(aside, "receipt-1.json")) != kept {
			t.Errorf("%s: the receipt was not kept", c.want)
		}
		contains(t, u.expect(1, object{}, "wrap", "--session=parent")["error"].(string), aside)
		u.run(0, "", "forget", "parent")
		u.expect(0, object{"total": 1}, "list")
		if strings.Contains(u.allData(), "parent") {
			t.Errorf("%s: the session's id is still on disk", c.want)
		}
		if status := u.run(0, "", "status"); strings.Contains(status, "migrated") {
			t.Errorf("forget left the folder:\n%s", status)
		}
	}
}

// addReleasedSessions adds sessions of one call each, which is the first call of the sample.
func (u *user) addReleasedSessions(count int) {
	log := strings.SplitAfter(read(u.T, "testdata/v1/data/"+releasedSession+"/calls.jsonl"), "\n")
	for i := range count {
		dir := u.data("sessions", fmt.Sprintf("%032x", i))
		header := strings.Replace(log[0], "parent", fmt.Sprint("copy-", i), 1)
		hermestest.Must(u, os.MkdirAll(dir, 0o700))
		hermestest.Must(u, os.WriteFile(filepath.Join(dir, "calls.jsonl"), []byte(header+log[1]+`{"event":"torn`),
			0o600))
	}
}

func TestKilledMigrationContinues(t *testing.T) {
	t.Parallel()
	u := newReleasedUser(t, "publish: false")
	u.addReleasedSessions(300)
	kills := 0
	for delay := time.Duration(0); ; delay += 500*time.Microsecond + delay/8 {
		command := u.home.Command(u.binary, "key")
		hermestest.Must(t, command.Start())
		killer := time.AfterFunc(delay, func() { _ = command.Process.Kill() })
		if _ = command.Wait(); killer.Stop() || command.ProcessState.Exited() {
			break
		}
		kills++
	}
	t.Log(kills, "kills")
	u.expect(0, object{"total": 301}, "list")
	u.expect(0, object{"calls": 3, "journaled_live": 2}, "status", "--session=child")
	u.expect(0, object{"calls": 2}, "wrap", "--session=child", "--receipt=daa66548")
	contains(t, read(t, "testdata/v1/data/key.json"), strings.TrimSpace(u.run(0, "", "key")))
	if got := u.sql("SELECT count(*) FROM calls"); got != "303" ||
		u.expect(0, object{}, "status")["damaged_sessions"] != nil {
		t.Errorf("%s calls are stored, or a session was set aside", got)
	}
}

func TestNewerFormatsAreLeftAlone(t *testing.T) {
	t.Parallel()
	u := newUser(t, "publish: false")
	u.hook(u.call("s", "terminal"))
	key := filepath.Join(u.keyDir(), "default.json")
	sound := read(t, key)
	u.edit(key, func(text string) string { return strings.Replace(text, `"version":1`, `"version":2`, 1) })
	contains(t, u.expect(1, object{}, "wrap")["error"].(string), key, "needs a newer zambo-receipts")
	u.edit(key, func(string) string { return sound })
	u.sql("PRAGMA user_version = 2")
	contains(t, u.hook(u.call("s", "terminal")), `"waiting"`, "needs a newer zambo-receipts")
	u.sql("PRAGMA user_version = 1")
	u.expect(0, object{"calls": 2}, "wrap")
}

func TestPythonOutboxIsTakenOver(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	digest := strings.Repeat("ab", 32)
	line := func(tool string) string {
		return fmt.Sprintf(`{"session_key": "old-key", "zambo_session": "hermes-old-key", "job_id": "old-job", `+
			`"tool": %q, "ts": %d.5, "metadata": {"result_sha256": %q, "result_bytes": 2, "duration_ms": null, `+
			`"result": "old text"}}`+"\r\n", tool, time.Now().Unix()-60, digest)
	}
	content := []byte(line("x") + line("x") + "{broken\n\n" + line("y"))
	hermestest.Must(t, os.MkdirAll(u.data(), 0o755))
	for range 2 { // The second time is as if a crash had come before the file was renamed.
		hermestest.Must(t, os.WriteFile(u.data("outbox.jsonl"), content, 0o644))
		contains(t, u.hook(u.event("on_session_start", "s")), "took over", ".jsonl:3")
	}
	u.expectExecuted("x", "x", "y")
	if sent := strings.Join(u.zambo.Requests(), "\n"); strings.Contains(sent, "old") || strings.Contains(sent, digest) {
		t.Errorf("something old was sent:\n%s", sent)
	}
	contains(t, u.run(0, "", "show", "old-key", "--json"), digest)
	u.run(0, "", "verify", u.expect(0, object{"calls": 3}, "wrap")["receipt_file"].(string))
}
