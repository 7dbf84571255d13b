package scan

import "hermes-tools/tallyseal/internal/fault"

// A Position orders records while their numbers are still unknown.
// Its upper half is the chunk, and its lower half the record within that.
type Position uint64

func (p Position) chunk() int { return int(p >> 32) }

// A Place is a row's position, which for a row that is no record is that of the next record.
type Place struct {
	At  Position
	row int // It counts from the start of the chunk.
}

// A Failure is a fault and where it was met.
type Failure struct {
	Fault fault.Fault
	Place
}

// Stop ends a scan for a reason that belongs to no record.
var Stop = &Failure{}

// Earliest returns the failure that comes first in the file, or a if they are at one record. Either may be nil.
func Earliest(a, b *Failure) *Failure {
	if a == nil || b != nil && b.At < a.At {
		return b
	}
	return a
}

// A Summary is the outcome of a scan.
type Summary struct {
	Records int64    // It counts the data records.
	Skipped int64    // It counts titles, blank rows, repeated headers and the footer.
	Failure *Failure // It is the first in the file. With one, the counts are incomplete.

	before []counts // It has what precedes each chunk, and the end of the file.
}

type counts struct{ records, rows int64 }

// Record returns the number of the record at a position.
func (s *Summary) Record(at Position) int64 {
	return s.before[at.chunk()].records + int64(uint32(at)) + 1
}

// FailureAt returns a fault as met at a record whose row was not noted.
func FailureAt(at Position, f fault.Fault) *Failure { return &Failure{f, Place{at, -1}} }

// Fault returns a failure's fault with its record and, if that can be told, its row.
func (s *Summary) Fault(f *Failure) *fault.Fault {
	located, before, after := f.Fault, s.before[f.At.chunk()], s.before[f.At.chunk()+1]
	located.Record = s.Record(f.At)
	if f.row >= 0 {
		located.Row = before.rows + int64(f.row) + 1
	} else if skipped := before.rows - before.records; skipped == after.rows-after.records {
		located.Row = located.Record + skipped
	}
	return &located
}
