// Package bench times the real binary. Its targets are multiples of the time that an empty Go program takes to run.
package bench

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"text/tabwriter"
	"time"

	kit "hermes-tools/cost-sentinel/internal/testkit"
	"hermes-tools/shared/hermestest"
)

// addHistory has the Python plugin record calls in two profiles: today, or over the 90 days before.
// Sessions have 20 calls, and use 8 models and 4 platforms.
func addHistory(home *kit.Home, calls int, today bool) {
	now := time.Now()
	from, until := now.Truncate(24*time.Hour).Unix(), now.Unix()
	if !today {
		from, until = from-90*86400, from
	}
	home.SQL("fleet.db", kit.OriginalSchema, fmt.Sprintf(`
		WITH RECURSIVE n(i, ts) AS (SELECT 0, %[2]d
			UNION ALL SELECT i + 1, %[2]d + %[3]d.0 * (i + 1) / %[1]d FROM n WHERE i + 1 < %[1]d),
		t AS (SELECT i, ts, printf('%[2]d_%%09x', i / 20) session FROM n)
		INSERT INTO api_calls (ts, day, kind, session_id, turn_id, api_request_id, platform, model, provider, api_mode,
			input_tokens, output_tokens, total_tokens, cost_usd, cost_status, cost_source, cost_label, finish_reason)
		SELECT ts, date(ts, 'unixepoch'), iif(i %% 10 = 9, 'aux', 'main'), session,
			printf('%%s:turn:%%08x', session, i / 5), printf('%%s:turn:%%08x:api:%%d', session, i / 5, i %% 5),
			'platform' || (i / 40 %% 4), 'model-' || (i %% 8), 'provider', 'chat_completions',
			1000 + i %% 977, 100, 1100 + i %% 977,
			iif(i %% 8 = 7, NULL, (100 + i %% 977) / 1e6),
			'estimated', 'official_docs_snapshot', '~$0.0006', 'stop' FROM t`,
		calls, from, until-from))
	for n, profile := range []*kit.Home{home, home.AddProfile("work")} {
		profile.SQL("data.db", kit.OriginalSchema, "ATTACH '"+home.Path("fleet.db")+"' AS fleet", fmt.Sprintf(`
			INSERT INTO api_calls (%[1]s) SELECT %[1]s FROM fleet.api_calls
			WHERE id > (SELECT max(id) FROM fleet.api_calls) - %d AND unicode(substr(session_id, -1)) %% 2 = %d`,
			kit.OriginalColumns, calls, n))
	}
}

func newInstall(b *testing.B) *kit.Home {
	home := kit.NewHome(b)
	for _, profile := range []*kit.Home{home, home.AddProfile("work")} {
		profile.WriteConfig(b, "plugins:\n  enabled: [cost-sentinel]\n")
	}
	return home
}

// limit sets all three limits, too high to be reached, in block mode.
func limit(home *kit.Home) {
	for _, period := range []string{"day", "month", "session"} {
		home.Run("set", "1000000", "--per", period)
	}
	home.Run("block")
}

func timed(work func()) time.Duration {
	start := time.Now()
	work()
	return time.Since(start)
}

// requests makes the events of one request after another, as the adapter sends them for a model of the price book.
type requests struct {
	b  *testing.B
	id string
}

func (r *requests) event(name string) []byte {
	if name == "llm_execution" {
		r.id = rand.Text()
	}
	return kit.Event(name, "20270102_100932_bd592b", r.id, kit.Tokens(1200, 50), kit.Extra{
		"model": "claude-sonnet-4-6", "provider": "anthropic", "base_url": "https://api.anthropic.com",
		"api_mode": "anthropic_messages",
		"turn_id":  "20270102_100932_bd592b:6f37339d", "api_request_id": "20270102_100932_bd592b:6f37339d:api:1",
		"approx_input_tokens": 1200,
	})
}

func (r *requests) check(reply []byte, err error) {
	if err != nil || string(reply) != "{}\n" {
		r.b.Fatalf("%s %v", reply, err)
	}
}

// gateAndRecord returns the median times of a question and of its report, through a running hook.
func gateAndRecord(b *testing.B, home *kit.Home, rounds int) (gate, record time.Duration) {
	hook, r := home.Hook(), &requests{b: b}
	defer hook.Close()
	var question, report []byte
	times := hermestest.Medians(rounds,
		func() { question, report = r.event("llm_execution"), r.event("post_api_request") },
		func() { r.check(hook.Exchange(question)) },
		func() { r.check(hook.Exchange(report)) })
	return times[1], times[2]
}

