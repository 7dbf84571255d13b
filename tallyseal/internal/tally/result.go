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

	decimals int // The totals are counted in units with this many decimal places.
}

// Counts say how much of the files was treated in a way that the operator may not expect.
type Counts struct {
	SkippedSourceRows  int64 `json:"skipped_source_rows"`
	FilteredSourceRows int64 `json:"filtered_source_rows"`
	SkippedReportRows  int64 `json:"skipped_report_rows"`
	BlankKeyGroups     int64 `json:"blank_key_groups"`
}

// These are the kinds of issue.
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
	Column            string  `json:"column,omitempty"`
	Hint              string  `json:"hint,omitempty"`
	Values            *Values `json:"values,omitempty"` // Values is nil until Explain is called.

	key                []byte
	expected, reported []amount.Int // They are empty where a file lacks the group.
}

// Values are the cells behind an issue. A mismatch has one number, and an issue about a whole group has all its totals.
type Values struct {
	Group      []string `json:"group"`
	Expected   string   `json:"expected,omitempty"`
	Reported   string   `json:"reported,omitempty"`
	Difference string   `json:"difference"`
}

// Explain adds the values to the issues. The result is then for the operator alone.
func (c *Comparison) Explain() {
	for _, issue := range c.Issues {
		decimals := c.decimals
		if issue.Kind == rowCountMismatch {
			decimals = 0
		}
		write := func(numbers []amount.Int) string {
			var written []string
			for _, number := range numbers {
				written = append(written, number.Decimal(decimals))
			}
			return strings.Join(written, ", ")
		}
		difference := make([]amount.Int, max(len(issue.expected), len(issue.reported)))
		copy(difference, issue.reported)
		for i, expected := range issue.expected {
			difference[i] = difference[i].Sub(expected)
		}
		group := strings.Split(string(issue.key), string(rune(cellSeparator)))
		issue.Values = &Values{group, write(issue.expected), write(issue.reported), write(difference)}
	}
}
