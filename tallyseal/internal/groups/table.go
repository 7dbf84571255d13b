// Package groups keeps a count and a sum for each key, in little memory and from several goroutines.
package groups

import (
	"encoding/binary"
	"hash/maphash"
	"iter"
	"math"
	"sync"
	"sync/atomic"

	"hermes-tools/tallyseal/internal/amount"
	"hermes-tools/tallyseal/internal/scan"
)

// A Group is what is known of one key. It fills one cache line and holds no pointer for the collector to follow.
type Group struct {
	Sum      amount.Int
	Rows     int64
	First    scan.Position
	size     uint16
	Reported bool
	key      [inlineKeySize]byte // or, for a longer one, where it is in the shard's pages of keys
}

const (
	inlineKeySize = 29
	shardBits     = 4
	groupsPerPage = 128
	keyPageSize   = 32 << 10 // above the longest key
)

// Limits bound the memory of a Table.
type Limits struct{ Groups, KeyBytes int64 }

// A Table is a set of groups. Its Adders may run in parallel; nothing else may.
type Table struct {
	shards           [1 << shardBits]shard
	limits           Limits
	groups, keyBytes atomic.Int64
	finder           finder
}

// NewTable returns an empty table.
func NewTable(limits Limits) *Table { return &Table{limits: limits} }

// Len returns the number of groups.
func (t *Table) Len() int64 { return t.groups.Load() }

// Overfull reports whether the table is past its limits. It takes more groups all the same.
func (t *Table) Overfull() bool {
	return t.groups.Load() > t.limits.Groups || t.keyBytes.Load() > t.limits.KeyBytes
}

