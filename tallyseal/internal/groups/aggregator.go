package groups

import (
	"hermes-tools/tallyseal/internal/amount"
	"hermes-tools/tallyseal/internal/scan"
)

// A local table of this size stays in a core's own cache.
const (
	localGroups   = 12_000
	localKeyBytes = 512 << 10
	localSlots    = 1 << 15
)

// Records are a batch of records, column by column.
type Records struct {
	Numbers    []int64
	Keys       [][]byte
	Sums       [][]amount.Int
	Currencies [][]amount.Currency // A column may be empty, if no record has a currency in it.
}

// A Conflict is a record whose currency differs from that of an earlier record in its group.
type Conflict struct {
	Record int64
	Column int // Column is an index in Records.Currencies.
}

// An Aggregator adds one goroutine's records to a Table. While the groups are few, it keeps them in a local table and
// takes no lock. Once they are many, it works in the shared table, so that each group is stored only once.
type Aggregator struct {
	// Conflict is the earliest that this Aggregator has seen, or nil. The earliest of all is the first in the file.
	Conflict *Conflict

	table     *Table
	normalize func(keys [][]byte) [][]byte
	local     *shard // It is nil after Flush.
	lookup    lookup
	firsts    []uint32
}

// NewAggregator returns an Aggregator whose keys pass through normalize on their way into the shared table.
// While the groups are few, that happens once for each group and not for each record.
func (t *Table) NewAggregator(normalize func(keys [][]byte) [][]byte) *Aggregator {
	local := &shard{memory: &arena{}, pages: pages{groupSize: t.shape.groupSize()}}
	local.reserve(localSlots / 2)
	return &Aggregator{table: t, normalize: normalize, local: local}
}

var everyIndex = func() (indexes [scan.BatchSize]uint32) {
	for i := range indexes {
		indexes[i] = uint32(i)
	}
	return indexes
}()

// Add counts records in their groups. They have to be later in the file than those of the last call. It returns the
// indexes of those that are the earliest of their group so far, which are valid until the next call.
func (a *Aggregator) Add(r *Records) (firsts []uint32) {
	a.firsts = a.firsts[:0]
	if a.local == nil {
		a.table.update(&a.lookup, a.normalize(r.Keys), func(indexes []uint32) {
			a.noteFirsts(r, indexes)
			a.addToFound(r, indexes)
		})
		return a.firsts
	}
	a.lookup.hashKeys(r.Keys)
	all, groups := everyIndex[:len(r.Keys)], a.local.count
	a.lookup.findInLocal(a.local)
	if a.local.count > groups { // Records come to the local table in order, so only a new group needs this.
		a.noteFirsts(r, all)
	}
	a.addToFound(r, all)
	if a.local.count > localGroups || a.local.keyBytes > localKeyBytes {
		a.Flush()
	}
	return a.firsts
}

func (a *Aggregator) noteFirsts(r *Records, indexes []uint32) {
	for _, i := range indexes {
		if g := a.lookup.found[i]; r.Numbers[i] < g.First {
			g.First, a.firsts = r.Numbers[i], append(a.firsts, i)
		}
	}
}

// addToFound adds some of the records to the groups that the lookup has found for them.
func (a *Aggregator) addToFound(r *Records, indexes []uint32) {
	found, numbers, values := &a.lookup.found, r.Numbers, r.Sums[0]
	for _, i := range indexes {
		g := found[i]
		g.Rows++
		g.addToSum(0, values[i])
	}
	for column, values := range r.Sums[1:] {
		for _, i := range indexes {
			found[i].addToSum(column+1, values[i])
		}
	}
	for column, currencies := range r.Currencies {
		if len(currencies) == 0 {
			continue
		}
		for _, i := range indexes {
			first := found[i].currency(a.table.shape, column)
			if first.currency != currencies[i] || numbers[i] < first.record {
				a.mergeCurrency(first, firstCurrency{currencies[i], numbers[i]}, column)
			}
		}
	}
}

// mergeCurrency keeps the earlier of two currencies, since records reach a group in any order. If they differ, the
// later one is a conflict.
func (a *Aggregator) mergeCurrency(first *firstCurrency, other firstCurrency, column int) {
	if other.currency == 0 {
		return
	}
	later := max(first.record, other.record)
	if first.currency != 0 && first.currency != other.currency && (a.Conflict == nil || later < a.Conflict.Record) {
		a.Conflict = &Conflict{later, column}
	}
	if first.currency == 0 || other.record < first.record {
		*first = other
	}
}

// Flush moves the local groups to the shared table.
func (a *Aggregator) Flush() {
	if a.local == nil {
		return
	}
	var keys [][]byte
	var locals []*Group
	for key, g := range a.local.all() {
		keys, locals = append(keys, key), append(locals, g)
		if len(keys) == scan.BatchSize {
			a.merge(keys, locals)
			keys, locals = keys[:0], locals[:0]
		}
	}
	a.merge(keys, locals)
	a.local = nil
}

func (a *Aggregator) merge(keys [][]byte, locals []*Group) {
	shape := a.table.shape
	a.table.update(&a.lookup, a.normalize(keys), func(indexes []uint32) {
		for _, i := range indexes {
			g, local := a.lookup.found[i], locals[i]
			g.Rows, g.First = g.Rows+local.Rows, min(g.First, local.First)
			for column := range shape.Sums {
				g.addToSum(column, local.Sum(column))
			}
			for column := range shape.Currencies {
				a.mergeCurrency(g.currency(shape, column), *local.currency(shape, column), column)
			}
		}
	})
}
