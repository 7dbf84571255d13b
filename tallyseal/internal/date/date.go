// Package date reads the dates of a CSV file as they are written, and turns them into keys such as 2026-03.
//
// It does not use time.Parse, which would have to try dozens of layouts on each cell and knows only English.
package date

import (
	"bytes"
	"encoding/binary"
	"time"

	"hermes-tools/tallyseal/internal/blocked"
)

// These are the orders of a date that has neither its year first nor a month's name.
const (
	DayFirst   = "dmy"
	MonthFirst = "mdy"
)

// A Period is a year, a month or a day. Its value is the length of its key, as in 2026, 2026-03 and 2026-03-31.
type Period int

// These are the periods by which records can be grouped.
const (
	Year  Period = 4
	Month Period = 7
	Day   Period = 10
)

// Periods has the periods by the names that they have in group_by and in a report's header.
var Periods = map[string]Period{"year": Year, "month": Month, "day": Day}

// A Parser reads dates. It ignores a weekday before the date, and a time and a zone after it.
type Parser struct {
	Order          string // Order is DayFirst, MonthFirst, or empty if it is not known.
	OrderConfirmed bool   // OrderConfirmed is set by the first date that the other order could not have read.

	keys []byte
	// Exports are sorted by date, so most cells are the same as the last one that was parsed.
	lastCell []byte
	last     date
	lastISO  [Day]byte
}

// ToKeys replaces each cell with the key of its period, and an empty cell with an empty key. The keys are valid until
// the next call. It stops at the first cell that it cannot read, and returns its index and the reason.
func (p *Parser) ToKeys(cells [][]byte, period Period) (done int, code blocked.Code) {
	p.keys = p.keys[:0]
	for i, cell := range cells {
		if isISO(cell) {
			cells[i] = cell[:period]
			continue
		}
		if cell = bytes.TrimSpace(cell); len(cell) == 0 {
			cells[i] = cell
			continue
		}
		if !bytes.Equal(cell, p.lastCell) {
			d, code := p.parse(cell)
			if code != "" {
				return i, code
			}
			p.lastCell, p.last, p.lastISO = append(p.lastCell[:0], cell...), d, d.iso()
		}
		if p.last.day == 0 && period == Day {
			return i, blocked.NotADate
		}
		p.keys = append(p.keys, p.lastISO[:]...)
		cells[i] = p.keys[len(p.keys)-int(Day):][:period]
	}
	return len(cells), ""
}

// IsDate reports whether a cell begins with the date of a day, in either order.
func IsDate(cell []byte) bool {
	if isISO(cell) {
		return true
	}
	d, code := new(Parser).parse(bytes.TrimSpace(cell))
	return code == "" && d.day > 0 || code == blocked.DateOrder
}

// A date has day 0 if only its year and month are written.
type date struct{ year, month, day int }

func (d date) valid() bool {
	return d.year >= 1000 && d.year <= 9999 && d.month >= 1 && d.month <= 12 && d.day >= 1 &&
		(d.day <= 28 || d.day <= time.Date(d.year, time.Month(d.month+1), 0, 0, 0, 0, 0, time.UTC).Day())
}

func (d date) iso() [Day]byte {
	digit := func(n int) byte { return '0' + byte(uint(n)%10) }
	return [Day]byte{
		digit(d.year / 1000), digit(d.year / 100), digit(d.year / 10), digit(d.year),
		'-', digit(d.month / 10), digit(d.month), '-', digit(d.day / 10), digit(d.day),
	}
}

// parse tells the forms of date apart by their first three tokens.
func (p *Parser) parse(cell []byte) (date, blocked.Code) {
	a, rest := nextToken(cell)
	if a == (token{}) && startsWithWeekday(cell) {
		a, rest = nextToken(rest)
	}
	b, afterB := nextToken(rest)
	c, _ := nextToken(afterB)
	var d date
	switch {
	case a.digits == 8 || a.digits == 12 || a.digits == 14: // 20260203, perhaps with a time
		for range a.digits - 8 {
			a.value /= 10
		}
		// An amount or a serial number must not pass for a date.
		if century := a.value / 1e6; (century == 19 || century == 20) && !bytes.HasPrefix(rest, []byte(".")) {
			d = date{a.value / 1e4, a.value / 100 % 100, a.value % 100}
		}
	case len(afterB) == 0 || string(afterB) == "月": // 2026-03, 03/2026, March 2026
		if b.digits == 4 {
			a, b = b, a
		}
		if a.digits == 4 && b.digits <= 2 && (date{a.value, b.value, 1}).valid() {
			return date{a.value, b.value, 0}, ""
		}
	case a.digits == 4 && b.digits <= 2 && c.mayBeDay(): // 2026/2/3, 2026-Feb-03
		d = date{a.value, b.value, c.value}
	case a.mayBeDay() && b.digits == 0: // 03-Feb-26
		d = date{c.year(), b.value, a.value}
	case a.digits == 0 && b.mayBeDay(): // Feb 3, 2026
		d = date{c.year(), a.value, b.value}
	case a.mayBeDay() && b.mayBeDay(): // 03.02.2026, 2/3/26
		return p.inOrder(a.value, b.value, c.year())
	}
	if !d.valid() {
		return date{}, blocked.NotADate
	}
	return d, ""
}

func (p *Parser) inOrder(first, second, year int) (date, blocked.Code) {
	d, other := date{year, second, first}, date{year, first, second}
	if p.Order == MonthFirst {
		d, other = other, d
	}
	switch valid, otherValid := d.valid(), other.valid(); {
	case !valid && !otherValid:
		return date{}, blocked.NotADate
	case !valid || p.Order == "":
		return date{}, blocked.DateOrder
	case !otherValid:
		p.OrderConfirmed = true
	}
	return d, ""
}

// lastDays has the last day of each month in a common year, with one digit in each byte.
var lastDays = [32]uint16{1: 0x301, 0x208, 0x301, 0x300, 0x301, 0x300, 0x301, 0x301, 0x300, 0x301, 0x300, 0x301}

// isISO is the fast path. It reports whether a cell begins like 2026-03-31, but leaves February 29 to parse.
func isISO(cell []byte) bool {
	if len(cell) < int(Day) || len(cell) > int(Day) && cell[Day]-'0' <= 9 {
		return false
	}
	// XOR with the pattern turns a digit into its value and a dash into 0. Adding the limits then sets the top bit of
	// any byte that is too large for its place.
	const pattern, limits, topBits = 0x2d30302d30303030, 0x7f767e7f76767676, 0x8080808080808080
	head, day := binary.LittleEndian.Uint64(cell)^pattern, binary.BigEndian.Uint16(cell[8:])^0x3030
	month := 10*byte(head>>40) + byte(head>>48)
	return (head+limits|head)&topBits == 0 && byte(head) != 0 && byte(day) <= 9 && day-1 < lastDays[month%32]
}
