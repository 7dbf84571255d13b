package tally

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"

	"hermes-tools/tallyseal/internal/amount"
	"hermes-tools/tallyseal/internal/contract"
	"hermes-tools/tallyseal/internal/fault"
	"hermes-tools/tallyseal/internal/scan"
)

const maxUnnamedColumns = 100

// A reportReader reads a report in order, and refuses any text that the comparison would not cover.
type reportReader struct {
	reader
	comparer *comparer

	keys, totals []int // These are indexes of columns, as are the next two.
	count        int
	unnamed      []int // Spreadsheets leave such columns behind. They have to be empty.

	countParser amount.Parser
	counts      amount.Column
	row         []amount.Int
}

// Compare reads a report and lists its first maxIssues issues. It can be called once.
func (s *Source) Compare(file io.Reader, maxIssues int) (*Comparison, error) {
	c := newComparer(s, maxIssues)
	summary, err := c.read(file)
	if err != nil {
		return nil, fault.InFile(err, s.contract.ReportName(), true)
	}
	return c.finish(summary), nil
}

func (c *comparer) read(file io.Reader) (*scan.Summary, error) {
	var wanted []scan.Want
	for _, name := range c.ReportColumns {
		wanted = append(wanted, scan.Want{Name: name})
	}
	scanner, err := scan.Open(file, nil, wanted)
	if err != nil {
		return nil, err
	}
	r, err := c.newReportReader(scanner)
	if err != nil {
		return nil, err
	}
	summary, err := scanner.Run(scan.Options{InOrder: true}, r.consume, r.consume)
	switch {
	case err != nil:
		return nil, err
	case c.table.Overfull():
		return nil, tooManyGroups()
	case summary.Failure != nil:
		return nil, summary.Fault(summary.Failure)
	}
	return summary, nil
}

func (c *comparer) newReportReader(scanner *scan.Scanner) (*reportReader, error) {
	if len(scanner.Titles) > 0 && scan.IsFence([]byte(scanner.Titles[0].Line)) {
		return nil, &fault.Fault{Code: fault.MarkdownFence}
	} else if len(scanner.Titles) > 0 {
		return nil, &fault.Fault{Code: fault.ReportTitle}
	}
	columns, keys := scanner.Columns, len(c.contract.GroupBy)
	r := &reportReader{comparer: c, keys: columns[:keys], count: columns[keys], totals: columns[keys+1:]}
	r.reader = newReader(c.contract, &amount.Parser{Decimals: c.decimals, Mark: '.', Plain: true})
	r.countParser, r.row = amount.Parser{Mark: '.', Plain: true}, make([]amount.Int, len(r.totals))
	for i, column := range columns {
		if slices.Contains(columns[:i], column) { // Two names that differ only in case have found one column.
			return nil, &fault.Fault{Code: fault.MissingColumn, Column: c.ReportColumns[i]}
		}
	}
	for column, name := range scanner.Header {
		switch {
		case slices.Contains(columns, column):
		case strings.TrimSpace(name) == "" && len(r.unnamed) < maxUnnamedColumns:
			r.unnamed = append(r.unnamed, column)
		default:
			detail := fmt.Sprintf("column %d is an extra column", column+1)
			return nil, &fault.Fault{Code: fault.ExtraColumn, Record: 1, Detail: detail}
		}
	}
	return r, nil
}

func (r *reportReader) consume(b *scan.Batch) {
	b.RefuseShort(fault.FieldCount)
	for k, column := range r.keys {
		r.keyCells[k] = b.Column(r.keyCells[k], column)
	}
	keys := r.joinKeys(b)
	for _, column := range r.unnamed {
		if i := slices.IndexFunc(b.Column(r.cells, column), hasText); i >= 0 {
			b.Fail(i, fault.Fault{Code: fault.ExtraColumn, Detail: "there is text in an extra column that has no name"})
		}
	}
	r.readCounts(b)
	r.readTotals(b)
	for i, g := range r.comparer.table.Find(r.normalize(keys[:b.Len()])) {
		for k := range r.row {
			r.row[k] = r.amounts[k].Values[i]
		}
		r.comparer.compare(keys[i], g, r.counts.Values[i], r.row)
	}
	if r.comparer.table.Overfull() {
		b.Failure = scan.Stop
	}
}

func hasText(cell []byte) bool { return len(bytes.TrimSpace(cell)) > 0 }

func (r *reportReader) readCounts(b *scan.Batch) {
	cells := b.Column(r.cells, r.count)
	if r.comparer.record == 1 && b.Len() > 0 && isRule(cells[0]) && isRule(r.keyCells[0][0]) {
		b.Fail(0, fault.Fault{Code: fault.MarkdownTable})
		return
	}
	i, code := r.countParser.ParseAll(cells, &r.counts)
	isBelowOne := func(n amount.Int) bool { return n.IsZero() || n.Negative() }
	if bad := slices.IndexFunc(r.counts.Values[:i], isBelowOne); bad >= 0 {
		if i, code = bad, fault.BadRowCount; slices.Contains(r.counts.Empty, bad) {
			code = fault.EmptyAmount
		}
	}
	if code != "" {
		b.Fail(i, fault.Fault{Code: code, Column: contract.RowCount, Cell: string(cells[i])})
	}
}

func (r *reportReader) readTotals(b *scan.Batch) {
	c := r.comparer.contract
	names, blankIsZero := c.Totals(), c.Sum != nil && c.BlankAmount != "" // SQL gives no number as the sum of none.
	if blank := r.readAmounts(b, r.totals, names); len(blank) > 0 && !blankIsZero {
		b.Fail(blank[0], fault.Fault{Code: fault.EmptyAmount, Column: names[0]})
	}
}

// isRule reports whether a cell is of the line that Markdown draws under a table's header.
func isRule(cell []byte) bool {
	return bytes.Contains(cell, []byte("-")) && len(bytes.Trim(cell, "-: ")) == 0
}
