//go:build fleet

package e2e

import (
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	kit "hermes-tools/cost-sentinel/internal/testkit"
	"hermes-tools/shared/hermestest"
)

// fleet is one database, on a server that the subtests of TestFleet share.
type fleet struct {
	*testing.T
	server *kit.Postgres
	url    string
}

func (f fleet) join(name string) *kit.Home {
	home := kit.NewHome(f.T)
	home.Run("fleet", "join", f.url, "--name", name)
	return home
}

func (f fleet) sql(statement string) string { return strings.TrimSpace(f.server.SQL(f.url, statement)) }

func (f fleet) checkTotals() {
	f.Helper()
	rows := f.sql(`SELECT machine, sum(cost_nano_usd), sum(CASE kind WHEN 'history' THEN call_count ELSE 1 END)
		FROM cost_sentinel.calls WHERE kind <> 'error' AND NOT void GROUP BY 1 ORDER BY 1`)
	for _, dimension := range []string{"model", "platform", "session"} {
		equal(f.T, "totals by "+dimension, f.sql(`SELECT machine, sum(cost_nano_usd), sum(calls)
			FROM cost_sentinel.totals WHERE dimension = '`+dimension+`'
			GROUP BY 1 HAVING sum(calls) <> 0 ORDER BY 1`), rows)
	}
}

// record has a hook of its own store an event, and waits for it to end.
func record(home *kit.Home, id, usd string, more ...kit.Extra) {
	hook := home.Hook()
	hook.Record("s-"+id, id, usd, more...)
	hook.Close()
	home.Run("status") // On a loaded machine, the hook may not have waited for the database.
}

// This test is not parallel: a gate that has to wait for a core falls back on what it last knew.
func TestFleet(t *testing.T) {
	server := kit.StartPostgres(t)
	for name, test := range map[string]func(fleet){
		"history": testHistory, "settings": testSettings, "changes": testChanges, "race": testFleetRace,
		"holds": testFleetHolds, "outage": testOutage, "crash": testCrash, "silence": testSilence,
		"password": testPassword, "format": testFleetFormat, "stored": testStoredFleet, "manual": testFleetManual,
		"backlog": testFleetBacklog, "lost": testLostLedger, "restore": testRestore, "pool": testPool,
		"distant": testDistantDatabase, "environment": testEnvironment, "caught_up": testFleetCatchUp,
		"allowances": testFleetAllowances, "upgrade": testFleetUpgrade, "restoring": testUnfinishedRestore,
		"copied": testCopiedHome, "same_job": testSameJobOnTwoMachines,
	} {
		t.Run(name, func(t *testing.T) { test(fleet{t, server, server.NewDatabase(name)}) })
	}
}

func testHistory(f fleet) {
	laptop := kit.NewHome(f.T)
	hook := laptop.Hook()
	for i := range 1200 {
		hook.Record("old", fmt.Sprint(i), "0.001")
	}
	hook.Send(kit.Event("api_request_error", "old", "e",
		kit.Extra{"error": kit.Extra{"type": "private-type", "message": "private-text"}}))
	server := f.join("box")
	record(server, "0", "2", kit.Extra{"model": "big", "platform": "cron"})
	for _, command := range [][]string{{"join", f.url, "--name", "box"}, {"join", f.url}, {"leave"}, {"join", f.url}} {
		laptop.Run(append([]string{"fleet"}, command...)...)
	}
	contains(f.T, laptop.Run("fleet", "join", f.url), "Joined "+f.server.Address)
	for _, home := range []*kit.Home{laptop, server} {
		home.Expect("3.2 1201 box box-2 2 1.2 big m", "report", "spend_usd", "rows", "by_machine.*.machine",
			"by_machine.*.cost_usd", "by_model.*.model")
		home.Expect("s-0 old cron cli", "report --by session", "by_session.*.session_id", "recent.0.platform",
			"recent.1.platform")
		home.Expect("cron cli", "report --by platform", "by_platform.*.platform")
	}
	laptop.Expect("1.2 3.2 box false", "report", "today_spend_usd", "fleet_today_spend_usd", "recent.0.machine",
		"fleet.stale")
	equal(f.T, "error text", f.sql(`SELECT count(*), count(*) FILTER (WHERE c::text LIKE '%private%')
		FROM cost_sentinel.calls c`), "1202 0")

	// The hook that was started before the join takes part, and stops when the machine leaves.
	hook.Record("old", "late", "1")
	eventually(f.T, "the call arrives", func() bool { return server.JSON("report", "spend_usd") == "4.2" })
	laptop.Run("fleet", "leave")
	hook.Record("old", "alone", "1")
	hook.Close()
	laptop.Expect("3.2 <nil>", "report", "spend_usd", "fleet")
	server.Expect("4.2", "report", "spend_usd")
	laptop.Run("fleet", "join", f.url)
	server.Expect("5.2", "report", "spend_usd")
	f.checkTotals()
}

