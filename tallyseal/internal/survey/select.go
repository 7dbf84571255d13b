package survey

// The functions in this file make the conditions that pin offers as choices for where and negate.

import (
	"bytes"
	"strings"

	"hermes-tools/tallyseal/internal/contract"
	"hermes-tools/tallyseal/internal/scan"
	"hermes-tools/tallyseal/internal/vocab"
)

// cellIs returns the condition that a column has a value.
func (s *search) cellIs(column int, value []byte) contract.Condition {
	values := []string{strings.TrimSpace(string(value))}
	return contract.Condition{Column: s.source.Scanner.ColumnName(column), Values: values}
}

// fullestGap returns, of the columns in which a row is blank, the one that the most records fill. It may be -1.
func (s *search) fullestGap(row *scan.Row) int {
	best := -1
	for i, c := range s.columns {
		isBlank := len(bytes.TrimSpace(row.Cell(i))) == 0
		if isBlank && c.filled > 0 && (best < 0 || c.filled > s.columns[best].filled) {
			best = i
		}
	}
	return best
}

// selectByGap returns a condition that selects a row by a blank cell, and selects no counted record. The condition has
// no values if there is no such cell, or if the row has an amount and so should not be left out.
func (s *search) selectByGap(line string) contract.Condition {
	row := s.split([]byte(line))
	if s.hasAmount(row) {
		return contract.Condition{}
	}
	if sums := s.query.Sums; len(sums) == 1 && len(bytes.TrimSpace(row.Cell(sums[0]))) == 0 {
		return s.cellIs(sums[0], nil)
	}
	if gap := s.fullestGap(row); gap >= 0 && s.columns[gap].filled == s.counted {
		return s.cellIs(gap, nil)
	}
	return contract.Condition{}
}

// selectTotals returns a condition that totals like this one meet. A blank cell that all other records fill is better
// than the label, since labels vary from one total to the next.
func (s *search) selectTotals(r *record) contract.Condition {
	row := s.split(r.line)
	if gap := s.fullestGap(row); gap >= 0 {
		othersFillIt := s.columns[gap].filled+s.totals.classOf(r.shape).rows >= s.counted
		marksSums := s.mostAreSums(func(other shape) bool { return other.hasGap(gap) })
		if othersFillIt || r.word == vocab.NoTotal && marksSums {
			return s.cellIs(gap, nil)
		}
	}
	for column := range s.columns {
		if r.word != vocab.NoTotal && vocab.Total(row.Cell(column)) == r.word {
			return s.cellIs(column, row.Cell(column))
		}
	}
	return contract.Condition{}
}
