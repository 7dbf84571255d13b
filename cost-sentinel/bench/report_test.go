package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"text/tabwriter"

	kit "hermes-tools/cost-sentinel/internal/testkit"
	"hermes-tools/shared/hermestest"
)

// printReportTimes times a month's reports in each format, beside the start of an empty Go program. It first gives
// every session a title.
func printReportTimes(b *testing.B, home *kit.Home, empty string) {
	home.State().Exec(`ATTACH ? AS ledger; INSERT OR IGNORE INTO sessions (id, title)
		SELECT id, 'Plan the work for ' || id FROM ledger.session_totals`, home.Path("fleet.db"))
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(out, "\nreport --days 30, in ms (and in starts of an empty Go program)\ttable\t--csv\t--json")
	for _, by := range []string{"model", "provider", "job", "day", "profile", "platform", "session", "session -n 20"} {
		fmt.Fprint(out, "--by "+by)
		for _, format := range []string{"", "--csv", "--json"} {
			args := strings.Fields("report --days 30 --by " + by + " " + format)
			times := hermestest.Medians(15,
				func() { run(b, home.Home.Command(empty)) }, func() { run(b, home.Command(args...)) })
			fmt.Fprintf(out, "\t%.1f (%.0f)", times[1].Seconds()*1000, float64(times[1])/float64(times[0]))
		}
		fmt.Fprintln(out)
	}
	out.Flush()
	printBrowserTimes(b, home)
}

// printBrowserTimes runs browsertest/bench.js on a home, if this machine has what browsertest/run.sh needs.
func printBrowserTimes(b *testing.B, home *kit.Home) {
	const needs = `command -v chromium && "${PYTHON:-python3}" -c 'import fastapi, uvicorn' &&
		cd ../browsertest && { npm ls || npm ci --ignore-scripts --fetch-retries=0; }`
	if exec.Command("sh", "-c", needs).Run() != nil {
		fmt.Println("\nREST and the browser are skipped: they need chromium, a $PYTHON with FastAPI, " +
			"and the npm packages of browsertest/")
		return
	}
	fmt.Println("\nthrough REST and in the browser")
	script := exec.Command("sh", filepath.Join(hermestest.Root(), "cost-sentinel", "browsertest", "run.sh"), "bench.js")
	script.Env = append(os.Environ(), "BENCH_HOME="+home.Dir)
	script.Stdout, script.Stderr = os.Stdout, os.Stderr
	run(b, script)
}
