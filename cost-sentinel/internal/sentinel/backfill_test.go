package sentinel

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/ledger"
	"hermes-tools/cost-sentinel/internal/price"
	kit "hermes-tools/cost-sentinel/internal/testkit"
	"hermes-tools/shared/hermestest"
)

// interrupted returns an install with 30,000 unpriced calls, one each 30 s up to 06:00 UTC on
// 20 March 2025, in which a command has made a change, taken one step and died.
func interrupted(t *testing.T, key, value string) (*kit.Home, *Hook, *Sentinel) {
	t.Parallel()
	home, now := kit.NewHome(t), func() time.Time { return time.Date(2025, 3, 20, 6, 0, 0, 0, time.UTC) }
	for _, file := range []string{"fleet.db", "data.db"} {
		home.SQL(file, kit.OriginalSchema,
			fmt.Sprintf(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 30000)
			INSERT INTO api_calls (ts, day, kind, session_id, model, input_tokens, total_tokens)
			SELECT %d - 30 * (30001 - i), '', 'main', 's' || ((i - 1) / 1000), 'm', 1000, 1000 FROM n`, now().Unix()))
	}
	s, err := Open(home.Home.Home, now, nil)
	hermestest.Must(t, err)
	t.Cleanup(s.Close)
	hermestest.Must(t, s.Ledger.Update(func(tx *ledger.Tx) {
		tx.Change(key, value)
		time.Sleep(50 * time.Millisecond) // This uses up the transaction's time, on a machine of any speed.
		if tx.Backfill(); !tx.HasBackfills() {
			t.Error("one transaction went through the whole history")
		}
	}))
	hook := NewHook(home.Home.Home, now)
	t.Cleanup(hook.Close)
	return home, hook, s
}

func expectToday(t *testing.T, s *Sentinel, want ledger.Spend) {
	t.Helper()
	var got ledger.Spend
	hermestest.Must(t, s.Ledger.View(func(tx *ledger.Tx) { got = tx.SpendSince("", tx.Today()) }))
	if got != want {
		t.Errorf("today: got %+v, want %+v", got, want)
	}
}

func TestRepricingStartsWithTodayAndOutlivesItsCommand(t *testing.T) {
	home, hook, s := interrupted(t, price.Key("m"),
		price.Repricing{Rates: price.NewRates(budget.USD, 0)}.Setting())
	kit.Apply(t, hook.Handler, kit.Event("post_api_request", "s", "new", kit.Tokens(1000, 0)))
	expectToday(t, s, ledger.Spend{Amount: 721 * budget.USD / 1000, Calls: 721})
	home.Expect("30.001 0", "report --days 36500", "by_profile.0.cost_usd", "by_profile.0.unpriced_rows")
	home.CheckTotals()
	home.CheckCopy(home)
}

func TestANewZoneStartsWithTodayAndOutlivesItsCommand(t *testing.T) {
	home, hook, s := interrupted(t, budget.KeyZone, "America/New_York")
	expectToday(t, s, ledger.Spend{Calls: 240})
	// It lands on a day that has yet to be rebuilt.
	late := kit.Extra{"ended_at": time.Date(2025, 3, 11, 2, 0, 0, 0, time.UTC).Unix()}
	kit.Apply(t, hook.Handler, kit.Event("post_api_request", "s29", "late", kit.Costing("1"), late))
	home.Expect("2025-03-09 960 2881 2880 2880 2880 2880 2880 2880 2880 2880 2880 240",
		"report --days 36500", "days.0.day", "days.*.rows")
	home.CheckTotals()
	got := home.SQL("fleet.db", "SELECT id, day, cost_nano_usd FROM session_totals WHERE day = '2025-03-20'")
	if got != "s29 2025-03-20 1000000000" {
		t.Errorf("today's sessions: %s", got)
	}
}

func TestACommandDoesNotWaitForAnotherCommandsChange(t *testing.T) {
	home, _, _ := interrupted(t, price.Key("m"), price.Repricing{Rates: price.NewRates(budget.USD, 0)}.Setting())
	leader := flock.New(home.Path("steps.lock"))
	hermestest.Must(t, leader.Lock())
	home.Run("set", "5")
	if got := home.JSON("report", "problems.*"); !strings.Contains(got, "still being applied") {
		t.Errorf("problems: %q", got)
	}
	hermestest.Must(t, leader.Close())
	home.Expect("30 0", "report --days 36500", "total.cost_usd", "problems.#")
}

func TestAChangeReachesCallsThatLieFarApart(t *testing.T) {
	home := kit.NewHome(t)
	home.SQL("fleet.db", kit.OriginalSchema,
		`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 6000)
		INSERT INTO api_calls (ts, day, kind, model, input_tokens, total_tokens)
		SELECT unixepoch() - iif(i IN (1, 2500, 2501), 1, 3 * 86400), '', 'main', iif(i IN (1, 2, 3000), 'Rare', 'm'),
			1000, 1000 FROM n`, "INSERT INTO settings VALUES ('timezone', '"+kit.NoonZone+"')")
	home.Expect("3", "price rare --input 1 --output 0", "repriced_calls")
	home.Expect("3", "reset", "reset_calls")
	home.Expect("0 5997 0.002", "report", "rows", "total.rows", "total.cost_usd")
}
