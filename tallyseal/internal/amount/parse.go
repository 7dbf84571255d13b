package amount

import (
	"bytes"
	"slices"
	"strconv"
	"unicode"
	"unicode/utf8"

	"hermes-tools/tallyseal/internal/blocked"
)

const (
	// MaxDigits limits a number as it is counted in units, including its leading zeros.
	MaxDigits = 37
	// MaxDecimals is the most decimal places that a unit can stand for.
	MaxDecimals = 20
)

// A Parser reads numbers as whole numbers of a unit. Cells must be free of NUL bytes.
type Parser struct {
	Decimals int  // Decimals gives the unit. With 2, it is a hundredth.
	Mark     byte // Mark is the decimal mark, '.' or ','. With 0, only plain whole numbers are read.
	Plain    bool // Plain refuses digit grouping and currencies.

	MarkConfirmed bool // MarkConfirmed is set by the first number that the other mark could not have read.
	MaxPlaces     int  // MaxPlaces is the most decimal places that a number has had.

	magnitude    float64 // It is at least the sum, without signs, of the values that ParseColumn has read.
	lastCurrency string  // It saves looking up the same currency for every cell.
}

// A Number is what one cell holds.
type Number struct {
	Value    Int
	Currency Currency
	// Ambiguous is true of a number such as 1.000, for as long as no other has confirmed the mark.
	Ambiguous bool

	places int32
}

// IsNumber reports whether a cell is a number with either decimal mark, even one that is past a limit.
func IsNumber(cell []byte) bool {
	return slices.ContainsFunc([]byte(".,"), func(mark byte) bool {
		_, code := (&Parser{Decimals: MaxDecimals, Mark: mark}).Parse(cell)
		pastLimit := code == blocked.NumberTooLong || code == blocked.SurplusDecimals || code == blocked.Exponent
		return code == "" || pastLimit
	})
}

// Parse reads one cell.
func (p *Parser) Parse(cell []byte) (Number, blocked.Code) {
	if value, places, ok := p.parseSimple(cell); ok {
		return Number{Value: value, places: places}, ""
	}
	return p.parseFormatted(cell)
}

// parseSimple reads a number as programs write it: an optional minus, and digits with at most one decimal mark.
// It is several times as fast as parseFormatted, which gives the same result.
func (p *Parser) parseSimple(cell []byte) (_ Int, _ int32, ok bool) {
	const maxSize = MaxDigits - MaxDecimals // So many digits fit an int64, and are within the limit for any unit.
	if len(cell) == 0 || len(cell) > maxSize || !isDigit(cell[len(cell)-1]) {
		return Int{}, 0, false
	}
	digits, sign, places := int64(0), int64(1), 0
	if cell[0] == '-' {
		sign, cell = -1, cell[1:]
	}
	for i, c := range cell {
		switch {
		case isDigit(c):
			digits = 10*digits + int64(c-'0')
		case c == p.Mark && places == 0:
			places = len(cell) - 1 - i
		default:
			return Int{}, 0, false
		}
	}
	if places > p.Decimals || places > 0 && !p.MarkConfirmed {
		return Int{}, 0, false
	}
	p.MaxPlaces = max(p.MaxPlaces, places)
	return PowerOfTen(p.Decimals - places).Mul(sign * digits), int32(places), true
}

// parseFormatted reads a number as it is written for people.
func (p *Parser) parseFormatted(cell []byte) (Number, blocked.Code) {
	switch string(cell) {
	case "", "--", "NULL", "N/A", "n/a":
		return Number{}, blocked.EmptyAmount
	}
	prefix, body, suffix := cutBody(cell)
	negative, currency, ok := parseSignAndCurrency(prefix, suffix)
	switch {
	case !ok || currency != nil && (!p.isCurrency(currency) || len(body) == 0 && !negative):
		return Number{}, blocked.NotANumber
	case len(body) == 0: // Accountants write "-" or "$ -" for nothing.
		return Number{}, blocked.EmptyAmount
	}
	number, code := p.parseBody(body)
	switch {
	case code != "":
		return Number{}, code
	case currency != nil && (p.Mark == 0 || p.Plain):
		return Number{}, blocked.AmountFormat
	case negative:
		number.Value = number.Value.Neg()
	}
	if !number.Value.IsZero() { // Zero is the same in every currency.
		number.Currency = CurrencyOf(currency)
	}
	return number, ""
}

