package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	kit "hermes-tools/cost-sentinel/internal/testkit"
	"hermes-tools/shared/hermestest"
)

// originalLedgers returns an install of two profiles as the Python plugin would have left it.
func originalLedgers(t *testing.T) (home, work *kit.Home) {
	home = newHome(t)
	work = home.AddProfile("work")
	home.SQL("fleet.db", kit.OriginalSchema, read(t, "testdata/original.sql"), "SELECT 1")
	for profile, which := range map[*kit.Home]string{home: "=", work: "<>"} {
		profile.SQL("data.db", kit.OriginalSchema, "ATTACH '"+home.Path("fleet.db")+"' AS fleet",
			"INSERT INTO api_calls ("+kit.OriginalColumns+") SELECT "+kit.OriginalColumns+
				" FROM fleet.api_calls WHERE session_id "+which+" 'chat'")
	}
	return home, work
}

// expectWholeMigration has several hooks open the Python plugin's ledgers at once.
func expectWholeMigration(t *testing.T, home, work *kit.Home) {
	rows := func(suffix string) string {
		const query = "SELECT id, " + kit.OriginalColumns + " FROM api_calls ORDER BY id"
		return home.SQL("fleet.db"+suffix, query) + home.SQL("data.db"+suffix, query) + work.SQL("data.db"+suffix,
			query)
	}
	before := rows("")
	var racers sync.WaitGroup
	for _, profile := range []*kit.Home{home, work, home, work} {
		racers.Go(func() { profile.Hook().Send(kit.Event("pre_llm_call", "s", "")) })
	}
	racers.Wait()
	home.Expect("1.5 block fleet UTC 0", "report", "daily_limit_usd", "enforce", "scope", "timezone", "problems.#")
	equal(t, "rows", rows(""), before)
	equal(t, "backups", rows(".original"), before)
	equal(t, "mode file", read(t, home.Path("mode")), "block\n")
	expectPrivate(t, home)
}

func TestThePythonPluginsLedgersOpenWhole(t *testing.T) {
	home, work := originalLedgers(t)
	expectWholeMigration(t, home, work)
	home.Expect("2025-03-03 2025-03-04 0.500001 0.75 3 4 0 1", "report --days 36500",
		"days.*.day", "days.*.cost_usd", "days.*.rows", "days.*.unpriced_rows")
	home.Expect("1", "price own-model --input 1 --output 0", "repriced_calls")
	home.Expect("work default 0.752 0.500001", "report --days 36500", "by_profile.*.profile", "by_profile.*.cost_usd")
	home.CheckTotals()
	home.CheckCopy(home)
	home.CheckCopy(work)
}

func TestLedgersThatThePythonPluginWrote(t *testing.T) {
	samples, home := hermestest.SharedData(t, "ledgers/original"), newHome(t)
	work := home.AddProfile("work")
	home.SQL("fleet.db", read(t, filepath.Join(samples, "fleet.sql")), "SELECT 1")
	home.SQL("data.db", read(t, filepath.Join(samples, "default.sql")), "SELECT 1")
	work.SQL("data.db", read(t, filepath.Join(samples, "work.sql")), "SELECT 1")
	expectWholeMigration(t, home, work)

	var expected struct {
		Ledgers map[string]struct {
			Days map[string]struct {
				Spend    json.Number `json:"spend_usd"`
				Priced   int         `json:"priced_rows"`
				Unpriced int         `json:"unpriced_rows"`
			}
		}
		Profiles map[string]struct {
			Summary map[string]any   `json:"summary_days_7"`
			Recent  []map[string]any `json:"recent_days_7_with_errors"`
		}
	}
	hermestest.Must(t, json.Unmarshal([]byte(read(t, filepath.Join(samples, "expected.json"))), &expected))
	for name, profile := range map[string]*kit.Home{"fleet": home, "default": home, "work": work} {
		home.Run("scope", map[bool]string{true: "fleet", false: "profile"}[name == "fleet"])
		days := expected.Ledgers[name].Days
		for i, day := range slices.Sorted(maps.Keys(days)) {
			d, at := days[day], fmt.Sprint("days.", i, ".")
			profile.Expect(fmt.Sprint(day, " ", d.Spend, " ", d.Priced+d.Unpriced, " ", d.Unpriced),
				"report --days 36500",
				at+"day", at+"cost_usd", at+"rows", at+"unpriced_rows")
		}
	}
	report := home.Run("report", "--days=36500", "--json")
	delete(expected.Profiles["default"].Summary, "recent_count")
	for _, object := range []map[string]any{expected.Profiles["default"].Summary,
		expected.Profiles["default"].Recent[0]} {
		for key := range object {
			contains(t, report, `"`+key+`":`)
		}
	}

	home.Expect("3", "price acme-local-70b --input 1 --output 0", "repriced_calls")
	home.Run("scope", "fleet")
	home.Expect("0.214", "report --days 36500", "by_model.2.cost_usd")
	home.CheckTotals()
	home.CheckCopy(home)
	home.CheckCopy(work)
}

