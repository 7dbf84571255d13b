package amount

import (
	"bytes"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"hermes-tools/tallyseal/internal/fault"
)

// Limits on a number, counted in minor units and with its leading zeros.
const (
	SourceDigits = 24
	ReportDigits = 37
	MaxDecimals  = 18
)

// A Parser reads the cells of one column.
type Parser struct {
	Digits   int  // SourceDigits or ReportDigits
	Decimals int  // places that make a minor unit
	Mark     byte // '.' or ','; with 0, only whole numbers without grouping or currency are read

	// Currency is the first one met. Any other is then a fault.
	Currency string
}

// ParseAll puts the cells' values, in minor units, into values. It stops after the cell that sets
// Currency, or at one with a fault, and returns the number done. Cells must be free of NUL bytes.
func (p *Parser) ParseAll(cells [][]byte, values []Int) (done int, code fault.Code) {
	hadCurrency := p.Currency != ""
	for {
		if done += p.parseBare(cells[done:], values[done:]); done == len(cells) {
			return done, ""
		}
		if values[done], code = p.parse(cells[done]); code != "" {
			return done, code
		}
		if done++; !hadCurrency && p.Currency != "" {
			return done, ""
		}
	}
}

// Parse is ParseAll for one cell.
func (p *Parser) Parse(cell []byte) (Int, fault.Code) {
	var value [1]Int
	_, code := p.ParseAll([][]byte{cell}, value[:])
	return value[0], code
}

func (p *Parser) parse(cell []byte) (Int, fault.Code) {
	before, body, after := cutBody(cell)
	negative, currency, ok := readAffixes(before, after)
	known := len(currency) == 0 || string(currency) == p.Currency
	switch {
	case !ok || !known && !isCurrency(currency) || len(body) == 0 && currency != nil && !negative:
		return Int{}, fault.NotANumber
	case len(body) == 0: // or the dash that accountants write for nothing
		return Int{}, fault.EmptyAmount
	}
	value, code := p.parseBody(body)
	switch {
	case code != "" && hasExponent(body):
		return Int{}, fault.Exponent
	case code != "":
		return Int{}, code
	case known:
	case p.Mark == 0:
		return Int{}, fault.AmountFormat
	case p.Currency != "":
		return Int{}, fault.MixedCurrency
	default:
		p.Currency = string(currency)
	}
	if negative {
		value = value.Neg()
	}
	return value, ""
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
	// ".50" and "5." hold their mark; "kr.50" and "5,-" do not.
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

func (p *Parser) parseBody(body []byte) (Int, fault.Code) {
	whole, fraction := body, []byte(nil)
	if mark := bytes.IndexByte(body, p.Mark); mark >= 0 {
		whole, fraction = body[:mark], body[mark+1:]
	}
	value, digits, code := p.parseWhole(whole)
	if code != "" {
		return Int{}, code
	}
	surplus := false
	for i, c := range fraction {
		switch {
		case isMark(c):
			return Int{}, fault.BadGrouping
		case !isDigit(c):
			return Int{}, fault.NotANumber
		case i < p.Decimals:
			value = value.appendDigit(c - '0')
		case c != '0':
			surplus = true
		}
	}
	for range p.Decimals - len(fraction) {
		value = value.appendDigit(0)
	}
	switch {
	case surplus:
		return Int{}, fault.SurplusDecimals
	case digits+p.Decimals > p.Digits:
		return Int{}, fault.NumberTooLong
	}
	return value, ""
}

// parseWhole reads digits that may be grouped: 1,234,567 or, as in India, 12,34,567.
func (p *Parser) parseWhole(text []byte) (value Int, digits int, code fault.Code) {
	var separator rune
	run, regular := 0, true
	for i := 0; i < len(text); {
		if isDigit(text[i]) {
			value = value.appendDigit(text[i] - '0')
			i, run, digits = i+1, run+1, digits+1
			continue
		}
		r, size := utf8.DecodeRune(text[i:])
		switch {
		case r != ',' && r != '.' && r != '\'' && r != '’' && !unicode.Is(unicode.Zs, r):
			return Int{}, 0, fault.NotANumber
		case separator == 0:
			regular = run >= 1 && run <= 3 && text[0] != '0'
		default:
			regular = regular && r == separator && (run == 2 || run == 3)
		}
		i, run, separator = i+size, 0, r
	}
	switch {
	case separator == 0:
	case p.Mark == 0:
		code = fault.AmountFormat
	case !regular || run != 3:
		code = fault.BadGrouping
	}
	return value, digits, code
}

func hasExponent(body []byte) bool {
	_, err := strconv.ParseFloat(strings.Replace(string(body), ",", ".", 1), 64)
	return err == nil && bytes.ContainsAny(body, "eE")
}

func isDigit(c byte) bool { return c-'0' <= 9 }
func isMark(c byte) bool  { return c == '.' || c == ',' }