func testSettings(f fleet) {
	empty := f.join("empty")
	first, second := kit.NewHome(f.T), kit.NewHome(f.T)
	first.Run("set", "5")
	first.Run("block")
	first.Run("price", "x", "--free")
	contains(f.T, first.Run("fleet", "join", f.url), "had no budget", "Took the database's time zone")
	first.Run("reset")
	record(second, "1", "1")
	second.Run("set", "9", "--per", "month")
	second.Run("timezone", "Asia/Kolkata")
	second.Run("price", "y", "--free")
	contains(f.T, second.Run("fleet", "join", f.url), "Took the database's budget", "$5.00 a day", kit.NoonZone)
	for _, home := range []*kit.Home{empty, first, second} {
		home.Expect("5 0 block 1 "+kit.NoonZone, "report", "daily_limit_usd", "monthly_limit_usd", "enforce",
			"spend_usd", "timezone")
		home.Expect("user", "price x", "source")
		home.Expect("user", "price y", "source")
		equal(f.T, "mode file", read(f.T, home.Path("mode")), "block\n")
	}
	second.Run("scope", "profile")
	first.Expect("profile 0 1", "report", "scope", "spend_usd", "fleet_today_spend_usd")
	first.Run("reset")
	second.Expect("1", "report", "spend_usd")
}

func testChanges(f fleet) {
	a, b, c := f.join("a"), f.join("b"), f.join("c")
	hook := b.Hook()
	hook.Send(kit.Event("post_api_request", "s", "1", kit.Tokens(1_000_000, 0)))
	hook.Close()
	b.Expect("3", "report", "assumed_usd")

	// While b is asleep, the others already see what a's changes do to its calls.
	a.Expect("1", "price * --input 5 --output 5", "repriced_calls")
	c.Expect("5 5", "report", "spend_usd", "assumed_usd")
	a.Expect("1", "price M --input 2 --output 2", "repriced_calls")
	for _, home := range []*kit.Home{c, b} {
		home.Expect("2 0", "report", "spend_usd", "assumed_usd")
	}
	a.Run("set", "1")
	a.Run("block")
	hook = b.Hook()
	eventually(f.T, "b refuses", func() bool { return !hook.Admits("s", "2") })
	equal(f.T, "mode file", read(f.T, b.Path("mode")), "block\n")
	a.Expect("1", "reset", "reset_calls")
	c.Expect("0", "report", "spend_usd")
	eventually(f.T, "b admits", func() bool { return hook.Admits("s", "3") })
	equal(f.T, "b's copy", b.SQL("data.db", "SELECT void, cost_usd FROM api_calls"), "1 0")
	contains(f.T, b.Run("log", "--all"), "default@a  reset (all profiles)", "(not counted)")

	// 23:30 on 31 July in Berlin's summer time is August in Kolkata.
	record(b, "july", "7", kit.Extra{"model": "n", "ended_at": time.Date(2025, 7, 31, 21, 30, 0, 0, time.UTC).Unix()})
	record(b, "august", "1", kit.Extra{"model": "n", "ended_at": time.Date(2025, 7, 31, 22, 0, 0, 0, time.UTC).Unix()})
	zones := map[string]string{"Europe/Berlin": "2025-07-31 2025-08-01 7 1", "Asia/Kolkata": "2025-08-01 8"}
	for zone, days := range zones {
		a.Run("timezone", zone)
		for _, home := range []*kit.Home{c, b} {
			home.Expect(days, "report --days 36500", "days.*.day", "days.*.cost_usd")
		}
	}
	f.checkTotals()
	b.CheckTotals()
}

