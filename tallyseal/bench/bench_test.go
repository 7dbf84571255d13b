// Package bench times the whole job against DuckDB, Polars and SHA-256 alone.
package bench

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"hermes-tools/shared/hermestest"
)

const rounds = 7

// A child's peak memory starts at its parent's, so each is started by a fresh copy of this program.
// The variable lists the files that it has to hash meanwhile, for a child that cannot.
const launcher = "BENCH_LAUNCHER"

func TestMain(m *testing.M) {
	toHash, isLauncher := os.LookupEnv(launcher)
	if !isLauncher {
		os.Exit(m.Run())
	}
	child := exec.Command(os.Args[1], os.Args[2:]...)
	child.Stderr = os.Stderr
	start := time.Now()
	var hashing sync.WaitGroup
	hashing.Go(func() {
		for _, path := range filepath.SplitList(toHash) {
			if err := hashFile(path); err != nil {
				log.Fatal(err)
			}
		}
	})
	output, _ := child.Output()
	hashing.Wait()
	seconds := time.Since(start).Seconds()
	peak := child.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS == "darwin" {
		peak >>= 10
	}
	fmt.Printf("%f %d\n%s", seconds, peak>>10, output)
}

// A sample is one run of one contender.
type sample struct {
	seconds float64 // of the whole process
	work    float64 // for Polars: less the start of Python and the import
	peakMiB int
}

func launch(b *testing.B, toHash []string, command ...string) (s sample, output []byte) {
	cmd := exec.Command(os.Args[0], command...)
	cmd.Env, cmd.Stderr = append(os.Environ(), launcher+"="+strings.Join(toHash, string(filepath.ListSeparator))), os.Stderr
	output, err := cmd.Output()
	hermestest.Must(b, err)
	_, err = fmt.Sscan(string(output), &s.seconds, &s.peakMiB)
	hermestest.Must(b, err)
	_, output, _ = bytes.Cut(output, []byte("\n"))
	return s, output
}

func (j job) tallyseal(b *testing.B, binary, command string) sample {
	args := []string{"check", "--contract", j.contract}
	switch command {
	case "seal":
		args = []string{"seal", "--contract", j.contract, "--out", filepath.Join(b.TempDir(), "sealed.csv")}
	case "pin":
		args = []string{"pin", "--json", filepath.Dir(j.Source), "--group-by", j.Keys[0], "--amount-column", "amount"}
	}
	s, output := launch(b, nil, append([]string{binary}, args...)...)
	var result struct {
		Code, Error string
		IssueCount  int `json:"issue_count"`
	}
	if err := json.Unmarshal(output, &result); err != nil || result.Code+result.Error != "" || result.IssueCount != j.wrong {
		b.Fatalf("want %d issues, got %s", j.wrong, output)
	}
	return s
}

func (j job) duckdb(b *testing.B) sample {
	columns := func(names []string, numbers map[string]string) string {
		var typed []string
		for _, name := range names {
			typed = append(typed, fmt.Sprintf("%s: '%s'", name, cmp.Or(numbers[name], "VARCHAR")))
		}
		return `header = true, auto_detect = false, delim = ',', quote = '"', escape = '"', columns = {` + strings.Join(typed, ", ") + "}"
	}
	numbers, total := map[string]string{"amount": "BIGINT", "row_count": "BIGINT", "total_minor": "BIGINT"}, "sum(amount)"
	if j.Decimal {
		numbers["amount"], total = "DECIMAL(18,2)", "sum(amount) * 100"
	}
	query := fmt.Sprintf(`SELECT count(*)
		FROM (SELECT %s, count(*) AS n, %s AS total FROM read_csv('%s', %s, encoding = '%s') GROUP BY ALL)
		FULL JOIN read_csv('%s', %s) USING (%[1]s)
		WHERE n IS DISTINCT FROM row_count OR total IS DISTINCT FROM total_minor`,
		strings.Join(j.Keys, ", "), total, j.Source, columns(j.Header, numbers), j.Encoding,
		j.Report, columns(slices.Concat(j.Keys, []string{"row_count", "total_minor"}), numbers))
	s, output := launch(b, []string{j.Source, j.Report}, "duckdb", "-init", os.DevNull, "-batch", "-csv", "-noheader", "-c", query)
	if string(output) != fmt.Sprintln(j.wrong) {
		b.Fatalf("DuckDB: want %d wrong groups, got %q", j.wrong, output)
	}
	return s
}

