package groups

import (
	"encoding/binary"
	"hash/maphash"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"

	"hermes-tools/tallyseal/internal/scan"
)

// A finder is the scratch space for looking up one batch of keys.
type finder struct {
	keys    [][]byte
	sought  [scan.BatchSize]sought
	found   [scan.BatchSize]*Group
	unsure  [scan.BatchSize]uint32
	byShard [1 << shardBits][scan.BatchSize]uint32
	touched uint32 // keeps the compiler from dropping loads that only warm the cache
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
	// keyMasks[wordsSize-n:] begins with n bytes of ones.
	keyMasks = [2 * wordsSize]byte(append(slices.Repeat([]byte{0xff}, wordsSize), make([]byte, wordsSize)...))
)

func (f *finder) prepare(keys [][]byte) {
	f.keys = keys
	word, all := binary.LittleEndian, f.sought[:len(keys)]
	var padded [wordsSize]byte
	for i, key := range keys {
		if len(key) > shortKeySize {
			all[i] = sought{hash: maphash.Bytes(seed, key), w2: math.MaxUint64} // like no group's words
			continue
		}
		text, mask := &padded, (*[wordsSize]byte)(keyMasks[wordsSize-len(key):])
		if cap(key) >= wordsSize {
			text = (*[wordsSize]byte)(key[:wordsSize])
		} else {
			copy(padded[:], key)
		}
		w0 := word.Uint64(text[:]) & word.Uint64(mask[:])
		w1 := word.Uint64(text[8:]) & word.Uint64(mask[8:])
		w2 := word.Uint64(text[16:])&word.Uint64(mask[16:]) | uint64(len(key)+1)<<56
		all[i] = sought{mix(mix(w0^wordSeeds[0], w1^wordSeeds[1])^wordSeeds[2], w2^wordSeeds[3]), w0, w1, w2}
	}
}

// unconfirmed returns the keys that are long, or whose group was guessed wrongly.
func (f *finder) unconfirmed(indexes []uint32) []uint32 {
	word, unsure, n := binary.LittleEndian, f.unsure[:len(indexes)], 0
	for _, i := range indexes {
		g, want := f.found[i], &f.sought[i]
		if (word.Uint64(g.key[:])^want.w0)|(word.Uint64(g.key[8:])^want.w1)|(word.Uint64(g.key[16:])^want.w2) != 0 {
			unsure[n], n = i, n+1
		}
	}
	return unsure[:n]
}

func mix(a, b uint64) uint64 {
	hi, lo := bits.Mul64(a, b)
	return hi ^ lo
}
