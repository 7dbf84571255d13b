package tally

import (
	"fmt"
	"slices"

	"hermes-tools/tallyseal/internal/amount"
	"hermes-tools/tallyseal/internal/contract"
	"hermes-tools/tallyseal/internal/fault"
	"hermes-tools/tallyseal/internal/groups"
	"hermes-tools/tallyseal/internal/layout"
	"hermes-tools/tallyseal/internal/scan"
)

// A counter is one goroutine's part in grouping the source.
type counter struct {
	reader
	contract *contract.Contract
	layout   *layout.Layout
	table    *groups.Table
	adder    *groups.Adder

	records    groups.Records
	meets      []uint8
	dateTexts  [][]byte
	currencies [][]amount.Currency // It has a slice for each of the layout's currency columns.

	blanks    int64         // It counts the records that have no amount.
	ambiguous *scan.Failure // It is at the first amount that the other decimal mark would read differently.
	clash     *scan.Failure // It is at the adder's clash, if that was in one of this counter's batches.
}

func (s *Source) addCounter(scanner *scan.Scanner) *counter {
	c := &counter{contract: s.contract, layout: layout.New(s.contract, scanner), table: s.table}
	c.reader = newReader(s.contract, s.contract.SourceParser())
	c.adder = s.table.NewAdder(c.normalize)
	c.dateTexts = make([][]byte, len(c.layout.Keys))
	c.currencies = make([][]amount.Currency, len(c.layout.Currencies))
	s.counters = append(s.counters, c)
	return c
}

// shapeOf gives a group a currency for each currency column, and then one for each sum whose cells may name theirs.
func shapeOf(c *contract.Contract, l *layout.Layout) groups.Shape {
	shape := groups.Shape{Sums: len(l.Sums)}
	if c.Accepts(fault.MixedCurrency) {
		return shape
	}
	if shape.Currencies = len(l.Currencies); c.SourceParser().Mark != 0 {
		shape.Currencies += len(l.Sums)
	}
	return shape
}

func (c *counter) consume(b *scan.Batch) {
	if len(c.layout.Where) > 0 {
		c.meets = c.layout.Where.Test(b, c.meets, c.cells)
		b.Keep(c.meets)
	}
	if !c.contract.Accepts(fault.ShortRow) {
		b.RefuseShort(fault.ShortRow)
	}
	keys := c.readKeys(b)
	c.readSums(b)
	if len(c.layout.Negate) > 0 {
		c.negate(b)
	}
	c.records.Keys, c.records.Positions = keys[:b.Len()], b.Positions
	if c.table.Shape().Currencies > 0 {
		c.readCurrencies(b)
	}
	c.adder.Add(&c.records)
	if clash := c.adder.Clash; clash.At != groups.NoClash {
		if i, found := slices.BinarySearch(b.Positions, clash.At); found {
			c.clash = b.FailureAt(i, c.clashFault())
		}
	}
	if c.table.Overfull() {
		b.Failure = scan.Stop
	}
}

func (c *counter) readKeys(b *scan.Batch) [][]byte {
	for k, key := range c.layout.Keys {
		c.keyCells[k] = b.Column(c.keyCells[k], key.Column)
		if key.Period == 0 {
			continue
		}
		if i, code := c.layout.Dates.Keys(c.keyCells[k], key.Period, &c.dateTexts[k]); code != "" {
			_, column := contract.CutPeriod(c.contract.GroupBy[k])
			b.Fail(i, fault.Fault{Code: code, Column: column, Cell: string(c.keyCells[k][i])})
		}
	}
	return c.joinKeys(b)
}

func (c *counter) readSums(b *scan.Batch) {
	names := c.contract.Summed()
	blanks := c.readAmounts(b, c.layout.Sums, names)
	if c.blanks += int64(len(blanks)); len(blanks) > 0 && c.contract.BlankAmount == "" {
		b.Fail(blanks[0], fault.Fault{Code: fault.EmptyAmount, Column: names[0]})
	}
	c.records.Sums = c.records.Sums[:0]
	for i, column := range c.amounts {
		c.records.Sums = append(c.records.Sums, column.Values)
		if at := column.Ambiguous; at >= 0 && at < b.Len() && (c.ambiguous == nil || b.Positions[at] < c.ambiguous.At) {
			const detail = "every amount with a point or a comma is like 1.000, which can be one or a thousand"
			c.ambiguous = b.FailureAt(at, fault.Fault{Code: fault.AmountFormat, Column: names[i], Detail: detail})
		}
	}
}

func (c *counter) negate(b *scan.Batch) {
	c.meets = c.layout.Negate.Test(b, c.meets, c.cells)
	for _, values := range c.records.Sums {
		for i, meets := range c.meets {
			values[i] = [2]amount.Int{values[i], values[i].Neg()}[meets&1] // A branch would often be mispredicted.
		}
	}
}

func (c *counter) readCurrencies(b *scan.Batch) {
	for k, column := range c.layout.Currencies {
		c.currencies[k] = amount.AppendCurrencies(c.currencies[k][:0], b.Column(c.cells, column))
	}
	c.records.Currencies = append(c.records.Currencies[:0], c.currencies...)
	for _, column := range c.amounts {
		c.records.Currencies = append(c.records.Currencies, column.Currencies)
	}
}

func (c *counter) clashFault() fault.Fault {
	i, columns := c.adder.Clash.Currency, c.layout.Currencies
	if i < len(columns) {
		return fault.Fault{Code: fault.MixedCurrency, Column: layout.Number(columns[i])}
	}
	return fault.Fault{Code: fault.MixedCurrency, Column: c.contract.Summed()[i-len(columns)]}
}

// firstClash returns nil if the counter has seen no second currency in a group.
func (c *counter) firstClash() *scan.Failure {
	switch at := c.adder.Clash.At; {
	case at == groups.NoClash:
		return nil
	case c.clash != nil && c.clash.At == at:
		return c.clash
	default:
		return scan.FailureAt(at, c.clashFault())
	}
}

func tooManyGroups() *fault.Fault {
	const format = "there are more than %d groups, or their keys exceed %d MiB"
	return &fault.Fault{Code: fault.TooManyGroups, Detail: fmt.Sprintf(format, limits.Groups, limits.KeyBytes>>20)}
}
