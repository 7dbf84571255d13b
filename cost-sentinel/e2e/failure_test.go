package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	kit "hermes-tools/cost-sentinel/internal/testkit"
	"hermes-tools/shared/hermestest"
)

func TestKilledWritersLoseNothing(t *testing.T) {
	const writers, events = 8, 1000
	home := newHome(t)
	profiles := []*kit.Home{home, home.AddProfile("work")}
	var group sync.WaitGroup
	for n := range writers {
		group.Go(func() {
			random := rand.New(rand.NewPCG(7, uint64(n)))
			for answered := 0; answered < events; {
				hook := profiles[n%2].Hook()
				timer := time.AfterFunc(time.Duration(random.IntN(300))*time.Millisecond, hook.Kill)
				for answered < events {
					reply, err := hook.Try(kit.Event("post_api_request", fmt.Sprint("s", n),
						fmt.Sprint(n, "-", answered), kit.Costing("0.000000001")))
					if err != nil {
						break
					} else if reply.Error == "" {
						answered++
					} else if !strings.Contains(reply.Error, "is locked") {
						t.Error(reply.Error)
						return
					}
				}
				timer.Stop()
				hook.Kill()
				hook.Close()
			}
		})
	}
	group.Wait()
	home.Run("status") // An event that met a busy ledger was answered from pending/.
	for _, profile := range profiles {
		equal(t, "copy", profile.SQL("data.db", "SELECT count(*), count(DISTINCT event_id) FROM api_calls"),
			"4000 4000")
		home.CheckCopy(profile)
	}
	equal(t, "integrity", home.SQL("fleet.db", "PRAGMA integrity_check"), "ok")
	home.CheckTotals()
	home.Expect("8000 0.000008", "report", "rows", "spend_usd")
}

func lock(t *testing.T, home *kit.Home, file string) (unlock func()) {
	db := home.DB(file)
	_, err := db.Exec("BEGIN IMMEDIATE")
	hermestest.Must(t, err)
	return func() { db.Close() }
}

func TestALockedLedgerDelaysEvents(t *testing.T) {
	home := blocking(t, "1")
	work := home.AddProfile("work")
	hook, unlock := work.Hook(), lock(t, home, "fleet.db")
	reply, _ := hook.Try(kit.Event("llm_execution", "s", "question"))
	contains(t, reply.Message, "fleet.db is locked")
	for _, id := range []string{"adapter's", ""} {
		reply, _ = hook.Try(kit.Event("post_api_request", "s", id, kit.Costing("0.5"),
			kit.Extra{"base_url": "https://u:key@llm.example/?key", "response": "reply"}))
		contains(t, reply.Waiting, "is locked")
	}
	hook.Kill()
	hook.Close()
	expectPrivate(t, work, "key@", "?key", `"reply"`)
	unlock()
	equal(t, "another profile is admitted", home.Hook().Admits("t", "next"), false)
	home.Expect("1 2 work", "report", "spend_usd", "rows", "by_profile.*.profile")
	home.CheckCopy(work)
}

func TestACopyCatchesUp(t *testing.T) {
	home := newHome(t)
	hook := home.Hook()
	hook.Record("s", "1", "1")
	unlock := lock(t, home, "data.db")
	hook.Record("s", "2", "1")
	unlock()
	hook.Record("s", "3", "1")
	home.CheckCopy(home)
	for _, suffix := range []string{"", "-wal", "-shm"} {
		hermestest.Must(t, os.RemoveAll(home.Path("data.db"+suffix)))
	}
	hook.Record("s", "4", "1")
	equal(t, "rows", home.SQL("data.db", "SELECT count(*) FROM api_calls"), "4")
}

// damage records a call of $1, overwrites a ledger from a byte on and returns what the file then holds.
func damage(t *testing.T, home *kit.Home, file string, from int) string {
	hook := home.Hook()
	hook.Record("s", "1", "1")
	hook.Close()
	if from > 0 {
		home.SQL(file, "PRAGMA wal_checkpoint(TRUNCATE)")
	}
	text := read(t, home.Path(file))
	text = text[:from] + strings.Repeat("?", len(text)-from)
	hermestest.Must(t, os.WriteFile(home.Path(file), []byte(text), 0o600))
	return text
}

