package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	kit "hermes-tools/cost-sentinel/internal/testkit"
	"hermes-tools/shared/hermestest"
)

// recordDollars has a hook of its own record some calls of $1.
func recordDollars(home *kit.Home, prefix string, calls int) {
	hook := home.Hook()
	defer hook.Close()
	for i := range calls {
		hook.Record("s", fmt.Sprint(prefix, i), "1")
	}
}

func TestNoLogIsLeftBehind(t *testing.T) {
	home := blocking(t, "5")
	recordDollars(home, "a", 1)
	home.Run("status")
	left, _ := filepath.Glob(home.Path("*.db-*"))
	equal(t, "files of SQLite", fmt.Sprint(left), "[]")
}

func TestImportedFilesBecomePrivateAgain(t *testing.T) {
	home := blocking(t, "5")
	for _, path := range []string{home.Path(""), home.Path("fleet.db"), home.Path("data.db")} {
		hermestest.Must(t, os.Chmod(path, 0o755))
	}
	home.Run("status")
	expectPrivate(t, home)
}

func TestAnOlderFileGetsWhatItLacks(t *testing.T) {
	for _, file := range []string{"fleet.db", "data.db"} {
		t.Run(file, func(t *testing.T) {
			home := newHome(t)
			work := home.AddProfile("work")
			home.Run("set", "100")
			recordDollars(home, "reset", 2)
			older := read(t, home.Path(file))
			home.Run("reset")
			recordDollars(home, "a", 4)
			recordDollars(work, "b", 2)
			home.Run("set", "6")
			home.Run("block")

			hermestest.Must(t, os.WriteFile(home.Path(file), []byte(older), 0o600))
			equal(t, "admitted", home.Hook().Admits("s", "next"), false)
			home.Expect("6 6 block 0", "report", "spend_usd", "daily_limit_usd", "enforce", "problems.#")
			home.CheckTotals()
			home.CheckCopy(home)
			home.CheckCopy(work)
		})
	}
}

func TestTheStepsForADamagedLedgerWorkBesideARunningHook(t *testing.T) {
	home := blocking(t, "5")
	running := home.Hook()
	running.Record("s", "1", "1")
	file, err := os.OpenFile(home.Path("fleet.db"), os.O_WRONLY, 0)
	hermestest.Must(t, err)
	_, err = file.WriteString("not a database any more")
	hermestest.Must(t, err)
	hermestest.Must(t, file.Close())

	output, _ := home.Try("status")
	contains(t, output, "move it aside with its -wal and -shm files")
	for _, suffix := range []string{"", "-wal", "-shm"} {
		hermestest.Must(t, os.Rename(home.Path("fleet.db"+suffix), home.Path("damaged.db"+suffix)))
	}
	other := home.Hook()
	other.Record("s", "2", "1")
	running.Record("s", "3", "1")
	other.Record("s", "4", "1")
	home.Expect("4 5 block 0", "report", "spend_usd", "daily_limit_usd", "enforce", "problems.#")
	equal(t, "integrity", home.SQL("fleet.db", "PRAGMA integrity_check"), "ok")
}

func TestACallBeforeAnyQuestionHidesNoLostCall(t *testing.T) {
	home := blocking(t, "6")
	work := home.AddProfile("work")
	record := func(profile *kit.Home, id string) {
		hook := profile.Hook()
		defer hook.Close()
		hook.Record("s", id, "1")
	}
	record(home, "1")
	older := read(t, home.Path("fleet.db"))
	for i, profile := range []*kit.Home{home, work, home, work} {
		record(profile, fmt.Sprint("lost", i))
	}
	hermestest.Must(t, os.WriteFile(home.Path("fleet.db"), []byte(older), 0o600))
	hook := home.Hook()
	hook.Record("s", "2", "1")
	equal(t, "admitted", hook.Admits("s", "3"), false)
	home.Expect("6 6", "report", "spend_usd", "rows")
	home.CheckCopy(home)
	home.CheckCopy(work)
}

func TestALockHidesNoLostCall(t *testing.T) {
	home := blocking(t, "3")
	work := home.AddProfile("work")
	recordDollars(work, "kept", 1)
	older := read(t, home.Path("fleet.db"))
	recordDollars(work, "lost", 2)
	hermestest.Must(t, os.WriteFile(home.Path("fleet.db"), []byte(older), 0o600))
	unlock, hook := lock(t, home, "fleet.db"), home.Hook()
	reply, err := hook.Try(kit.Event("llm_execution", "s", "1"))
	hermestest.Must(t, err)
	equal(t, "while the ledger is locked", reply.Action, "block")
	unlock()
	contains(t, hook.Send(kit.Event("llm_execution", "s", "2")).Message, "$3.00 of the $3.00")
}
