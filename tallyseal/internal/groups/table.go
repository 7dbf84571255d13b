// Package groups keeps a count and sums for each key, in little memory and from several goroutines.
//
// It has a hash table of its own, which looks up a whole batch of keys at once. With a million groups, that is what
// makes a check twice as fast as DuckDB, in less than half of its memory.
package groups

import (
	"iter"
	"sync/atomic"
)

const shardBits = 4

// Limits bound the memory of a Table.
type Limits struct{ Groups, KeyBytes int64 }

// A Table is a set of groups. Its Aggregators may run in parallel, but its own methods may not, except for Overfull.
type Table struct {
	shards           [1 << shardBits]shard
	shape            Shape
	limits           Limits
	groups, keyBytes atomic.Int64
	memory           arena
	lookup           lookup
}

// NewTable returns an empty table.
func NewTable(shape Shape, limits Limits) *Table {
	t := &Table{shape: shape, limits: limits}
	for i := range t.shards {
		t.shards[i].memory, t.shards[i].pages.groupSize = &t.memory, shape.groupSize()
	}
	return t
}

// Overfull reports whether the table is past its limits. It is for the caller to stop adding groups.
func (t *Table) Overfull() bool {
	return t.groups.Load() > t.limits.Groups || t.keyBytes.Load() > t.limits.KeyBytes
}

// Find returns the group of each of a batch of keys. A new key gets a group that has no rows.
// The slice is valid until the next call.
func (t *Table) Find(keys [][]byte) []*Group {
	t.update(&t.lookup, keys, func([]uint32) {})
	return t.lookup.found[:len(keys)]
}

// All yields the groups that have rows, with their keys, in no particular order.
func (t *Table) All() iter.Seq2[[]byte, *Group] {
	return func(yield func([]byte, *Group) bool) {
		for i := range t.shards {
			for key, g := range t.shards[i].all() {
				if g.Rows > 0 && !yield(key, g) {
					return
				}
			}
		}
	}
}

// update fills in l.found shard by shard. It calls change with the indexes of a shard's keys while that is locked.
func (t *Table) update(l *lookup, keys [][]byte, change func(indexes []uint32)) {
	l.hashKeys(keys)
	var byShard [len(t.shards)][]uint32
	for i := range byShard {
		byShard[i] = l.byShard[i][:0]
	}
	for i := range keys {
		shard := l.hashed[i].hash >> (64 - shardBits)
		byShard[shard] = append(byShard[shard], uint32(i))
	}
	// Waiting for a shard costs more than its work. So one that is in use is passed over and tried again, and we wait
	// only after a whole round in which none was free.
	for left, wait := len(keys), false; left > 0; {
		before := left
		for i, indexes := range byShard {
			s := &t.shards[i]
			if len(indexes) == 0 {
				continue
			}
			if wait {
				s.mutex.Lock()
			} else if !s.mutex.TryLock() {
				continue
			}
			groups, keyBytes := s.count, s.keyBytes
			l.findInShared(s, indexes)
			change(indexes)
			if s.count > groups {
				t.groups.Add(int64(s.count - groups))
				t.keyBytes.Add(s.keyBytes - keyBytes)
			}
			s.mutex.Unlock()
			byShard[i], left = nil, left-len(indexes)
		}
		wait = left == before
	}
}
