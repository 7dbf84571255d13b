package amount

import (
	"bytes"
	"slices"
	"strconv"
	"unicode"
	"unicode/utf8"

	"hermes-tools/tallyseal/internal/fault"
)

const (
	// MaxDigits limits a number as it is counted in units, with its leading zeros.
	MaxDigits = 37
	// MaxDecimals is the most decimal places that a unit can stand for.
	MaxDecimals = 20
	// MaxMagnitude is the Parser.Magnitude up to which values can be added, in any order, with no overflow.
	MaxMagnitude = 0x1p126
)

// A Parser reads numbers as whole numbers of a unit. Cells must be free of NUL bytes.
type Parser struct {
	Decimals int  // With 2, the unit is a hundredth.
	Mark     byte // The decimal mark is '.' or ','. With 0, only plain whole numbers are read.
	Plain    bool // Plain refuses digit grouping and currencies.

	// MarkAssumed is cleared by the first number that could not be read with the other mark.
	MarkAssumed bool
	// Places is the most decimal places that a number has had.
	Places int
	// Magnitude is at least the sum of all the values from ParseAll, without their signs.
	Magnitude float64

	// factors turn the digits of a number with so many places into units. An entry stays zero, which keeps such
	// numbers off the fast path, until parse has read one and has nothing more to learn from them.
	factors    [MaxDecimals + 1]Int
	usual      shortForm
	currencies map[string]bool // It holds the words that are known to be currencies.
}

// A Column holds what was read from a run of cells. Its memory is reused.
type Column struct {
	Values []Int
	// Currencies has one for each value, or is empty if no cell names one.
	Currencies []Currency
	// Empty lists the cells that hold no number. Their value is 0.
	Empty []int
	// Ambiguous is the first cell that the other mark would read differently while MarkAssumed is set, or -1.
	Ambiguous int
}

// A Number is what one cell holds.
type Number struct {
	Value     Int
	Currency  Currency
	ambiguous bool
}

// ParseAll reads cells into a column. It stops at the first cell with a fault, and returns its index.
func (p *Parser) ParseAll(cells [][]byte, c *Column) (done int, code fault.Code) {
	*c = Column{slices.Grow(c.Values[:0], len(cells))[:len(cells)], c.Currencies[:0], c.Empty[:0], -1}
	for ; ; done++ {
		if done += p.parseBare(cells[done:], c.Values[done:]); done == len(cells) {
			return done, ""
		}
		number, code := p.parse(cells[done])
		c.Values[done] = number.Value
		switch {
		case code == fault.EmptyAmount:
			c.Empty = append(c.Empty, done)
		case code != "":
			return done, code
		case number.Currency != 0:
			if len(c.Currencies) == 0 {
				c.Currencies = append(c.Currencies, make([]Currency, len(cells))...)
			}
			c.Currencies[done] = number.Currency
		}
		if number.ambiguous && c.Ambiguous < 0 {
			c.Ambiguous = done
		}
	}
}

// Parse reads one cell.
func (p *Parser) Parse(cell []byte) (Number, fault.Code) {
	if n, places, ok := p.parseLongBare(cell); ok && !p.factors[places].IsZero() {
		return Number{Value: p.factors[places].times(n)}, ""
	}
	return p.parse(cell)
}

// IsNumber reports whether a cell is a number with either decimal mark.
func IsNumber(cell []byte) bool {
	return slices.ContainsFunc([]byte(".,"), func(mark byte) bool {
		_, code := (&Parser{Decimals: MaxDecimals, Mark: mark}).parse(cell)
		return code == "" || code == fault.NumberTooLong || code == fault.SurplusDecimals || code == fault.Exponent
	})
}

func (p *Parser) parse(cell []byte) (Number, fault.Code) {
	if len(cell) == 0 || string(cell) == "--" || string(cell) == "NULL" {
		return Number{}, fault.EmptyAmount
	}
	before, body, after := cutBody(cell)
	negative, currency, ok := readAffixes(before, after)
	switch {
	case !ok || currency != nil && (!p.isCurrency(currency) || len(body) == 0 && !negative):
		return Number{}, fault.NotANumber
	case len(body) == 0: // Accountants write a dash for nothing.
		return Number{}, fault.EmptyAmount
	}
	number, code := p.parseBody(body)
	switch {
	case code != "":
		return Number{}, code
	case currency != nil && (p.Mark == 0 || p.Plain):
		return Number{}, fault.AmountFormat
	case negative:
		number.Value = number.Value.Neg()
	}
	if !number.Value.IsZero() { // Zero is the same in every currency.
		number.Currency = CurrencyOf(currency)
	}
	return number, ""
}

