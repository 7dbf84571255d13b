package scan

import (
	"cmp"

	"hermes-tools/tallyseal/internal/fault"
)

// A Position orders records while their numbers are still unknown: the
// chunk in the upper half, and the record within it in the lower.
type Position uint64

// A Failure is a fault and where it was met.
type Failure struct {
	Fault fault.Fault
	at    Position
	row   int // within the chunk
}

// Stop ends a scan for a reason that belongs to no record.
var Stop = &Failure{}

// Compare orders failures as in the file.
func (f *Failure) Compare(g *Failure) int { return cmp.Compare(f.at, g.at) }

// A Summary is the outcome of a scan.
type Summary struct {
	Records int64    // data records
	Skipped int64    // titles, blank rows and footers
	Failure *Failure // the first in the file; the counts are then incomplete

	before []counts // for each chunk, what precedes it
}

type counts struct{ records, rows int64 }

// Record returns the number of the record at a position.
func (s *Summary) Record(at Position) int64 { return s.before[at>>32].records + int64(uint32(at)) + 1 }

// Fault returns a failure's fault with its record and row.
func (s *Summary) Fault(f *Failure) *fault.Fault {
	located := f.Fault
	located.Record, located.Row = s.Record(f.at), s.before[f.at>>32].rows+int64(f.row)+1
	return &located
}
