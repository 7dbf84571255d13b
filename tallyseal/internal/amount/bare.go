package amount

import (
	"encoding/binary"
	"math/bits"
)

// maxBareSize is short enough that a bare number fits an int64, and MaxDigits at any number of decimals.
const maxBareSize = MaxDigits - MaxDecimals

// parseBare is the fast path, for as long as cells are as programs write them: a minus or none, digits, and
// a number of decimal places that parse has allowed. It returns how many cells it has read.
//
// Signs and lengths vary at random, so a cell of up to eight bytes is read as one word with no branch on them.
func (p *Parser) parseBare(cells [][]byte, values []Int) (done int) {
	const zeros, ones = 0x3030303030303030, 0x0101010101010101
	values, mark := values[:len(cells)], uint64(p.Mark^'0')*ones
	for i, cell := range cells {
		size := uint(len(cell))
		if size-1 >= 8 || cap(cell) < 8 {
			n, places, ok := p.parseLongBare(cell)
			if !ok || p.factors[places].IsZero() {
				return i
			}
			values[i] = p.factors[places].times(n)
			continue
		}
		// The cell goes to the end of the word, with a digit's value in each byte and a zero for the minus.
		word, minus := binary.LittleEndian.Uint64(cell[:8])^zeros, uint64(0)
		if byte(word) == '-'^'0' {
			minus = 1
		}
		word = (word - minus*('-'^'0')) << (-size * 8 & 63)

		// The last byte that is no digit has to be the mark. The digits before it move up to take its place.
		other := (word + 0x76*ones | word) >> 7 & ones
		upToMark := other<<8 - min(other, 1)
		places := uint(bits.LeadingZeros64(other)) / 8 % 8
		factor := p.factors[places]
		if other&(other-1)|(word^mark)&(other*0xff)|other>>56 != 0 || uint64(size) == minus || factor.IsZero() {
			return i
		}
		n := eightDigits(word&^upToMark | word<<8&upToMark)
		values[i] = factor.times(int64((n ^ -minus) + minus))
	}
	return len(cells)
}

func (p *Parser) parseLongBare(cell []byte) (n int64, places int, ok bool) {
	if len(cell) == 0 || len(cell) > maxBareSize || !isDigit(cell[len(cell)-1]) {
		return 0, 0, false
	}
	sign := int64(1)
	if cell[0] == '-' {
		sign, cell = -1, cell[1:]
	}
	for i, c := range cell {
		switch {
		case isDigit(c):
			n = 10*n + int64(c-'0')
		case c == p.Mark && places == 0:
			places = len(cell) - 1 - i
		default:
			return 0, 0, false
		}
	}
	return sign * n, places, true
}

// eightDigits converts a word that has a digit's value in each byte.
func eightDigits(n uint64) uint64 {
	n = n * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	n = n * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
	return n * (10000<<32 + 1) >> 32
}
