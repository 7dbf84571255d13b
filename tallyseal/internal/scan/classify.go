package scan

import "encoding/binary"

// Indexing goes over a stripe of this many blocks step by step, as short loops keep their values in registers.
const stripeBlocks = 64

// classes say which kinds of byte a text has.
type classes struct{ nonASCII, nul, quote bool }

// classify fills in the first n blocks of a stripe. It slices each 64 bytes into eight planes, each
// with one bit of all 64, so that comparing them all with a character takes a handful of ANDs.
// The delimiter comes as planes too.
func classify(blocks *[stripeBlocks]block, text *[64 * stripeBlocks]byte, n int, d *[7]uint64) (found classes) {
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

		// Two masks tell the three classes apart, which saves putting a third in order.
		b := &blocks[i]
		b.breaksOrQuotes = transpose(quotes | breaks)
		delimiters := ^((p0 ^ d[0]) | (p1 ^ d[1]) | (p2 ^ d[2]) | (p3 ^ d[3]) |
			(p4 ^ d[4]) | (p5 ^ d[5]) | (p6 ^ d[6]) | p7)
		b.separators = transpose(delimiters | breaks)
	}
	return classes{nonASCII != 0, notNUL != ^uint64(0), anyQuotes != 0}
}

// planes returns those of a block that is all c, which has to be ASCII.
func planes(c byte) *[7]uint64 {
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