func run(b *testing.B, command *exec.Cmd) {
	if err := command.Run(); err != nil {
		b.Fatal(command, err)
	}
}

// table collects a column of figures for each ledger.
type table struct {
	rows  []string
	cells map[string]string
}

func (t *table) add(row, target string, took, unit time.Duration) {
	if t.cells[row] == "" {
		t.rows, t.cells[row] = append(t.rows, row), "\t"+target
	}
	t.cells[row] += fmt.Sprintf("\t%.2f ms (%.2fx)", took.Seconds()*1000, float64(took)/float64(unit))
}

func BenchmarkLedger(b *testing.B) {
	empty, results := hermestest.EmptyProgram(b), &table{cells: map[string]string{}}
	once := func(home *kit.Home, command string) time.Duration {
		return timed(func() { home.Run(strings.Fields(command)...) }).Round(time.Millisecond)
	}
	fresh, old := newInstall(b), newInstall(b)
	limit(fresh)
	units := []any{measure(b, fresh, empty, results)}
	addHistory(old, 1_000_000, false)
	firstAnswer := timed(func() {
		hook := old.Hook()
		defer hook.Close()
		hook.Admits("s", "first")
	})
	var migration time.Duration
	migrationWait := longestGate(b, old, func() { migration = once(old, "status") })
	limit(old)
	units = append(units, measure(b, old, empty, results))
	addHistory(old, 50_000, true)
	units = append(units, measure(b, old, empty, results))

	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(out, "\nmedian\ttarget\t0 rows\t1M rows\tand 50,000 today\nan empty Go program\t\t%v\t%v\t%v\n",
		units...)
	for _, row := range results.rows {
		fmt.Fprintln(out, row+results.cells[row])
	}
	out.Flush()
	printReportTimes(b, old, empty)
	fmt.Printf("once, with 1M rows\nthe gate's first answer on the Python plugin's ledgers: %v\n",
		firstAnswer.Round(time.Millisecond))
	fmt.Printf("the rest of the migration: %v, while the gate took at most %v\n",
		migration, migrationWait.Round(time.Millisecond))
	for _, command := range []string{"price model-7 --input 1 --output 2", "reset", "timezone Asia/Kolkata"} {
		var took time.Duration
		wait := longestGate(b, old, func() { took = once(old, command) })
		fmt.Printf("%s: %v, while the gate took at most %v\n", command, took, wait.Round(time.Millisecond))
	}
}

// longestGate asks the gate ten times a second while work runs.
func longestGate(b *testing.B, home *kit.Home, work func()) (longest time.Duration) {
	hook, r, done := home.Hook(), &requests{b: b}, make(chan struct{})
	defer hook.Close()
	go func() { defer close(done); work() }()
	for {
		select {
		case <-done:
			return longest
		case <-time.After(100 * time.Millisecond):
			longest = max(longest, timed(func() { r.check(hook.Exchange(r.event("llm_execution"))) }))
		}
	}
}

// measure adds a column, and returns the time of the empty program that the running hook was held against.
func measure(b *testing.B, home *kit.Home, empty string, results *table) (unit time.Duration) {
	// Each process takes turns with the empty one, so that both see the same machine.
	process := func(row, target string, rounds int, command func() *exec.Cmd) time.Duration {
		var next, nothing *exec.Cmd
		times := hermestest.Medians(rounds, func() { next, nothing = command(), home.Home.Command(empty) },
			func() { run(b, nothing) }, func() { run(b, next) })
		results.add(row, target, times[2], times[1])
		return times[1]
	}
	command := func(line, target string, rounds int) {
		process(line, target, rounds, func() *exec.Cmd { return home.Command(strings.Fields(line)...) })
	}
	command("--version", "", 15)
	r := &requests{b: b}
	for _, name := range []string{"llm_execution", "post_api_request"} {
		unit = process("fresh hook, "+name, "8x", 50, func() *exec.Cmd {
			hook := home.Command("hook")
			r.id = rand.Text()
			hook.Stdin = bytes.NewReader(r.event(name))
			return hook
		})
	}
	gate, record := gateAndRecord(b, home, 3000)
	results.add("running hook, gate", "0.3x", gate, unit)
	results.add("running hook, record", "0.6x", record, unit)
	for _, line := range []string{
		"status", "check", "log", "log --all", "set 1000000", "block", "price claude-sonnet-4-6", "timezone",
	} {
		command(line, "8x", 15)
	}
	return unit.Round(10 * time.Microsecond)
}
