// Package bench times the whole job against DuckDB, Polars and SHA-256 alone.
package bench

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"hermes-tools/shared/hermestest"
)

const rounds = 7

// A child's peak memory starts at its parent's, so each is started by a fresh copy of this program.
const launcher = "BENCH_LAUNCHER"

func TestMain(m *testing.M) {
	if os.Getenv(launcher) == "" {
		os.Exit(m.Run())
	}
	child := exec.Command(os.Args[1], os.Args[2:]...)
	child.Stderr = os.Stderr
	start := time.Now()
	output, _ := child.Output()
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
	work    float64 // for a peer: less the start of Python and the import
	peakMiB int
}

func launch(b *testing.B, command ...string) (s sample, output []byte) {
	cmd := exec.Command(os.Args[0], command...)
	cmd.Env, cmd.Stderr = append(os.Environ(), launcher+"=1"), os.Stderr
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
	s, output := launch(b, append([]string{binary}, args...)...)
	var result struct {
		Code, Error string
		IssueCount  int `json:"issue_count"`
	}
	if err := json.Unmarshal(output, &result); err != nil || result.Code+result.Error != "" || result.IssueCount != j.wrong {
		b.Fatalf("want %d issues, got %s", j.wrong, output)
	}
	return s
}

func (j job) peer(b *testing.B, name string) sample {
	described, err := json.Marshal(j)
	hermestest.Must(b, err)
	s, output := launch(b, "python3", "peers.py", name, string(described))
	var wrong int
	if _, err := fmt.Sscan(string(output), &s.work, &wrong); err != nil || wrong != j.wrong {
		b.Fatalf("%s: want %d wrong groups, got %q", name, j.wrong, output)
	}
	return s
}

func (j job) hashAlone(b *testing.B) sample {
	start := time.Now()
	file, err := os.Open(j.Source)
	hermestest.Must(b, err)
	defer file.Close()
	_, err = io.CopyBuffer(sha256.New(), struct{ io.Reader }{file}, make([]byte, 256<<10))
	hermestest.Must(b, err)
	return sample{seconds: time.Since(start).Seconds()}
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
	peers := []string{"duckdb", "polars"}
	if exec.Command("python3", "-c", "import duckdb, polars").Run() != nil {
		fmt.Println("NOT COMPARED: the python3 on PATH lacks duckdb or polars, so only SHA-256 alone is timed.")
		peers = nil
	}
	table := fmt.Sprintf("%-15s %4s %9s %7s %15s %15s %9s %8s %4s %10s  %s\n", "seconds", "MB", "tallyseal", "SHA-256",
		"DuckDB (work)", "Polars (work)", "peer/ours", "ours/SHA", "MiB", "DuckDB MiB", "target: peer/ours >= 2 or ours/SHA <= 1.2")
	for _, s := range shapes {
		b.Run(s.name, func(b *testing.B) {
			j := s.write(b, b.TempDir())
			runtime.GC()
			contenders := []func() sample{
				func() sample { return j.tallyseal(b, binary, s.command) },
				func() sample { return j.hashAlone(b) },
			}
			for _, name := range peers {
				contenders = append(contenders, func() sample { return j.peer(b, name) })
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
	return fmt.Sprintf("%-15s %4d %9.3f %7.3f %7.3f (%.3f) %7.3f (%.3f) %9.2f %8.2f %4d %10d  %s\n", s.name, size/1e6, ours.seconds, hash.seconds,
		duckdb.seconds, duckdb.work, polars.seconds, polars.work, speedup, overHash, ours.peakMiB, duckdb.peakMiB, strings.Join(verdicts, ", "))
}