func TestRowsThatOnlyOneFileHas(t *testing.T) {
	home, work := originalLedgers(t)
	home.SQL("fleet.db", "DELETE FROM api_calls WHERE cost_usd = 0.5")
	home.SQL("data.db", "DELETE FROM api_calls WHERE cost_usd = 0.000001")
	clone := home.AddProfile("zclone")
	hermestest.Must(t, os.CopyFS(clone.DataDir(kit.Name), os.DirFS(work.DataDir(kit.Name))))
	home.Expect("work default  0.75 0.5 0.000001", "report --days 36500", "by_profile.*.profile",
		"by_profile.*.cost_usd")
	home.CheckTotals()
	home.CheckCopy(work)
}

// insertAsOriginal writes a call to one file as the Python plugin does.
func insertAsOriginal(home *kit.Home, file string, at time.Time, usd float64) {
	home.SQL(file, kit.OriginalSchema, fmt.Sprintf(`INSERT INTO api_calls
		(ts, day, kind, session_id, model, cost_usd, cost_status)
		VALUES (%d.5, '%s', 'main', 's', 'm', %g, 'estimated')`, at.Unix()-1, at.UTC().Format(time.DateOnly), usd))
}

func TestProfilesMoveOverOneAtATime(t *testing.T) {
	home := blocking(t, "1")
	work, hook, now := home.AddProfile("work"), home.Hook(), time.Now()
	for range 2 { // These are alike in everything, and are still two calls.
		insertAsOriginal(work, "data.db", now, 0.25)
		insertAsOriginal(home, "fleet.db", now, 0.25)
	}
	equal(t, "at half the limit", hook.Admits("t", "1"), true)
	hook.Record("t", "1", "0.1")

	// This one is met between the plugin's two writes.
	insertAsOriginal(work, "data.db", now.Add(-time.Second), 0.15)
	work.Expect("0.65", "report", "today_spend_usd")
	insertAsOriginal(home, "fleet.db", now.Add(-time.Second), 0.15)
	work.Expect("0.65 0.75", "report", "today_spend_usd", "spend_usd")

	insertAsOriginal(work, "data.db", now.Add(-2*time.Second), 0.25)
	insertAsOriginal(home, "fleet.db", now.Add(-2*time.Second), 0.25)
	equal(t, "at the limit", hook.Admits("t", "2"), false)
	home.CheckTotals()
	home.CheckCopy(work)

	// Its /cost warn takes effect, and its /cost reset destroys nothing.
	home.SQL("fleet.db", "UPDATE settings SET value = 'warn' WHERE key = 'enforce'")
	equal(t, "in warn mode", hook.Admits("t", "2"), true)
	equal(t, "mode file", read(t, home.Path("mode")), "warn\n")
	_, err := home.DB("fleet.db").Exec("DELETE FROM api_calls")
	contains(t, fmt.Sprint(err), "use cost-sentinel reset")
}

