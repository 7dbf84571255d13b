package tally

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"

	"hermes-tools/tallyseal/internal/amount"
	"hermes-tools/tallyseal/internal/blocked"
	"hermes-tools/tallyseal/internal/contract"
	"hermes-tools/tallyseal/internal/scan"
)

const maxUnnamedColumns = 100

// A reportReader passes a report's rows to a comparer. It refuses any text that the comparison would not cover, since
// that would be sealed unchecked.
type reportReader struct {
	batchReader
	comparer *comparer

	// These are indexes of columns. Spreadsheets leave unnamed ones behind, which have to be empty.
	keys, totals, unnamed []int
	count                 int

	countParser *amount.Parser
	counts      amount.Column
}

// ReportColumns returns the header that the report needs.
func (s *Source) ReportColumns() []string { return s.Contract.ReportColumns(s.Scanner.HasColumn) }

// Compare reads a report and lists its first maxIssues issues. It can be called once, after Count has succeeded.
func (s *Source) Compare(file io.Reader, maxIssues int) (*Comparison, error) {
	var wanted []scan.Column
	for _, name := range s.ReportColumns() {
		wanted = append(wanted, scan.Column{Name: name})
	}
	scanner, err := scan.Open(file, nil, wanted)
	if err != nil {
		return nil, err
	}
	r, err := newReportReader(scanner, newComparer(s, maxIssues))
	if err != nil {
		return nil, err
	}
	// With two workers, one reads the next chunk while the other compares.
	summary, err := scanner.Run(scan.Options{InOrder: true}, r.consume, r.consume)
	if err != nil {
		return nil, err
	}
	if amount.MayOverflow(r.parser) || amount.MayOverflow(r.countParser) {
		return nil, &blocked.Error{Code: blocked.NumberTooLong}
	}
	return r.comparer.finish(summary), nil
}

func newReportReader(scanner *scan.Scanner, comparer *comparer) (*reportReader, error) {
	if len(scanner.Titles) > 0 {
		if scan.IsMarkdownFence(scanner.Titles[0].Line) {
			return nil, &blocked.Error{Code: blocked.MarkdownFence}
		}
		return nil, &blocked.Error{Code: blocked.ReportTitle}
	}
	c, columns := comparer.source.Contract, scanner.Columns
	r := &reportReader{
		batchReader: newBatchReader(c, &amount.Parser{Decimals: c.ReportDecimals(), Mark: '.', Plain: true}),
		comparer:    comparer,
		keys:        columns[:len(c.GroupBy)],
		count:       columns[len(c.GroupBy)],
		totals:      columns[len(c.GroupBy)+1:],
		countParser: &amount.Parser{Mark: '.', Plain: true},
	}
	for i, column := range columns {
		if slices.Contains(columns[:i], column) { // Two names that differ only in case have found the same column.
			return nil, &blocked.Error{Code: blocked.MissingColumn, Column: comparer.source.ReportColumns()[i]}
		}
	}
	for column, name := range scanner.Header {
		switch {
		case slices.Contains(columns, column):
		case strings.TrimSpace(name) == "" && len(r.unnamed) < maxUnnamedColumns:
			r.unnamed = append(r.unnamed, column)
		default:
			detail := fmt.Sprintf("column %d is an extra column", column+1)
			return nil, &blocked.Error{Code: blocked.ExtraColumn, Record: 1, Detail: detail}
		}
	}
	return r, nil
}

func (r *reportReader) consume(b *scan.Batch) {
	c, table := r.comparer.source.Contract, r.comparer.source.table
	b.RefuseShort(blocked.FieldCount)
	for k, column := range r.keys {
		r.keyColumns[k] = b.Column(r.keyColumns[k], column)
	}
	keys := r.joinKeys(b)
	for _, column := range r.unnamed {
		if i := slices.IndexFunc(b.Column(r.cells, column), hasText); i >= 0 {
			const detail = "there is text in an extra column that has no name"
			b.Fail(i, blocked.Error{Code: blocked.ExtraColumn, Detail: detail})
		}
	}
	r.readCounts(b)
	// SQL gives no number as the sum of blank amounts, so a report may be blank where the source is.
	r.readAmounts(b, r.totals, c.ReportTotals(), c.Sum != nil && c.BlankAmount != "")

	totals := make([]amount.Int, len(r.totals))
	for i, g := range table.Find(r.normalize(keys[:b.Len()])) {
		for k := range totals {
			totals[k] = r.amounts[k].Values[i]
		}
		r.comparer.compareRow(keys[i], g, r.counts.Values[i], totals)
	}
	if table.Overfull() {
		b.Err = tooManyGroups()
	}
}

func hasText(cell []byte) bool { return len(bytes.TrimSpace(cell)) > 0 }

func (r *reportReader) readCounts(b *scan.Batch) {
	cells := b.Column(r.cells, r.count)
	if b.Len() > 0 && b.Records[0] == 2 && isMarkdownRule(cells[0]) && isMarkdownRule(r.keyColumns[0][0]) {
		b.Fail(0, blocked.Error{Code: blocked.MarkdownTable})
		return
	}
	i, code := r.countParser.ParseColumn(cells, &r.counts)
	isBelowOne := func(n amount.Int) bool { return n.IsZero() || n.Negative() }
	if bad := slices.IndexFunc(r.counts.Values[:i], isBelowOne); bad >= 0 {
		i, code = bad, blocked.BadRowCount
		if slices.Contains(r.counts.Empty, bad) {
			code = blocked.EmptyAmount
		}
	}
	if code != "" {
		b.Fail(i, blocked.Error{Code: code, Column: contract.RowCount, Cell: string(cells[i])})
	}
}

// isMarkdownRule reports whether a cell is part of the line that Markdown draws under a table's header.
func isMarkdownRule(cell []byte) bool {
	return bytes.Contains(cell, []byte("-")) && len(bytes.Trim(cell, "-: ")) == 0
}
