package groups

import (
	"math"

	"hermes-tools/tallyseal/internal/amount"
	"hermes-tools/tallyseal/internal/scan"
)

// About this much stays in a core's own cache.
const (
	privateGroups   = 12_000
	privateKeyBytes = 512 << 10
	privateSlots    = 1 << 15 // They are so sparse that most keys are in the first one tried.
)

// Records are a batch of records, column by column.
type Records struct {
	Keys       [][]byte
	Positions  []scan.Position
	Sums       [][]amount.Int
	Currencies [][]amount.Currency // A column may be empty, if no record has a currency in it.
}

// A Clash is a record whose currency differs from that of an earlier one in its group.
type Clash struct {
	At       scan.Position // It is NoClash if there is none.
	Currency int           // It is the index in Records.Currencies.
}

// NoClash is after every record.
const NoClash = scan.Position(math.MaxUint64)

// An Adder adds one goroutine's records to a Table. While the groups are few it keeps them to
// itself and takes no lock. Once they are many it works in the table, so that each is stored once.
type Adder struct {
	// Clash is the earliest that this Adder has seen. The earliest of all Adders' is the first in the file.
	Clash Clash

	table   *Table
	rewrite func(keys [][]byte) [][]byte
	private *shard
	finder  finder
}

// NewAdder returns an Adder whose keys pass through rewrite on their way into the table.
// While the groups are few, that happens once for each and not for each record.
func (t *Table) NewAdder(rewrite func(keys [][]byte) [][]byte) *Adder {
	private := &shard{memory: &arena{}, groupSize: t.shape.groupSize()}
	private.reserve(privateSlots / 2)
	return &Adder{Clash: Clash{At: NoClash}, table: t, rewrite: rewrite, private: private}
}

var everyIndex = func() (indexes [scan.BatchSize]uint32) {
	for i := range indexes {
		indexes[i] = uint32(i)
	}
	return indexes
}()

// Add counts records in their groups.
func (a *Adder) Add(r *Records) {
	if a.private == nil {
		a.table.visit(&a.finder, a.rewrite(r.Keys), func(indexes []uint32) { a.addFound(r, indexes) })
		return
	}
	a.private.findSparse(&a.finder, r.Keys)
	a.addFound(r, everyIndex[:len(r.Keys)])
	if a.private.count > privateGroups || a.private.keyBytes > privateKeyBytes {
		a.Flush()
	}
}

// addFound adds some of the records to the groups that the finder has for them.
func (a *Adder) addFound(r *Records, indexes []uint32) {
	found, positions, values := &a.finder.found, r.Positions, r.Sums[0]
	for _, i := range indexes {
		g := found[i]
		g.Rows, g.First = g.Rows+1, min(g.First, positions[i])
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
			if first.currency != currencies[i] || positions[i] < first.at {
				a.compareCurrency(first, firstCurrency{currencies[i], positions[i]}, column)
			}
		}
	}
}

// compareCurrency keeps the earlier of two, since records reach a group in any order.
func (a *Adder) compareCurrency(first *firstCurrency, other firstCurrency, column int) {
	if other.currency == 0 {
		return
	}
	if later := max(first.at, other.at); first.currency != 0 && first.currency != other.currency && later < a.Clash.At {
		a.Clash = Clash{later, column}
	}
	if first.currency == 0 || other.at < first.at {
		*first = other
	}
}

// Flush moves the Adder's own groups to the table.
func (a *Adder) Flush() {
	if a.private == nil {
		return
	}
	keys, own := make([][]byte, 0, scan.BatchSize), make([]*Group, 0, scan.BatchSize)
	for key, g := range a.private.all() {
		keys, own = append(keys, key), append(own, g)
		if len(keys) == scan.BatchSize {
			a.merge(keys, own)
			keys, own = keys[:0], own[:0]
		}
	}
	a.merge(keys, own)
	a.private = nil
}

func (a *Adder) merge(keys [][]byte, own []*Group) {
	shape := a.table.shape
	a.table.visit(&a.finder, a.rewrite(keys), func(indexes []uint32) {
		for _, i := range indexes {
			g, other := a.finder.found[i], own[i]
			g.Rows, g.First = g.Rows+other.Rows, min(g.First, other.First)
			for column := range shape.Sums {
				g.addToSum(column, other.Sum(column))
			}
			for column := range shape.Currencies {
				a.compareCurrency(g.currency(shape, column), *other.currency(shape, column), column)
			}
		}
	})
}
