package scan

import "encoding/binary"

// PackedSize is the size of a Packed in bytes. Only a shorter cell can be packed.
const PackedSize = 24

// A Packed is a short cell as three words: its bytes, then zeros, and its length plus one in the last byte.
// Unlike a string, it is hashed and compared with no call and no branch on the length.
type Packed struct{ A, B, C uint64 }

// packMasks[n] keeps the first n bytes of a Packed.
var packMasks = func() (masks [32]Packed) {
	var kept [PackedSize]byte
	for n := range kept {
		masks[n], kept[n] = Load(&kept), 0xff
	}
	return masks
}()

// Load returns bytes as three words, unchanged.
func Load(b *[PackedSize]byte) Packed {
	word := binary.LittleEndian
	return Packed{word.Uint64(b[:]), word.Uint64(b[8:]), word.Uint64(b[16:])}
}

// Pack packs a cell whose capacity is at least PackedSize, as that of nearly every cell in a Batch is.
// If the cell is too long, the result means nothing.
func Pack(cell []byte) Packed {
	p, mask := Load((*[PackedSize]byte)(cell[:PackedSize])), &packMasks[len(cell)&31]
	return Packed{p.A & mask.A, p.B & mask.B, p.C&mask.C | uint64(len(cell)+1)<<56}
}

// Diff returns 0 if p and q are equal. Unlike ==, it does not branch.
func (p Packed) Diff(q Packed) uint64 { return (p.A ^ q.A) | (p.B ^ q.B) | (p.C ^ q.C) }
