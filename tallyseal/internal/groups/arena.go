package groups

import (
	"sync"
	"unsafe"
)

const (
	smallTable = 4 << 20  // Up to this size, huge pages would only waste memory.
	slabSize   = 32 << 20 // The part of a slab that is not yet handed out takes no memory.
	cacheLine  = 64
)

// An arena gives a large table its memory in huge pages, where the system has them.
// With ordinary pages, nearly every lookup would wait for the page table too.
type arena struct {
	mutex sync.Mutex
	given int
	free  []byte
}

// allocate returns n zeros that start at a cache line.
func allocate[T uint64 | uint32 | byte](a *arena, n int) []T {
	size := (n*int(unsafe.Sizeof(*new(T))) + cacheLine - 1) &^ (cacheLine - 1)
	return unsafe.Slice((*T)(unsafe.Pointer(&a.take(size)[0])), n)
}

func (a *arena) take(size int) (taken []byte) {
	a.mutex.Lock()
	a.given += size
	if a.given <= smallTable {
		a.free = make([]byte, size)
	} else if len(a.free) < size {
		a.free = make([]byte, max(slabSize, size))
		adviseHugePages(a.free)
	}
	taken, a.free = a.free[:size], a.free[size:]
	a.mutex.Unlock()
	clear(taken) // A fresh page that is read before it is written faults twice.
	return taken
}
