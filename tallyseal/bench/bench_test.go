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

const rounds = 5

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
	cpu := child.ProcessState.UserTime() + child.ProcessState.SystemTime()
	fmt.Printf("%f %f %d\n%s", seconds, cpu.Seconds(), peak>>10, output)
}

// A sample is one run of one contender.
type sample struct {
	seconds float64 // For Polars, it leaves out the start of Python and the import.
	cpu     float64 // It is the process's seconds on all cores.
	peakMiB int
}

func launch(b *testing.B, toHash []string, command ...string) (s sample, output []byte) {
	cmd := exec.Command(os.Args[0], command...)
	cmd.Env = append(os.Environ(), launcher+"="+strings.Join(toHash, string(filepath.ListSeparator)))
	cmd.Stderr = os.Stderr
	output, err := cmd.Output()
	hermestest.Must(b, err)
	_, err = fmt.Sscan(string(output), &s.seconds, &s.cpu, &s.peakMiB)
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
		args = []string{"pin", "--json", filepath.Dir(j.Source), "--contract", j.contract}
	}
	s, output := launch(b, nil, append([]string{binary}, args...)...)
	var result struct {
		Code, Error string
		Doubts      []any
		IssueCount  int `json:"issue_count"`
	}
	err := json.Unmarshal(output, &result)
	if err != nil || result.Code+result.Error != "" || result.IssueCount != j.wrong || result.Doubts != nil {
		b.Fatalf("want %d issues, got %s", j.wrong, output)
	}
	return s
}

func (j job) duckdbQuery() string {
	types := map[string]string{"row_count": "BIGINT"}
	keys, filter := strings.Join(j.Keys, ", "), "true"
	selected, differs := keys+", count(*) AS n", "n IS DISTINCT FROM row_count"
	if j.Payments { // Cutting the month from the text is faster than reading a date.
		selected, filter = "left(date, 7) AS month, merchant, count(*) AS n", "status = 'Completed'"
	}
	for i, sum := range j.Sums {
		number := map[bool]string{false: "BIGINT", true: "DECIMAL(18,2)"}[j.Decimal]
		types[sum], types[j.Totals[i]] = number, number
		selected += fmt.Sprintf(", sum(%s) AS sum%d", sum, i)
		differs += fmt.Sprintf(" OR sum%d IS DISTINCT FROM %s", i, j.Totals[i])
	}
	read := func(path, encoding string, names []string) string {
		var typed []string
		for _, name := range names {
			typed = append(typed, fmt.Sprintf("%s: '%s'", name, cmp.Or(types[name], "VARCHAR")))
		}
		const dialect = `header = true, auto_detect = false, delim = ',', quote = '"', escape = '"'`
		return fmt.Sprintf("read_csv('%s', %s, encoding = '%s', columns = {%s})",
			path, dialect, encoding, strings.Join(typed, ", "))
	}
	const query = "SELECT count(*) FROM (SELECT %s FROM %s WHERE %s GROUP BY ALL) FULL JOIN %s USING (%s) WHERE %s"
	return fmt.Sprintf(query, selected, read(j.Source, j.Encoding, j.Header), filter,
		read(j.Report, "utf-8", slices.Concat(j.Keys, []string{"row_count"}, j.Totals)), keys, differs)
}

func (j job) duckdb(b *testing.B) sample {
	s, output := launch(b, []string{j.Source, j.Report},
		"duckdb", "-init", os.DevNull, "-batch", "-csv", "-noheader", "-c", j.duckdbQuery())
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
	if _, err := fmt.Sscan(string(output), &s.seconds, &wrong); err != nil || wrong != j.wrong {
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

// medians runs the contenders in turn, several times over, and returns the median run of each.
func medians(contenders []func() sample) []sample {
	runs := make([][]sample, len(contenders))
	for range rounds {
		for i, run := range contenders {
			runs[i] = append(runs[i], run())
		}
	}
	var result []sample
	for _, samples := range runs {
		slices.SortFunc(samples, func(a, b sample) int { return cmp.Compare(a.seconds, b.seconds) })
		result = append(result, samples[rounds/2])
	}
	return result
}

func BenchmarkJob(b *testing.B) {
	binary := hermestest.Build(b, "tallyseal")
	hasPeers := exec.Command("duckdb", "-version").Run() == nil &&
		exec.Command("python3", "-c", "import polars").Run() == nil
	if !hasPeers {
		fmt.Println("NOT COMPARED: PATH lacks duckdb or a python3 with polars, so only SHA-256 alone is timed.")
	}
	table := "Times are in seconds. The target is peer/ours >= 2 or ours/SHA <= 1.2.\n" +
		"job               MB tallyseal SHA-256  DuckDB  Polars peer/ours ours/SHA  MiB DuckDB MiB" +
		"   CPU DuckDB Polars\n"
	for _, s := range shapes {
		b.Run(s.name, func(b *testing.B) {
			j := s.write(b, b.TempDir())
			runtime.GC()
			contenders := []func() sample{
				func() sample { return j.tallyseal(b, binary, s.command) },
				func() sample { return j.hashAlone(b) },
			}
			if hasPeers {
				contenders = append(contenders, func() sample { return j.duckdb(b) })
				contenders = append(contenders, func() sample { return j.polars(b) })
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
	judge("speed", speedup >= 2 || overHash <= 1.2)
	if s.groups <= 10_000 {
		judge("32 MiB", ours.peakMiB <= 32)
	} else if duckdb.peakMiB > 0 {
		judge("half of DuckDB's memory", 2*ours.peakMiB <= duckdb.peakMiB)
	}
	return fmt.Sprintf("%-15s %4d %9.3f %7.3f %7.3f %7.3f %9.2f %8.2f %4d %10d %5.2f %6.2f %6.2f  %s\n",
		s.name, size/1e6, ours.seconds, hash.seconds, duckdb.seconds, polars.seconds, speedup, overHash,
		ours.peakMiB, duckdb.peakMiB, ours.cpu, duckdb.cpu, polars.cpu, strings.Join(verdicts, ", "))
}
