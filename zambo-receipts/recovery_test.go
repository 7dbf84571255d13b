package main

import (
	"database/sql"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"hermes-tools/shared/hermestest"
	"hermes-tools/zambo-receipts/internal/zambotest"
)

func TestBrokenChainIsNoticedAndLosesNoReceipt(t *testing.T) {
	t.Parallel()
	for _, damage := range []string{"DELETE FROM calls WHERE seq = 2",
		"UPDATE calls SET status = 'error' WHERE seq = 2"} {
		u := newUser(t, "publish: false")
		u.hook(u.call("s", "first"), u.call("s", "second"))
		file := u.expect(0, object{}, "wrap")["receipt_file"].(string)
		u.sql(damage)
		contains(t, u.hook(u.call("s", "third"), u.event("on_session_finalize", "s"), u.call("other", "tool")),
			"is damaged")
		contains(t, u.expect(1, object{}, "wrap", "--session=s")["error"].(string), "call 2 of 3", "forget")
		u.expect(0, object{"calls": 2}, "verify", file)
		u.expectChain("other", "tool ok agent")

		u.run(0, "", "forget", "s")
		u.hook(u.call("s", "afresh"))
		u.expectChain("s", "afresh ok agent")
	}
}

func TestEventThatCanNeverBeStoredHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	u := newUser(t, "publish: false")
	u.hook(u.call("s", "first"), u.call("garbled", "tool"), u.event("on_session_finalize", "garbled"))
	u.sql("CREATE TRIGGER no BEFORE INSERT ON calls WHEN new.tool = 'bad' BEGIN SELECT raise(ABORT, 'rejected'); END")
	u.sql("UPDATE receipts SET seal = '{'")
	contains(t, u.run(0, u.call("s", "bad")+u.call("s", "second"), "hook"), `{"error":`, "rejected", "}\n{}\n")
	contains(t, u.hook(u.event("on_session_finalize", "garbled"), u.call("s", "third")), `{"notice":`, "}\n{}\n")

	hermestest.Must(t, os.WriteFile(u.data("pending", "1.json"), []byte(u.call("s", "bad")), 0o600))
	hermestest.Must(t, os.WriteFile(u.data("pending", "2.json"), []byte(u.call("s", "fourth")), 0o600))
	contains(t, u.run(0, "", "status", "--session=s"), "can never be stored: 2", "rejected")
	u.expectChain("s", "first ok agent", "second ok agent", "third ok agent", "fourth ok agent")
}

func TestDamagedDatabaseCanBeMovedAside(t *testing.T) {
	t.Parallel()
	u := newUser(t, "publish: false")
	u.hook(u.call("s", "first"))
	key := u.run(0, "", "key")
	u.edit(u.data("receipts.db"), func(file string) string { return file[:4096] + strings.Repeat("x", len(file)-4096) })
	contains(t, u.hook(u.call("s", "meanwhile")), `"waiting"`)
	contains(t, u.expect(1, object{}, "list")["error"].(string), "is damaged", "move it aside")
	hermestest.Must(t, os.Rename(u.data("receipts.db"), u.data("damaged.db")))
	u.expectChain("s", "meanwhile ok agent")
	contains(t, u.run(0, "", "key"), key)
}

func TestCloneGetsItsOwnKeyAndSendsNothingAgain(t *testing.T) {
	t.Parallel()
	u := newUser(t, "daily_calls: 0") // The hook then starts no sender, which would change the files as we copy them.
	u.zambo.Set(zambotest.Behaviour{Down: true})
	u.hook(u.call("s", "terminal"))
	u.configure()
	u.expect(1, object{"page": "waiting"}, "wrap", "--publish")
	clone := filepath.Join(u.home.Root, "profiles", "clone")
	hermestest.Must(t, os.CopyFS(filepath.Join(clone, "plugin-data", tool), os.DirFS(u.data())))
	hermestest.Must(t, os.WriteFile(filepath.Join(clone, "config.yaml"), []byte(read(t, u.home.ConfigPath())), 0o600))

	u.expect(0, object{"calls": 1, "outbox_pending": 0, "page": "expired"}, "status", "-p", "clone")
	u.zambo.Set(zambotest.Behaviour{})
	u.run(0, u.event("on_session_finalize", "s"), "hook", "-p", "clone")
	u.run(0, "", "flush", "-p", "clone")
	u.run(0, "", "flush")
	u.expectExecuted("session_log_digest", "terminal", "handover")

	key := u.run(0, "", "key", "-p", "clone")
	hermestest.Must(t, os.Rename(clone, clone+"-renamed"))
	hermestest.Must(t, os.Mkdir(clone+"2", 0o700))
	if key == u.run(0, "", "key") || key != u.run(0, "", "key", "-p", "clone-renamed") {
		t.Error("a clone must get a key of its own, and keep it when it is renamed")
	}
	hermestest.Must(t, os.Rename(clone+"2", clone))
	if key == u.run(0, "", "key", "-p", "clone") {
		t.Error("a new profile got the key of one that had its name")
	}
}

