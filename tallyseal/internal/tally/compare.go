package tally

import (
	"bytes"
	"cmp"
	"slices"

	"hermes-tools/tallyseal/internal/amount"
	"hermes-tools/tallyseal/internal/groups"
	"hermes-tools/tallyseal/internal/scan"
)

// A comparer is given a report's rows in order, and builds the Comparison.
type comparer struct {
	Comparison
	source    *Source
	keys      []KeyColumn
	maxIssues int
	roundTo   amount.Int // A total may be off by half of this. It is 0 if totals have to be exact.

	record         int64 // It is the number of the report's current record.
	matchedGroups  int64 // It counts the source's groups that the report has had.
	reportedRows   amount.Int
	reportedTotals []amount.Int
	maybeSwapped   map[mismatch][]*Issue
}

// A mismatch is a wrong total.
type mismatch struct {
	column             int
	expected, reported amount.Int
}

func newComparer(s *Source, maxIssues int) *comparer {
	c := &comparer{
		Comparison:     Comparison{ExpectedGroups: s.Groups, Issues: []*Issue{}, decimals: s.Contract.ReportDecimals()},
		source:         s,
		keys:           s.NewQuery().Keys,
		maxIssues:      maxIssues,
		record:         1,
		reportedTotals: make([]amount.Int, len(s.Totals)),
		maybeSwapped:   map[mismatch][]*Issue{},
	}
	if places := s.Contract.Round; places != nil {
		c.roundTo = amount.PowerOfTen(c.decimals - *places)
	}
	return c
}

func (c *comparer) agree(expected, reported amount.Int) bool {
	return expected == reported || reported.Sub(expected).AtMostHalfOf(c.roundTo)
}

// compareRow compares the report's next row with its group, which has no rows if the source lacks the key.
func (c *comparer) compareRow(key []byte, g *groups.Group, rows amount.Int, totals []amount.Int) {
	c.record++
	c.reportedRows = c.reportedRows.Add(rows)
	for i, total := range totals {
		c.reportedTotals[i] = c.reportedTotals[i].Add(total)
	}
	if g.Reported {
		c.addIssue(duplicateGroup, key, 0, nil, totals)
		return
	}
	g.Reported = true
	c.ReportedGroups++
	if g.Rows == 0 {
		if issue := c.addIssue(unexpectedGroup, key, 0, nil, totals); issue != nil {
			issue.Hint = c.unexpectedGroupHint(key, rows)
		}
		return
	}
	c.matchedGroups++
	if expected := amount.FromInt64(g.Rows); rows != expected {
		issue := c.addIssue(rowCountMismatch, key, g.First, []amount.Int{expected}, []amount.Int{rows})
		if issue != nil && len(c.source.Contract.Where) > 0 && expected.Sub(rows).Negative() {
			issue.Hint = "too many; count only the records that meet where"
		}
	}
	for i, total := range totals {
		if expected := g.Sum(i); !c.agree(expected, total) {
			issue := c.addIssue(totalMismatch, key, g.First, []amount.Int{expected}, totals[i:i+1])
			if issue != nil && c.source.Contract.Sum != nil {
				issue.Column = c.source.Contract.Sum[i]
			}
			c.hintAtTotal(issue, g, mismatch{i, expected, total})
		}
	}
}

// addIssue counts an issue at the current record. It returns nil if the list of issues is already full.
func (c *comparer) addIssue(kind string, key []byte, sourceRecord int64, expected, reported []amount.Int) *Issue {
	c.IssueCount++
	if len(c.Issues) == c.maxIssues {
		return nil
	}
	issue := &Issue{Kind: kind, ReportRecord: c.record, FirstSourceRecord: sourceRecord}
	issue.key, issue.expected, issue.reported = bytes.Clone(key), slices.Clone(expected), slices.Clone(reported)
	c.Issues = append(c.Issues, issue)
	return issue
}

func (c *comparer) finish(report *scan.Summary) *Comparison {
	s := c.source
	c.addMissingGroups()
	c.hintAtSimilarKeys()
	c.TotalRowCountMatches = c.reportedRows == amount.FromInt64(s.Rows)
	c.GrandTotalMatches = true
	for i, total := range s.Totals {
		// Each of the report's rows may have been rounded.
		if !c.reportedTotals[i].Sub(total).AtMostHalfOf(c.roundTo.Mul(report.Records)) {
			c.GrandTotalMatches = false
		}
	}
	c.Counts = Counts{s.Summary.Skipped, s.Summary.Records - s.Rows, report.Skipped, s.BlankKeyGroups}
	return &c.Comparison
}

// addMissingGroups lists the earliest of the groups that the report lacks. There may be millions, so it does not sort
// them all. It collects twice as many as it has room for, keeps the earlier half, and goes on.
func (c *comparer) addMissingGroups() {
	missing := c.source.Groups - c.matchedGroups
	c.IssueCount += missing
	room := int(min(int64(c.maxIssues-len(c.Issues)), missing))
	if room == 0 {
		return
	}
	var earliest []*Issue
	lastRecord := c.source.Summary.Records + 1
	prune := func() {
		slices.SortFunc(earliest, func(a, b *Issue) int {
			return cmp.Compare(a.FirstSourceRecord, b.FirstSourceRecord)
		})
		earliest, lastRecord = earliest[:room], earliest[room-1].FirstSourceRecord
	}
	for key, g := range c.source.table.All() {
		if g.Reported || g.First > lastRecord {
			continue
		}
		issue := &Issue{Kind: missingGroup, FirstSourceRecord: g.First, key: key}
		for i := range c.source.Totals {
			issue.expected = append(issue.expected, g.Sum(i))
		}
		earliest = append(earliest, issue)
		if len(earliest) == 2*room {
			prune()
		}
	}
	prune()
	c.Issues = append(c.Issues, earliest...)
}
