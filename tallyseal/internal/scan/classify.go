package scan

import "encoding/binary"

// A block describes 64 bytes, with one bit for each. Two masks tell three classes of byte apart, because a line
// break is in both of them.
type block struct {
	separators     uint64 // These are the delimiters and the line breaks.
	breaksOrQuotes uint64
}

// A stripe is as much text as each step of indexing takes at once. Separate short loops keep their values in registers.
type stripe [64 * stripeBlocks]byte

const stripeBlocks = 64

// classify fills in the first n blocks of a stripe. It reports whether they have only ASCII and no NUL, and whether
// they have a quote.
//
// Go has no vector instructions, so it uses bit slicing. The 64 bytes become eight bit planes, where plane k has bit k
// of every byte. Comparing all of the bytes with one character then takes a handful of operations. The delimiter d
// comes as planes too.
func classify(blocks *[stripeBlocks]block, text *stripe, n int, d *[7]uint64) (plain, hasQuote bool) {
	word, nonASCII, notNUL, anyQuotes := binary.LittleEndian, uint64(0), ^uint64(0), uint64(0)
	for i := range min(n, stripeBlocks) {
		in := (*[64]byte)(text[64*i:])
		p0, p1 := swapBits(word.Uint64(in[0:]), word.Uint64(in[8:]), 1, 0x5555555555555555)
		p2, p3 := swapBits(word.Uint64(in[16:]), word.Uint64(in[24:]), 1, 0x5555555555555555)
		p4, p5 := swapBits(word.Uint64(in[32:]), word.Uint64(in[40:]), 1, 0x5555555555555555)
		p6, p7 := swapBits(word.Uint64(in[48:]), word.Uint64(in[56:]), 1, 0x5555555555555555)
		p0, p2 = swapBits(p0, p2, 2, 0x3333333333333333)
		p1, p3 = swapBits(p1, p3, 2, 0x3333333333333333)
		p4, p6 = swapBits(p4, p6, 2, 0x3333333333333333)
		p5, p7 = swapBits(p5, p7, 2, 0x3333333333333333)
		p0, p4 = swapBits(p0, p4, 4, 0x0f0f0f0f0f0f0f0f)
		p1, p5 = swapBits(p1, p5, 4, 0x0f0f0f0f0f0f0f0f)
		p2, p6 = swapBits(p2, p6, 4, 0x0f0f0f0f0f0f0f0f)
		p3, p7 = swapBits(p3, p7, 4, 0x0f0f0f0f0f0f0f0f)

		high := p7 | p6 | p4
		breaks := p3 & (p0 ^ p1) &^ (p0 ^ p2 | p5 | high) // LF is 00001010 and CR is 00001101.
		others := p0 | p2 | p3 | high
		quotes := p5 & p1 &^ others // A quote is 00100010.
		nonASCII, notNUL, anyQuotes = nonASCII|p7, notNUL&(others|p1|p5), anyQuotes|quotes

		b := &blocks[i]
		b.breaksOrQuotes = transpose(quotes | breaks)
		delimiters := ^((p0 ^ d[0]) | (p1 ^ d[1]) | (p2 ^ d[2]) | (p3 ^ d[3]) |
			(p4 ^ d[4]) | (p5 ^ d[5]) | (p6 ^ d[6]) | p7)
		b.separators = transpose(delimiters | breaks)
	}
	return nonASCII == 0 && notNUL == ^uint64(0), anyQuotes != 0
}

// bitPlanes returns the planes of a block in which every byte is c, which has to be ASCII.
func bitPlanes(c byte) *[7]uint64 {
	var p [7]uint64
	for bit := range p {
		p[bit] = -uint64(c >> bit & 1)
	}
	return &p
}

// swapBits trades the bits of b under mask for those of a that lie shift places higher.
func swapBits(a, b uint64, shift uint, mask uint64) (uint64, uint64) {
	t := (a>>shift ^ b) & mask
	return a ^ t<<shift, b ^ t
}

// transpose flips an 8×8 bit matrix, which puts the bits of a plane in the order of the bytes.
func transpose(m uint64) uint64 {
	t := (m ^ m>>7) & 0x00aa00aa00aa00aa
	m ^= t ^ t<<7
	t = (m ^ m>>14) & 0x0000cccc0000cccc
	m ^= t ^ t<<14
	t = (m ^ m>>28) & 0x00000000f0f0f0f0
	return m ^ t ^ t<<28
}