func (j job) polars(b *testing.B) sample {
	described, err := json.Marshal(j)
	hermestest.Must(b, err)
	s, output := launch(b, nil, "python3", "polars_job.py", string(described))
	var wrong int
	if _, err := fmt.Sscan(string(output), &s.work, &wrong); err != nil || wrong != j.wrong {
		b.Fatalf("Polars: want %d wrong groups, got %q", j.wrong, output)
	}
	return s
}

func (j job) hashAlone(b *testing.B) sample {
	start := time.Now()
	hermestest.Must(b, hashFile(j.Source))
	return sample{seconds: time.Since(start).Seconds()}
}

func hashFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.CopyBuffer(sha256.New(), struct{ io.Reader }{file}, make([]byte, 256<<10))
	return err
}

// medians lets the contenders take turns, after a round that does not count.
func medians(contenders []func() sample) []sample {
	runs := make([][]sample, len(contenders))
	for range 1 + rounds {
		for i, run := range contenders {
			runs[i] = append(runs[i], run())
		}
	}
	var result []sample
	for _, samples := range runs {
		slices.SortFunc(samples[1:], func(a, b sample) int { return int(1e9 * (a.seconds - b.seconds)) })
		result = append(result, samples[1+rounds/2])
	}
	return result
}

func BenchmarkJob(b *testing.B) {
	binary := hermestest.Build(b, "tallyseal")
	hasPeers := exec.Command("duckdb", "-version").Run() == nil && exec.Command("python3", "-c", "import polars").Run() == nil
	if !hasPeers {
		fmt.Println("NOT COMPARED: PATH lacks duckdb or a python3 with polars, so only SHA-256 alone is timed.")
	}
	table := fmt.Sprintf("%-15s %4s %9s %7s %7s %15s %9s %8s %4s %10s  %s\n", "seconds", "MB", "tallyseal", "SHA-256",
		"DuckDB", "Polars (work)", "peer/ours", "ours/SHA", "MiB", "DuckDB MiB", "target: peer/ours >= 2 or ours/SHA <= 1.2")
	for _, s := range shapes {
		b.Run(s.name, func(b *testing.B) {
			j := s.write(b, b.TempDir())
			runtime.GC()
			contenders := []func() sample{
				func() sample { return j.tallyseal(b, binary, s.command) },
				func() sample { return j.hashAlone(b) },
			}
			if hasPeers {
				contenders = append(contenders, func() sample { return j.duckdb(b) }, func() sample { return j.polars(b) })
			}
			results := medians(contenders)
			b.ReportMetric(results[0].seconds*1e9, "ns/op")
			source, err := os.Stat(j.Source)
			hermestest.Must(b, err)
			table += s.row(source.Size(), append(results, sample{}, sample{}))
		})
	}
	fmt.Print(table)
}

func (s shape) row(size int64, results []sample) string {
	ours, hash, duckdb, polars := results[0], results[1], results[2], results[3]
	speedup, overHash := min(duckdb.seconds, polars.seconds)/ours.seconds, ours.seconds/hash.seconds
	var verdicts []string
	judge := func(what string, met bool) {
		verdicts = append(verdicts, what+map[bool]string{true: " met", false: " MISSED"}[met])
	}
	if s.target {
		judge("speed", speedup >= 2 || overHash <= 1.2)
	}
	if s.groups <= 10_000 {
		judge("32 MiB", ours.peakMiB <= 32)
	} else if duckdb.peakMiB > 0 {
		judge("half of DuckDB's memory", 2*ours.peakMiB <= duckdb.peakMiB)
	}
	return fmt.Sprintf("%-15s %4d %9.3f %7.3f %7.3f %7.3f (%.3f) %9.2f %8.2f %4d %10d  %s\n", s.name, size/1e6, ours.seconds, hash.seconds,
		duckdb.seconds, polars.seconds, polars.work, speedup, overHash, ours.peakMiB, duckdb.peakMiB, strings.Join(verdicts, ", "))
}
