package doubt

import (
	"bytes"
	"slices"
	"strings"

	"hermes-tools/tallyseal/internal/contract"
	"hermes-tools/tallyseal/internal/fault"
	"hermes-tools/tallyseal/internal/layout"
	"hermes-tools/tallyseal/internal/scan"
)

// The two sides of an account.
const (
	debit = iota
	credit
)

// sidePairs are the words for a debit and a credit.
const sidePairs = `debit/credit débit/crédit débito/crédito debito/credito debet/credit debet/kredit dr/cr db/cr d/c d/k
	dbit/crdt s/h soll/haben af/bij cargo/abono dare/avere belastung/gutschrift ausgabe/einnahme out/in
	outflow/inflow outgoing/incoming expense/income withdrawal/deposit 支出/收入 借/贷 借方/贷方
	出金/入金 расход/доход`

var sides = func() map[string]int {
	sides := map[string]int{}
	for pair := range strings.FieldsSeq(sidePairs) {
		for side, word := range strings.Split(pair, "/") {
			sides[word] = side
		}
	}
	return sides
}()

// A column is given up once it has had this many more other cells than words for a side.
const sideTrials = 50

// A signSearch looks for a column that tells debits from credits, beside amounts whose signs do not.
type signSearch struct {
	columns []*sideColumn
	scratch []byte
}

type sideColumn struct {
	index       int
	hits, other int
	words       [2]string      // These are the first for each side, as written.
	leanings    [][2]leaning   // Each sum has one for each side.
	groups      map[string]int // It has the side of each group's first record, until some group has both.
	bothInFile  *Doubt
	bothInGroup *Doubt
}

// A leaning counts the positive and the negative amounts.
type leaning struct{ positive, negative int }

func (l leaning) sign() int { return max(-1, min(l.positive-l.negative, 1)) }

// cardWords are in the names of columns where debit and credit are kinds of card.
var cardWords = []string{"card", "method", "funding", "tender", "payment type", "payment_type"}

func (s *signSearch) start(l *layout.Layout) {
	for i, name := range l.Header {
		name = scan.Loose(name)
		namesCards := slices.ContainsFunc(cardWords, func(word string) bool { return strings.Contains(name, word) })
		inNegate := slices.ContainsFunc(l.Negate, func(f *layout.Filter) bool { return f.Index == i })
		if (inNegate || len(l.Negate) == 0) && !namesCards && !l.IsKey(i) && !slices.Contains(l.Sums, i) {
			s.columns = append(s.columns, &sideColumn{index: i, leanings: make([][2]leaning, len(l.Sums))})
		}
	}
}

func (s *signSearch) see(r *row) {
	s.columns = slices.DeleteFunc(s.columns, func(c *sideColumn) bool {
		cell := layout.Cell(r.Cells, c.index)
		if isEmpty(cell) {
			return false
		}
		s.scratch = scan.AppendLoose(s.scratch[:0], cell)
		if side, ok := sideOf(s.scratch); ok {
			c.see(r, side)
		} else {
			c.other++
		}
		return c.other > c.hits+sideTrials
	})
}

// sideOf also reads a cell that says its side twice, as "Debit (DR)" does.
func sideOf(cell []byte) (side int, ok bool) {
	first, second, isTwice := bytes.Cut(cell, []byte(" "))
	if side, ok = sides[string(first)]; !ok || !isTwice {
		return side, ok
	}
	again, ok := sides[string(bytes.Trim(second, "()"))]
	return side, ok && again == side
}

func (c *sideColumn) see(r *row, side int) {
	if c.hits++; c.words[side] == "" {
		c.words[side] = string(bytes.TrimSpace(r.Cells[c.index]))
		c.bothInFile = newDoubt(fault.SignColumn, r.Place, r.Line)
	}
	for i, value := range r.amounts {
		switch {
		case value.IsZero():
		case value.Negative() == r.negated:
			c.leanings[i][side].positive++
		default:
			c.leanings[i][side].negative++
		}
	}
	if c.bothInGroup != nil {
		return
	}
	if first, ok := c.groups[string(r.key)]; ok && first != side {
		c.bothInGroup, c.groups = newDoubt(fault.SignColumn, r.Place, r.Line), nil
	} else if c.groups == nil {
		c.groups = map[string]int{string(r.key): side}
	} else if !ok {
		c.groups[string(r.key)] = side
	}
}

// tellsSides reports whether the column is about debits and credits. Single letters can be anything,
// so they have to be a known pair, and the only cells.
func (c *sideColumn) tellsSides() bool {
	if len(c.words[debit]) > 2 && len(c.words[credit]) > 2 {
		return c.hits >= c.other
	}
	pair := strings.ToLower(c.words[debit] + "/" + c.words[credit])
	return c.other == 0 && slices.Contains(strings.Fields(sidePairs), pair)
}

// isUnsigned reports whether both sides have the same sign in some sum, and opposite signs in none.
func (c *sideColumn) isUnsigned() (same bool) {
	for _, sum := range c.leanings {
		product := sum[debit].sign() * sum[credit].sign()
		if product < 0 {
			return false
		}
		same = same || product > 0
	}
	return same
}

func (s *Search) signColumn(counted *Counted) *Doubt {
	for _, c := range s.signs.columns {
		d := c.bothInGroup
		if d == nil && counted != nil && counted.Records > s.records { // The records that were not seen may have both.
			d = c.bothInFile
		}
		if d != nil && c.tellsSides() && c.isUnsigned() {
			d.Fault.Column = layout.Number(c.index)
			d.Condition = contract.Condition{Column: s.layout.Name(c.index), Values: []string{c.words[debit]}}
			return d
		}
	}
	return nil
}
