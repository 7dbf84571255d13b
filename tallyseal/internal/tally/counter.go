package tally

import (
	"cmp"

	"hermes-tools/tallyseal/internal/amount"
	"hermes-tools/tallyseal/internal/fault"
	"hermes-tools/tallyseal/internal/groups"
	"hermes-tools/tallyseal/internal/scan"
)

// A counter is one goroutine's part in grouping the source.
type counter struct {
	source      *Source
	parser      amount.Parser
	parse       func(cells [][]byte, values []amount.Int) (int, fault.Code) // the parser's, or a survey's
	blankIsZero bool
	keys        keyMaker
	adder       *groups.Adder
	amounts     [scan.BatchSize]amount.Int

	last          record        // with an amount
	firstCurrency *scan.Failure // the fault there, should another counter have met another one earlier
}

type record struct {
	at     scan.Position
	key    []byte
	amount amount.Int
}

func (s *Source) newCounter() *counter {
	c := &counter{source: s, parser: s.contract.AmountParser(), blankIsZero: s.contract.BlankAmount != "", keys: newKeyMaker(s.contract)}
	c.parse, c.adder = c.parser.ParseAll, s.table.NewAdder(c.keys.normalize)
	return c
}

func (c *counter) consume(b *scan.Batch) *scan.Failure {
	keys, tooLong := c.keys.join(b)
	cells := b.Cells[len(b.Cells)-1][:len(keys)]
	fail := func(i int, code fault.Code) *scan.Failure {
		return b.Fail(i, fault.Fault{Code: code, Column: c.source.contract.AmountColumn, Cell: string(cells[i])})
	}
	for done := 0; done < len(cells); {
		n, code := c.parse(cells[done:], c.amounts[done:])
		done += n
		if last := done - 1; n > 0 {
			c.last = record{b.First + scan.Position(last), append(c.last.key[:0], keys[last]...), c.amounts[last]}
		}
		switch {
		case code == fault.EmptyAmount && c.blankIsZero:
			done++
		case code != "":
			return fail(done, code)
		case c.parser.Currency != "" && c.firstCurrency == nil:
			c.firstCurrency = fail(done-1, fault.MixedCurrency)
		}
	}
	c.adder.Add(keys, c.amounts[:], b.First)
	if c.source.table.Overfull() {
		return scan.Stop
	}
	return tooLong
}

// secondCurrency finds the fault that no counter can see alone.
func secondCurrency(counters []*counter) (first *scan.Failure) {
	for _, c := range counters {
		for _, other := range counters {
			if c.firstCurrency != nil && other.firstCurrency != nil &&
				c.parser.Currency != other.parser.Currency && other.firstCurrency.Compare(c.firstCurrency) < 0 {
				first = earliest(first, c.firstCurrency)
			}
		}
	}
	return first
}

// earliest takes nil for no failure.
func earliest(a, b *scan.Failure) *scan.Failure {
	if a != nil && b != nil && b.Compare(a) < 0 {
		return b
	}
	return cmp.Or(a, b)
}
