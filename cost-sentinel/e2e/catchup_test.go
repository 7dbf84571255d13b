package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	kit "hermes-tools/cost-sentinel/internal/testkit"
	"hermes-tools/shared/hermestest"
)

func daysAgo(days int) time.Time {
	return time.Now().Add(-time.Duration(days)*24*time.Hour - time.Minute)
}

func endedAt(at time.Time) kit.Extra { return kit.Extra{"ended_at": float64(at.UnixMicro()) / 1e6} }

// spendByDay returns the cost of each day that has one, oldest first.
func spendByDay(home *kit.Home) string { return home.JSON("report --days 400", "days.*.cost_usd") }

func TestCatchUpPutsOldSpendOnItsDays(t *testing.T) {
	t.Parallel()
	home := kit.NewHome(t)
	state := home.State()
	for i, days := range []int{90, 90, 90, 40, 40, 0} {
		state.Call("chat", "", daysAgo(days).Add(time.Duration(i)*time.Second), 1)
	}
	state.Call("chat", "title_generation", daysAgo(90), 0.1)
	equal(t, "at first", spendByDay(home), "3.1 2 1")
	home.Expect("1 1 history", "report", "spend_usd", "rows", "recent.0.kind")

	state.Call("chat", "", time.Now(), 1)
	state.Call("chat", "compression", time.Now(), 0.5)
	equal(t, "after more calls", spendByDay(home), "3.1 2 2.5")
	home.CheckTotals()
	home.CheckCopy(home)
	if strings.Contains(read(t, home.Path("fleet.db")), "private words") {
		t.Error("the ledger has a message's text")
	}
}

func TestCatchUpOfAChatThatLostItsOldMessages(t *testing.T) {
	t.Parallel()
	home := kit.NewHome(t)
	state := home.State()
	for i, days := range []int{90, 80, 70, 0} {
		state.Call("chat", "", daysAgo(days).Add(time.Duration(i)*time.Second), 1)
	}
	state.Exec("DELETE FROM messages WHERE timestamp < unixepoch() - 86400")
	state.Exec("INSERT INTO messages SELECT NULL, session_id, role, content, timestamp FROM messages")
	equal(t, "days", spendByDay(home), "3 1")
}

// Calls reach the hook, state.db or both, in any order and with catch-ups at any point between.
func TestCatchUpCountsEachCallOnce(t *testing.T) {
	t.Parallel()
	for seed := range uint64(4) {
		random, home := rand.New(rand.NewPCG(seed, 1)), kit.NewHome(t)
		state, hook := home.State(), home.Hook()
		var late []func()
		const calls = 60
		for i := range calls {
			at := time.Now().Add(time.Duration(i-calls) * 3 * time.Hour)
			session, task, event := fmt.Sprint("s", random.IntN(3)), "", "post_api_request"
			if random.IntN(4) == 0 {
				task, event = "compression", "post_auxiliary_call"
			}
			report := func() { hook.Send(kit.Event(event, session, fmt.Sprint(i), kit.Costing("1"), endedAt(at))) }
			switch random.IntN(3) {
			case 0:
				report()
			case 1:
				late = append(late, report)
			}
			state.Call(session, task, at, 1)
			if random.IntN(5) == 0 {
				forgetCursor(home)
				equal(t, fmt.Sprint("seed ", seed, ", spend after call ", i), totalSpend(home),
					fmt.Sprint(i+1, " ", i+1))
			}
			for len(late) > 0 && random.IntN(3) == 0 {
				late[0]()
				late = late[1:]
			}
		}
		forgetCursor(home)
		home.Run("status")
		for _, report := range late {
			report()
			report()
		}
		equal(t, fmt.Sprint("seed ", seed, ", spend"), totalSpend(home), fmt.Sprint(calls, " ", calls))
		home.CheckTotals()
		home.CheckCopy(home)
	}
}

// forgetCursor has every session looked at again, for a test that gives its calls times in the past.
func forgetCursor(home *kit.Home) {
	home.Run("status")
	home.SQL("fleet.db", "DELETE FROM settings WHERE key LIKE 'history:%'")
}

func totalSpend(home *kit.Home) string {
	return home.JSON("report --days 400", "by_model.0.cost_usd", "by_model.0.rows")
}

func TestCatchUpKnowsWhatHooksReport(t *testing.T) {
	t.Parallel()
	home := kit.NewHome(t)
	state, hook, now := home.State(), home.Hook(), time.Now()
	// The review runs the main loop, and a title that is made between turns names no session.
	hook.Record("s", "main", "1")
	hook.Record("s", "review", "1")
	hook.Send(kit.Event("post_auxiliary_call", "", "title", kit.Costing("1"), endedAt(now)))
	for _, task := range []string{"", "background_review", "title_generation"} {
		state.Call("s", task, now, 1)
	}
	home.Expect("3", "report", "spend_usd")
	// A call that Hermes did not count hides no side call.
	hook.Record("s", "cut short", "1")
	state.Call("s", "vision", now.Add(-5*time.Second), 0.5)
	home.Expect("4.5", "report", "spend_usd")
}

