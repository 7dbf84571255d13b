package bench

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"hermes-tools/shared/hermestest"
)

// sessionsSQL makes a year of sessions, each with ten calls and their replies. Each has a title,
// and one in twenty goes on for three days.
const sessionsSQL = `
	WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < %[1]d),
	t AS (SELECT i, unixepoch() - 86400 * (368 - 365.0 * i / %[1]d) ts FROM n)
	INSERT INTO sessions (id, source, started_at)
	SELECT strftime('%%Y%%m%%d_%%H%%M%%S_', ts, 'unixepoch') || printf('%%06x', i),
		iif(i %% 3, 'cli', 'telegram'), ts FROM t;

	INSERT INTO messages (session_id, role, content, timestamp)
	SELECT s.id, 'assistant', printf('%%.200c', 'x'), started_at + value * iif(s.rowid %% 20, 10, 28000)
	FROM sessions s CROSS JOIN json_each('[0, 1, 2, 3, 4, 5, 6, 7, 8, 9]');

	INSERT INTO session_model_usage (session_id, task, model, billing_provider, api_call_count,
		input_tokens, output_tokens, cache_read_tokens, estimated_cost_usd, first_seen, last_seen)
	SELECT id, '', iif(rowid %% 4, 'claude-sonnet-4-6', 'claude-opus-4-6'), 'anthropic', 10,
		20000 + rowid %% 977, 3000, 150000, 0.15, started_at, started_at + 9 * iif(rowid %% 20, 10, 28000) FROM sessions
	UNION ALL
	SELECT id, 'title_generation', 'claude-haiku-4-5', 'anthropic', 1, 300, 10, 0, 0.00035, started_at, started_at
	FROM sessions WHERE true`

func BenchmarkCatchUp(b *testing.B) {
	const sessions = 100_000
	home := newInstall(b)
	limit(home)
	hermes := func(args ...string) {
		command := home.Home.Command("hermes", args...)
		command.Dir = home.User
		run(b, command)
	}
	_, missing := exec.LookPath("hermes")
	if missing == nil {
		hermes("sessions", "list") // This makes state.db with Hermes's own schema.
	}
	state := home.State()
	// Hermes's triggers need the full-text extension, which this SQLite lacks.
	state.Exec(`PRAGMA writable_schema = ON; DELETE FROM sqlite_schema WHERE type = 'trigger';
		PRAGMA writable_schema = RESET`)
	state.Exec(fmt.Sprintf(sessionsSQL, sessions))
	if missing == nil {
		state.Exec(`UPDATE sessions SET (model, billing_provider, api_call_count, input_tokens, output_tokens,
			cache_read_tokens, estimated_cost_usd) = (SELECT model, billing_provider, api_call_count, input_tokens,
			output_tokens, cache_read_tokens, estimated_cost_usd
			FROM session_model_usage WHERE session_id = id AND task = '')`)
	}
	state.Exec("PRAGMA wal_checkpoint(TRUNCATE)")
	time.Sleep(time.Second) // A file that was written within the last second is always read again.

	// The hook starts before the history is there, so the command does all the work.
	file := home.Dir + "/state.db"
	hermestest.Must(b, os.Rename(file, file+".later"))
	var first time.Duration
	wait := longestGate(b, home, func() {
		time.Sleep(300 * time.Millisecond)
		hermestest.Must(b, os.Rename(file+".later", file))
		first = timed(func() { home.Run("status") })
	})
	home.Expect("750000 250000 100000", "report --days 400", "by_model.*.rows")
	fmt.Printf("\nfirst catch-up of %d sessions (target 10 s): %v, while the gate took at most %v\n", sessions, first,
		wait)

	empty, r := hermestest.EmptyProgram(b), &requests{b: b}
	times := hermestest.Medians(100,
		func() { run(b, home.Home.Command(empty)) },
		func() { run(b, home.Command("check")) },
		func() {
			hook := home.Command("hook")
			hook.Stdin = bytes.NewReader(r.event("llm_execution"))
			run(b, hook)
		})
	fmt.Printf("with nothing new (target: 8 times an empty program, %v): check %v, a fresh hook %v\n",
		times[0], times[1], times[2])

	times = hermestest.Medians(15, func() { state.Call("new", "", time.Now(), 0.01) }, func() { home.Run("check") })
	fmt.Printf("check, with one new call in state.db: %v\n", times[1])

	// Hermes writes to state.db when it starts, so each report that follows one has to look for new calls.
	report := func() { home.Run("report", "--days", "30") }
	if missing != nil {
		fmt.Printf("a month's report: %v; there is no hermes on PATH to compare it with\n",
			hermestest.Medians(15, report)[0])
	} else {
		times = hermestest.Medians(3, report, func() { hermes("insights", "--days", "30") })
		fmt.Printf("a month's report: %v; hermes insights: %v, or %.0f times as long\n",
			times[0], times[1], float64(times[1])/float64(times[0]))
	}
}