// cutBody splits a cell around its digits and whatever stands between them.
func cutBody(cell []byte) (before, body, after []byte) {
	start, end := 0, len(cell)
	for start < end && !isDigit(cell[start]) {
		start++
	}
	for start < end && !isDigit(cell[end-1]) {
		end--
	}
	if start == end {
		return cell, nil, nil
	}
	// The mark belongs to the number in ".50" and "5.", but not in "kr.50" and "5,-".
	if start > 0 && isMark(cell[start-1]) {
		if r, _ := utf8.DecodeLastRune(cell[:start-1]); !unicode.IsLetter(r) {
			start--
		}
	}
	if end == len(cell)-1 && isMark(cell[end]) {
		end++
	}
	return cell[:start], cell[start:end], cell[end:]
}

func (p *Parser) parseBody(body []byte) (Number, fault.Code) {
	whole, exponent, code := cutExponent(body)
	if code != "" {
		return Number{}, code
	}
	var fraction []byte
	if mark := bytes.IndexByte(whole, p.Mark); mark >= 0 {
		whole, fraction = whole[:mark], whole[mark+1:]
	}
	var room [2 * MaxDigits]byte
	digits, code := p.appendWhole(room[:0], whole)
	if code != "" {
		return Number{}, code
	}
	for _, c := range fraction {
		if isMark(c) {
			return Number{}, fault.BadGrouping
		} else if !isDigit(c) {
			return Number{}, fault.NotANumber
		}
	}
	places := len(fraction) - exponent
	if places > 0 && p.Mark == 0 {
		return Number{}, fault.AmountFormat
	}
	p.Places = max(p.Places, places)
	value, code := toUnits(append(digits, fraction...), p.Decimals-places)
	if code == fault.SurplusDecimals && p.Plain && p.Decimals == 0 { // No setting could make it a whole number.
		return Number{}, fault.AmountFormat
	} else if code != "" {
		return Number{}, code
	}
	number := Number{Value: value}
	p.Magnitude += value.magnitude()
	if p.MarkAssumed && bytes.ContainsAny(body, ".,") {
		number.ambiguous = isAmbiguous(body)
		p.MarkAssumed = number.ambiguous
	}
	if places <= p.Decimals && !number.ambiguous && (!p.MarkAssumed || places == 0) && p.factors[places].IsZero() {
		p.factors[places] = PowerOfTen(p.Decimals - places)
	}
	return number, ""
}

// cutExponent takes a negative exponent off a number. A positive one is a fault, because spreadsheets
// write it when they have dropped digits.
func cutExponent(body []byte) (rest []byte, exponent int, code fault.Code) {
	at := slices.IndexFunc(body, func(c byte) bool { return c == 'e' || c == 'E' })
	if at < 0 {
		return body, 0, ""
	}
	n, err := strconv.ParseInt(string(body[at+1:]), 10, 16)
	switch {
	case err != nil:
		return nil, 0, fault.NotANumber
	case n > 0:
		return nil, 0, fault.Exponent
	}
	return body[:at], int(n), ""
}

// appendWhole appends digits that may be grouped, as in 1,234,567 or India's 12,34,567.
func (p *Parser) appendWhole(digits, text []byte) ([]byte, fault.Code) {
	var separator rune
	run, regular := 0, true
	for i := 0; i < len(text); {
		if isDigit(text[i]) {
			digits, i, run = append(digits, text[i]), i+1, run+1
			continue
		}
		r, size := utf8.DecodeRune(text[i:])
		switch {
		case r != ',' && r != '.' && r != '\'' && r != '’' && !unicode.Is(unicode.Zs, r):
			return nil, fault.NotANumber
		case separator == 0:
			regular = run >= 1 && run <= 3 && text[0] != '0'
		default:
			regular = regular && r == separator && (run == 2 || run == 3)
		}
		i, run, separator = i+size, 0, r
	}
	switch {
	case separator == 0:
	case p.Mark == 0 || p.Plain:
		return nil, fault.AmountFormat
	case !regular || run != 3:
		return nil, fault.BadGrouping
	}
	return digits, ""
}

// toUnits returns the digits times 10 to the power shift, which has to be a whole number.
func toUnits(digits []byte, shift int) (value Int, code fault.Code) {
	kept := max(0, len(digits)+min(shift, 0))
	switch {
	case slices.ContainsFunc(digits[kept:], func(c byte) bool { return c != '0' }):
		return Int{}, fault.SurplusDecimals
	case len(digits)+shift > MaxDigits:
		return Int{}, fault.NumberTooLong
	}
	for _, c := range digits[:kept] {
		value = value.times(10).Add(FromInt64(int64(c - '0')))
	}
	return value.shift(shift), ""
}

// isAmbiguous reports whether a number's only point or comma could as well be a decimal mark as group thousands.
func isAmbiguous(body []byte) bool {
	at := len(body) - 4
	isOther := func(c byte) bool { return !isDigit(c) }
	return at >= 1 && at <= 3 && body[0] != '0' && isMark(body[at]) &&
		!slices.ContainsFunc(body[:at], isOther) && !slices.ContainsFunc(body[at+1:], isOther)
}

func isDigit(c byte) bool { return c-'0' <= 9 }
func isMark(c byte) bool  { return c == '.' || c == ',' }
