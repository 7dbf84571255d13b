// Package amount reads the numbers of a CSV file and adds them up exactly.
package amount

import (
	"math/big"
	"math/bits"
	"strings"
)

// An Int is a signed 128-bit number of units. The Parser that made it decides how small a unit is.
type Int struct{ lo, hi uint64 }

// FromInt64 returns n as an Int.
func FromInt64(n int64) Int { return Int{uint64(n), uint64(n >> 63)} }

// PowerOfTen returns 10 to the power n.
func PowerOfTen(n int) Int { return FromInt64(1).shift(n) }

// Add returns a+b.
func (a Int) Add(b Int) Int {
	lo, carry := bits.Add64(a.lo, b.lo, 0)
	hi, _ := bits.Add64(a.hi, b.hi, carry)
	return Int{lo, hi}
}

// Sub returns a-b.
func (a Int) Sub(b Int) Int {
	lo, borrow := bits.Sub64(a.lo, b.lo, 0)
	hi, _ := bits.Sub64(a.hi, b.hi, borrow)
	return Int{lo, hi}
}

// Neg returns -a.
func (a Int) Neg() Int { return Int{}.Sub(a) }

// IsZero reports whether a is 0.
func (a Int) IsZero() bool { return a.lo|a.hi == 0 }

// Negative reports whether a is below 0.
func (a Int) Negative() bool { return int64(a.hi) < 0 }

// AtMostHalfOf reports whether a, without its sign, is no more than half of unit.
func (a Int) AtMostHalfOf(unit Int) bool {
	if a.Negative() {
		a = a.Neg()
	}
	rest := unit.Sub(a)
	return !rest.Negative() && !rest.Sub(a).Negative()
}

// Big returns a as a new big.Int.
func (a Int) Big() *big.Int {
	n := big.NewInt(int64(a.hi))
	return n.Lsh(n, 64).Add(n, new(big.Int).SetUint64(a.lo))
}

func (a Int) String() string { return a.Big().String() }

// Decimal writes a with the given number of decimal places, less any zeros at their end.
func (a Int) Decimal(places int) string {
	text := new(big.Rat).SetFrac(a.Big(), PowerOfTen(places).Big()).FloatString(places)
	if places == 0 {
		return text
	}
	return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
}

// times returns a×n.
func (a Int) times(n int64) Int {
	hi, lo := bits.Mul64(a.lo, uint64(n))
	return Int{lo, hi + a.hi*uint64(n) - a.lo&uint64(n>>63)}
}

// shift returns a with n more zeros at its end.
func (a Int) shift(n int) Int {
	for ; n > 0; n -= 18 {
		a = a.times(smallPowers[min(n, 18)])
	}
	return a
}

var smallPowers = [...]int64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18,
}

// magnitude is roughly a without its sign.
func (a Int) magnitude() float64 {
	if a.Negative() {
		a = a.Neg()
	}
	return float64(a.hi)*0x1p64 + float64(a.lo)
}

// A Sum adds up any number of values of up to MaxDigits digits.
type Sum struct {
	recent  Int
	earlier big.Int
}

// Add adds a to the sum.
func (s *Sum) Add(a Int) {
	s.recent = s.recent.Add(a)
	if top := int64(s.recent.hi) >> 61; top != 0 && top != -1 {
		s.earlier.Add(&s.earlier, s.recent.Big())
		s.recent = Int{}
	}
}

// Big returns the sum as a new big.Int.
func (s *Sum) Big() *big.Int { return new(big.Int).Add(&s.earlier, s.recent.Big()) }
