package groups

import (
	"unsafe"

	"hermes-tools/tallyseal/internal/amount"
)

// A Group is what is known of one key.
//
// Its sums, and then its currencies, follow it in memory, so that a group with one sum fills exactly one cache line.
// It holds no pointer, so the garbage collector need not look at it.
type Group struct {
	Rows  int64
	First int64 // First is the number of the group's earliest record.

	key      [packedSize]byte // A short key is here in packed form. A long one has its page and offset in keyPages.
	hash     uint32
	keySize  uint16
	Reported bool // Reported is for the caller, to mark the groups that the report has had.
	touched  bool // It is only ever written, to fetch the group into the cache.
}

// A Shape says how many sums and currencies each group has.
type Shape struct{ Sums, Currencies int }

// A firstCurrency is the currency of the earliest of a group's records that has one.
type firstCurrency struct {
	currency amount.Currency
	record   int64
}

// valueSize is the size of a sum, and also of a firstCurrency.
const valueSize = max(unsafe.Sizeof(amount.Int{}), unsafe.Sizeof(firstCurrency{}))

func (s Shape) groupSize() uintptr {
	return unsafe.Sizeof(Group{}) + uintptr(s.Sums+s.Currencies)*valueSize
}

func (g *Group) value(i int) unsafe.Pointer {
	return unsafe.Add(unsafe.Pointer(g), unsafe.Sizeof(Group{})+uintptr(i)*valueSize)
}

// Sum returns one of the group's sums. The index has to be within the table's Shape.
func (g *Group) Sum(i int) amount.Int { return *(*amount.Int)(g.value(i)) }

func (g *Group) addToSum(i int, value amount.Int) {
	sum := (*amount.Int)(g.value(i))
	*sum = sum.Add(value)
}

func (g *Group) currency(s Shape, i int) *firstCurrency { return (*firstCurrency)(g.value(s.Sums + i)) }
