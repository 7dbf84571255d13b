package scan

import "encoding/binary"

// WordsSize is the size of Words. They can hold a cell that is shorter.
const WordsSize = 24

// Words are a short cell's bytes, then zeros, and its length plus one in the last byte.
// Hashing and comparing them takes no call, and no branch on the length.
type Words struct{ A, B, C uint64 }

// wordMasks[n] keeps the first n bytes of Words.
var wordMasks = func() (masks [32]Words) {
	for n := range WordsSize {
		var kept [WordsSize]byte
		for i := range n {
			kept[i] = 0xff
		}
		masks[n] = ReadWords(&kept)
	}
	return masks
}()

// ReadWords returns bytes as they are.
func ReadWords(b *[WordsSize]byte) Words {
	return Words{
		binary.LittleEndian.Uint64(b[:]), binary.LittleEndian.Uint64(b[8:]), binary.LittleEndian.Uint64(b[16:]),
	}
}

// LoadWords needs a cell with a capacity of WordsSize or more, which nearly all in a Batch have.
// For a cell that is too long, the result means nothing.
func LoadWords(cell []byte) Words {
	w, mask := ReadWords((*[WordsSize]byte)(cell[:WordsSize])), &wordMasks[len(cell)&31]
	return Words{w.A & mask.A, w.B & mask.B, w.C&mask.C | uint64(len(cell)+1)<<56}
}

// ToWords is LoadWords for a short cell of any capacity.
func ToWords(cell []byte) Words {
	var padded [WordsSize]byte
	return LoadWords(padded[:copy(padded[:], cell)])
}

// Slot returns a place for w in a cache of 256 entries.
func (w Words) Slot() uint8 { return uint8((w.A + 3*w.B + 5*w.C) * 0x9e3779b97f4a7c15 >> 56) }

// Differ returns 0 if w and v are equal. Unlike ==, it does not branch.
func (w Words) Differ(v Words) uint64 { return (w.A ^ v.A) | (w.B ^ v.B) | (w.C ^ v.C) }
