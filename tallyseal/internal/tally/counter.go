package tally

import (
	"hermes-tools/tallyseal/internal/amount"
	"hermes-tools/tallyseal/internal/blocked"
	"hermes-tools/tallyseal/internal/contract"
	"hermes-tools/tallyseal/internal/groups"
	"hermes-tools/tallyseal/internal/scan"
)

// A counter is one goroutine's part in counting the source. It takes each step for a whole batch, column by column.
type counter struct {
	batchReader
	source     *Source
	query      *Query
	aggregator *groups.Aggregator

	records   groups.Records
	meets     []uint8
	suspects  []suspect
	ambiguous *blocked.Error // It is at the first amount that the other decimal mark would read differently.
}

func newCounter(s *Source) *counter {
	c := &counter{batchReader: newBatchReader(s.Contract, s.Contract.SourceParser()), source: s, query: s.NewQuery()}
	c.aggregator = s.table.NewAggregator(c.normalize)
	c.records.Sums = make([][]amount.Int, len(c.amounts))
	if !s.Contract.Accepts(blocked.MixedCurrency) {
		c.records.Currencies = make([][]amount.Currency, len(s.CurrencyColumns)+len(c.amounts))
	}
	return c
}

func (c *counter) consume(b *scan.Batch) {
	if len(c.query.Where) > 0 {
		c.meets = c.query.Where.test(b, c.meets, c.cells)
		b.Keep(c.meets)
	}
	if !c.source.Contract.Accepts(blocked.ShortRow) {
		b.RefuseShort(blocked.ShortRow)
	}
	keys := c.readKeys(b)
	c.readSums(b)
	if len(c.query.Negate) > 0 {
		c.negate(b)
	}
	c.readCurrencies(b)
	c.records.Numbers, c.records.Keys = b.Records, keys[:b.Len()]
	c.noteSuspects(b, c.aggregator.Add(&c.records))
	if c.source.table.Overfull() {
		b.Err = tooManyGroups()
	}
}

func (c *counter) readKeys(b *scan.Batch) [][]byte {
	for k := range c.query.Keys {
		key := &c.query.Keys[k]
		c.keyColumns[k] = b.Column(c.keyColumns[k], key.Index)
		if key.Period == 0 {
			continue
		}
		if i, code := key.dates.ToKeys(c.keyColumns[k], key.Period); code != "" {
			_, column := contract.CutPeriod(c.source.Contract.GroupBy[k])
			b.Fail(i, blocked.Error{Code: code, Column: column, Cell: string(c.keyColumns[k][i])})
		}
	}
	return c.joinKeys(b)
}

func (c *counter) readSums(b *scan.Batch) {
	names := c.source.Contract.SumColumns()
	c.readAmounts(b, c.query.Sums, names, c.source.Contract.BlankAmount != "")
	for k, column := range c.amounts {
		c.records.Sums[k] = column.Values
		if i := column.Ambiguous; i >= 0 && i < b.Len() {
			const detail = "every amount with a point or a comma is like 1.000, which can be one or a thousand"
			err := b.Locate(i, blocked.Error{Code: blocked.AmountFormat, Column: names[k], Detail: detail})
			c.ambiguous = blocked.Earliest(c.ambiguous, err)
		}
	}
}

func (c *counter) negate(b *scan.Batch) {
	c.meets = c.query.Negate.test(b, c.meets, c.cells)
	for _, values := range c.records.Sums {
		for i, meets := range c.meets {
			values[i] = [2]amount.Int{values[i], values[i].Neg()}[meets&1] // A branch would often be mispredicted.
		}
	}
}

// readCurrencies fills in the currencies in the order that prepareTable describes.
func (c *counter) readCurrencies(b *scan.Batch) {
	columns := c.source.CurrencyColumns
	for k, currencies := range c.records.Currencies {
		if k >= len(columns) {
			c.records.Currencies[k] = c.amounts[k-len(columns)].Currencies
			continue
		}
		currencies = currencies[:0]
		for _, cell := range b.Column(c.cells, columns[k]) {
			currencies = append(currencies, amount.CurrencyOf(cell))
		}
		c.records.Currencies[k] = currencies
	}
}

// finish adds what the counter has found to the source. No other counter may be running.
func (c *counter) finish() {
	s, f := c.source, &c.source.Format
	c.aggregator.Flush()
	if conflict := c.aggregator.Conflict; conflict != nil {
		err := &blocked.Error{Code: blocked.MixedCurrency, Record: conflict.Record}
		if k := conflict.Column; k < len(s.CurrencyColumns) {
			err.Column = scan.ColumnNumber(s.CurrencyColumns[k])
		} else {
			err.Column = s.Contract.SumColumns()[k-len(s.CurrencyColumns)]
		}
		s.MixedCurrency = blocked.Earliest(s.MixedCurrency, err)
	}
	f.MaxPlaces = max(f.MaxPlaces, c.parser.MaxPlaces)
	f.MarkConfirmed = f.MarkConfirmed || c.parser.MarkConfirmed
	f.AmbiguousAmount = blocked.Earliest(f.AmbiguousAmount, c.ambiguous)
	for _, key := range c.query.Keys {
		f.OrderConfirmed = f.OrderConfirmed || key.dates.OrderConfirmed
	}
}
