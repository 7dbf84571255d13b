package tally

import (
	"cmp"
	"slices"

	"hermes-tools/tallyseal/internal/scan"
	"hermes-tools/tallyseal/internal/vocab"
)

// These bound the memory for suspects. A total row is short.
const (
	maxSuspects    = 1000
	maxSuspectSize = 2 << 10
)

// A suspect is the first record of a group whose key has a blank cell or a word for a total. Most totals start such a
// group. Looking only at the first record of each group finds them anywhere in a source, for almost nothing.
type suspect struct {
	key []byte
	row scan.Row
}

// noteSuspects is given the records of a batch that are, so far, the first of their groups.
func (c *counter) noteSuspects(b *scan.Batch, firsts []uint32) {
	if len(c.suspects) >= maxSuspects {
		return
	}
	for _, i := range firsts {
		if key := c.records.Keys[i]; mayBeTotal(key) {
			if row := b.Row(int(i)); len(row.Line) <= maxSuspectSize {
				row.Line = slices.Clone(row.Line)
				c.suspects = append(c.suspects, suspect{slices.Clone(key), row})
			}
		}
	}
}

func mayBeTotal(key []byte) bool {
	for cell := range keyCells(key) {
		if !hasText(cell) || vocab.Total(cell) != vocab.NoTotal {
			return true
		}
	}
	return false
}

// earliestSuspects keeps those that are the first of their groups in the whole source, so that the result does not
// depend on which counter got which records.
func (s *Source) earliestSuspects(suspects []suspect) []suspect {
	suspects = slices.DeleteFunc(suspects, func(x suspect) bool { return s.groupOf(x.key).First != x.row.Record })
	slices.SortFunc(suspects, func(a, b suspect) int { return cmp.Compare(a.row.Record, b.row.Record) })
	return suspects[:min(len(suspects), maxSuspects)]
}

// Sample calls see, in order, for the rows at both ends of a counted source and for the suspects between them.
func (s *Source) Sample(see func(*scan.Row)) {
	suspects := s.suspects
	s.Summary.Sample(func(row *scan.Row) {
		for ; len(suspects) > 0 && suspects[0].row.Record <= row.Record; suspects = suspects[1:] {
			if between := suspects[0].row; between.Record < row.Record {
				between.Cells = s.Scanner.Split(between.Line)
				see(&between)
			}
		}
		see(row)
	})
}
