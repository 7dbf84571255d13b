package groups

import (
	"unsafe"

	"hermes-tools/tallyseal/internal/amount"
	"hermes-tools/tallyseal/internal/scan"
)

// A Group is what is known of one key. Its sums and then its currencies follow it in memory, so that a group with
// one sum fills one cache line. It holds no pointer.
type Group struct {
	Rows     int64
	First    scan.Position
	key      [wordsSize]byte // A short key is here as it is sought. A long one has its page and offset in keyPages.
	hash     uint32
	size     uint16
	Reported bool
	touched  bool // It is only ever written, to fetch the group into the cache.
}

// A Shape says how many sums and currencies each group has.
type Shape struct{ Sums, Currencies int }

// A firstCurrency is the currency of the earliest of a group's records that has one.
type firstCurrency struct {
	currency amount.Currency
	at       scan.Position
}

// slotSize is the size of a sum, and of a firstCurrency.
const slotSize = max(unsafe.Sizeof(amount.Int{}), unsafe.Sizeof(firstCurrency{}))

func (s Shape) groupSize() uintptr {
	return unsafe.Sizeof(Group{}) + uintptr(s.Sums+s.Currencies)*slotSize
}

func (g *Group) slot(i int) unsafe.Pointer {
	return unsafe.Add(unsafe.Pointer(g), unsafe.Sizeof(Group{})+uintptr(i)*slotSize)
}

// Sum returns one of the group's sums. The index has to be within the table's Shape.
func (g *Group) Sum(i int) amount.Int { return *(*amount.Int)(g.slot(i)) }

func (g *Group) addToSum(i int, value amount.Int) {
	sum := (*amount.Int)(g.slot(i))
	*sum = sum.Add(value)
}

func (g *Group) currency(s Shape, i int) *firstCurrency { return (*firstCurrency)(g.slot(s.Sums + i)) }
