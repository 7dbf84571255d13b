package groups

import (
	"hermes-tools/tallyseal/internal/amount"
	"hermes-tools/tallyseal/internal/scan"
)

// About this much stays in a core's own cache.
const (
	privateGroups   = 12_000
	privateKeyBytes = 512 << 10
	privateSlots    = 1 << 15 // so sparse that most keys are in the first one tried
)

// An Adder adds one goroutine's records to a Table. While the groups are few it keeps them to
// itself and takes no lock; once they are many, it works in the table, so that each is stored once.
type Adder struct {
	table   *Table
	rewrite func(keys [][]byte) [][]byte
	private *shard
	finder  finder
}

// NewAdder returns an Adder whose keys pass through rewrite on their way into the table.
// While the groups are few, that happens once for each and not for each record.
func (t *Table) NewAdder(rewrite func(keys [][]byte) [][]byte) *Adder {
	private := &shard{memory: &arena{}}
	private.reserve(privateSlots / 2)
	return &Adder{table: t, rewrite: rewrite, private: private}
}

// Add counts records that follow one another from first on.
func (a *Adder) Add(keys [][]byte, amounts []amount.Int, first scan.Position) {
	if a.private == nil {
		a.table.visit(&a.finder, a.rewrite(keys), func(indexes []uint32) {
			for _, i := range indexes {
				a.finder.found[i].add(1, amounts[i], first+scan.Position(i))
			}
		})
		return
	}
	a.addPrivately(keys, amounts, first)
	if a.private.count > privateGroups || a.private.keyBytes > privateKeyBytes {
		a.Flush()
	}
}

func (a *Adder) addPrivately(keys [][]byte, amounts []amount.Int, first scan.Position) {
	a.finder.prepare(keys)
	s, all := a.private, a.finder.sought[:len(keys)]
	for i, value := range amounts[:len(all)] {
		want := &all[i]
		var g *Group
		if slot := s.slots[want.hash%privateSlots]; slot != 0 {
			g = s.group(slot)
		}
		if g == nil || !want.is(g) {
			g = s.search(uint32(want.hash), a.finder.keys[i])
		}
		g.add(1, value, first+scan.Position(i))
	}
}

// Flush moves the Adder's own groups to the table.
func (a *Adder) Flush() {
	if a.private == nil {
		return
	}
	var keys [][]byte
	var own []*Group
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
	a.table.visit(&a.finder, a.rewrite(keys), func(indexes []uint32) {
		for _, i := range indexes {
			a.finder.found[i].add(own[i].Rows, own[i].Sum, own[i].First)
		}
	})
}

func (g *Group) add(rows int64, sum amount.Int, first scan.Position) {
	g.Rows, g.Sum, g.First = g.Rows+rows, g.Sum.Add(sum), min(g.First, first)
}
