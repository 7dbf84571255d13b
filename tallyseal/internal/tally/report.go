package tally

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"hermes-tools/tallyseal/internal/amount"
	"hermes-tools/tallyseal/internal/contract"
	"hermes-tools/tallyseal/internal/fault"
	"hermes-tools/tallyseal/internal/groups"
	"hermes-tools/tallyseal/internal/scan"
)

const maxUnnamedColumns = 100

// A comparer goes through a report in order.
type comparer struct {
	*Source
	Comparison
	maxIssues      int
	keys           keyMaker
	parser         amount.Parser
	counts, totals [scan.BatchSize]amount.Int
	record         int64
	rows, amounts  amount.Sum
	matched        int64
	awaitingSwap   map[[2]amount.Int][]*Issue
}

// Compare reads a report and lists its first maxIssues issues. It can be called once.
func (s *Source) Compare(file io.Reader, maxIssues int) (_ *Comparison, err error) {
	defer nameFile(&err, fault.Report)
	scanner, err := openReport(file, s.contract)
	if err != nil {
		return nil, err
	}
	c := &comparer{Source: s, maxIssues: maxIssues, keys: newKeyMaker(s.contract), record: 1,
		parser: amount.Parser{Digits: amount.ReportDigits}, awaitingSwap: map[[2]amount.Int][]*Issue{}}
	c.Issues = []*Issue{}
	summary, err := scanner.RunInOrder(scan.Footer{}, c.consume, c.consume)
	switch {
	case err != nil:
		return nil, err
	case s.table.Overfull():
		return nil, tooManyGroups()
	case summary.Failure != nil:
		return nil, summary.Fault(summary.Failure)
	}
	c.addMissing()
	c.hintAtLookAlikes()
	c.ExpectedGroups = s.groups
	c.GrandTotalMatches = c.amounts.Equals(s.total)
	c.TotalRowCountMatches = c.rows.Equals(amount.FromInt64(s.summary.Records))
	c.Counts = Counts{s.summary.Skipped, summary.Skipped, s.blankKeys}
	return &c.Comparison, nil
}

// openReport refuses any text that the comparison would not cover. It has the
// unnamed columns that spreadsheets leave behind scanned too, to see that they are empty.
func openReport(file io.Reader, c *contract.Contract) (*scan.Scanner, error) {
	scanner, err := scan.Open(file, nil, c.ReportColumns())
	if err != nil {
		return nil, err
	}
	for _, title := range scanner.Titles {
		switch {
		case title == nil:
		case scan.IsFence([]byte(title[0])):
			return nil, &fault.Fault{Code: fault.MarkdownFence}
		default:
			return nil, &fault.Fault{Code: fault.ReportTitle}
		}
	}
	used := len(scanner.Columns)
	for column, name := range scanner.Header {
		switch {
		case slices.Contains(scanner.Columns[:used], column):
		case strings.TrimSpace(name) == "" && len(scanner.Columns) < used+maxUnnamedColumns:
			scanner.Columns = append(scanner.Columns, column)
		default:
			return nil, &fault.Fault{Code: fault.ExtraColumn, Record: 1, Detail: fmt.Sprintf("column %d is an extra column", column+1)}
		}
	}
	return scanner, nil
}

func (c *comparer) consume(b *scan.Batch) *scan.Failure {
	keys, tooLong := c.keys.join(b)
	width := len(c.keys.columns)
	counts, totals, unnamed := b.Cells[width], b.Cells[width+1], b.Cells[width+2:]
	goodCounts, countFault := c.parser.ParseAll(counts, c.counts[:])
	goodTotals, totalFault := c.parser.ParseAll(totals, c.totals[:])
	for i, g := range c.table.Find(c.keys.normalize(keys)) {
		for _, cells := range unnamed {
			if len(bytes.TrimSpace(cells[i])) > 0 {
				return b.Fail(i, fault.Fault{Code: fault.ExtraColumn, Detail: "there is text in an extra column that has no name"})
			}
		}
		switch {
		case i == goodCounts && c.record == 1 && isRule(counts[i]) && isRule(b.Cells[0][i]):
			return b.Fail(i, fault.Fault{Code: fault.MarkdownTable})
		case i == goodCounts:
			return b.Fail(i, fault.Fault{Code: countFault, Column: contract.RowCount, Cell: string(counts[i])})
		case !c.counts[i].Positive():
			return b.Fail(i, fault.Fault{Code: fault.BadRowCount, Column: contract.RowCount, Cell: string(counts[i])})
		case i == goodTotals:
			return b.Fail(i, fault.Fault{Code: totalFault, Column: contract.TotalMinor, Cell: string(totals[i])})
		}
		c.compare(keys[i], g, c.counts[i], c.totals[i])
	}
	if c.table.Overfull() {
		return scan.Stop
	}
	return tooLong
}

// isRule reports whether a cell is of the line that Markdown draws under a table's header.
func isRule(cell []byte) bool {
	return bytes.Contains(cell, []byte("-")) && len(bytes.Trim(cell, "-: ")) == 0
}

func (c *comparer) compare(key []byte, g *groups.Group, rows, total amount.Int) {
	c.record++
	c.rows.Add(rows)
	c.amounts.Add(total)
	if g.Reported {
		c.add(duplicateGroup, key, nil, amount.Int{}, total)
		return
	}
	g.Reported = true
	c.ReportedGroups++
	if g.Rows == 0 {
		if issue := c.add(unexpectedGroup, key, nil, amount.Int{}, total); issue != nil {
			issue.Hint = c.totalRowHint(key, rows, total)
		}
		return
	}
	c.matched++
	if expected := amount.FromInt64(g.Rows); rows != expected {
		c.add(rowCountMismatch, key, g, expected, rows)
	}
	if total != g.Sum {
		c.hintAtTotal(c.add(totalMismatch, key, g, g.Sum, total), g.Sum, total)
	}
}

// add counts an issue at the current record, and returns it if it is one of those listed.
func (c *comparer) add(kind string, key []byte, g *groups.Group, expected, reported amount.Int) *Issue {
	c.IssueCount++
	if len(c.Issues) == c.maxIssues {
		return nil
	}
	issue := &Issue{Kind: kind, ReportRecord: c.record, key: bytes.Clone(key), expected: expected, reported: reported}
	if g != nil {
		issue.FirstSourceRecord = c.summary.Record(g.First)
	}
	c.Issues = append(c.Issues, issue)
	return issue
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
		slices.SortFunc(earliest, func(a, b *Issue) int { return cmp.Compare(a.FirstSourceRecord, b.FirstSourceRecord) })
		earliest, cutoff = earliest[:room], earliest[room-1].FirstSourceRecord
	}
	for key, g := range c.table.All() {
		if g.Reported {
			continue
		}
		if record := c.summary.Record(g.First); record <= cutoff {
			earliest = append(earliest, &Issue{Kind: missingGroup, FirstSourceRecord: record, key: key, expected: g.Sum})
		}
		if len(earliest) == 2*room {
			prune()
		}
	}
	prune()
	c.Issues = append(c.Issues, earliest...)
}
