// Package groups keeps a count and sums for each key, in little memory and from several goroutines.
package groups

import (
	"iter"
	"sync/atomic"
)

const shardBits = 4

// Limits bound the memory of a Table.
type Limits struct{ Groups, KeyBytes int64 }

// A Table is a set of groups. Its Adders may run in parallel; nothing else may.
type Table struct {
	shards           [1 << shardBits]shard
	shape            Shape
	limits           Limits
	groups, keyBytes atomic.Int64
	memory           arena
	finder           finder
}

// NewTable returns an empty table.
func NewTable(shape Shape, limits Limits) *Table {
	t := &Table{shape: shape, limits: limits}
	for i := range t.shards {
		t.shards[i].memory, t.shards[i].groupSize = &t.memory, shape.groupSize()
	}
	return t
}

// Shape returns the shape of the groups.
func (t *Table) Shape() Shape { return t.shape }

// Len returns the number of groups.
func (t *Table) Len() int64 { return t.groups.Load() }

// Overfull reports whether the table is past its limits. It takes more groups all the same.
func (t *Table) Overfull() bool {
	return t.groups.Load() > t.limits.Groups || t.keyBytes.Load() > t.limits.KeyBytes
}

// Find returns the group of each of a batch of keys, making those that are new.
// The slice is valid until the next call.
func (t *Table) Find(keys [][]byte) []*Group {
	t.visit(&t.finder, keys, func([]uint32) {})
	return t.finder.found[:len(keys)]
}

// All yields the groups in no particular order.
func (t *Table) All() iter.Seq2[[]byte, *Group] {
	return func(yield func([]byte, *Group) bool) {
		for i := range t.shards {
			for key, g := range t.shards[i].all() {
				if !yield(key, g) {
					return
				}
			}
		}
	}
}

// visit fills f.found shard by shard, and calls update with the indexes of a shard's keys while it is locked.
func (t *Table) visit(f *finder, keys [][]byte, update func(indexes []uint32)) {
	f.prepare(keys)
	var byShard [len(t.shards)][]uint32
	for i := range byShard {
		byShard[i] = f.byShard[i][:0]
	}
	for i := range keys {
		shard := f.sought[i].hash >> (64 - shardBits)
		byShard[shard] = append(byShard[shard], uint32(i))
	}
	// A shard that is in use is passed over and tried again, since waiting for one costs more than its work.
	for left, wait := len(keys), false; left > 0; {
		before := left
		for i, indexes := range byShard {
			s := &t.shards[i]
			if len(indexes) == 0 || !s.lock(wait) {
				continue
			}
			groups, keyBytes := s.count, s.keyBytes
			s.find(f, indexes)
			update(indexes)
			if s.count > groups {
				t.groups.Add(int64(s.count - groups))
				t.keyBytes.Add(s.keyBytes - keyBytes)
			}
			s.mutex.Unlock()
			byShard[i], left = indexes[:0], left-len(indexes)
		}
		wait = left == before
	}
}
