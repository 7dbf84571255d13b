package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"hermes-tools/shared/hermes"
	"hermes-tools/tallyseal/internal/contract"
	"hermes-tools/tallyseal/internal/fault"
	"hermes-tools/tallyseal/internal/tally"
)

// An outcome is the result of check or seal, as JSON or as text.
type outcome interface {
	passed() bool
	text() string
}

// An assignment tells the agent what to write. All of it comes from the settings.
type assignment struct {
	ReportColumns []string          `json:"report_columns"`
	Decimals      *int              `json:"decimals,omitempty"` // It is given with amount_column only.
	Job           contract.Contract `json:"job"`
}

func (j *job) assignment() *assignment {
	c := j.contract
	a := &assignment{ReportColumns: j.source.ReportColumns, Job: *c}
	a.Job.Source, a.Job.Report, a.Job.SourceSHA256 = c.SourceName(), c.ReportName(), ""
	if c.AmountColumn != "" {
		a.Decimals = new(c.Scale())
	}
	return a
}

func (a *assignment) text() string {
	job := &a.Job
	text := fmt.Sprintf("%s against %s", harmless(job.Report), harmless(job.Source))
	if job.Name != "" {
		text = "job " + harmless(job.Name) + ": " + text
	}
	if job.Root != "" {
		text += "; the job folder is " + harmless(job.Root)
	}
	return text + "\n"
}

type verdict struct {
	Status string `json:"status"`
	*tally.Comparison
	SourceSHA256 string `json:"source_sha256"`
	ReportSHA256 string `json:"report_sha256"`
	SealedTo     string `json:"sealed_to,omitempty"`
	*assignment
	tally.Counts
}

func newVerdict(comparison *tally.Comparison, a *assignment, sourceDigest, reportDigest string) *verdict {
	v := &verdict{Status: "fail", Comparison: comparison, assignment: a, Counts: comparison.Counts}
	v.SourceSHA256, v.ReportSHA256 = sourceDigest, reportDigest
	if v.passed() {
		v.Status = "pass"
	}
	return v
}

func (v *verdict) passed() bool { return v.IssueCount == 0 }

func (v *verdict) text() string {
	var text strings.Builder
	if v.passed() {
		fmt.Fprintf(&text, "pass: %s, all matching the source\n", count(v.ExpectedGroups, "group"))
	} else {
		matches := map[bool]string{true: "matches", false: "differs"}
		fmt.Fprintf(&text, "fail: %s; the source has %s and the report %d; ",
			count(v.IssueCount, "issue"), count(v.ExpectedGroups, "group"), v.ReportedGroups)
		fmt.Fprintf(&text, "the grand total %s, the total row count %s\n\n",
			matches[v.GrandTotalMatches], matches[v.TotalRowCountMatches])
		text.WriteString(issueTable(v.Issues) + "\n")
	}
	if more := v.IssueCount - int64(len(v.Issues)); more > 0 {
		fmt.Fprintf(&text, "%d more; check --max-issues 0 lists all\n", more)
	}
	if v.SkippedSourceRows+v.SkippedReportRows > 0 {
		fmt.Fprintf(&text, "skipped %s in the source and %d in the report\n",
			count(v.SkippedSourceRows, "row"), v.SkippedReportRows)
	}
	if v.FilteredSourceRows > 0 {
		fmt.Fprintf(&text, "where left out %s\n", count(v.FilteredSourceRows, "record"))
	}
	if v.BlankKeyGroups > 0 {
		fmt.Fprintf(&text, "%s with a blank key\n", count(v.BlankKeyGroups, "group"))
	}
	text.WriteString("checked " + v.assignment.text())
	fmt.Fprintf(&text, "source sha256 %s\nreport sha256 %s\n", v.SourceSHA256, v.ReportSHA256)
	if v.SealedTo != "" {
		fmt.Fprintf(&text, "sealed to %s\n", harmless(v.SealedTo))
	}
	return text.String()
}

func issueTable(issues []*tally.Issue) string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	hasColumns := slices.ContainsFunc(issues, func(issue *tally.Issue) bool { return issue.Column != "" })
	writeRow := func(kind, column, reportRecord, sourceRecord string, values []string, hint string) {
		cells := []string{kind, reportRecord, sourceRecord}
		if hasColumns {
			cells = append(cells, column)
		}
		fmt.Fprintln(table, strings.Join(slices.Concat(cells, values, []string{hint}), "\t"))
	}
	var values []string
	if issues[0].Values != nil {
		values = []string{"GROUP", "EXPECTED", "REPORTED", "DIFFERENCE"}
	}
	writeRow("ISSUE", "COLUMN", "REPORT RECORD", "SOURCE RECORD", values, "HINT")
	for _, issue := range issues {
		if v := issue.Values; v != nil {
			values = []string{harmlessList(v.Group), cmp.Or(v.Expected, "-"), cmp.Or(v.Reported, "-"), v.Difference}
		}
		column, hint := harmless(cmp.Or(issue.Column, "-")), cmp.Or(issue.Hint, "-")
		writeRow(issue.Kind, column, record(issue.ReportRecord), record(issue.FirstSourceRecord), values, hint)
	}
	table.Flush()
	return text.String()
}

func record(number int64) string {
	if number == 0 {
		return "-"
	}
	return fmt.Sprint(number)
}

func count(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

type blocked struct {
	Status  string     `json:"status"`
	Reason  string     `json:"reason"`
	Code    fault.Code `json:"code"`
	File    string     `json:"file,omitempty"`
	Record  int64      `json:"record,omitempty"`
	Column  string     `json:"column,omitempty"`
	Setting string     `json:"setting,omitempty"`
	Cell    string     `json:"cell,omitempty"`
	Row     string     `json:"row,omitempty"`
	*assignment

	inReport bool
}

// newBlocked takes nil for an assignment that is not known.
func newBlocked(f *fault.Fault, a *assignment, explain bool) *blocked {
	b := &blocked{Status: "blocked", Reason: f.Error(), Code: f.Code, Setting: f.Setting(), assignment: a}
	b.File, b.Record, b.Column, b.inReport = f.File, f.Record, f.Column, f.InReport
	if explain {
		b.Cell, b.Row = fmt.Sprintf("%.200s", f.Cell), fmt.Sprintf("%.200s", f.Line)
	}
	return b
}

func settingsBlocked(err error) *blocked {
	b := newBlocked(&fault.Fault{Code: fault.BadSettings, Detail: err.Error()}, nil, false)
	if setting, ok := errors.AsType[*hermes.SettingError](err); ok {
		b.Setting = strings.Trim(setting.Key, `"`)
	}
	return b
}

func (*blocked) passed() bool { return false }

func (b *blocked) text() string {
	text := fmt.Sprintf("blocked (%s): %s\n", b.Code, b.Reason)
	if b.Cell != "" {
		text += "the cell holds " + harmless(b.Cell) + "\n"
	}
	if b.Row != "" {
		text += "the row is " + harmlessLine(b.Row) + "\n"
	}
	if b.inReport {
		text += "report_columns: " + harmlessList(b.ReportColumns) + "\n"
	}
	return text
}
