package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"hermes-tools/tallyseal/internal/job"
	"hermes-tools/tallyseal/internal/tally"
)

// resultText writes the result of check or seal for a person.
func resultText(r *job.Result) string {
	if r.Status == job.Blocked {
		return blockedText(r)
	}
	var text strings.Builder
	if r.Status == job.Pass {
		fmt.Fprintf(&text, "pass: %s, all matching the source\n", count(r.ExpectedGroups, "group"))
	} else {
		matches := map[bool]string{true: "matches", false: "differs"}
		fmt.Fprintf(&text, "fail: %s; the source has %s and the report %d; ",
			count(r.IssueCount, "issue"), count(r.ExpectedGroups, "group"), r.ReportedGroups)
		fmt.Fprintf(&text, "the grand total %s, the total row count %s\n\n%s\n",
			matches[r.GrandTotalMatches], matches[r.TotalRowCountMatches], issueTable(r.Issues))
	}
	if more := r.IssueCount - int64(len(r.Issues)); more > 0 {
		fmt.Fprintf(&text, "%d more; check --max-issues 0 lists all\n", more)
	}
	if r.SkippedSourceRows+r.SkippedReportRows > 0 {
		fmt.Fprintf(&text, "skipped %s in the source and %d in the report\n",
			count(r.SkippedSourceRows, "row"), r.SkippedReportRows)
	}
	if r.FilteredSourceRows > 0 {
		fmt.Fprintf(&text, "where left out %s\n", count(r.FilteredSourceRows, "record"))
	}
	if r.BlankKeyGroups > 0 {
		fmt.Fprintf(&text, "%s with a blank key\n", count(r.BlankKeyGroups, "group"))
	}
	text.WriteString("checked ")
	if r.Job.Name != "" {
		fmt.Fprintf(&text, "job %s: ", printable(r.Job.Name))
	}
	fmt.Fprintf(&text, "%s against %s", printable(r.Job.Report), printable(r.Job.Source))
	if r.Job.Root != "" {
		fmt.Fprintf(&text, "; the job folder is %s", printable(r.Job.Root))
	}
	fmt.Fprintf(&text, "\nsource sha256 %s\nreport sha256 %s\n", r.SourceSHA256, r.ReportSHA256)
	if r.SealedTo != "" {
		fmt.Fprintf(&text, "sealed to %s\n", printable(r.SealedTo))
	}
	return text.String()
}

func blockedText(r *job.Result) string {
	text := fmt.Sprintf("blocked (%s): %s\n", r.Code, r.Reason)
	if r.Cell != "" {
		text += "the cell holds " + printable(r.Cell) + "\n"
	}
	if r.Row != "" {
		text += "the row is " + printableLine(r.Row) + "\n"
	}
	if r.InReport {
		text += "report_columns: " + printableList(r.ReportColumns) + "\n"
	}
	return text
}

func issueTable(issues []*tally.Issue) string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	hasColumn := slices.ContainsFunc(issues, func(issue *tally.Issue) bool { return issue.Column != "" })
	header := "ISSUE\tREPORT RECORD\tSOURCE RECORD\t"
	if hasColumn {
		header += "COLUMN\t"
	}
	if issues[0].Values != nil {
		header += "GROUP\tEXPECTED\tREPORTED\tDIFFERENCE\t"
	}
	fmt.Fprintln(table, header+"HINT")
	for _, issue := range issues {
		cells := []string{issue.Kind, recordNumber(issue.ReportRecord), recordNumber(issue.FirstSourceRecord)}
		if hasColumn {
			cells = append(cells, printable(cmp.Or(issue.Column, "-")))
		}
		if v := issue.Values; v != nil {
			expected, reported := cmp.Or(v.Expected, "-"), cmp.Or(v.Reported, "-")
			cells = append(cells, printableList(v.Group), expected, reported, v.Difference)
		}
		fmt.Fprintln(table, strings.Join(append(cells, cmp.Or(issue.Hint, "-")), "\t"))
	}
	table.Flush()
	return text.String()
}

func recordNumber(record int64) string {
	if record == 0 {
		return "-"
	}
	return fmt.Sprint(record)
}
