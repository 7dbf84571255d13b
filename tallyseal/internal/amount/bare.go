package amount

import "encoding/binary"

var powersOfTen = [...]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8}

// parseBare is a short cut for as long as cells are as programs write them: an optional minus,
// digits and all the places. Signs and lengths vary at random, so it does not branch on them.
func (p *Parser) parseBare(cells [][]byte, values []Int) (done int) {
	decimals := p.Decimals
	if uint(decimals) >= uint(len(powersOfTen)) {
		return 0
	}
	values = values[:len(cells)]
	for i, cell := range cells {
		if uint(len(cell)-1) >= 16 || cap(cell) < 24 {
			return i
		}
		text, start, end := (*[24]byte)(cell[:24]), 0, len(cell)
		if text[0] == '-' {
			start = 1
		}
		sign := -uint64(start)
		var n, invalid uint64
		if decimals > 0 {
			if end -= decimals + 1; end < 0 || text[end] != p.Mark {
				return i
			}
			n, invalid = eightDigits(text, end+1, decimals)
		}
		if over := end - start - 8; over > 0 {
			upper, bad := eightDigits(text, start, over)
			n, invalid, start = n+upper*1e8*powersOfTen[decimals], invalid|bad, start+over
		}
		lower, bad := eightDigits(text, start, end-start)
		if invalid|bad != 0 || end <= start {
			return i
		}
		values[i] = FromInt64(int64((n + lower*powersOfTen[decimals]) ^ sign - sign))
	}
	return len(cells)
}

// eightDigits converts up to eight digits at once; invalid is 0 if they were all digits.
func eightDigits(text *[24]byte, start, count int) (n, invalid uint64) {
	n = (binary.LittleEndian.Uint64(text[start&15:]) ^ 0x3030303030303030) << (uint(-8*count) & 63)
	invalid = (n + 0x7676767676767676 | n) & 0x8080808080808080
	n = n * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	n = n * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
	return n * (10000<<32 + 1) >> 32, invalid
}