func TestADamagedLedgerIsReportedAndKept(t *testing.T) {
	for _, from := range []int{0, 100, 8192} {
		t.Run(fmt.Sprint("from byte ", from), func(t *testing.T) {
			home := blocking(t, "5")
			damaged := damage(t, home, "fleet.db", from)
			hook := home.Hook()
			reply, _ := hook.Try(kit.Event("pre_llm_call", "s", ""))
			contains(t, reply.Message, "fleet.db is damaged", "/cost warn")
			for _, command := range []string{"status", "set 1", "block", "resume today"} {
				output, status := home.Try(append(strings.Fields(command), "--json")...)
				contains(t, output, `"code": "damaged"`)
				equal(t, command, status, 1)
			}
			for _, pair := range [][2]string{{"warn", "warn"}, {"off", "off"}, {"resume", "warn"}} {
				command, mode := pair[0], pair[1]
				contains(t, home.Run(command), "Only the mode file")
				equal(t, "mode file", read(t, home.Path("mode")), mode+" override\n")
			}
			reply, _ = hook.Try(kit.Event("pre_llm_call", "s", ""))
			equal(t, "the answer in warn mode", fmt.Sprint(reply.Action, reply.Retry), "true")
			_, _ = hook.Try(kit.Event("post_api_request", "s", "", kit.Costing("2")))
			equal(t, "the file is untouched", read(t, home.Path("fleet.db")) == damaged, true)

			hermestest.Must(t, os.Rename(home.Path("fleet.db"), home.Path("damaged.db")))
			hook.Record("s", "3", "4")
			home.Expect("7 5 warn", "report", "spend_usd", "daily_limit_usd", "enforce")
			home.CheckCopy(home)
		})
	}
}

func TestTheBudgetOutlivesItsLedger(t *testing.T) {
	home := blocking(t, "1")
	work := home.AddProfile("work")
	home.Run("set", "30", "--per", "month")
	home.Run("price", "x", "--free")
	home.Run("timezone", kit.NoonZone)
	home.Env = nil
	recordDollars(work, "a", 1)
	for _, lose := range []func(path string) error{os.Remove, func(path string) error { return os.Truncate(path, 0) }} {
		hermestest.Must(t, lose(home.Path("fleet.db")))
		hook := home.Hook()
		equal(t, "admitted", hook.Admits("s", "2"), false)
		hook.Close()
		home.Expect("1 30 block "+kit.NoonZone, "report", "daily_limit_usd", "monthly_limit_usd", "enforce", "timezone")
		home.Expect("user", "price x", "source")
	}

	hermestest.Must(t, os.Remove(home.Path("fleet.db")))
	hermestest.Must(t, os.Truncate(home.Path("budget.v1.json"), 9))
	reply, _ := home.Hook().Try(kit.Event("llm_execution", "s", "3"))
	contains(t, reply.Message, "budget.v1.json, which is damaged", "set the budget again")
}

func TestARenamedProfileKeepsItsSpend(t *testing.T) {
	home := blocking(t, "1")
	home.Run("scope", "profile")
	work, clone, job := home.AddProfile("work"), home.AddProfile("clone"), home.AddProfile("job")
	hook := work.Hook()
	hook.Record("s", "1", "1")
	hook.Close()
	hermestest.Must(t, os.CopyFS(clone.Dir, os.DirFS(work.Dir)))
	equal(t, "a clone is admitted", clone.Hook().Admits("t", "2"), true)
	for _, move := range [][2]*kit.Home{{work, job}, {job, work}} {
		hermestest.Must(t, os.RemoveAll(move[1].Dir))
		hermestest.Must(t, os.Rename(move[0].Dir, move[1].Dir))
		move[1].Expect(move[1].Profile+" blocked", "report", "by_profile.*.profile", "state")
		home.CheckTotals()
		home.CheckCopy(move[1])
	}
	hermestest.Must(t, os.RemoveAll(work.Dir))
	home.Run("scope", "fleet")
	home.Expect("work 1", "report", "by_profile.*.profile", "spend_usd")
}

func TestARenamedProfileKeepsItsLimit(t *testing.T) {
	home := blocking(t, "5")
	evening, late := home.AddProfile("evening"), home.AddProfile("late")
	home.Run("set", "1", "--for", "evening")
	recordDollars(evening, "a", 1)
	hermestest.Must(t, os.RemoveAll(late.Dir))
	hermestest.Must(t, os.Rename(evening.Dir, late.Dir))
	equal(t, "admitted", late.Hook().Admits("s", "next"), false)
	home.Expect("late 1", "block", "profile_limits.*.profile", "profile_limits.*.limit_usd")
}

func TestAHookMovesAllTheCallsOfARenamedProfile(t *testing.T) {
	home := blocking(t, "5")
	evening, late := home.AddProfile("evening"), home.AddProfile("late")
	evening.SQL("data.db", kit.OriginalSchema,
		`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 5000)
		INSERT INTO api_calls (ts, day, kind) SELECT unixepoch() - 5000 + i, '', 'main' FROM n`)
	home.Run("status")
	hermestest.Must(t, os.RemoveAll(late.Dir))
	hermestest.Must(t, os.Rename(evening.Dir, late.Dir))
	hook := late.Hook()
	eventually(t, "the calls follow", func() bool {
		hook.Admits("s", "next")
		return home.SQL("fleet.db", "SELECT profile, count(*) FROM api_calls GROUP BY 1") == "late 5000"
	})
	home.CheckTotals()
}

