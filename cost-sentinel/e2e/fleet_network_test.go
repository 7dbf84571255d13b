//go:build fleet

package e2e

import (
	"fmt"
	"net"
	"strings"
	"sync"
	"time"

	kit "hermes-tools/cost-sentinel/internal/testkit"
	"hermes-tools/shared/hermestest"
)

// relay returns the database's URL through a relay that delays each way's data, and holds it while silent is locked.
func (f fleet) relay(delay time.Duration, silent *sync.RWMutex) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	hermestest.Must(f.T, err)
	f.Cleanup(func() { listener.Close() })
	pass := func(to, from net.Conn) {
		defer to.Close()
		buffer := make([]byte, 1<<20)
		for n, err := from.Read(buffer); err == nil; n, err = from.Read(buffer) {
			time.Sleep(delay)
			silent.RLock()
			_, _ = to.Write(buffer[:n])
			silent.RUnlock()
		}
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			time.Sleep(2 * delay) // This stands for TCP's handshake.
			if server, err := net.Dial("tcp", f.server.Address); err == nil {
				go pass(server, client)
				go pass(client, server)
			}
		}
	}()
	return strings.Replace(f.url, f.server.Address, listener.Addr().String(), 1)
}

func testSilence(f fleet) {
	var silent sync.RWMutex
	home := kit.NewHome(f.T)
	home.Run("fleet", "join", f.relay(0, &silent))
	home.Run("set", "1")
	home.Run("block")
	hook := home.Hook()
	equal(f.T, "before", hook.Admits("s", "1"), true)
	silent.Lock()
	hook.Record("s", "1", "0.5")
	equal(f.T, "under the limit", hook.Admits("s", "2"), true)
	hook.Record("s", "2", "0.5")
	equal(f.T, "at the limit", hook.Admits("s", "3"), false)
	home.Expect("true the database did not answer in time", "report", "fleet.stale", "fleet.error")
	silent.Unlock()
	eventually(f.T, "the calls arrive", func() bool {
		return f.sql("SELECT count(*) FROM cost_sentinel.calls") == "2"
	})
	f.checkTotals()
}

// A new hook's first answer knows of the other machine's spend, at a round trip of 100 ms.
func testDistantDatabase(f fleet) {
	near, far := f.join("near"), kit.NewHome(f.T)
	far.Run("fleet", "join", f.relay(50*time.Millisecond, new(sync.RWMutex)))
	near.Run("block")
	// Each round's limit is new to the far machine. A loaded test machine may make one round late.
	for round := range 3 {
		near.Run("set", "100")
		far.Run("status")
		record(near, fmt.Sprint(round), "1")
		near.Run("set", fmt.Sprint(round+1))
		if !far.Hook().Admits("s", fmt.Sprint("first", round)) {
			return
		}
	}
	f.Error("a new hook admitted its first request, though the budget was spent")
}

func testPool(f fleet) {
	const leftovers = `SELECT string_agg(name || '=' || setting, ' ' ORDER BY name),
		(SELECT count(*) FROM pg_prepared_statements), (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory')
		FROM pg_settings WHERE source = 'session'
		AND setting NOT IN ('psql', 'serializable')` // These two are the test's own.
	f.sql("ALTER DATABASE pool SET default_transaction_isolation = serializable")
	f.url = f.server.StartPool(f.T, f.url)
	testFleetHolds(f)
	f.sql("DROP SCHEMA cost_sentinel CASCADE")
	testChanges(f)
	equal(f.T, "what another application finds left", f.sql(leftovers), "0 0")
}

// A dump has the triggers last. A call that arrived before them would never be counted.
func testUnfinishedRestore(f fleet) {
	home := f.join("a")
	trigger := f.sql("SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE tgname = 'count_added'")
	f.sql("DROP TRIGGER count_added ON cost_sentinel.calls")
	record(home, "1", "1")
	home.Expect("the database is being restored", "report", "fleet.error")
	f.sql(trigger)
	home.Expect("false", "report", "fleet.stale")
	f.join("b").Expect("1", "report", "spend_usd")
}

func testRestore(f fleet) {
	a, b, asleep := f.join("a"), f.join("b"), f.join("asleep")
	a.Run("set", "10")
	record(a, "1", "1")
	// 23:30 on 31 July in Berlin is August in Kolkata.
	record(b, "july", "7", endedAt(time.Date(2025, 7, 31, 21, 30, 0, 0, time.UTC)))
	a.Run("timezone", "Europe/Berlin")
	restore := f.server.Dump(f.url)

	late := f.join("late")
	a.Run("set", "5")
	a.Run("set", "50", "--per", "month")
	a.Run("reset")
	a.Run("timezone", "Asia/Kolkata")
	record(b, "2", "2")
	record(late, "3", "0.5")
	restore()

	// The machine that knows only the restored state acts first. Its change is the newest, and stays so.
	asleep.Run("set", "60", "--per", "month")
	// Any machine that had the lost changes puts them back, not only the one that made them.
	b.Run("status")
	asleep.Expect("5 60 Asia/Kolkata", "report", "daily_limit_usd", "monthly_limit_usd", "timezone")
	late.Run("status")
	for _, home := range []*kit.Home{a, b, asleep, late, f.join("new")} {
		home.Expect("5 60 Asia/Kolkata 2025-08-01 7 2.5 false", "report --days 36500",
			"daily_limit_usd", "monthly_limit_usd", "timezone", "days.0.day", "days.*.cost_usd", "fleet.stale")
	}
	f.checkTotals()
}
