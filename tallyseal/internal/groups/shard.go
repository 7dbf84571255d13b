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
	numberMask    = 1<<22 - 1 // Groups are numbered from 1. This is three times what a shard of a full table needs.
	groupsPerPage = 128
	keyPageSize   = 16 << 10
)

// A shard is a hash table with open addressing. Its groups are in pages and never move.
type shard struct {
	mutex    sync.Mutex
	slots    []uint32 // A slot is 0 if empty. Its low bits are a group's number, and the rest a tag from the hash.
	pages    pages
	keyPages [][]byte
	count    int
	keyBytes int64
	memory   *arena
	_        [16]byte // This rounds the size up to whole cache lines.
}

// pages hold a shard's groups. Group 0 stays empty and matches no key, so an empty slot needs no special case.
type pages struct {
	starts    []unsafe.Pointer
	groupSize uintptr
}

// group returns the group that a slot refers to.
func (p pages) group(slot uint32) *Group {
	number := slot & numberMask
	return (*Group)(unsafe.Add(p.starts[number/groupsPerPage], uintptr(number%groupsPerPage)*p.groupSize))
}

func (s *shard) keyOf(g *Group) []byte {
	if g.keySize <= maxShortKey {
		return g.key[:g.keySize]
	}
	page, offset := binary.LittleEndian.Uint32(g.key[:]), binary.LittleEndian.Uint32(g.key[4:])
	return s.keyPages[page][offset:][:g.keySize]
}

// probe returns the first place, from the given one on, whose slot is empty or has this hash's tag.
func probe(slots []uint32, hash, from uint32) uint32 {
	for mask := uint32(len(slots) - 1); ; from++ {
		if slot := slots[from&mask]; slot^hash <= numberMask || slot == 0 {
			return from & mask
		}
	}
}

// search returns a key's group, and makes it if it is new.
func (s *shard) search(hash uint32, key []byte) *Group {
	for at := hash; ; at++ {
		if at = probe(s.slots, hash, at); s.slots[at] == 0 {
			return s.insert(at, hash, key)
		}
		if g := s.pages.group(s.slots[at]); equalKeys(s.keyOf(g), key) {
			return g
		}
	}
}

func (s *shard) insert(at, hash uint32, key []byte) *Group {
	s.count++
	if s.count%groupsPerPage == 0 {
		s.addPage()
	}
	s.slots[at] = hash&^numberMask | uint32(s.count)
	g := s.pages.group(s.slots[at])
	g.First, g.hash, g.keySize = math.MaxInt64, hash, uint16(len(key))
	s.keyBytes += int64(len(key))
	if len(key) <= maxShortKey {
		copy(g.key[:], key)
		g.key[maxShortKey] = byte(len(key) + 1)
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

func (s *shard) addPage() {
	page := allocate[uint64](s.memory, groupsPerPage*int(s.pages.groupSize)/8)
	s.pages.starts = append(s.pages.starts, unsafe.Pointer(&page[0]))
}

// reserve makes room for the given number of groups, with at least half of the slots left empty.
func (s *shard) reserve(groups int) {
	if 2*groups <= len(s.slots) {
		return
	}
	if s.slots == nil {
		s.addPage()
	}
	s.slots = allocate[uint32](s.memory, 1<<bits.Len(uint(2*groups-1)))
	mask := uint32(len(s.slots) - 1)
	for number := uint32(1); number <= uint32(s.count); number++ {
		hash := s.pages.group(number).hash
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
			if g := s.pages.group(uint32(number + 1)); !yield(s.keyOf(g), g) {
				return
			}
		}
	}
}
