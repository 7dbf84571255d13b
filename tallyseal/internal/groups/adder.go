package groups

import (
	"hermes-tools/tallyseal/internal/amount"
	"hermes-tools/tallyseal/internal/scan"
)

// About this much stays in a core's own cache.
const (
	privateGroups   = 12_000
	privateKeyBytes = 512 << 10
)

var inOrder = func() (indexes [scan.BatchSize]uint32) {
	for i := range indexes {
		indexes[i] = uint32(i)
	}
	return indexes
}()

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
	private.reserve(privateGroups) // a sparse table has few collisions to mispredict
	return &Adder{table: t, rewrite: rewrite, private: private}
}

// Add counts records that follow one another from first on.
func (a *Adder) Add(keys [][]byte, amounts []amount.Int, first scan.Position) {
	if len(keys) == 0 {
		return
	}
	if a.private == nil {
		a.table.visit(&a.finder, a.rewrite(keys), func(indexes []uint32) {
			for _, i := range indexes {
				a.finder.found[i].add(1, amounts[i], first+scan.Position(i))
			}
		})
		return
	}
	a.finder.prepare(keys)
	a.private.find(&a.finder, inOrder[:len(keys)])
	amounts = amounts[:len(keys)]
	for i, g := range a.finder.found[:len(keys)] {
		g.add(1, amounts[i], first+scan.Position(i))
	}
	if a.private.count > privateGroups || a.private.keyBytes > privateKeyBytes {
		a.Flush()
	}
}

// Flush moves the Adder's own groups to the table.
func (a *Adder) Flush() {
	if a.private == nil {
		return
	}
	var keys [][]byte
	var own []*Group
	left := a.private.count
	for key, g := range a.private.all() {
		if keys, own, left = append(keys, key), append(own, g), left-1; len(keys) == scan.BatchSize || left == 0 {
			a.table.visit(&a.finder, a.rewrite(keys), func(indexes []uint32) {
				for _, i := range indexes {
					a.finder.found[i].add(own[i].Rows, own[i].Sum, own[i].First)
				}
			})
			keys, own = keys[:0], own[:0]
		}
	}
	a.private = nil
}

func (g *Group) add(rows int64, sum amount.Int, first scan.Position) {
	g.Rows, g.Sum, g.First = g.Rows+rows, g.Sum.Add(sum), min(g.First, first)
}
