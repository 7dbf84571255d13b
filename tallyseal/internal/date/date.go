// Package date reads the dates of a CSV file as they are written, and makes keys of them.
package date

import (
	"bytes"
	"encoding/binary"
	"time"

	"hermes-tools/tallyseal/internal/fault"
)

// The orders of a date that has neither its year first nor a month's name.
const (
	DayFirst   = "dmy"
	MonthFirst = "mdy"
)

// A Period is a year, a month or a day. Its value is the length of its key, as in 2026, 2026-03 and 2026-03-31.
type Period int

// The periods by which records can be grouped.
const (
	Year  Period = 4
	Month Period = 7
	Day   Period = 10
)

// Periods are the periods by the names that they have in group_by and in a report's header.
var Periods = map[string]Period{"year": Year, "month": Month, "day": Day}

// A Parser reads dates. It ignores a weekday before the date, and a time and a zone after it.
type Parser struct {
	Order string // DayFirst, MonthFirst, or empty if it is not known

	// Ambiguous is set by a date that the other order would read as another day, and Confirmed by one that it
	// could not read at all.
	Ambiguous, Confirmed bool
}

// Keys replaces each cell with the key of its period, which it may keep in text. An empty cell gives an empty key.
// It stops at the first cell with a fault, and returns its index.
func (p *Parser) Keys(cells [][]byte, period Period, text *[]byte) (done int, code fault.Code) {
	*text = (*text)[:0]
	for i, cell := range cells {
		if isISO(cell) {
			cells[i] = cell[:period]
			continue
		}
		if cell = bytes.TrimSpace(cell); len(cell) == 0 {
			cells[i] = cell
			continue
		}
		d, code := p.parse(cell)
		if code == "" && d.day == 0 && period == Day {
			code = fault.NotADate
		}
		if code != "" {
			return i, code
		}
		start := len(*text)
		*text = d.appendISO(*text)
		cells[i] = (*text)[start:][:period]
	}
	return len(cells), ""
}

// IsDate reports whether a cell begins with a day's date, in either order.
func IsDate(cell []byte) bool {
	if isISO(cell) {
		return true
	}
	d, code := new(Parser).parse(bytes.TrimSpace(cell))
	return code == "" && d.day > 0 || code == fault.DateOrder
}

// A date has day 0 if only its year and month are written.
type date struct{ year, month, day int }

func (d date) valid() bool {
	return d.year >= 1000 && d.year <= 9999 && d.month >= 1 && d.month <= 12 && d.day >= 1 &&
		(d.day <= 28 || d.day <= time.Date(d.year, time.Month(d.month+1), 0, 0, 0, 0, 0, time.UTC).Day())
}

func (d date) appendISO(to []byte) []byte {
	digit := func(n int) byte { return '0' + byte(n%10) }
	return append(to, digit(d.year/1000), digit(d.year/100), digit(d.year/10), digit(d.year),
		'-', digit(d.month/10), digit(d.month), '-', digit(d.day/10), digit(d.day))
}

func (p *Parser) parse(cell []byte) (date, fault.Code) {
	a, rest := nextPart(cell)
	if a.digits == 0 && a.value == 0 {
		if !isWeekday(a.word) {
			return date{}, fault.NotADate
		}
		a, rest = nextPart(rest)
	}
	if a.digits == 8 || a.digits == 12 || a.digits == 14 { // These are 20260203, with or without a time.
		for range a.digits - 8 {
			a.value /= 10
		}
		if century := a.value / 1e6; century != 19 && century != 20 || len(rest) > 0 && rest[0] == '.' {
			return date{}, fault.NotADate
		}
		return checked(date{a.value / 1e4, a.value / 100 % 100, a.value % 100})
	}
	b, rest := nextPart(rest)
	c, _ := nextPart(rest)
	switch {
	case len(rest) == 0 || string(rest) == "月":
		return parseMonth(a, b)
	case a.digits == 4 && b.digits <= 2 && c.isDay():
		return checked(date{a.value, b.value, c.value})
	case a.isDay() && b.digits == 0:
		return checked(date{c.year(), b.value, a.value})
	case a.digits == 0 && b.isDay():
		return checked(date{c.year(), a.value, b.value})
	case a.isDay() && b.isDay():
		return p.parseOrdered(a.value, b.value, c.year())
	}
	return date{}, fault.NotADate
}

// parseMonth reads 2026-03, 03/2026 and March 2026.
func parseMonth(a, b part) (date, fault.Code) {
	if b.digits == 4 {
		a, b = b, a
	}
	if a.digits != 4 || b.digits > 2 || !(date{a.value, b.value, 1}).valid() {
		return date{}, fault.NotADate
	}
	return date{a.value, b.value, 0}, ""
}

func (p *Parser) parseOrdered(first, second, year int) (date, fault.Code) {
	d, other := date{year, second, first}, date{year, first, second}
	if p.Order == MonthFirst {
		d, other = other, d
	}
	switch valid, otherValid := d.valid(), other.valid(); {
	case !valid && !otherValid:
		return date{}, fault.NotADate
	case !valid || p.Order == "":
		return date{}, fault.DateOrder
	case !otherValid:
		p.Confirmed = true
	case d != other:
		p.Ambiguous = true
	}
	return d, ""
}

func checked(d date) (date, fault.Code) {
	if !d.valid() {
		return date{}, fault.NotADate
	}
	return d, ""
}

// lastDays has the last day of each month in a common year, as two digits read like a big-endian number.
var lastDays = [32]uint16{1: 0x301, 0x208, 0x301, 0x300, 0x301, 0x300, 0x301, 0x301, 0x300, 0x301, 0x300, 0x301}

// isISO is the fast path. It reports whether a cell begins like 2026-03-31, and leaves February 29 to parse.
func isISO(cell []byte) bool {
	if len(cell) < int(Day) || len(cell) > int(Day) && cell[Day]-'0' <= 9 {
		return false
	}
	// A digit becomes its value and a dash 0. Adding the limits then sets the top bit of any byte that is too large.
	const pattern, limits, topBits = 0x2d30302d30303030, 0x7f767e7f76767676, 0x8080808080808080
	head, day := binary.LittleEndian.Uint64(cell)^pattern, binary.BigEndian.Uint16(cell[8:])^0x3030
	month := 10*byte(head>>40) + byte(head>>48)
	return (head+limits|head)&topBits == 0 && byte(head) != 0 && byte(day) <= 9 && day-1 < lastDays[month%32]
}