func TestALockIsNamedWhileTheCatchUpWaitsForItToo(t *testing.T) {
	home := blocking(t, "1")
	home.State().Call("s", "", time.Now(), 0.5)
	lock(t, home, "fleet.db")
	eventually(t, "the refusal names the lock", func() bool { // A loaded machine may be late for one answer.
		hook := home.Hook()
		defer hook.Close()
		reply, _ := hook.Try(kit.Event("llm_execution", "s", "question"))
		return strings.Contains(reply.Message, "fleet.db is locked")
	})
}

func TestADamagedCopyStopsNothing(t *testing.T) {
	for _, from := range []int{0, 100, 8192} {
		t.Run(fmt.Sprint("from byte ", from), func(t *testing.T) {
			home := blocking(t, "5")
			damaged := damage(t, home, "data.db", from)
			hook := home.Hook()
			hook.Record("s", "2", "1")
			equal(t, "admitted", hook.Admits("s", "3"), true)
			home.Expect("2", "report", "spend_usd")
			contains(t, home.JSON("report", "problems.*"), "data.db is damaged")
			equal(t, "the file is untouched", read(t, home.Path("data.db")) == damaged, true)
		})
	}
}

func TestWarnReachesALedgerThatWasLocked(t *testing.T) {
	home := blocking(t, "1")
	hook := home.Hook()
	hook.Record("s", "1", "1")
	unlock := lock(t, home, "fleet.db")
	contains(t, home.Run("warn"), "Only the mode file")
	unlock()
	equal(t, "admitted", hook.Admits("s", "2"), true)
	home.Expect("warn", "log --all", "changes.0.command")
	home.Run("block")
	hermestest.Must(t, os.Remove(home.Path("mode")))
	equal(t, "admitted", hook.Admits("s", "3"), false)
	equal(t, "mode file", read(t, home.Path("mode")), "block\n")
}

func TestANewerFormatIsNotTouched(t *testing.T) {
	home := newHome(t)
	home.Run("set", "1")
	home.SQL("data.db", "PRAGMA user_version = 2")
	home.Hook().Record("s", "1", "1")
	contains(t, home.JSON("report", "problems.0"), "data.db", "newer")
	equal(t, "rows", home.SQL("data.db", "SELECT count(*) FROM api_calls"), "0")
	home.SQL("fleet.db", "PRAGMA user_version = 3")
	output, status := home.Try("set", "2")
	contains(t, output, "fleet.db", "newer")
	equal(t, "exit status", status, 1)
	equal(t, "limit", home.SQL("fleet.db", "SELECT value FROM settings WHERE key = 'daily_limit_usd'"), "1")
}

// A limit on the size of files stands in for a full disk.
func TestAFullDiskLosesNoAnsweredEvent(t *testing.T) {
	home := newHome(t)
	home.Run("status")
	hook := home.Command("hook")
	limited := exec.Command("sh", "-c", `trap '' XFSZ; ulimit -f 1000; exec "$0" hook`, hook.Path)
	var events []byte
	for i := range 100 {
		events = append(events, kit.Event("post_api_request", "s", fmt.Sprint(i), kit.Costing("1"))...)
	}
	limited.Env, limited.Stdin = hook.Env, strings.NewReader(string(events))
	replies, err := limited.Output()
	hermestest.Must(t, err)
	stored, waiting := strings.Count(string(replies), "{}"), strings.Count(string(replies), `"waiting"`)
	if waiting == 0 || stored+waiting != 100 {
		t.Fatalf("the replies were:\n%s", replies)
	}
	home.Expect("100", "report", "spend_usd")
	home.CheckTotals()
	home.CheckCopy(home)
}

func TestARejectedEventHoldsUpNoOther(t *testing.T) {
	home := blocking(t, "10")
	home.SQL("fleet.db", `CREATE TRIGGER picky BEFORE INSERT ON api_calls WHEN new.session_id = 'bad'
		BEGIN SELECT RAISE(ABORT, 'not this one'); END`)
	work, hook := home.AddProfile("work"), home.Hook()
	hermestest.Must(t, os.MkdirAll(work.Path("pending"), 0o700))
	for i, session := range []string{"bad", "good"} {
		event := kit.Event("post_api_request", session, fmt.Sprint("waiting", i), kit.Costing("1"))
		hermestest.Must(t, os.WriteFile(work.Path(fmt.Sprintf("pending/%d.json", i)), event, 0o600))
	}
	reply, _ := hook.Try(kit.Event("post_api_request", "bad", "1", kit.Costing("1")))
	contains(t, reply.Error, "not this one")
	hook.Record("good", "2", "2")
	equal(t, "admitted", hook.Admits("good", "3"), true)
	contains(t, home.Run("status"), "$3.00 of $10.00", "set aside", "not this one", work.Path("pending"))
}
