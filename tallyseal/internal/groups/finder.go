package groups

import (
	"encoding/binary"
	"hash/maphash"
	"math"
	"math/bits"
	"math/rand/v2"

	"hermes-tools/tallyseal/internal/scan"
)

// A finder is the scratch space for looking up one batch of keys.
type finder struct {
	keys    [][]byte
	sought  [scan.BatchSize]sought
	found   [scan.BatchSize]*Group
	byShard [1 << shardBits][scan.BatchSize]uint32
	touched uint32 // It keeps the compiler from dropping loads that only warm the cache.
}

// A sought key, if short, is three words: its bytes, padding, and its length plus one in the last byte.
// Hashing and comparing those takes no call and no branch on the length.
type sought struct {
	hash       uint64
	w0, w1, w2 uint64
}

const (
	wordsSize    = 24
	shortKeySize = wordsSize - 1
)

var (
	seed      = maphash.MakeSeed()
	wordSeeds = [4]uint64{rand.Uint64(), rand.Uint64(), rand.Uint64(), rand.Uint64()}
)

// keyMasks[n] keeps the first n bytes of three words, and has the length's byte as a fourth.
var keyMasks = func() (masks [wordsSize][4]uint64) {
	for n := range masks {
		for i := range n {
			masks[n][i/8] |= 0xff << (i % 8 * 8)
		}
		masks[n][3] = uint64(n+1) << 56
	}
	return masks
}()

func (f *finder) prepare(keys [][]byte) {
	f.keys = keys
	word, all := binary.LittleEndian, f.sought[:len(keys)]
	var padded [wordsSize]byte
	for i, key := range keys {
		if len(key) > shortKeySize {
			all[i] = sought{hash: maphash.Bytes(seed, key), w2: math.MaxUint64} // No group has these words.
			continue
		}
		text, mask := &padded, &keyMasks[len(key)]
		if cap(key) >= wordsSize {
			text = (*[wordsSize]byte)(key[:wordsSize])
		} else {
			copy(padded[:], key)
		}
		w0, w1, w2 := word.Uint64(text[:])&mask[0], word.Uint64(text[8:])&mask[1], word.Uint64(text[16:])&mask[2]|mask[3]
		all[i] = sought{mix(mix(w0^wordSeeds[0], w1^wordSeeds[1])^wordSeeds[2], w2^wordSeeds[3]), w0, w1, w2}
	}
}

// is reports whether a key is short and the group's.
func (s *sought) is(g *Group) bool {
	word := binary.LittleEndian
	return word.Uint64(g.key[:]) == s.w0 && word.Uint64(g.key[8:]) == s.w1 && word.Uint64(g.key[16:]) == s.w2
}

func mix(a, b uint64) uint64 {
	hi, lo := bits.Mul64(a, b)
	return hi ^ lo
}