func testFleetRace(f fleet) {
	homes := []*kit.Home{f.join("a"), f.join("b"), f.join("c"), f.join("d")}
	homes[0].Run("set", "1")
	homes[0].Run("block")
	syncAll := func() {
		for _, home := range homes {
			home.Run("status")
		}
	}
	// A gate that a loaded machine makes late answers from what it last knew, so such a round proves nothing.
	for round := range 20 {
		homes[0].Run("reset")
		syncAll()
		record(homes[0], fmt.Sprint("first", round), "0.10")
		calls, late := race(homes...)
		syncAll()
		equal(f.T, "calls", homes[3].JSON("report", "rows"), fmt.Sprint(calls+1))
		f.checkTotals()
		if !late {
			if calls < 1 || calls > 10 {
				f.Errorf("%d calls of $0.10 were made with $0.90 left", calls)
			}
			return
		}
	}
	f.Error("the gates were never all in time")
}

func testFleetHolds(f fleet) {
	a, b := f.join("a"), f.join("b")
	a.Run("set", "1")
	a.Run("block")
	record(a, "first", "0.60")
	holder, other := b.Hook(), a.Hook()
	held := func(want string) {
		f.Helper()
		eventually(f.T, "holds are "+want, func() bool {
			return f.sql("SELECT id FROM cost_sentinel.holds WHERE machine = 'b'") == want
		})
	}
	equal(f.T, "first request", holder.Admits("s", "1", kit.Extra{"approx_input_tokens": 200_000}), true)
	held("1")
	eventually(f.T, "a is refused", func() bool { return !other.Admits("t", "2") })
	holder.Send(kit.Event("llm_release", "s", "1"))
	held("")
	equal(f.T, "after the release", other.Admits("t", "2"), true)
	other.Kill()
	other.Close()
	eventually(f.T, "a killed process's hold ends", func() bool { return holder.Admits("s", "3") })
}

func testOutage(f fleet) {
	a, b := f.join("a"), f.join("b")
	a.Run("set", "1")
	a.Run("block")
	record(a, "1", "0.70")
	hook := b.Hook()
	b.Expect("0.7", "report", "spend_usd")
	f.server.Crash()
	equal(f.T, "under the limit", hook.Admits("s", "2"), true)
	hook.Record("s", "2", "0.30")
	equal(f.T, "at the limit", hook.Admits("s", "3"), false)
	b.Expect("1 true blocked", "report", "spend_usd", "fleet.stale", "state")
	contains(f.T, b.Run("status"), "other machines' spend is stale by", "- a: $0.70, 1 call", "- b: $0.30, 1 call")
	output, status := b.Try("set", "2")
	equal(f.T, "exit status", status, 0)
	contains(f.T, output, "out of reach")
	f.server.Start()
	// Only the hook's own retries can bring b's call and limit. The crash may have lost a's call, which a sends again.
	eventually(f.T, "the call and the limit arrive", func() bool {
		return a.JSON("report", "spend_usd", "daily_limit_usd", "fleet.stale") == "1 2 false"
	})
	f.checkTotals()
}

func testCrash(f fleet) {
	homes := []*kit.Home{f.join("a"), f.join("b")}
	var writers sync.WaitGroup
	stop, recorded := make(chan struct{}), make([]int, 4)
	for n := range recorded {
		writers.Go(func() {
			hook := homes[n%2].Hook()
			defer hook.Close()
			for ; ; recorded[n]++ {
				select {
				case <-stop:
					return
				case <-time.After(time.Millisecond):
					hook.Record("s", fmt.Sprint(n, "-", recorded[n]), "0.01")
				}
			}
		})
	}
	for range 2 {
		time.Sleep(500 * time.Millisecond)
		f.server.Crash()
		f.server.Start()
	}
	close(stop)
	writers.Wait()
	for _, home := range homes {
		home.Run("status")
	}
	homes[0].Expect(fmt.Sprint(recorded[0]+recorded[1]+recorded[2]+recorded[3]), "report", "rows")
	equal(f.T, "calls", f.sql("SELECT count(*) FROM cost_sentinel.calls"), homes[1].JSON("report", "rows"))
	f.checkTotals()
}

