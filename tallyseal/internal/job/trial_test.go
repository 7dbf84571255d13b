package job

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"hermes-tools/shared/hermestest"
	"hermes-tools/tallyseal/internal/contract"
)

// rows turns " | " into line ends, which keeps a small file on one line.
func rows(text string) string { return strings.ReplaceAll(text, " | ", "\n") + "\n" }

func words(values ...any) string { return strings.Join(strings.Fields(fmt.Sprintln(values...)), " ") }

func writeFile(t *testing.T, folder, name, content string) (path string) {
	t.Helper()
	path = filepath.Join(folder, name)
	hermestest.Must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// settings reads the members of a YAML map.
func settings(t *testing.T, members string) contract.Contract {
	t.Helper()
	path := writeFile(t, t.TempDir(), "contract.yaml", "{"+members+"}")
	c, err := contract.Load(contract.Location{File: path}, (*contract.Contract).ValidateOptions)
	hermestest.Must(t, err)
	return *c
}

// A trial is two files and their settings. Unless those say otherwise, it adds up amount by team.
type trial struct {
	source, report string
	with           contract.Contract
	cores          int // With 0, it uses them all.
}

func newTrial(t *testing.T, members, source, report string) trial {
	t.Helper()
	return trial{with: settings(t, members), source: rows(source), report: rows(report)}
}

func (tr trial) run(t *testing.T) *Result {
	t.Helper()
	c := tr.with
	if c.GroupBy == nil {
		c.GroupBy = []string{"team"}
	}
	if c.Sum == nil && c.AmountColumn == "" {
		c.AmountColumn = "amount"
	}
	c.Root, c.SourceSHA256 = t.TempDir(), fmt.Sprintf("%x", sha256.Sum256([]byte(tr.source)))
	writeFile(t, c.Root, "source.csv", tr.source)
	writeFile(t, c.Root, "report.csv", tr.report)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(tr.cores))
	return Check(&c, Options{MaxIssues: 12, Explain: true})
}

// findings returns a line for what blocks the check, or else one for each issue.
func (tr trial) findings(t *testing.T) (lines []string) {
	t.Helper()
	r := tr.run(t)
	if r.Status == Blocked {
		return []string{words(r.File, r.Code, r.Record, r.Column, r.Setting)}
	}
	for _, issue := range r.Issues {
		lines = append(lines, words(issue.Kind, issue.ReportRecord, issue.FirstSourceRecord, issue.Column, issue.Hint))
	}
	return lines
}

func (tr trial) expect(t *testing.T, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, tr.findings(t)); diff != "" {
		t.Errorf("source %.200q\nreport %.200q\n(-want +got):\n%s", tr.source, tr.report, diff)
	}
}
