package amount

import (
	"encoding/binary"
	"slices"

	"hermes-tools/tallyseal/internal/blocked"
)

// A Column holds what was read from the cells of one column. Its memory is reused.
type Column struct {
	Values     []Int
	Currencies []Currency // Currencies has one for each value, or is empty if no cell names a currency.
	Empty      []int      // Empty lists the cells that hold no number. Their value is 0.
	Ambiguous  int        // Ambiguous is the first cell whose number is Ambiguous, or -1.
}

// ParseColumn reads cells into c. It stops at the first cell that is neither a number nor empty, and returns its
// index and the reason.
func (p *Parser) ParseColumn(cells [][]byte, c *Column) (done int, code blocked.Code) {
	*c = Column{slices.Grow(c.Values[:0], len(cells))[:len(cells)], c.Currencies[:0], c.Empty[:0], -1}
	var last Number
	for done < len(cells) {
		number, code := p.Parse(cells[done])
		switch {
		case code == blocked.EmptyAmount:
			c.Empty = append(c.Empty, done)
		case code != "":
			return done, code
		case number.Currency != 0:
			if len(c.Currencies) == 0 {
				c.Currencies = append(c.Currencies, make([]Currency, len(cells))...)
			}
			c.Currencies[done] = number.Currency
		}
		if code == "" {
			last = number
		}
		if number.Ambiguous && c.Ambiguous < 0 {
			c.Ambiguous = done
		}
		c.Values[done] = number.Value
		p.magnitude += number.Value.magnitude()
		done++
		// The next cells are probably written like the last number, and then Parse has nothing to learn from them.
		if places := int(last.places); places <= min(p.Decimals, 6) && !last.Ambiguous && last.Currency == 0 {
			unit := PowerOfTen(p.Decimals - places)
			n, largest := parseShort(cells[done:], c.Values[done:], p.Mark, places, unit)
			p.magnitude += float64(n) * float64(largest) * unit.magnitude()
			done += n
		}
	}
	return done, ""
}

// MayOverflow reports whether adding up all that the parsers have read in columns could overflow an Int.
func MayOverflow(parsers ...*Parser) bool {
	var magnitude float64
	for _, p := range parsers {
		magnitude += p.magnitude
	}
	return magnitude >= 0x1p126 // This leaves room for the difference of two such sums.
}

// parseShort is the fast path. It reads cells for as long as they have at most eight bytes, and consist of an optional
// minus and digits with the given number of decimal places. Each value is its digits times unit. It returns how many
// cells it has read, and an upper bound for their digits.
//
// Signs and lengths vary at random, so it reads a cell as one word and does not branch on them.
func parseShort(cells [][]byte, values []Int, mark byte, places int, unit Int) (done int, largest uint64) {
	const zeros, topBits = 0x3030303030303030, 0x8080808080808080
	// XOR with clearMark turns the mark into 0. Adding limits then sets the top bit of any byte that is out of place.
	clearMark, limits, upToMark := uint64(0), uint64(0x7676767676767676), uint64(0)
	if at := 8 * (7 - places); places > 0 {
		clearMark, limits, upToMark = uint64(mark^'0')<<at, limits|0x7f<<at, 1<<(at+8)-1
	}
	signedUnit := [2]Int{unit, unit.Neg()}
	values = values[:len(cells)]
	for i, cell := range cells {
		size := uint64(len(cell))
		if size-1 >= 8 || cap(cell) < 8 {
			return i, largest
		}
		// The cell goes to the end of the word, with a digit's value in each byte and 0 in place of a minus.
		word, minus := binary.LittleEndian.Uint64(cell[:8])^zeros, uint64(0)
		if byte(word) == '-'^'0' {
			word, minus = word&^0xff, 1
		}
		word = word<<(-size*8&63) ^ clearMark
		if size == minus || (word+limits|word)&topBits != 0 {
			return i, largest
		}
		n := eightDigits(word ^ (word^word<<8)&upToMark) // The digits before the mark move up to take its place.
		largest |= n
		values[i] = signedUnit[minus].Mul(int64(n))
	}
	return len(cells), largest
}

// eightDigits converts a word that has a digit's value in each byte. It joins pairs, then fours, then all eight.
func eightDigits(n uint64) uint64 {
	n = n * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	n = n * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
	return n * (10000<<32 + 1) >> 32
}
