package tally

import (
	"bytes"
	"cmp"
	"math/big"
	"slices"

	"hermes-tools/tallyseal/internal/amount"
	"hermes-tools/tallyseal/internal/groups"
	"hermes-tools/tallyseal/internal/scan"
)

// A comparer is given a report's rows in order.
type comparer struct {
	*Source
	Comparison
	maxIssues int
	roundTo   amount.Int // A total may be off by half of this. It is 0 if totals have to be exact.

	record         int64
	matched        int64 // It counts the source's groups that have been reported.
	reportedRows   amount.Sum
	reportedTotals []amount.Sum
	awaitingSwap   map[mismatch][]*Issue
}

// A mismatch is a wrong total.
type mismatch struct {
	column             int
	expected, reported amount.Int
}

func newComparer(s *Source, maxIssues int) *comparer {
	c := &comparer{Source: s, maxIssues: maxIssues, record: 1, awaitingSwap: map[mismatch][]*Issue{}}
	c.Comparison = Comparison{Issues: []*Issue{}, decimals: s.contract.ReportDecimals()}
	c.reportedTotals = make([]amount.Sum, len(s.totals))
	if places := s.contract.Round; places != nil {
		c.roundTo = amount.PowerOfTen(c.decimals - *places)
	}
	return c
}

func (c *comparer) agree(expected, reported amount.Int) bool {
	return expected == reported || reported.Sub(expected).AtMostHalfOf(c.roundTo)
}

func (c *comparer) compare(key []byte, g *groups.Group, rows amount.Int, totals []amount.Int) {
	c.record++
	c.reportedRows.Add(rows)
	for i, total := range totals {
		c.reportedTotals[i].Add(total)
	}
	if g.Reported {
		c.add(duplicateGroup, key, nil, nil, totals)
		return
	}
	g.Reported = true
	c.ReportedGroups++
	if g.Rows == 0 {
		if issue := c.add(unexpectedGroup, key, nil, nil, totals); issue != nil {
			issue.Hint = c.unexpectedHint(key, rows)
		}
		return
	}
	c.matched++
	if expected := amount.FromInt64(g.Rows); rows != expected {
		issue := c.add(rowCountMismatch, key, g, []amount.Int{expected}, []amount.Int{rows})
		if issue != nil && len(c.layout.Where) > 0 && expected.Sub(rows).Negative() {
			issue.Hint = "too many; count only the records that meet where"
		}
	}
	for i, total := range totals {
		if expected := g.Sum(i); !c.agree(expected, total) {
			issue := c.add(totalMismatch, key, g, []amount.Int{expected}, totals[i:i+1])
			if issue != nil && c.contract.Sum != nil {
				issue.Column = c.contract.Sum[i]
			}
			c.hintAtTotal(issue, g, mismatch{i, expected, total})
		}
	}
}

// add counts an issue at the current record, and returns it if it is one of those listed.
func (c *comparer) add(kind string, key []byte, g *groups.Group, expected, reported []amount.Int) *Issue {
	c.IssueCount++
	if len(c.Issues) == c.maxIssues {
		return nil
	}
	issue := &Issue{Kind: kind, ReportRecord: c.record, key: bytes.Clone(key)}
	issue.expected, issue.reported = slices.Clone(expected), slices.Clone(reported)
	if g != nil {
		issue.FirstSourceRecord = c.summary.Record(g.First)
	}
	c.Issues = append(c.Issues, issue)
	return issue
}

func (c *comparer) finish(report *scan.Summary) *Comparison {
	c.addMissing()
	c.hintAtLookAlikes()
	c.ExpectedGroups = c.groups
	c.TotalRowCountMatches = c.reportedRows.Big().Cmp(big.NewInt(c.rows)) == 0
	c.GrandTotalMatches = true
	// Each of the report's rows may have been rounded by half a unit.
	allowed := new(big.Int).Mul(c.roundTo.Big(), big.NewInt(report.Records))
	for i, total := range c.totals {
		difference := new(big.Int).Sub(c.reportedTotals[i].Big(), total.Big())
		c.GrandTotalMatches = c.GrandTotalMatches && difference.Lsh(difference, 1).CmpAbs(allowed) <= 0
	}
	c.Counts = Counts{c.summary.Skipped, c.summary.Records - c.rows, report.Skipped, c.blankKeys}
	return &c.Comparison
}

// addMissing lists the earliest of the groups that the report lacks, without sorting them all.
func (c *comparer) addMissing() {
	c.IssueCount += c.groups - c.matched
	room := int(min(int64(c.maxIssues-len(c.Issues)), c.groups-c.matched))
	if room == 0 {
		return
	}
	var earliest []*Issue
	cutoff := c.summary.Records + 1
	prune := func() {
		slices.SortFunc(earliest, func(a, b *Issue) int {
			return cmp.Compare(a.FirstSourceRecord, b.FirstSourceRecord)
		})
		earliest, cutoff = earliest[:room], earliest[room-1].FirstSourceRecord
	}
	for key, g := range c.table.All() {
		if g.Reported || g.Rows == 0 {
			continue
		}
		if record := c.summary.Record(g.First); record <= cutoff {
			issue := &Issue{Kind: missingGroup, FirstSourceRecord: record, key: key}
			for i := range c.totals {
				issue.expected = append(issue.expected, g.Sum(i))
			}
			earliest = append(earliest, issue)
		}
		if len(earliest) == 2*room {
			prune()
		}
	}
	prune()
	c.Issues = append(c.Issues, earliest...)
}
