package main

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"hermes-tools/shared/hermestest"
)

var binary string

func build(t *testing.T) {
	if binary == "" {
		binary = hermestest.Build(t, "tallyseal")
	}
}

func TestScripts(t *testing.T) {
	build(t)
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", filepath.Dir(binary)+string(filepath.ListSeparator)+env.Getenv("PATH"))
			env.Setenv("HOME", env.WorkDir)
			env.Setenv("HERMES_HOME", filepath.Join(env.WorkDir, "home"))
			return errors.Join(
				os.CopyFS(env.WorkDir, os.DirFS("examples")),
				os.MkdirAll(filepath.Join(env.WorkDir, "home"), 0o700),
			)
		},
		Cmds:      map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "configure": configure},
		Condition: func(name string) (bool, error) { return name == "root" && os.Geteuid() == 0, nil },
	})
}

// exits STATUS COMMAND... runs a command and wants that exit status.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	status := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status, err = exit.ExitCode(), nil
	}
	if ts.Check(err); strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}

// configure [SETTING...] pins job/source.csv in the Hermes config.
// Each SETTING is a line of YAML that adds or replaces a key.
func configure(ts *testscript.TestScript, _ bool, args []string) {
	settings := map[string]string{}
	for _, line := range append(settingsFor(ts.MkAbs("job"), []byte(ts.ReadFile("job/source.csv"))), args...) {
		key, _, _ := strings.Cut(line, ":")
		settings[key] = line
	}
	config := "plugins:\n  entries:\n    tallyseal:\n      settings:\n"
	for _, line := range settings {
		config += "        " + line + "\n"
	}
	ts.Check(os.WriteFile(ts.MkAbs("home/config.yaml"), []byte(config), 0o600))
}

func settingsFor(root string, source []byte) []string {
	return []string{
		"root: " + root,
		fmt.Sprintf("source_sha256: %x", sha256.Sum256(source)),
		"group_by: [team]",
		"amount_column: amount_minor",
	}
}

func TestDocs(t *testing.T) { hermestest.RunDocs(t, "tallyseal", "") }

func TestEveryCodeIsDocumented(t *testing.T) {
	codes, err := os.ReadFile("internal/blocked/codes.go")
	hermestest.Must(t, err)
	page, err := os.ReadFile("docs/results.md")
	hermestest.Must(t, err)
	defined := regexp.MustCompile(`define\("(\w+)"`).FindAllSubmatch(codes, -1)
	if len(defined) == 0 {
		t.Error("no codes were found")
	}
	for _, code := range defined {
		if !bytes.Contains(page, fmt.Appendf(nil, "`%s`", code[1])) {
			t.Errorf("docs/results.md lacks %s", code[1])
		}
	}
}

// A busyJob is large enough for other things to happen while it runs.
type busyJob struct {
	dir          string
	right, wrong []byte // These reports have the same size.
}

func newBusyJob(t *testing.T, keyDigits int) busyJob {
	build(t)
	j := busyJob{dir: t.TempDir(), right: []byte("team,row_count,total_minor\n")}
	source := []byte("team,amount_minor\n")
	for team := range 60_000 {
		source = fmt.Appendf(source, "team %0*d,7\n", keyDigits, team)
		j.right = fmt.Appendf(j.right, "team %0*d,1,7\n", keyDigits, team)
	}
	j.wrong = bytes.ReplaceAll(j.right, []byte("999,1,7"), []byte("999,1,8"))
	settings := []byte(strings.Join(settingsFor(j.dir, source), "\n"))
	files := map[string][]byte{"source.csv": source, "report.csv": j.right, "contract.yaml": settings}
	for name, content := range files {
		hermestest.Must(t, os.WriteFile(filepath.Join(j.dir, name), content, 0o600))
	}
	return j
}

func (j busyJob) seal(out string) *exec.Cmd {
	return exec.Command(binary, "seal", "--contract", filepath.Join(j.dir, "contract.yaml"), "--out", out)
}

// sealed reports whether the path exists, and fails if it holds anything but the right report.
func (j busyJob) sealed(t *testing.T, path string) bool {
	t.Helper()
	content, err := os.ReadFile(path)
	if !errors.Is(err, os.ErrNotExist) && !bytes.Equal(content, j.right) {
		t.Fatalf("the seal has %d bytes that are not the checked ones (%v)", len(content), err)
	}
	return err == nil
}

func TestOneOfRacingSealsWins(t *testing.T) {
	j, out := newBusyJob(t, 1), filepath.Join(t.TempDir(), "sealed.csv")
	var results [6]struct{ Status, Code string }
	var seals sync.WaitGroup
	for i := range results {
		seals.Go(func() {
			output, _ := j.seal(out).Output()
			_ = json.Unmarshal(output, &results[i])
		})
	}
	seals.Wait()
	outcomes := map[string]int{}
	for _, result := range results {
		outcomes[result.Status+result.Code]++
	}
	left, _ := os.ReadDir(filepath.Dir(out))
	if outcomes["pass"] != 1 || outcomes["blockeddestination_exists"] != 5 || !j.sealed(t, out) || len(left) != 1 {
		t.Errorf("outcomes %v, files %v", outcomes, left)
	}
}

// The report is large enough that writing it takes a while, and each seal is killed as soon as a file has appeared.
func TestKillLeavesAllOrNothing(t *testing.T) {
	j := newBusyJob(t, 400)
	for _, pattern := range slices.Repeat([]string{"*", "sealed.csv"}, 4) {
		out := filepath.Join(t.TempDir(), "sealed.csv")
		seal := j.seal(out)
		hermestest.Must(t, seal.Start())
		for deadline := time.Now().Add(time.Minute); ; {
			if found, _ := filepath.Glob(filepath.Join(filepath.Dir(out), pattern)); found != nil {
				break
			} else if time.Now().After(deadline) {
				t.Error("the seal wrote nothing")
				break
			}
		}
		_ = seal.Process.Kill()
		if finished := seal.Wait() == nil; !j.sealed(t, out) && finished {
			t.Fatal("a seal succeeded and left nothing")
		}
	}
}

func TestReportRewrittenDuringTheRun(t *testing.T) {
	j, folder := newBusyJob(t, 1), t.TempDir()
	report, err := os.OpenFile(filepath.Join(j.dir, "report.csv"), os.O_WRONLY, 0)
	hermestest.Must(t, err)
	defer report.Close()
	var writer sync.WaitGroup
	defer writer.Wait()
	done := make(chan struct{})
	defer close(done)
	writer.Go(func() {
		for i := 0; ; i++ {
			select {
			case <-done:
				return
			case <-time.After(time.Duration(i%7*i%7) * 5 * time.Millisecond):
				_, _ = report.WriteAt([][]byte{j.wrong, j.right}[i%2], 0)
			}
		}
	})
	for i := range 40 {
		out := filepath.Join(folder, fmt.Sprint(i))
		output, err := j.seal(out).Output()
		if j.sealed(t, out) != (err == nil) ||
			bytes.Contains(output, []byte(`"blocked"`)) && !bytes.Contains(output, []byte("file_changed")) {
			t.Fatalf("%v: %s", err, output)
		}
	}
}
