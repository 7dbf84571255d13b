package groups

import (
	"hash/maphash"
	"math"
	"math/bits"
	"math/rand/v2"

	"hermes-tools/tallyseal/internal/scan"
)

// A lookup is the working memory for finding the groups of one batch of keys.
type lookup struct {
	keys    [][]byte
	hashed  [scan.BatchSize]hashedKey
	found   [scan.BatchSize]*Group
	pending [scan.BatchSize]uint32 // It lists the keys that a fast loop has left to a slower one.
	byShard [1 << shardBits][scan.BatchSize]uint32
	touched uint32 // It keeps the compiler from dropping loads that only warm the cache.
}

// A hashedKey has a key's hash and, if the key is short, its packed form.
type hashedKey struct {
	hash   uint64
	packed scan.Packed
}

const (
	packedSize  = scan.PackedSize
	maxShortKey = packedSize - 1
)

// The seeds are random, so that no file can be made to put all its keys in one slot.
var (
	seed      = maphash.MakeSeed()
	wordSeeds = [4]uint64{rand.Uint64(), rand.Uint64(), rand.Uint64(), rand.Uint64()}
)

// hashKeys starts a lookup. Short and long keys come in any order, so each kind has a loop of its own.
func (l *lookup) hashKeys(keys [][]byte) {
	l.keys = keys
	for _, i := range l.hashShortKeys() {
		if key := keys[i]; len(key) > maxShortKey {
			l.hashed[i] = hashedKey{hashLong(key), scan.Packed{C: math.MaxUint64}} // No group has this packed form.
		} else {
			l.hashed[i] = hashPacked(scan.Pack(append(make([]byte, 0, packedSize), key...)))
		}
	}
}

// hashShortKeys returns the keys that it has left: those that are long, or have too little capacity to be packed.
func (l *lookup) hashShortKeys() (pending []uint32) {
	hashed, n := l.hashed[:len(l.keys)], 0
	for i, key := range l.keys {
		l.pending[n] = uint32(i)
		if cap(key) < packedSize {
			n++
			continue
		}
		n += int(uint(maxShortKey-len(key)) >> (bits.UintSize - 1)) // This adds 1 for a long key, without a branch.
		hashed[i] = hashPacked(scan.Pack(key))
	}
	return l.pending[:n]
}

func hashPacked(p scan.Packed) hashedKey {
	return hashedKey{mix(mix(p.A^wordSeeds[0], p.B^wordSeeds[1])^wordSeeds[2], p.C^wordSeeds[3]), p}
}

// diff returns 0 if the key is short and is the group's.
func (k *hashedKey) diff(g *Group) uint64 { return k.packed.Diff(scan.Load(&g.key)) }

// A key of up to twice packedSize is covered by its first three words and its last three, whatever its length.
// Most keys that are not ASCII are of this size.
func firstWords(key []byte) scan.Packed { return scan.Load((*[packedSize]byte)(key)) }
func lastWords(key []byte) scan.Packed  { return firstWords(key[len(key)-packedSize:]) }

func hashLong(key []byte) uint64 {
	if len(key) > 2*packedSize {
		return maphash.Bytes(seed, key)
	}
	first, last := firstWords(key), lastWords(key)
	hash := mix(first.A^wordSeeds[0], first.B^wordSeeds[1]) + uint64(len(key))
	return mix(mix(first.C^hash, last.A^wordSeeds[2])^last.B, last.C^wordSeeds[3])
}

func equalKeys(a, b []byte) bool {
	if len(a) != len(b) || len(a) < packedSize || len(a) > 2*packedSize {
		return string(a) == string(b)
	}
	return firstWords(a).Diff(firstWords(b))|lastWords(a).Diff(lastWords(b)) == 0
}

// mix is the multiply-and-fold step of wyhash.
func mix(a, b uint64) uint64 {
	hi, lo := bits.Mul64(a, b)
	return hi ^ lo
}

// findInLocal sets l.found for all of l.keys, making the groups that are new. The shard has to have localSlots slots.
// It is so sparse that most keys are in the first slot that is tried.
func (l *lookup) findInLocal(s *shard) {
	for _, i := range l.guessInLocal(s) {
		if key := l.keys[i]; len(key) <= maxShortKey || !equalKeys(s.keyOf(l.found[i]), key) {
			l.search(s, i)
		}
	}
}

// guessInLocal takes the group in each key's first slot, or group 0 if that slot is empty. It returns the keys whose
// guess it could not confirm. Its loops have no branch to mispredict, so the processor works on many keys at once.
func (l *lookup) guessInLocal(s *shard) (pending []uint32) {
	slots, pages, n := (*[localSlots]uint32)(s.slots), s.pages, 0
	for i := range l.hashed[:len(l.keys)] {
		l.found[i] = pages.group(slots[l.hashed[i].hash%localSlots])
	}
	for i, g := range l.found[:len(l.keys)] {
		l.pending[n] = uint32(i)
		diff := l.hashed[i].diff(g)
		n += int((diff | -diff) >> 63) // This adds 1 unless diff is 0.
	}
	return l.pending[:n]
}

// findInShared sets l.found for some of l.keys, making the groups that are new.
//
// In a large table each slot, group and long key is a cache miss. Go has no prefetch instruction, so they are touched
// ahead, in loops that are so small that the processor waits for dozens at once and not for one after another.
func (l *lookup) findInShared(s *shard, indexes []uint32) {
	s.reserve(s.count + len(indexes))
	l.touchSlots(s.slots, indexes)
	l.guessInShared(s, indexes)
	if len(s.keyPages) > 0 {
		l.touchKeys(s, indexes)
	}
	for _, i := range indexes {
		if l.hashed[i].diff(l.found[i]) != 0 {
			l.search(s, i)
		}
	}
}

func (l *lookup) touchSlots(slots, indexes []uint32) {
	hashed, touched := &l.hashed, uint32(0)
	for _, i := range indexes {
		touched += slots[hashed[i].hash&uint64(len(slots)-1)]
	}
	l.touched += touched
}

// guessInShared takes the first group that has each key's tag, or group 0 if there is none, and touches it.
func (l *lookup) guessInShared(s *shard, indexes []uint32) {
	slots, hashed, found := s.slots, &l.hashed, &l.found
	for _, i := range indexes {
		hash := uint32(hashed[i].hash)
		g := s.pages.group(slots[probe(slots, hash, hash)])
		// The processor goes on after a write that misses the cache, but not after a read.
		found[i], g.touched = g, true
	}
}

func (l *lookup) touchKeys(s *shard, indexes []uint32) {
	touched := uint32(0)
	for _, i := range indexes {
		if key := s.keyOf(l.found[i]); len(key) > 0 {
			touched += uint32(key[0] + key[len(key)-1])
		}
	}
	l.touched += touched
}

func (l *lookup) search(s *shard, i uint32) {
	l.found[i] = s.search(uint32(l.hashed[i].hash), l.keys[i])
}
