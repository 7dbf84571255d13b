package survey

import (
	"bytes"
	"cmp"
	"slices"

	"hermes-tools/tallyseal/internal/blocked"
	"hermes-tools/tallyseal/internal/scan"
	"hermes-tools/tallyseal/internal/tally"
	"hermes-tools/tallyseal/internal/vocab"
)

// A column is given up once it has had this many more other cells than words for a side.
const maxSideMisses = 50

// A signColumn is a column that may tell debits from credits. That is a doubt if the amounts' signs do not.
type signColumn struct {
	index        int
	hits, misses int       // These count the cells that name a side, and the others that are not empty.
	words        [2]string // These are the first cell for each side.
	// balance has, for each sum and side, the number of positive amounts minus the number of negative ones.
	balance [][2]int

	firstSide   map[string]vocab.Side // It has the side of each group's first record, until some group has both.
	bothInFile  *blocked.Error        // It is at the first record of the side that appeared second.
	bothInGroup *blocked.Error        // It is at the first record that brings the second side to its group.
}

// signColumns returns the columns that are worth watching. If negate is set, those are only its own.
func signColumns(header []string, q *tally.Query) (columns []*signColumn) {
	for i, name := range header {
		inNegate := slices.ContainsFunc(q.Negate, func(c *tally.Condition) bool { return c.Index == i })
		if (inNegate || len(q.Negate) == 0) && !vocab.IsCardColumn(name) && !q.IsKey(i) && !slices.Contains(q.Sums, i) {
			c := &signColumn{index: i, balance: make([][2]int, len(q.Sums)), firstSide: map[string]vocab.Side{}}
			columns = append(columns, c)
		}
	}
	return columns
}

func (s *search) addSigns(r *record, row *scan.Row) {
	for _, c := range s.signs {
		if cell := row.Cell(c.index); !isEmpty(cell) {
			c.add(r, cell)
		}
	}
	s.signs = slices.DeleteFunc(s.signs, func(c *signColumn) bool { return c.misses > c.hits+maxSideMisses })
}

func (c *signColumn) add(r *record, cell []byte) {
	side, ok := vocab.SideOf(cell)
	if !ok {
		c.misses++
		return
	}
	c.hits++
	if c.words[side] == "" {
		c.words[side], c.bothInFile = string(bytes.TrimSpace(cell)), r.newError(blocked.SignColumn)
	}
	for i, value := range r.amounts {
		switch {
		case value.IsZero():
		case value.Negative() == r.negated:
			c.balance[i][side]++
		default:
			c.balance[i][side]--
		}
	}
	switch first, known := c.firstSide[string(r.key)]; {
	case c.bothInGroup != nil:
	case !known:
		c.firstSide[string(r.key)] = side
	case first != side:
		c.bothInGroup, c.firstSide = r.newError(blocked.SignColumn), nil
	}
}

// tellsSides reports whether the column is really about debits and credits. One or two letters can mean anything, so
// they have to be a known pair, and the only cells.
func (c *signColumn) tellsSides() bool {
	debit, credit := c.words[vocab.Debit], c.words[vocab.Credit]
	if len(debit) > 2 && len(credit) > 2 {
		return c.hits >= c.misses
	}
	return c.misses == 0 && vocab.IsSidePair(debit, credit)
}

// isUnsigned reports whether debits and credits mostly have the same sign in some sum, and opposite signs in none.
func (c *signColumn) isUnsigned() (same bool) {
	for _, balance := range c.balance {
		product := cmp.Compare(balance[vocab.Debit], 0) * cmp.Compare(balance[vocab.Credit], 0)
		if product < 0 {
			return false
		}
		same = same || product > 0
	}
	return same
}

func (s *search) signColumn() doubt {
	for _, c := range s.signs {
		err := c.bothInGroup
		if err == nil && s.source.Complete && s.records < s.source.Summary.Records {
			err = c.bothInFile // Among the records that were not searched, some group may have both.
		}
		if err == nil || !c.tellsSides() || !c.isUnsigned() {
			continue
		}
		err.Column = scan.ColumnNumber(c.index)
		return doubt{err, s.cellIs(c.index, []byte(c.words[vocab.Debit]))}
	}
	return doubt{}
}