// Find returns the group of each key, making those that are new. The slice is valid until the next call.
func (t *Table) Find(keys [][]byte) []*Group {
	t.visit(&t.finder, keys, func([]uint32) {})
	return t.finder.found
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

// A finder is the scratch space for looking up one batch of keys.
type finder struct {
	hashes  []uint64
	found   []*Group
	byShard [1 << shardBits][]uint32
	touched uint64 // keeps the compiler from dropping loads that only warm the cache
}

var seed = maphash.MakeSeed()

func (f *finder) hash(keys [][]byte) {
	f.hashes = f.hashes[:0]
	for _, key := range keys {
		f.hashes = append(f.hashes, maphash.Bytes(seed, key))
	}
	f.found = append(f.found[:0], make([]*Group, len(keys))...)
}

// visit fills f.found shard by shard, and calls update with the indexes of a shard's keys while that shard is locked.
func (t *Table) visit(f *finder, keys [][]byte, update func(indexes []uint32)) {
	f.hash(keys)
	for i := range f.byShard {
		f.byShard[i] = f.byShard[i][:0]
	}
	for i, hash := range f.hashes {
		f.byShard[hash>>(64-shardBits)] = append(f.byShard[hash>>(64-shardBits)], uint32(i))
	}
	// A shard that is in use is passed over and tried again, since waiting for one costs more than its work.
	for left, patient := len(keys), false; left > 0; {
		before := left
		for i, indexes := range f.byShard {
			s := &t.shards[i]
			if len(indexes) == 0 || !s.lock(patient) {
				continue
			}
			groups, keyBytes := s.count, s.keyBytes
			s.warm(f, indexes)
			for _, k := range indexes {
				f.found[k] = s.find(f.hashes[k], keys[k])
			}
			update(indexes)
			if s.count > groups {
				t.groups.Add(int64(s.count - groups))
				t.keyBytes.Add(s.keyBytes - keyBytes)
			}
			s.mutex.Unlock()
			f.byShard[i], left = indexes[:0], left-len(indexes)
		}
		patient = left == before
	}
}

// A shard is a hash table with open addressing. Its groups never move.
type shard struct {
	mutex    sync.Mutex
	slots    []uint64 // 0, or 32 bits of the hash above the group's number plus one
	pages    []*[groupsPerPage]Group
	keyPages [][]byte
	count    int
	keyBytes int64
	_        [32]byte // keeps each mutex on a cache line of its own
}

func (s *shard) lock(wait bool) bool {
	if wait {
		s.mutex.Lock()
		return true
	}
	return s.mutex.TryLock()
}

func (s *shard) group(slot uint64) *Group {
	number := uint32(slot) - 1
	return &s.pages[number/groupsPerPage][number%groupsPerPage]
}

func (s *shard) keyOf(g *Group) []byte {
	if g.size <= inlineKeySize {
		return g.key[:g.size]
	}
	page, offset := binary.LittleEndian.Uint32(g.key[:]), binary.LittleEndian.Uint32(g.key[4:])
	return s.keyPages[page][offset:][:g.size]
}

// probe returns the first place, from the given one on, whose slot is empty or has these bits of the hash.
func (s *shard) probe(hash, from uint32) uint32 {
	mask := uint32(len(s.slots) - 1)
	for at := from & mask; ; at = (at + 1) & mask {
		if slot := s.slots[at]; uint32(slot>>32) == hash || slot == 0 {
			return at
		}
	}
}

func (s *shard) find(hash uint64, key []byte) *Group {
	if s.count >= len(s.slots)/2 {
		s.grow()
	}
	for at := uint32(hash); ; at++ {
		at = s.probe(uint32(hash), at)
		if s.slots[at] == 0 {
			s.count++
			s.slots[at] = hash<<32 | uint64(s.count)
			return s.insert(s.slots[at], key)
		}
		if g := s.group(s.slots[at]); string(s.keyOf(g)) == string(key) {
			return g
		}
	}
}

// warm loads the slots and then the groups that find will need. In a large table each is a cache
// miss; in loops as bare as these, the processor waits for dozens at once and not one by one.
func (s *shard) warm(f *finder, indexes []uint32) {
	if s.count == 0 {
		return
	}
	var touched uint64
	for _, k := range indexes {
		touched += s.slots[f.hashes[k]&uint64(len(s.slots)-1)]
	}
	likely := f.found // find overwrites these
	for _, k := range indexes {
		hash := uint32(f.hashes[k])
		likely[k] = s.group(max(s.slots[s.probe(hash, hash)], 1))
	}
	for _, k := range indexes {
		touched += uint64(likely[k].size)
	}
	if len(s.keyPages) > 0 {
		for _, k := range indexes {
			if key := s.keyOf(likely[k]); len(key) > 0 {
				touched += uint64(key[0] + key[len(key)-1])
			}
		}
	}
	f.touched += touched
}

func (s *shard) insert(slot uint64, key []byte) *Group {
	if s.count > len(s.pages)*groupsPerPage {
		s.pages = append(s.pages, new([groupsPerPage]Group))
	}
	g := s.group(slot)
	g.First, g.size = math.MaxUint64, uint16(len(key))
	s.keyBytes += int64(len(key))
	if len(key) <= inlineKeySize {
		copy(g.key[:], key)
		return g
	}
	last := len(s.keyPages) - 1
	if last < 0 || len(s.keyPages[last])+len(key) > keyPageSize {
		s.keyPages, last = append(s.keyPages, make([]byte, 0, keyPageSize)), last+1
	}
	binary.LittleEndian.PutUint32(g.key[:], uint32(last))
	binary.LittleEndian.PutUint32(g.key[4:], uint32(len(s.keyPages[last])))
	s.keyPages[last] = append(s.keyPages[last], key...)
	return g
}

func (s *shard) grow() {
	old := s.slots
	s.slots = make([]uint64, max(2*len(old), 64))
	s.place(old)
}

func (s *shard) place(slots []uint64) {
	mask := uint32(len(s.slots) - 1)
	for _, slot := range slots {
		if slot != 0 {
			at := uint32(slot>>32) & mask
			for s.slots[at] != 0 {
				at = (at + 1) & mask
			}
			s.slots[at] = slot
		}
	}
}

func (s *shard) all() iter.Seq2[[]byte, *Group] {
	return func(yield func([]byte, *Group) bool) {
		for number := range s.count {
			if g := s.group(uint64(number + 1)); !yield(s.keyOf(g), g) {
				return
			}
		}
	}
}