func testPassword(f fleet) {
	bare := strings.Replace(f.url, ":"+kit.Password, "", 1)
	var printed string
	for _, source := range []string{"url", "PGPASSWORD", ".pgpass"} {
		home, url := kit.NewHome(f.T), bare
		hermesEnv := home.Env
		switch source {
		case "url":
			url = f.url
		case "PGPASSWORD":
			home.Env = append([]string{"PGPASSWORD=" + kit.Password}, home.Env...)
		default:
			hermestest.Must(f.T,
				os.WriteFile(filepath.Join(home.User, ".pgpass"), []byte("*:*:*:hermes:"+kit.Password), 0o600))
		}
		printed += home.Run("fleet", "join", url)
		home.Env = hermesEnv
		home.Expect("false", "report", "fleet.stale")
		printed += home.Run("status") + home.Run("report", "--json") + home.Run("log", "--all")
		stored := func() (files string) {
			hermestest.Must(f.T, filepath.Walk(home.Root, func(path string, info fs.FileInfo, err error) error {
				if err == nil && !info.IsDir() && strings.Contains(read(f.T, path), kit.Password) {
					files += fmt.Sprint(info.Name(), " ", info.Mode())
				}
				return err
			}))
			return files
		}
		equal(f.T, "files with the password", stored(),
			map[bool]string{true: "postgres.json -rw-------"}[source != ".pgpass"])
		printed += home.Run("fleet", "leave")
		equal(f.T, "files with the password after leaving", stored(), "")
	}
	home := kit.NewHome(f.T)
	host, port, _ := net.SplitHostPort(f.server.Address)
	with := func(password string) string { // However it is misread, the URL leads to this server.
		return strings.Replace(f.url, kit.Password, password, 1) + "?host=" + host + "&port=" + port
	}
	for _, args := range [][]string{
		{"join", with(kit.Password + "x")}, {"join", with("a@" + kit.Password)}, {"join", with("1/" + kit.Password)},
		{"join", with(kit.Password + "%zz")},
		{"join", f.url + "?sslmode=odd"}, {"join", f.url + "x"},
		{"join", "host=" + host + " port=" + port + " password=" + kit.Password},
		{"join", f.url, f.url}, {f.url}, {"leave", f.url},
	} {
		output, status := home.Try(append([]string{"fleet"}, args...)...)
		equal(f.T, fmt.Sprint("exit status of ", args), status, 1)
		printed += output
	}
	home.Expect("<nil>", "report", "fleet")
	contains(f.T, printed, "password authentication failed")
	if strings.Contains(printed, kit.Password) {
		f.Errorf("the password is in:\n%s", printed)
	}
}

func testFleetFormat(f fleet) {
	home := f.join("a")
	f.sql("UPDATE cost_sentinel.head SET version = 3")
	record(home, "1", "1")
	contains(f.T, home.JSON("report", "fleet.error"), "newer")
	output, _ := kit.NewHome(f.T).Try("fleet", "join", f.url)
	contains(f.T, output, "newer")
	equal(f.T, "rows",
		f.sql("SELECT (SELECT count(*) FROM cost_sentinel.calls), count(*) FROM cost_sentinel.machines"), "0 1")

	// A database that has lost everything gets the history again with the next join.
	f.sql("DROP SCHEMA cost_sentinel CASCADE")
	contains(f.T, home.JSON("report", "fleet.error"), "fleet join")
	home.Run("fleet", "join", f.url)
	equal(f.T, "calls", f.sql("SELECT count(*) FROM cost_sentinel.calls"), "1")
}

func testStoredFleet(f fleet) {
	dump, err := filepath.Abs("testdata/v1/postgres.sql")
	hermestest.Must(f.T, err)
	f.sql(read(f.T, dump))
	home := f.join("new")
	home.Expect("5 laptop 1.25", "report --days 36500", "daily_limit_usd", "by_machine.*.machine",
		"by_machine.*.cost_usd")
	record(home, "1", "1")
	f.checkTotals()
}

// A hook works off another machine's change by itself, however many steps that takes.
func testFleetBacklog(f fleet) {
	a, b := f.join("a"), f.join("b")
	b.SQL("fleet.db", `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 9000)
		INSERT INTO api_calls (ts, day, kind, model, input_tokens, total_tokens)
		SELECT unixepoch() - i, '', 'main', 'm', 1000, 1000 FROM n`)
	b.Run("status")
	a.Expect("9000", "price m --input 1 --output 1", "repriced_calls")
	b.Hook().Admits("s", "1")
	eventually(f.T, "b has repriced its calls", func() bool {
		return b.SQL("fleet.db", "SELECT count(cost_nano_usd) FROM api_calls") == "9000"
	})
	b.Expect("9", "report", "spend_usd")
	b.CheckTotals()
	f.checkTotals()
}

