package cli

import (
	"cmp"
	"errors"
	"fmt"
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

// assignment tells the agent what to write.
type assignment struct {
	ReportColumns []string `json:"report_columns"`
	Decimals      int      `json:"decimals"`
}

type verdict struct {
	Status string `json:"status"`
	*tally.Comparison
	SourceSHA256 string `json:"source_sha256"`
	ReportSHA256 string `json:"report_sha256"`
	SealedTo     string `json:"sealed_to,omitempty"`
	assignment
	tally.Counts
}

func newVerdict(comparison *tally.Comparison, c *contract.Contract, sourceDigest, reportDigest string) *verdict {
	v := &verdict{Status: "fail", Comparison: comparison, SourceSHA256: sourceDigest, ReportSHA256: reportDigest,
		assignment: assignment{c.ReportColumns(), c.Decimals}, Counts: comparison.Counts}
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
		fmt.Fprintf(&text, "fail: %s; the source has %s and the report %d; the grand total %s, the total row count %s\n\n",
			count(v.IssueCount, "issue"), count(v.ExpectedGroups, "group"), v.ReportedGroups, matches[v.GrandTotalMatches], matches[v.TotalRowCountMatches])
		text.WriteString(issueTable(v.Issues) + "\n")
	}
	if more := v.IssueCount - int64(len(v.Issues)); more > 0 {
		fmt.Fprintf(&text, "%d more; check --max-issues 0 lists all\n", more)
	}
	if v.SkippedSourceRows+v.SkippedReportRows > 0 {
		fmt.Fprintf(&text, "skipped %s in the source and %d in the report\n", count(v.SkippedSourceRows, "row"), v.SkippedReportRows)
	}
	if v.BlankKeyGroups > 0 {
		fmt.Fprintf(&text, "%s with a blank key\n", count(v.BlankKeyGroups, "group"))
	}
	fmt.Fprintf(&text, "source sha256 %s\nreport sha256 %s\n", v.SourceSHA256, v.ReportSHA256)
	if v.SealedTo != "" {
		fmt.Fprintf(&text, "sealed to %s\n", harmless(v.SealedTo))
	}
	return text.String()
}

func issueTable(issues []*tally.Issue) string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	values := ""
	if issues[0].Values != nil {
		values = "GROUP\tEXPECTED\tREPORTED\tDIFFERENCE\t"
	}
	fmt.Fprintf(table, "ISSUE\tREPORT RECORD\tSOURCE RECORD\t%sHINT\n", values)
	for _, issue := range issues {
		if v := issue.Values; v != nil {
			values = fmt.Sprintf("%s\t%s\t%s\t%s\t", harmlessList(v.Group), cmp.Or(v.Expected, "-"), cmp.Or(v.Reported, "-"), v.Difference)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s%s\n", issue.Kind, record(issue.ReportRecord), record(issue.FirstSourceRecord), values, cmp.Or(issue.Hint, "-"))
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
	*assignment
}

// newBlocked takes nil for a contract that is not known.
func newBlocked(f *fault.Fault, c *contract.Contract, explain bool) *blocked {
	b := &blocked{Status: "blocked", Reason: f.Error(), Code: f.Code, File: f.File, Record: f.Record, Column: f.Column, Setting: f.Setting()}
	if c != nil {
		b.assignment = &assignment{c.ReportColumns(), c.Decimals}
	}
	if explain {
		b.Cell = fmt.Sprintf("%.200s", f.Cell)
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
	if b.File == fault.Report {
		text += "report_columns: " + harmlessList(b.ReportColumns) + "\n"
	}
	return text
}