// cutBody splits a cell around its body, which runs from the first digit to the last.
func cutBody(cell []byte) (prefix, body, suffix []byte) {
	start, end := slices.IndexFunc(cell, isDigit), len(cell)
	if start < 0 {
		return cell, nil, nil
	}
	for !isDigit(cell[end-1]) {
		end--
	}
	// The mark belongs to the body in ".50" and "5.", but not in "kr.50" and "5,-".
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

func (p *Parser) parseBody(body []byte) (Number, blocked.Code) {
	if value, places, ok := p.parseSimple(body); ok {
		return Number{Value: value, places: places}, ""
	}
	whole, exponent, code := cutExponent(body)
	if code != "" {
		return Number{}, code
	}
	var fraction []byte
	if mark := slices.Index(whole, p.Mark); mark >= 0 {
		whole, fraction = whole[:mark], whole[mark+1:]
	}
	digits, code := p.appendWhole(make([]byte, 0, 2*MaxDigits), whole)
	if code != "" {
		return Number{}, code
	}
	if i := slices.IndexFunc(fraction, isNotDigit); i >= 0 {
		if isMark(fraction[i]) {
			return Number{}, blocked.BadGrouping
		}
		return Number{}, blocked.NotANumber
	}
	places := len(fraction) - exponent
	if places > 0 && p.Mark == 0 {
		return Number{}, blocked.AmountFormat
	}
	p.MaxPlaces = max(p.MaxPlaces, places)
	value, code := toUnits(append(digits, fraction...), p.Decimals-places)
	if code == blocked.SurplusDecimals && p.Plain && p.Decimals == 0 {
		code = blocked.AmountFormat // A whole number is wanted, and no setting can change that.
	}
	if code != "" {
		return Number{}, code
	}
	number := Number{Value: value, places: int32(places)}
	if !p.MarkConfirmed && bytes.ContainsAny(body, ".,") {
		number.Ambiguous = isAmbiguous(body)
		p.MarkConfirmed = !number.Ambiguous
	}
	return number, ""
}

// cutExponent takes a negative exponent off a number. A positive one is an error, because spreadsheets write it when
// they have dropped digits.
func cutExponent(body []byte) (rest []byte, exponent int, code blocked.Code) {
	at := slices.IndexFunc(body, func(c byte) bool { return c == 'e' || c == 'E' })
	if at < 0 {
		return body, 0, ""
	}
	n, err := strconv.ParseInt(string(body[at+1:]), 10, 16)
	switch {
	case err != nil:
		return nil, 0, blocked.NotANumber
	case n > 0:
		return nil, 0, blocked.Exponent
	}
	return body[:at], int(n), ""
}

// appendWhole appends the digits before the mark. They may be grouped, as in 1,234,567 or India's 12,34,567.
func (p *Parser) appendWhole(digits, text []byte) ([]byte, blocked.Code) {
	var separator rune
	group, regular := 0, true // The group is the number of digits since the last separator.
	for _, r := range string(text) {
		switch {
		case '0' <= r && r <= '9':
			digits, group = append(digits, byte(r)), group+1
			continue
		case r != ',' && r != '.' && r != '\'' && r != '’' && !unicode.Is(unicode.Zs, r):
			return nil, blocked.NotANumber
		case separator == 0:
			regular = group >= 1 && group <= 3 && text[0] != '0'
		default:
			regular = regular && r == separator && (group == 2 || group == 3)
		}
		group, separator = 0, r
	}
	switch {
	case separator == 0:
	case p.Mark == 0 || p.Plain:
		return nil, blocked.AmountFormat
	case !regular || group != 3:
		return nil, blocked.BadGrouping
	}
	return digits, ""
}

// toUnits returns the digits times 10 to the power shift, which has to be a whole number.
func toUnits(digits []byte, shift int) (value Int, code blocked.Code) {
	kept := max(0, len(digits)+min(shift, 0))
	switch {
	case slices.ContainsFunc(digits[kept:], func(c byte) bool { return c != '0' }):
		return Int{}, blocked.SurplusDecimals
	case len(digits)+shift > MaxDigits:
		return Int{}, blocked.NumberTooLong
	}
	for i, c := range digits[:kept] {
		value = value.Add(PowerOfTen(len(digits) + shift - 1 - i).Mul(int64(c - '0')))
	}
	return value, ""
}

// isAmbiguous reports whether a number's only point or comma could be a decimal mark or could group thousands.
func isAmbiguous(body []byte) bool {
	at := len(body) - len(".000")
	return at >= 1 && at <= 3 && body[0] != '0' && isMark(body[at]) &&
		!slices.ContainsFunc(body[:at], isNotDigit) && !slices.ContainsFunc(body[at+1:], isNotDigit)
}

func isDigit(c byte) bool    { return c-'0' <= 9 }
func isNotDigit(c byte) bool { return !isDigit(c) }
func isMark(c byte) bool     { return c == '.' || c == ',' }