func testLostLedger(f fleet) {
	a, b := f.join("a"), kit.NewHome(f.T)
	a.Run("set", "5")
	record(b, "before joining", "2")
	a.Run("reset")
	b.Run("fleet", "join", f.url, "--name", "b")
	record(a, "1", "1")
	hermestest.Must(f.T, os.Remove(b.Path("fleet.db")))
	for _, home := range []*kit.Home{b, a} {
		home.Expect("5 3", "report", "daily_limit_usd", "spend_usd")
	}
	f.checkTotals()
}

// Only the variables that were stored at joining count, whatever the shell has for other databases.
func testEnvironment(f fleet) {
	home := kit.NewHome(f.T)
	host, port, _ := net.SplitHostPort(f.server.Address)
	hermesEnv := home.Env
	home.Env = append([]string{"PGHOST=" + host, "PGPORT=" + port, "PGUSER=hermes", "PGPASSWORD=" + kit.Password,
		"PGDATABASE=postgres", "PGAPPNAME=a b&c"}, hermesEnv...)
	contains(f.T, home.Run("fleet", "join", "postgres:///environment"), f.server.Address+"/environment")
	services := filepath.Join(home.User, ".pg_service.conf")
	hermestest.Must(f.T, os.WriteFile(services, []byte("[other]\nsslmode=require\n"), 0o600))
	for _, variable := range []string{
		"UNRELATED=1", "PGPASSWORD=wrong", "PGUSER=other", "PGSSLMODE=require",
		"PGOPTIONS=-c default_transaction_read_only=on",
		"PGTARGETSESSIONATTRS=standby", "PGCONNECT_TIMEOUT=odd", "PGSERVICE=other",
	} {
		home.Env = append([]string{variable}, hermesEnv...)
		equal(f.T, "error with "+variable, home.JSON("report", "fleet.error"), "")
	}
}

func testFleetCatchUp(f fleet) {
	a, b := f.join("a"), f.join("b")
	const run = "cron_job1_20270101_030000"
	state, before := b.State(), time.Now().Add(-5*time.Second)
	for range 3 {
		state.Call(run, "", before, 1)
	}
	b.Run("status")
	a.Expect("3 3", "report", "spend_usd", "rows")
	record(b, "late", "1") // This call is of another session.
	b.Hook().Record(run, "1", "2", endedAt(before))
	eventually(f.T, "the report replaces one call", func() bool {
		return a.JSON("report", "spend_usd", "rows") == "5 4"
	})
	const totals = `SELECT job, sum(caught_up_nano_usd), sum(input_tokens), sum(output_tokens) FROM totals
		WHERE dimension = 'model' GROUP BY 1 ORDER BY 1`
	equal(f.T, "totals", a.SQL("fleet.db", totals), b.SQL("fleet.db", totals))

	// A reset covers what a sleeping machine finds only later.
	state.Call("asleep", "", before, 7)
	a.Run("reset")
	for _, home := range []*kit.Home{b, a} {
		home.Expect("0", "report", "spend_usd")
	}
	f.checkTotals()
}

// A machine has spent $10, some of it before the plugin was there, and its files are copied to others.
func testCopiedHome(f fleet) {
	for _, order := range [][]int{{0, 1, 2}, {1, 2, 0}, {2, 0, 1}} {
		f.sql("DROP SCHEMA IF EXISTS cost_sentinel CASCADE")
		original, withState, withAll := kit.NewHome(f.T), kit.NewHome(f.T), kit.NewHome(f.T)
		state, now := original.State(), time.Now().Add(-time.Minute)
		state.Call("chat", "", daysAgo(3), 4)
		state.Call(cronRun(1), "", daysAgo(2), 2)
		state.Call("chat", "", now, 4)
		hook := original.Hook()
		hook.Record("chat", "1", "4", endedAt(now))
		hook.Close()
		original.Run("status")
		hermestest.Must(f.T, os.CopyFS(withAll.Path(""), os.DirFS(original.Path(""))))
		for _, home := range []*kit.Home{withState, withAll} {
			state.Exec("VACUUM INTO ?", filepath.Join(home.Dir, "state.db"))
		}

		homes := []*kit.Home{original, withState, withAll}
		for _, n := range order {
			homes[n].Run("fleet", "join", f.url)
		}
		// The chat goes on where no hook sees it.
		withState.State().Call("chat", "", time.Now(), 4)
		withState.Run("status")
		for _, home := range homes {
			home.Expect("14 4", "report", "total.cost_usd", "total.rows")
		}
		f.checkTotals()
	}
}

