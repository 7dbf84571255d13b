package groups

import (
	"encoding/binary"
	"iter"
	"math"
	"math/bits"
	"sync"
	"unsafe"
)

const (
	numberMask    = 1<<22 - 1 // A slot has room for three times the groups of a shard in a full table.
	groupsPerPage = 128
	keyPageSize   = 16 << 10
)

// A shard is a hash table with open addressing. Its groups never move.
type shard struct {
	mutex     sync.Mutex
	slots     []uint32 // A slot is 0, or has a tag from the hash above the group's number plus one.
	pages     []unsafe.Pointer
	groupSize uintptr
	keyPages  [][]byte
	count     int
	keyBytes  int64
	memory    *arena
	_         [16]byte // This rounds the size up to whole cache lines.
}

func (s *shard) lock(wait bool) bool {
	if wait {
		s.mutex.Lock()
		return true
	}
	return s.mutex.TryLock()
}

func (s *shard) group(slot uint32) *Group {
	number := slot&numberMask - 1
	return (*Group)(unsafe.Add(s.pages[number/groupsPerPage], uintptr(number%groupsPerPage)*s.groupSize))
}

func (s *shard) keyOf(g *Group) []byte {
	if g.size <= shortKeySize {
		return g.key[:g.size]
	}
	page, offset := binary.LittleEndian.Uint32(g.key[:]), binary.LittleEndian.Uint32(g.key[4:])
	return s.keyPages[page][offset:][:g.size]
}

// probe returns the first place, from the given one on, whose slot is empty or has this hash's tag.
func probe(slots []uint32, hash, from uint32) uint32 {
	for mask := uint32(len(slots) - 1); ; from++ {
		if slot := slots[from&mask]; slot^hash <= numberMask || slot == 0 {
			return from & mask
		}
	}
}

// findSparse sets f.found for a batch of keys, in a shard of privateSlots slots that is in the cache.
func (s *shard) findSparse(f *finder, keys [][]byte) {
	f.prepare(keys)
	if s.count == 0 && len(keys) > 0 { // There has to be a group to guess.
		s.search(uint32(f.sought[0].hash), keys[0])
	}
	for _, i := range s.guessSparse(f) {
		if !equalKeys(s.keyOf(f.found[i]), keys[i]) {
			f.found[i] = s.search(uint32(f.sought[i].hash), keys[i])
		}
	}
}

// guessSparse takes the group in each key's first slot, or else any. It returns the keys that may not be that group's.
// It has no branch to mispredict, so the processor can wait for many groups at once.
func (s *shard) guessSparse(f *finder) (left []uint32) {
	slots, n := (*[privateSlots]uint32)(s.slots), 0
	for i := range f.sought[:len(f.keys)] {
		slot := slots[f.sought[i].hash%privateSlots] & numberMask
		f.found[i] = s.group(slot + (slot-1)>>31)
	}
	for i, g := range f.found[:len(f.keys)] {
		f.left[n] = uint32(i)
		differs := f.sought[i].differs(g)
		n += int((differs | -differs) >> 63)
	}
	return f.left[:n]
}

// find sets f.found for the given keys, making the groups that are new.
//
// In a large table each slot, group and long key is a cache miss. They are touched ahead in
// loops so bare that the processor waits for dozens at once, and not for one after another.
func (s *shard) find(f *finder, indexes []uint32) {
	s.reserve(s.count + len(indexes))
	if s.count == 0 { // There has to be a group to guess.
		s.search(uint32(f.sought[indexes[0]].hash), f.keys[indexes[0]])
	}
	s.touchSlots(f, indexes)
	s.guess(f, indexes)
	if len(s.keyPages) > 0 {
		s.touchKeys(f, indexes)
	}
	for _, i := range indexes {
		if f.sought[i].differs(f.found[i]) != 0 {
			f.found[i] = s.search(uint32(f.sought[i].hash), f.keys[i])
		}
	}
}

func (s *shard) touchSlots(f *finder, indexes []uint32) {
	slots, sought, touched := s.slots, &f.sought, uint32(0)
	for _, i := range indexes {
		touched += slots[sought[i].hash&uint64(len(slots)-1)]
	}
	f.touched += touched
}

// guess takes the first group with the key's tag, or else any, and touches it.
func (s *shard) guess(f *finder, indexes []uint32) {
	slots, sought, found := s.slots, &f.sought, &f.found
	for _, i := range indexes {
		hash := uint32(sought[i].hash)
		g := s.group(max(slots[probe(slots, hash, hash)], 1))
		// The processor goes on after a write that misses the cache, and not after a read.
		found[i], g.touched = g, true
	}
}

func (s *shard) touchKeys(f *finder, indexes []uint32) {
	touched := uint32(0)
	for _, i := range indexes {
		if key := s.keyOf(f.found[i]); len(key) > 0 {
			touched += uint32(key[0] + key[len(key)-1])
		}
	}
	f.touched += touched
}

func (s *shard) search(hash uint32, key []byte) *Group {
	for at := hash; ; at++ {
		if at = probe(s.slots, hash, at); s.slots[at] == 0 {
			return s.insert(at, hash, key)
		}
		if g := s.group(s.slots[at]); equalKeys(s.keyOf(g), key) {
			return g
		}
	}
}

func (s *shard) insert(at, hash uint32, key []byte) *Group {
	s.count++
	if s.count > len(s.pages)*groupsPerPage {
		s.pages = append(s.pages, unsafe.Pointer(&allocate[uint64](s.memory, groupsPerPage*int(s.groupSize)/8)[0]))
	}
	s.slots[at] = hash&^numberMask | uint32(s.count)
	g := s.group(s.slots[at])
	g.First, g.hash, g.size = math.MaxUint64, hash, uint16(len(key))
	s.keyBytes += int64(len(key))
	if len(key) <= shortKeySize {
		copy(g.key[:], key)
		g.key[shortKeySize] = byte(len(key) + 1)
		return g
	}
	last := len(s.keyPages) - 1
	if last < 0 || len(s.keyPages[last])+len(key) > cap(s.keyPages[last]) {
		page := allocate[byte](s.memory, max(keyPageSize, len(key)))
		s.keyPages, last = append(s.keyPages, page[:0]), last+1
	}
	binary.LittleEndian.PutUint32(g.key[:], uint32(last))
	binary.LittleEndian.PutUint32(g.key[4:], uint32(len(s.keyPages[last])))
	s.keyPages[last] = append(s.keyPages[last], key...)
	return g
}

// reserve keeps at least half of the slots empty, up to the given number of groups.
func (s *shard) reserve(groups int) {
	if 2*groups <= len(s.slots) {
		return
	}
	s.slots = allocate[uint32](s.memory, 1<<bits.Len(uint(2*groups-1)))
	mask := uint32(len(s.slots) - 1)
	for number := uint32(1); number <= uint32(s.count); number++ {
		hash := s.group(number).hash
		at := hash & mask
		for s.slots[at] != 0 {
			at = (at + 1) & mask
		}
		s.slots[at] = hash&^numberMask | number
	}
}

func (s *shard) all() iter.Seq2[[]byte, *Group] {
	return func(yield func([]byte, *Group) bool) {
		for number := range s.count {
			if g := s.group(uint32(number + 1)); !yield(s.keyOf(g), g) {
				return
			}
		}
	}
}
