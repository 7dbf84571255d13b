package amount

import "encoding/binary"

const zeros = 0x3030303030303030 // eight times '0'

// parseBare is a short cut for as long as cells are as programs write them: an optional minus,
// digits and all the places, in 16 bytes. Signs and lengths vary at random, so it does not branch on them.
func (p *Parser) parseBare(cells [][]byte, values []Int) (done int) {
	values = values[:len(cells)]
	for i, cell := range cells {
		size := uint(len(cell))
		if size-1 >= 16 || cap(cell) < 16 {
			return i
		}
		// The cell goes to the end of two words, a digit to a byte, with a zero for the minus.
		lower, minus := binary.LittleEndian.Uint64(cell[:8])^zeros, uint64(0)
		if byte(lower) == '-'^'0' {
			minus = 1
		}
		lower, upper := (lower-minus*('-'^'0'))<<(-size*8&63), uint64(0)
		if size > 8 {
			lower, upper = binary.LittleEndian.Uint64(cell[size-8:size])^zeros, lower
		}
		if places := uint(p.Decimals); places > 0 {
			if places >= size || cell[size-1-places] != p.Mark {
				return i
			}
			lower, upper = closeUp(lower, upper>>56, places), closeUp(upper, 0, max(places, 8)-8)
		}
		if !allDigits(lower) || uint64(size) == minus {
			return i
		}
		n := eightDigits(lower)
		if upper != 0 {
			if !allDigits(upper) {
				return i
			}
			n += eightDigits(upper) * 1e8
		}
		values[i] = FromInt64(int64((n ^ -minus) + minus))
	}
	return len(cells)
}

// closeUp drops the byte before the last kept ones of a word, and lets another in at its start.
func closeUp(word, first uint64, kept uint) uint64 {
	moved := ^uint64(0) >> (8 * kept)
	return word&^moved | (word<<8|first)&moved
}

func allDigits(n uint64) bool { return (n+0x7676767676767676|n)&0x8080808080808080 == 0 }

// eightDigits converts a word that has a digit's value in each byte.
func eightDigits(n uint64) uint64 {
	n = n * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	n = n * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
	return n * (10000<<32 + 1) >> 32
}