// The files in testdata/v1 are as release 0.1.0 wrote them. They stay as they are.
func TestStoredFormats(t *testing.T) {
	home := newHome(t)
	hermestest.Must(t, os.CopyFS(home.DataDir(kit.Name), os.DirFS("testdata/v1/cost-sentinel")))
	home.Expect("5 block Europe/Berlin 0 acme gpt-4o 2 1.25 3.25 parent", "report --days 36500 --by session",
		"daily_limit_usd", "enforce", "timezone",
		"problems.#", "by_model.*.model", "by_model.*.cost_usd", "by_session.0.cost_usd", "by_session.*.session_id")
	contains(t, home.JSON("log --all", "changes.*.command"), "price acme --input 2 --output 4", "reset (all profiles)")
	home.Hook().Send(kit.Event("post_api_request", "child", "new", kit.Tokens(1_000_000, 0),
		kit.Extra{"model": "acme"}))
	home.Expect("2 parent", "report --days 1 --by session", "spend_usd", "by_session.0.session_id")
	home.CheckTotals()
	home.CheckCopy(home)

	lost := kit.NewHome(t)
	hermestest.Must(t, os.CopyFS(lost.DataDir(kit.Name), os.DirFS("testdata/v1/cost-sentinel")))
	hermestest.Must(t, os.Remove(lost.Path("fleet.db")))
	lost.Expect("5 block Europe/Berlin 2 1.25", "report --days 36500", "daily_limit_usd", "enforce", "timezone",
		"by_model.*.cost_usd")

	server := httptest.NewServer(nil) // It is no PostgreSQL, so the database is out of reach.
	defer server.Close()
	address := server.Listener.Addr().String()
	membership := strings.Replace(read(t, "testdata/v1/postgres.json"), "127.0.0.1:55439", address, 1)
	hermestest.Must(t, os.WriteFile(home.Path("postgres.json"), []byte(membership), 0o600))
	home.Expect("laptop "+address+"/budget true", "report", "fleet.machine", "fleet.database", "fleet.stale")
	hermestest.Must(t, os.WriteFile(home.Path("postgres.json"),
		[]byte(strings.Replace(membership, `"version":1`, `"version":2`, 1)), 0o600))
	contains(t, home.JSON("report", "problems.0"), "postgres.json", "newer")
}

func TestTheGateDoesNotWaitForAMigration(t *testing.T) {
	home := newHome(t)
	hermestest.Must(t, os.CopyFS(home.DataDir(kit.Name), os.DirFS("testdata/v1/cost-sentinel")))
	home.SQL("fleet.db", "REPLACE INTO settings VALUES ('session_limit_usd', '1')")
	hermestest.Must(t, os.Remove(home.Path("budget.v1.json")))
	equal(t, "admitted", home.Hook().Admits("parent", "1"), false)
	equal(t, "left for a command", home.SQL("fleet.db", "SELECT key FROM backfills"), "totals")
	home.Run("status")
	home.CheckTotals()
}

