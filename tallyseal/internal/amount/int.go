// Package amount reads the numbers of a CSV file and adds them up exactly.
package amount

import (
	"math/big"
	"math/bits"
)

// An Int is a signed 128-bit count of minor units. It holds the sum of 10^14 source amounts.
type Int struct{ lo, hi uint64 }

// FromInt64 returns n as an Int.
func FromInt64(n int64) Int { return Int{uint64(n), uint64(n >> 63)} }

// Add returns a+b.
func (a Int) Add(b Int) Int {
	lo, carry := bits.Add64(a.lo, b.lo, 0)
	hi, _ := bits.Add64(a.hi, b.hi, carry)
	return Int{lo, hi}
}

// Neg returns -a.
func (a Int) Neg() Int { return Int{^a.lo, ^a.hi}.Add(Int{lo: 1}) }

// Positive reports whether a is 1 or more.
func (a Int) Positive() bool { return int64(a.hi) >= 0 && a != Int{} }

// Big returns a as a new big.Int.
func (a Int) Big() *big.Int {
	n := big.NewInt(int64(a.hi))
	return n.Lsh(n, 64).Add(n, new(big.Int).SetUint64(a.lo))
}

func (a Int) String() string { return a.Big().String() }

// appendDigit returns 10a+digit.
func (a Int) appendDigit(digit byte) Int {
	hi, lo := bits.Mul64(a.lo, 10)
	return Int{lo, hi + a.hi*10}.Add(Int{lo: uint64(digit)})
}

// A Sum adds up any number of Ints of up to ReportDigits digits.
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

// Equals reports whether the sum is a.
func (s *Sum) Equals(a Int) bool {
	return new(big.Int).Add(&s.earlier, s.recent.Big()).Cmp(a.Big()) == 0
}