func TestCatchUpTellsAReviewFromTheMainLoop(t *testing.T) {
	t.Parallel()
	home := kit.NewHome(t)
	state, hook := home.State(), home.Hook()
	for i, task := range []string{"", "background_review"} {
		at := daysAgo(5).Add(time.Duration(i) * 5 * time.Second)
		hook.Record("s", fmt.Sprint(i), "1", endedAt(at))
		state.Call("s", task, at, 1)
	}
	state.Call("s", "", time.Now(), 1)
	equal(t, "days", spendByDay(home), "2 1")
}

func TestCatchUpAfterReset(t *testing.T) {
	t.Parallel()
	home := kit.NewHome(t)
	state, hook, before := home.State(), home.Hook(), time.Now().Add(-10*time.Second)
	hook.Record("seen", "1", "1", endedAt(before))
	state.Call("seen", "", before, 1)
	state.Call("unseen", "", before, 1)
	home.Expect("2", "reset", "reset_calls")

	// Neither a late report nor a late discovery brings back what was spent before the reset.
	hook.Record("unseen", "2", "1", endedAt(before))
	state.Call("found later", "", before, 1)
	state.Call("found later", "", time.Now(), 1)
	state.Call("seen", "", time.Now(), 1)
	home.Expect("2", "report", "spend_usd")
	hook.Close()
	hermestest.Must(t, os.Remove(home.Path("fleet.db")))
	home.Expect("2", "report", "spend_usd")
}

func TestCatchUpNeverShrinks(t *testing.T) {
	t.Parallel()
	home := kit.NewHome(t)
	night := home.AddProfile("night")
	state := night.State()
	state.Call("a", "", daysAgo(3), 1)
	state.Call("b", "", daysAgo(2), 2)
	equal(t, "at first", spendByDay(home), "1 2")
	state.Exec("DELETE FROM session_model_usage WHERE session_id = 'a'; DELETE FROM sessions WHERE id = 'a'")
	state.Exec("UPDATE session_model_usage SET input_tokens = 1, estimated_cost_usd = 0.1")
	equal(t, "after a deletion", spendByDay(home), "1 2")
	hermestest.Must(t, os.Remove(home.Path("fleet.db")))
	equal(t, "after the loss of fleet.db", spendByDay(home), "1 2")

	// A restored backup brings sessions that are older than anything that was read.
	state.Call("c", "", daysAgo(30), 4)
	state.Call("d", "", daysAgo(20), 5)
	equal(t, "after a restore", spendByDay(home), "4 5 1 2")
}

func TestCatchUpOfClonedProfiles(t *testing.T) {
	t.Parallel()
	home := kit.NewHome(t)
	work, now := home.AddProfile("work"), time.Now()
	const run = "cron_abc123_20270101_030000"
	state := work.State()
	state.Call("chat", "", now, 1)
	state.Call(run, "", now, 2)
	// An imported copy has the same sessions, and is read first.
	state.Exec("VACUUM INTO ?", filepath.Join(home.AddProfile("copy").Dir, "state.db"))
	home.Expect("3", "report", "spend_usd")

	// A clone runs the same job by itself, under the same session id.
	home.AddProfile("clone").State().Call(run, "", now.Add(-time.Millisecond), 2)
	home.Expect("5", "report", "spend_usd")
}

func TestCatchUpReachesTheGate(t *testing.T) {
	t.Parallel()
	home := kit.NewHome(t)
	home.Run("set", "2")
	home.Run("block")
	home.AddProfile("night").State().Call("job", "", time.Now(), 5)
	hook := home.Hook()
	for i := 0; hook.Admits("s", fmt.Sprint(i)); i++ { // On a loaded machine the gate does not wait for it.
		if time.Sleep(100 * time.Millisecond); i == 100 {
			t.Fatal("the gate never heard of the other profile's spend")
		}
	}
	home.Expect("night 5 false", "report", "by_profile.0.profile", "by_profile.0.cost_usd", "profiles.1.covered")
}

func TestCatchUpWarnsOfAnUngatedProfilesOwnLimit(t *testing.T) {
	home := blocking(t, "100")
	night, alerts := home.AddProfile("night"), setAlert(t, home)
	home.Run("set", "2", "--for", "night")
	state := night.State()
	state.Call("old", "", daysAgo(2), 9)
	for range 3 {
		state.Call("job", "", time.Now(), 1)
		home.Run("status")
	}
	contains(t, alerts(2), "50% reached", "100% reached", "$2.00 daily limit is spent in profile night",
		"did not pass the gate")
	home.Expect("over false", "status", "summary.level", "reached.*.refusing")
	equal(t, "the next chat", thresholds(home.Hook().Send(kit.Event("pre_llm_call", "s", "")).Notice), "100%")
}