func TestProfileThatIsMadeAgainGetsANewKey(t *testing.T) {
	t.Parallel()
	u := newUser(t, "publish: false")
	work := u.home.NewProfile(t, "work")
	first := u.run(0, "", "key", "-p", "work")
	hermestest.Must(t, os.Remove(filepath.Join(work.DataDir(tool), "receipts.db")))
	if u.run(0, "", "key", "-p", "work") != first {
		t.Error("a new database changed the profile's key")
	}
	hermestest.Must(t, os.RemoveAll(work.Dir))
	u.home.NewProfile(t, "work")
	if u.run(0, "", "key", "-p", "work") == first {
		t.Error("the new profile signs as the one that was deleted")
	}
	kept, _ := filepath.Glob(filepath.Join(u.keyDir(), "work.json.replaced-*"))
	if len(kept) != 1 {
		t.Fatalf("the old key is kept in %v", kept)
	}
	hermestest.Must(t, os.Rename(kept[0], filepath.Join(u.keyDir(), "work.json")))
	if u.run(0, "", "key", "-p", "work") != first {
		t.Error("a key that was put back is not used")
	}
}

func TestRestoredBackupIgnoresTheOldLogAndRepeatsNoPage(t *testing.T) {
	t.Parallel()
	u, backup := newUser(t, "auto_journal: false"), filepath.Join(t.TempDir(), "backup.db")
	u.zambo.Set(zambotest.Behaviour{Down: true})
	u.hook(u.call("s", "before"))
	u.expect(1, object{"page": "waiting"}, "wrap", "--publish")
	const asHermesDoes = "import sqlite3, sys; sqlite3.connect(sys.argv[1]).backup(sqlite3.connect(sys.argv[2]))"
	hermestest.Must(t, u.home.Command("python3", "-c", asHermesDoes, u.data("receipts.db"), backup).Run())

	holder, err := sql.Open("sqlite3", u.data("receipts.db")) // As with a running hook, the log is never removed.
	hermestest.Must(t, err)
	defer holder.Close()
	hermestest.Must(t, holder.QueryRow("SELECT 1 FROM calls").Scan(new(int)))
	u.zambo.Set(zambotest.Behaviour{})
	u.hook(u.call("s", "after"))
	u.run(0, "", "flush")

	hermestest.Must(t, os.Rename(backup, u.data("receipts.db")))
	u.expectChain("s", "before ok agent")
	u.expectExecuted("session_log_digest", "handover")
	u.expect(0, object{"page": "unknown", "outbox_pending": 0}, "status")
}

func TestBackupFromBeforeTheFirstSendRepeatsNoEntry(t *testing.T) {
	t.Parallel()
	u, backup := newUser(t, "daily_calls: -1"), t.TempDir() // The call waits while the setting is wrong.
	u.hook(u.call("s", "terminal"))
	hermestest.Must(t, os.CopyFS(backup, os.DirFS(u.data())))
	u.configure()
	u.expect(0, object{"sent_calls": 1}, "flush")

	hermestest.Must(t, os.RemoveAll(u.data()))
	hermestest.Must(t, os.CopyFS(u.data(), os.DirFS(backup)))
	u.expect(0, object{"calls_shown": 1}, "wrap", "--publish")
	u.expectExecuted("terminal", "session_log_digest", "handover")
}

func TestExportHoldsNoCredentialAndItsImportSendsNothingAgain(t *testing.T) {
	t.Parallel()
	u := newUser(t, "auto_journal: false")
	u.zambo.Set(zambotest.Behaviour{Quota: map[string]int{"handover": 0}})
	u.hook(u.call("s", "terminal"))
	u.expect(1, object{"page": "waiting"}, "wrap", "--publish")
	key, sent := u.run(0, "", "key"), u.zambo.Calls()[0]

	// An export leaves out auth.json. It is imported in the original's place, so that nothing else tells them apart.
	hermestest.Must(t, os.Remove(u.data("auth.json")))
	for _, credential := range []any{
		sent.Arguments["_session_id"], sent.Arguments["_caller_handle"], "issued-quota-handle", "PRIVATE+KEY",
	} {
		if strings.Contains(u.allData(), credential.(string)) {
			t.Errorf("the export holds %s", credential)
		}
	}
	u.zambo.Set(zambotest.Behaviour{})
	u.hook(u.event("on_session_finalize", "s"))
	u.expectExecuted("session_log_digest")
	u.expect(0, object{"calls": 1, "outbox_pending": 0, "page": "expired"}, "status")
	contains(t, u.run(0, "", "key"), key)
}

// SQLite also rolls back by itself when the disk is full.
func TestNothingIsWrittenAfterSQLiteHasRolledBack(t *testing.T) {
	t.Parallel()
	u := newUser(t, "publish: false")
	u.hook(u.start("s", "deploy", "task_id", "s", "tool_call_id", "1"))
	u.sql("CREATE TRIGGER no BEFORE INSERT ON calls BEGIN SELECT raise(ROLLBACK, 'rejected'); END")
	contains(t, u.run(0, u.event("on_session_end", "s", "task_id", "s"), "hook"), "rejected")
	u.sql("DROP TRIGGER no")
	u.hook(u.event("on_session_finalize", "s"))
	u.expectChain("s", "deploy unfinished agent")
}
