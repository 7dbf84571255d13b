package groups

import (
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
	left    [scan.BatchSize]uint32
	byShard [1 << shardBits][scan.BatchSize]uint32
	touched uint32 // It keeps the compiler from dropping loads that only warm the cache.
}

// A sought key is compared as words if it is short.
type sought struct {
	hash  uint64
	words scan.Words
}

const (
	wordsSize    = scan.WordsSize
	shortKeySize = wordsSize - 1
)

var (
	seed      = maphash.MakeSeed()
	wordSeeds = [4]uint64{rand.Uint64(), rand.Uint64(), rand.Uint64(), rand.Uint64()}
)

// prepare hashes a batch of keys. Short and long ones come in any order, so each kind has a loop of its own.
func (f *finder) prepare(keys [][]byte) {
	f.keys = keys
	for _, i := range f.prepareShort(keys) {
		if key := keys[i]; len(key) > shortKeySize {
			f.sought[i] = sought{hashLong(key), scan.Words{C: math.MaxUint64}} // No group has these words.
		} else {
			f.sought[i] = seek(scan.ToWords(key))
		}
	}
}

// prepareShort returns the keys that it has left: those that are long, or have no room behind them.
func (f *finder) prepareShort(keys [][]byte) (left []uint32) {
	all, n := f.sought[:len(keys)], 0
	for i, key := range keys {
		f.left[n] = uint32(i)
		if cap(key) < wordsSize {
			n++
			continue
		}
		n += int(uint(shortKeySize-len(key)) >> (bits.UintSize - 1))
		all[i] = seek(scan.LoadWords(key))
	}
	return f.left[:n]
}

func seek(w scan.Words) sought {
	return sought{mix(mix(w.A^wordSeeds[0], w.B^wordSeeds[1])^wordSeeds[2], w.C^wordSeeds[3]), w}
}

// differs is 0 if a key is short and the group's.
func (s *sought) differs(g *Group) uint64 { return s.words.Differ(scan.ReadWords(&g.key)) }

// A key of up to twice wordsSize is covered by its first and its last words, whatever its length.
func firstWords(key []byte) scan.Words { return scan.ReadWords((*[wordsSize]byte)(key)) }
func lastWords(key []byte) scan.Words  { return firstWords(key[len(key)-wordsSize:]) }

func hashLong(key []byte) uint64 {
	if len(key) > 2*wordsSize {
		return maphash.Bytes(seed, key)
	}
	first, last := firstWords(key), lastWords(key)
	hash := mix(first.A^wordSeeds[0], first.B^wordSeeds[1]) + uint64(len(key))
	return mix(mix(first.C^hash, last.A^wordSeeds[2])^last.B, last.C^wordSeeds[3])
}

func equalKeys(a, b []byte) bool {
	if len(a) != len(b) || len(a) < wordsSize || len(a) > 2*wordsSize {
		return string(a) == string(b)
	}
	return firstWords(a).Differ(firstWords(b))|lastWords(a).Differ(lastWords(b)) == 0
}

func mix(a, b uint64) uint64 {
	hi, lo := bits.Mul64(a, b)
	return hi ^ lo
}
