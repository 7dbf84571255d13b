//go:build hermes

package plugin_test

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"hermes-tools/shared/hermestest"
	"hermes-tools/zambo-receipts/internal/zambotest"
)

func wantAbsent(t *testing.T, hermes hermestest.Hermes, dir, secret string) {
	t.Helper()
	if found, _ := hermes.Command("grep", "-rlF", secret, dir).Output(); len(found) > 0 {
		t.Errorf("%s is in %s", secret, found)
	}
}

func TestRealHermesExportAndCloneLeaveTheKey(t *testing.T) {
	hermes, _, zambo := start(t, echo)
	zambo.Set(zambotest.Behaviour{Down: true})
	hermes.Expect(0, "done", "chat", "-q", "go")
	hermes.Expect(0, "", "profile", "create", "copy", "--clone-all", "--no-alias")
	wantAbsent(t, hermes, filepath.Join(hermes.Root, "profiles", "copy"), "PRIVATE+KEY+")
	key := hermes.Shell("key", "-p", "copy")
	if key == hermes.Shell("key") {
		t.Error("the clone has the original's key")
	}
	zambo.Set(zambotest.Behaviour{})
	hermes.Shell("flush", "-p", "copy")
	hermes.Shell("flush")
	if got := strings.Join(zambotest.Names(zambo.Calls()), " "); got != "session_log_digest terminal handover" {
		t.Errorf("Zambo got %s", got)
	}

	for _, profile := range []string{"default", "copy"} {
		dir := t.TempDir()
		hermes.Expect(0, "", "profile", "export", profile, "-o", filepath.Join(dir, "p.tar.gz"))
		hermestest.Must(t, hermes.Command("tar", "-C", dir, "-xzf", filepath.Join(dir, "p.tar.gz")).Run())
		wantAbsent(t, hermes, filepath.Join(dir, profile), "PRIVATE+KEY+")
	}
	hermestest.Must(t, hermes.WithoutServices("profile", "rename", "copy", "work").Run())
	if key != hermes.Shell("key", "-p", "work") {
		t.Error("the renamed profile lost its key")
	}
}

func TestRealHermesImportedProfilePublishesNothingAgain(t *testing.T) {
	hermes, _, zambo := start(t, echo)
	hermes.Expect(0, "", "profile", "create", "work", "--clone-all", "--no-alias")
	zambo.Set(zambotest.Behaviour{Quota: map[string]int{"handover": 0}})
	hermes.Expect(0, "done", "-p", "work", "chat", "-q", "go")
	if waiting := hermes.Shell("flush", "-p", "work"); !strings.Contains(waiting, "1 page waiting") {
		t.Fatalf("want a page in the outbox:\n%s", waiting)
	}
	dir := t.TempDir()
	export := filepath.Join(dir, "p.tar.gz")
	hermes.Expect(0, "", "profile", "export", "work", "-o", export)
	hermestest.Must(t, hermes.Command("tar", "-C", dir, "-xzf", export).Run())
	for _, name := range []string{"_session_id", "_caller_handle"} {
		wantAbsent(t, hermes, filepath.Join(dir, "work"), zambo.Calls()[0].Arguments[name].(string))
	}

	key := hermes.Shell("key", "-p", "work")
	hermestest.Must(t, os.RemoveAll(filepath.Join(hermes.Root, "profiles", "work")))
	hermestest.Must(t, hermes.WithoutServices("profile", "import", export).Run())
	if status := hermes.Shell("status", "-p", "work"); !strings.Contains(status, "nothing waiting") ||
		!strings.Contains(status, "1 recorded") || key != hermes.Shell("key", "-p", "work") {
		t.Errorf("want the session and its key, with an empty outbox:\n%s", status)
	}
}

// keptHook starts a hook, and returns a function that has it record calls and one that kills it.
func keptHook(t *testing.T, hermes hermestest.Hermes) (record func(tool string, calls int), kill func()) {
	hook := hermes.Command(hermestest.Build(t, "zambo-receipts"), "hook")
	in, _ := hook.StdinPipe()
	out, _ := hook.StdoutPipe()
	hermestest.Must(t, hook.Start())
	kill = func() { _, _ = hook.Process.Kill(), hook.Wait() }
	t.Cleanup(kill)
	replies := bufio.NewReader(out)
	return func(tool string, calls int) {
		for i := range calls {
			fmt.Fprintf(in, `{"hook_event_name":"post_tool_call","session_id":"s","tool_name":%q,"n":%d}`+"\n", tool, i)
			if reply, err := replies.ReadString('\n'); reply != "{}\n" {
				t.Fatalf("the hook answered %q, %v", reply, err)
			}
		}
	}, kill
}

func TestRealHermesBackupAndImport(t *testing.T) {
	hermes, _, _ := start(t)
	backup := filepath.Join(t.TempDir(), "backup.zip")
	record, kill := keptHook(t, hermes)
	record("before", 1)
	key := hermes.Shell("key")
	hermes.Expect(0, "", "backup", "-o", backup)

	record("lost", 300)
	hermestest.Must(t, hermes.WithoutServices("import", "--force", backup).Run())
	wantChain(t, hermes, "before unknown agent")
	record("after", 1) // The hook has been running all along.
	wantChain(t, hermes, "before unknown agent", "after unknown agent")

	record("lost", 300)
	kill() // That leaves a write-ahead log behind.
	hermestest.Must(t, hermes.WithoutServices("import", "--force", backup).Run())
	wantChain(t, hermes, "before unknown agent")

	hermestest.Must(t, os.RemoveAll(filepath.Join(hermes.Root, "profiles")))
	hermestest.Must(t, os.RemoveAll(hermes.DataDir("zambo-receipts")))
	hermestest.Must(t, hermes.WithoutServices("import", "--force", backup).Run())
	wantChain(t, hermes, "before unknown agent")
	if key != hermes.Shell("key") {
		t.Error("the backup did not bring the key back")
	}
}
