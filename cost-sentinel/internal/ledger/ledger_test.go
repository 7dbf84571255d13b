package ledger

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/price"
	"hermes-tools/shared/hermestest"
)

var now = time.Date(2025, 3, 20, 12, 0, 0, 0, time.UTC)

func open(t *testing.T, dir string) *Ledger {
	t.Helper()
	own := Copy{Profile: "default", Dir: dir}
	l, err := Open(Config{
		Dir: dir, Own: own, Copies: func() ([]Copy, error) { return []Copy{own}, nil },
		FirstZone: func() string { return "UTC" }, Now: func() time.Time { return now }, BusyTimeout: time.Second,
	})
	hermestest.Must(t, err)
	t.Cleanup(l.Close)
	hermestest.Must(t, l.Sync(0))
	return l
}

func newCall(id int, seconds float64) budget.Call {
	session := fmt.Sprint("s", id%7)
	return budget.Call{
		EventID: fmt.Sprint(id), Seconds: seconds, Kind: budget.Main, Profile: "default", Session: session,
		RootSession: session, Model: fmt.Sprint("m", id%3), Tokens: budget.Tokens{Input: 1000, Output: int64(id)},
		Cost: budget.Cost{Amount: budget.USD, Class: budget.Assumed, Status: "assumed", Source: "assumed"},
	}
}

// Calls come and change while backfills are half done, and several wait at once.
func TestTotalsEqualTheCallsWhateverComesBetweenSteps(t *testing.T) {
	for seed, days := range []int{5, 5, 5, 1, 1} {
		random, l, calls := rand.New(rand.NewPCG(uint64(seed), 1)), open(t, t.TempDir()), 0
		past := func() float64 { return budget.Seconds(now) - float64(random.IntN(days*86400)) }
		add := func(tx *Tx, n int) {
			for range n {
				calls++
				tx.Add(newCall(calls, past()))
			}
		}
		hermestest.Must(t, l.Update(func(tx *Tx) { add(tx, 2500) }))
		for range 60 {
			hermestest.Must(t, l.Update(func(tx *Tx) {
				switch random.IntN(8) {
				case 0:
					tx.Change(budget.KeyZone, []string{"UTC", "Asia/Kolkata", "America/Anchorage"}[random.IntN(3)])
				case 1:
					rates := price.NewRates(budget.NanoUSD(random.Int64N(1e9)), 0)
					tx.Change(price.Key([]string{"m0", "m1", "*"}[random.IntN(3)]),
						price.Repricing{Rates: rates}.Setting())
				case 2:
					from := past()
					tx.Change(budget.KeyReset, budget.Reset{From: from, Until: from + 3600}.String())
				case 3:
					add(tx, 20)
				case 4:
					c, _ := tx.Call(fmt.Sprint(1 + random.IntN(calls)))
					tx.Revise(c, budget.Tokens{CacheRead: 5}, budget.Estimate(7, "hermes"))
				default:
					backfillStep(new(int64))(tx)
				}
			}))
		}
		_, err := l.FinishBackfills()
		hermestest.Must(t, err)
		hermestest.Must(t, l.View(func(tx *Tx) {
			want, got := map[string][2]int64{}, map[string][2]int64{}
			for _, c := range tx.calls("WHERE NOT void") {
				day := budget.DayOf(budget.Time(c.Seconds).In(tx.Now.Location()))
				for _, key := range []string{day + c.Model, c.RootSession} {
					want[key] = [2]int64{want[key][0] + int64(c.Cost.Amount), want[key][1] + c.Tokens.Output}
				}
			}
			var key string
			var sums [2]int64
			tx.each(`SELECT day || name, sum(cost_nano_usd), sum(output_tokens)
				FROM totals WHERE dimension = 'model' GROUP BY 1
				UNION SELECT id, cost_nano_usd, (SELECT sum(output_tokens) FROM totals WHERE name = id)
				FROM session_totals`,
				nil, []any{&key, &sums[0], &sums[1]}, func() { got[key] = sums })
			if !maps.Equal(want, got) {
				t.Errorf("seed %d:\n%s", seed, cmp.Diff(want, got))
			}
		}))
	}
}

func TestABusyDayIsRebuiltInSteps(t *testing.T) {
	const calls = 5 * batchSize
	revise := func(tx *Tx) {
		c, _ := tx.Call("0")
		tx.Revise(c, c.Tokens, budget.Estimate(11*budget.USD, "hermes"))
	}
	step := backfillStep(new(int64))
	for name, test := range map[string]struct {
		between func(*Tx)
		want    budget.NanoUSD
	}{
		"nothing":         {func(*Tx) {}, calls},
		"a new call":      {func(tx *Tx) { tx.Add(newCall(calls, budget.Seconds(now))) }, calls + 1},
		"a late call":     {func(tx *Tx) { tx.Add(newCall(calls, budget.Seconds(now)-calls)) }, calls + 1},
		"a changed call":  {revise, calls + 10},
		"a failed change": {func(tx *Tx) { revise(tx); step(tx); tx.Fail(os.ErrInvalid) }, calls},
	} {
		l := open(t, t.TempDir())
		hermestest.Must(t, l.Update(func(tx *Tx) {
			for id := range calls {
				tx.Add(newCall(id, budget.Seconds(now)-float64(calls-id)))
			}
			tx.Change(budget.KeyZone, "Asia/Kolkata")
			step(tx)
			step(tx)
			if !tx.exists("SELECT 1 FROM backfills WHERE before = ?", endOfTime) {
				t.Error("two steps went through the whole day")
			}
		}))
		if err := l.Update(test.between); (err != nil) != (name == "a failed change") {
			t.Fatalf("%s: got the error %v", name, err)
		}
		_, err := l.FinishBackfills()
		hermestest.Must(t, err)
		hermestest.Must(t, l.View(func(tx *Tx) {
			if got := tx.SpendSince("", tx.Today()).Amount; got != test.want*budget.USD {
				t.Errorf("with %s between the steps, today has %s, want $%d", name, got, test.want)
			}
		}))
	}
}

func TestFilesCanBeReplacedUnderAnIdleLedger(t *testing.T) {
	dir := t.TempDir()
	l, backup := open(t, dir), map[string][]byte{}
	for id := range 2 {
		hermestest.Must(t, l.Update(func(tx *Tx) { tx.Add(newCall(id, budget.Seconds(now))) }))
		l.checkpoint()
		for _, file := range []string{ledgerFile, "data.db"} {
			if path := filepath.Join(dir, file); id == 0 {
				backup[path], _ = os.ReadFile(path)
			}
		}
	}
	for path, text := range backup {
		hermestest.Must(t, os.WriteFile(path+".restored", text, 0o600))
		hermestest.Must(t, os.Rename(path+".restored", path))
	}
	hermestest.Must(t, open(t, dir).View(func(tx *Tx) {
		if spend := tx.SpendSince("", tx.Today()); spend.Calls != 1 || !l.Moved() {
			t.Errorf("the restored ledger has %+v", spend)
		}
	}))
}
