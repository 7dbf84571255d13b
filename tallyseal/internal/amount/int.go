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

var powersOfTen = func() (powers [MaxDigits + 1]Int) {
	powers[0] = FromInt64(1)
	for n := range MaxDigits {
		powers[n+1] = powers[n].Mul(10)
	}
	return powers
}()

// PowerOfTen returns 10 to the power n, which is from 0 to MaxDigits.
func PowerOfTen(n int) Int { return powersOfTen[n] }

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

// Mul returns a×n.
func (a Int) Mul(n int64) Int {
	hi, lo := bits.Mul64(a.lo, uint64(n))
	return Int{lo, hi + a.hi*uint64(n) - a.lo&uint64(n>>63)}
}

// Neg returns -a.
func (a Int) Neg() Int { return Int{}.Sub(a) }

// IsZero reports whether a is 0.
func (a Int) IsZero() bool { return a.lo|a.hi == 0 }

// Negative reports whether a is below 0.
func (a Int) Negative() bool { return int64(a.hi) < 0 }

func (a Int) abs() Int {
	if a.Negative() {
		return a.Neg()
	}
	return a
}

// AtMostHalfOf reports whether a, without its sign, is no more than half of unit.
func (a Int) AtMostHalfOf(unit Int) bool {
	rest := unit.Sub(a.abs())
	return !rest.Negative() && !rest.Sub(a.abs()).Negative()
}

// magnitude returns roughly a without its sign.
func (a Int) magnitude() float64 {
	a = a.abs()
	return float64(a.hi)*0x1p64 + float64(a.lo)
}

func (a Int) big() *big.Int {
	n := big.NewInt(int64(a.hi))
	return n.Lsh(n, 64).Add(n, new(big.Int).SetUint64(a.lo))
}

// String returns the number of units in decimal digits.
func (a Int) String() string { return a.big().String() }

// Decimal writes a with the given number of decimal places, without any zeros at their end.
func (a Int) Decimal(places int) string {
	text := new(big.Rat).SetFrac(a.big(), PowerOfTen(places).big()).FloatString(places)
	if places == 0 {
		return text
	}
	return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
}
