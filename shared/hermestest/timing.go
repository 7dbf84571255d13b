package hermestest

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

// Medians runs each job the given number of times and returns their median times. The jobs take
// turns, after one round that is not timed, so that a drifting machine treats them alike.
func Medians(rounds int, jobs ...func()) []time.Duration {
	times := make([][]time.Duration, len(jobs))
	for range rounds + 1 {
		for i, job := range jobs {
			start := time.Now()
			job()
			times[i] = append(times[i], time.Since(start))
		}
	}
	medians := make([]time.Duration, len(jobs))
	for i := range jobs {
		medians[i] = slices.Sorted(slices.Values(times[i][1:]))[rounds/2]
	}
	return medians
}

// EmptyProgram builds a Go program that does nothing and returns its path.
// Benchmarks print its time beside their own, since it is the least that a command can take.
func EmptyProgram(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	Must(t, os.WriteFile(filepath.Join(dir, "main.go"), []byte("package main\n\nfunc main() {}\n"), 0o600))
	build := exec.Command("go", "build", "-o", "empty", "main.go")
	build.Dir, build.Env = dir, startingEnv
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("go build: %v\n%s", err, output)
	}
	return filepath.Join(dir, "empty")
}