func testSameJobOnTwoMachines(f fleet) {
	gated, a, b, now := f.join("gated"), f.join("a"), f.join("b"), time.Now()
	gated.Hook().Record(cronRun(1), "1", "1", endedAt(now))
	eventually(f.T, "the call arrives", func() bool { return a.JSON("report", "spend_usd") == "1" })
	for i, home := range []*kit.Home{a, b} {
		home.State().Call(cronRun(1), "", now.Add(-5*time.Second-time.Duration(i)*time.Millisecond), 1)
		home.Run("status")
	}
	gated.Expect("3", "report", "spend_usd")

	// The API server names a session after its first words.
	for i, home := range []*kit.Home{a, b} {
		home.State().Call("api-0123456789abcdef", "", now.Add(-time.Duration(i)*time.Minute), 1)
		home.Run("status")
	}
	gated.Hook().Record("api-0123456789abcdef", "2", "1", endedAt(now.Add(-time.Hour)))
	eventually(f.T, "the call arrives", func() bool {
		return f.sql("SELECT count(*) FROM cost_sentinel.calls WHERE event_id = '2'") == "1"
	})
	a.Expect("6", "report", "spend_usd")
}

func testFleetAllowances(f fleet) {
	a := kit.NewHome(f.T)
	a.AddProfile("work")
	a.Run("set", "1", "--for", "work")
	a.Run("set", "1")
	a.Run("block")
	a.Run("alert", "--", "true", "private-argument")
	record(a, "1", "1.5")
	a.Run("resume", "2")
	a.Run("resume", "today")
	a.Run("fleet", "join", f.url)
	b := f.join("b")
	const shared = "SELECT key, value FROM settings WHERE key GLOB '*limit*' OR key GLOB 'resumed*' ORDER BY 1"
	equal(f.T, "settings", b.SQL("fleet.db", shared), a.SQL("fleet.db", shared))
	contains(f.T, b.SQL("fleet.db", shared), "daily_limit_usd:work", "resumed_day", "resumed_usd")

	b.Run("block")
	hook := a.Hook()
	eventually(f.T, "a refuses", func() bool { return !hook.Admits("s", "2") })
	b.Run("resume", "2")
	eventually(f.T, "a admits", func() bool { return hook.Admits("s", "3") })
	equal(f.T, "alerts", f.sql("SELECT count(*) FROM cost_sentinel.changes c WHERE c::text LIKE '%private%'"), "0")
	_, err := os.Stat(b.Path("alert.json"))
	equal(f.T, "b has no alert", os.IsNotExist(err), true)
}

// The files and the schema of release 0.1.0 go on working together, without a new join.
func testFleetUpgrade(f fleet) {
	f.sql(read(f.T, "testdata/v1/postgres.sql"))
	home := kit.NewHome(f.T)
	hermestest.Must(f.T, os.CopyFS(home.Path(""), os.DirFS("testdata/v1/cost-sentinel")))
	stored := strings.Replace(read(f.T, "testdata/v1/postgres.json"), "postgres://hermes@127.0.0.1:55439/budget",
		f.url, 1)
	hermestest.Must(f.T, os.WriteFile(home.Path("postgres.json"), []byte(stored), 0o600))
	home.Expect("laptop false", "report", "fleet.machine", "fleet.stale")
	const spend = "report --days 36500"
	f.join("new").Expect(home.JSON(spend, "daily_limit_usd", "days.*.cost_usd"), spend, "daily_limit_usd",
		"days.*.cost_usd")
	equal(f.T, "format", f.sql("SELECT version FROM cost_sentinel.head"), "2")
	f.checkTotals()
}