func TestCatchUpPrices(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ set, want string }{
		"Hermes's estimate": {"cost_status = 'estimated'", "1 estimated"},
		"the bill":          {"model = 'own', actual_cost_usd = 7", "7 actual"},
		"a subscription":    {"billing_mode = 'subscription_included', estimated_cost_usd = 0", "0 included"},
		"the user's price":  {"model = 'own'", "0.0033 estimated"},
		"no price":          {"cost_status = 'unknown', estimated_cost_usd = 0", "0.0135 assumed"},
		"a local model":     {"billing_base_url = 'http://localhost:1/v1', estimated_cost_usd = 0", "0 local"},
		"a router":          {"cost_status = 'estimated', estimated_cost_usd = -3300", "0.0135 assumed"},
		// Each call is below the 200,000 tokens from which this model costs twice as much.
		"the price book": {"model = 'gemini-2.5-pro', billing_provider = 'gemini', input_tokens = 400000, " +
			"output_tokens = 0, estimated_cost_usd = 0", "0.5 estimated"},
	} {
		home := kit.NewHome(t)
		home.Run("price", "own", "--input", "1", "--output", "1")
		state := home.State()
		for _, usd := range []float64{0.5, 0.25, 0.25} {
			state.Call("s", "", time.Now(), usd)
		}
		state.Exec("UPDATE session_model_usage SET " + test.set)
		equal(t, name, home.JSON("report", "spend_usd", "recent.0.cost_status"), test.want)
	}
}

func TestCatchUpPricesASideCallLikeItsSession(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		provider, baseURL string // of the main loop
		charge            any
		retried           bool
		want              string
	}{
		"an alias on a relay":       {"custom", "http://localhost:4000", 2, false, "4 2"},
		"a router":                  {"openrouter", "https://openrouter.ai/api/v1", 2, false, "4 2"},
		"a local model, retried":    {"custom", "http://localhost:11434", nil, true, "0 0"},
		"a subscription, retried":   {"openai-codex", "https://chatgpt.com", nil, true, "0 0"},
		"an unknown model, retried": {"custom", "https://llm.example", nil, true, "0.009 0.009"},
	} {
		home := kit.NewHome(t)
		home.Hook().Send(kit.Event("post_api_request", "s", "1", kit.Tokens(1000, 100),
			kit.Extra{"provider": test.provider, "base_url": test.baseURL, "charge": kit.Extra{"cost": test.charge}}))
		state := home.State()
		state.Call("s", "", time.Now(), 0)
		state.Call("s", "title_generation", time.Now(), 0)
		state.Exec("UPDATE session_model_usage SET billing_provider = ?, billing_base_url = ?",
			test.provider, test.baseURL)
		state.Exec("UPDATE session_model_usage SET billing_provider = '', billing_base_url = '' WHERE task <> '' AND ?",
			test.retried)
		equal(t, name, home.JSON("report", "spend_usd", "assumed_usd"), test.want)
	}
}

func TestCatchUpGroupsSessions(t *testing.T) {
	t.Parallel()
	home := kit.NewHome(t)
	state := home.State()
	for _, session := range []string{"first", "compressed", "helper", "branch"} {
		state.Call(session, "", time.Now(), 1)
	}
	state.Exec(`UPDATE sessions SET end_reason = 'compression' WHERE id = 'first';
		UPDATE sessions SET parent_session_id = 'first' WHERE id = 'compressed';
		UPDATE sessions SET parent_session_id = 'compressed' WHERE id IN ('helper', 'branch');
		UPDATE sessions SET model_config = '{"_delegate_from": "compressed"}' WHERE id = 'helper'`)
	home.Expect("first branch 3 1", "report --by session", "by_session.*.session_id", "by_session.*.cost_usd")
}

func TestCatchUpBySeveralProcesses(t *testing.T) {
	t.Parallel()
	home := kit.NewHome(t)
	home.Run("status")
	state := home.State()
	for i := range 1000 {
		state.Call(fmt.Sprint(i), "", time.Now(), 0.01)
	}
	var commands sync.WaitGroup
	for range 3 {
		commands.Go(func() { home.Try("status") })
	}
	commands.Wait()
	home.Expect("10 1000", "report", "spend_usd", "rows")
}

func TestCatchUpWithoutAUsableHistory(t *testing.T) {
	t.Parallel()
	home := kit.NewHome(t)
	old, damaged, changed := home.AddProfile("old"), home.AddProfile("damaged"), home.AddProfile("changed")
	old.State().Exec("DROP TABLE session_model_usage")
	hermestest.Must(t, os.WriteFile(filepath.Join(damaged.Dir, "state.db"), []byte("not a database"), 0o600))
	changed.State().Call("c", "", time.Now(), 5)
	changed.State().Exec("ALTER TABLE session_model_usage RENAME input_tokens TO prompt_tokens")
	home.State().Call("s", "", time.Now(), 1)
	home.Expect("1 2", "report", "spend_usd", "problems.#")
	contains(t, home.Run("status"), "cannot catch up from", filepath.Join("damaged", "state.db"))
	equal(t, "the gate", home.Hook().Admits("s", "1"), true)
}