// The ledgers have ten days of calls at a tenth of a cent, which is more than one transaction can import.
func TestTheGateWaitsOnlyForThePythonPluginsLastDay(t *testing.T) {
	const calls = 30_000
	home, now := newHome(t), time.Now()
	for _, file := range []string{"fleet.db", "data.db"} {
		home.SQL(file, kit.OriginalSchema, fmt.Sprintf(`
			WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %[1]d)
			INSERT INTO api_calls (ts, day, kind, session_id, model,
				input_tokens, output_tokens, total_tokens, cost_usd)
			SELECT %[2]d - iif(i > %[1]d - 1500, 0, 2 * 86400 + 25 * (%[1]d - i)), '', 'main', i, 'm',
				1000, 100, 1100, 0.001 FROM n`, calls, now.Unix()))
	}
	home.SQL("fleet.db", "INSERT INTO settings VALUES ('daily_limit_usd', '1.5'), ('enforce', 'block')")
	home.SQL("fleet.db", "INSERT INTO settings VALUES ('timezone', '"+kit.NoonZone+"')")
	home.State().Call("1", "", now.Add(-10*24*time.Hour), 0.001) // The catch-up must not count it again.
	// This keeps the oldest call from being imported, so a gate that waited for it would not have today's spend.
	home.SQL("fleet.db", `CREATE TRIGGER obstacle BEFORE DELETE ON api_calls WHEN old.id = 1
		BEGIN SELECT RAISE(ABORT, 'not yet'); END`)
	hook := home.Hook()
	contains(t, hook.Send(kit.Event("llm_execution", "s", "1")).Message, "$1.50 of the $1.50 daily limit")
	hook.Close()

	home.SQL("fleet.db", "DROP TRIGGER obstacle")
	hook = home.Hook()
	eventually(t, "a hook imports the rest", func() bool {
		hook.Admits("s", "2") // An import that has met a lock goes on at a later question.
		return home.SQL("fleet.db", "SELECT count(event_id) FROM api_calls") == fmt.Sprint(calls)
	})
	home.Expect("default 30 30000", "report --days 400", "by_profile.*.profile", "total.cost_usd", "total.rows")
	home.CheckTotals()
	home.CheckCopy(home)
}

// Each call costs $1, and the Python plugin's `reset` deleted those that are marked.
func TestCallsThatThePythonPluginDeletedStayOut(t *testing.T) {
	home := newHome(t)
	state, today := home.State(), time.Now().UTC().Truncate(24*time.Hour)
	for _, c := range []struct {
		daysAgo           int
		recorded, deleted bool
	}{
		{20, false, false}, // The plugin was not installed yet.
		{9, true, true}, {9, true, false},
		{8, true, true}, {8, true, true}, {7, true, true}, {6, true, false},
		{5, true, true},
		{2, false, false}, // The plugin was turned off.
	} {
		today = today.Add(time.Minute)
		at := today.AddDate(0, 0, -c.daysAgo)
		state.Call("s", "", at, 1)
		for _, file := range []string{"data.db", "fleet.db"} {
			if c.recorded {
				home.SQL(file, kit.OriginalSchema, fmt.Sprintf(`INSERT INTO api_calls
					(ts, day, kind, session_id, model, input_tokens, output_tokens, total_tokens, cost_usd)
					VALUES (%d, '', 'main', 's', 'm', 1000, 100, 1100, 1)`, at.Unix()))
			}
			if c.deleted {
				home.SQL(file, "DELETE FROM api_calls WHERE id = (SELECT max(id) FROM api_calls)")
			}
		}
	}
	var days []any
	for _, daysAgo := range []int{20, 9, 6, 2} {
		days = append(days, today.AddDate(0, 0, -daysAgo).Format(time.DateOnly))
	}
	home.Expect(fmt.Sprintf("%s %s %s %s 1 1 1 1", days...), "report --days 400", "days.*.day", "days.*.cost_usd")
	contains(t, home.Run("log", "--all"), "reset (profile default)")
}

// Until Hermes is restarted, a hook of release 0.1.0 goes on using the migrated ledger.
func TestAnOlderHookGoesOnAfterTheMigration(t *testing.T) {
	home := newHome(t)
	home.Hook().Record("cron_abc_20270101_030000", "1", "2")
	home.SQL("fleet.db", "UPDATE totals SET job = '', input_tokens = 0, output_tokens = 0",
		"SELECT id FROM api_calls INDEXED BY calls_by_model WHERE model = 'm' COLLATE NOCASE AND kind <> 'error'")
	home.Expect("abc 2 1000", "report --by job", "by_job.*.job", "by_job.*.cost_usd", "by_job.*.input_tokens")
}
