package amount

import "encoding/binary"

// maxBareSize is short enough that a bare number fits an int64, and MaxDigits at any number of decimals.
const maxBareSize = MaxDigits - MaxDecimals

// parseBare is the fast path, for as long as cells are as programs write them: a minus or none, digits, and
// a number of decimal places that parse has allowed. It returns how many cells it has read.
func (p *Parser) parseBare(cells [][]byte, values []Int) (done int) {
	for previous := -1; ; done++ {
		if !p.usual.factors[0].IsZero() {
			n, largest := p.usual.parse(cells[done:], values[done:])
			p.Magnitude += float64(n) * float64(largest) * p.usual.size
			if done += n; n > 0 {
				previous = -1
			}
		}
		if done == len(cells) {
			return done
		}
		n, places, ok := p.parseLongBare(cells[done])
		if !ok || p.factors[places].IsZero() {
			return done
		}
		values[done] = p.factors[places].times(n)
		p.Magnitude += values[done].magnitude()
		if places == previous && places < 7 && p.usual.factors[0] != p.factors[places] { // It is the second in a row.
			p.usual = newShortForm(p.Mark, places, p.factors[places])
		}
		previous = places
	}
}

// A shortForm reads numbers of up to eight bytes that all have the same number of decimal places.
// Signs and lengths vary at random, so it reads a cell as one word and does not branch on them.
type shortForm struct {
	factors  [2]Int  // The second is for a number with a minus.
	size     float64 // It is the magnitude of the factors.
	mark     uint64  // It turns the mark into a zero.
	limits   uint64  // Adding it sets the top bit of any byte that is no digit or, in the mark's place, no zero.
	upToMark uint64
}

const zeros = 0x3030303030303030 // It is eight times '0'.

func newShortForm(mark byte, places int, factor Int) shortForm {
	f := shortForm{factors: [2]Int{factor, factor.Neg()}, size: factor.magnitude(), limits: 0x7676767676767676}
	if at := 8 * (7 - places); places > 0 {
		f.mark, f.limits, f.upToMark = uint64(mark^'0')<<at, f.limits|0x7f<<at, 1<<(at+8)-1
	}
	return f
}

// parse returns how many cells it has read, and a bound on their digits as a whole number.
func (f *shortForm) parse(cells [][]byte, values []Int) (done int, largest uint64) {
	values = values[:len(cells)]
	for i, cell := range cells {
		size := uint64(len(cell))
		if size-1 >= 8 || cap(cell) < 8 {
			return i, largest
		}
		// The cell goes to the end of the word, with a digit's value in each byte and nothing in place of a minus.
		word, minus := binary.LittleEndian.Uint64(cell[:8])^zeros, uint64(0)
		if byte(word) == '-'^'0' {
			word, minus = word&^0xff, 1
		}
		word = word<<(-size*8&63) ^ f.mark
		if size == minus || (word+f.limits|word)&0x8080808080808080 != 0 {
			return i, largest
		}
		n := eightDigits(word ^ (word^word<<8)&f.upToMark) // The digits before the mark move up to take its place.
		largest |= n
		values[i] = f.factors[minus].times(int64(n))
	}
	return len(cells), largest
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
