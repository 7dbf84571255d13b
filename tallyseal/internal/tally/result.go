package tally

import (
	"strings"

	"hermes-tools/tallyseal/internal/amount"
)

// A Comparison is what was found in a report that could be read.
type Comparison struct {
	GrandTotalMatches    bool     `json:"grand_total_matches"`
	TotalRowCountMatches bool     `json:"total_row_count_matches"`
	ExpectedGroups       int64    `json:"expected_groups"`
	ReportedGroups       int64    `json:"reported_groups"`
	IssueCount           int64    `json:"issue_count"`
	Issues               []*Issue `json:"issues"`

	Counts Counts `json:"-"`
}

// Counts tell of input that was read in a way that the operator may not expect.
type Counts struct {
	SkippedSourceRows int64 `json:"skipped_source_rows"`
	SkippedReportRows int64 `json:"skipped_report_rows"`
	BlankKeyGroups    int64 `json:"blank_key_groups"`
}

// The kinds of issue.
const (
	duplicateGroup   = "duplicate_group"
	unexpectedGroup  = "unexpected_group"
	rowCountMismatch = "row_count_mismatch"
	totalMismatch    = "total_mismatch"
	missingGroup     = "missing_group"
)

// An Issue is one difference between the report and the source.
type Issue struct {
	Kind              string  `json:"kind"`
	ReportRecord      int64   `json:"report_record,omitempty"`
	FirstSourceRecord int64   `json:"first_source_record,omitempty"`
	Hint              string  `json:"hint,omitempty"`
	Values            *Values `json:"values,omitempty"` // nil until Explain is called

	key                []byte
	expected, reported amount.Int
}

// Values are the cells behind an issue: counts for a row_count_mismatch, and else totals.
type Values struct {
	Group      []string `json:"group"`
	Expected   string   `json:"expected,omitempty"`
	Reported   string   `json:"reported,omitempty"`
	Difference string   `json:"difference"`
}

// Explain adds the values to the issues. The result is then for the operator alone.
func (c *Comparison) Explain() {
	for _, issue := range c.Issues {
		issue.Values = &Values{
			Group:      strings.Split(string(issue.key), string(cellSeparator)),
			Difference: issue.reported.Add(issue.expected.Neg()).String(),
		}
		if issue.FirstSourceRecord != 0 {
			issue.Values.Expected = issue.expected.String()
		}
		if issue.ReportRecord != 0 {
			issue.Values.Reported = issue.reported.String()
		}
	}
}
