package journal

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"io"
	"slices"

	"hermes-tools/zambo-receipts/internal/disk"
)

// The index finds an event in the log without reading the log. It is a row of hash tables in one
// sparse file. Each has eight times the slots of the one before and takes calls until it is half
// full, so none is ever rebuilt. A slot holds a line's offset and 24 bits of the event's hash; the
// line itself confirms a hit, so a stale or missing index can never drop a call.
const (
	indexFile  = "calls.index"
	slotBytes  = 8
	tagBits    = 24
	tagMask    = 1<<tagBits - 1
	probeSlots = 128 // a free slot is sought this far from the event's own
)

// table is one of the hash tables. Its start and size count slots, and it takes no call once the log has fullAt.
type table struct{ start, slots, fullAt int64 }

var firstTable = table{start: 0, slots: 256, fullAt: 128}

func (t table) next() table {
	slots := 8 * t.slots
	return table{t.start + t.slots + probeSlots, slots, t.fullAt + slots/2}
}

// index reports whether the log holds event. If not, it notes that its line will be at offset.
func (l *Log) index(path, event string, offset int64) (known bool, err error) {
	file, err := disk.Open(path)
	if err != nil {
		return false, err
	}
	defer file.Close()
	sum := sha256.Sum256([]byte(event))
	hash, tag := int64(binary.BigEndian.Uint32(sum[:])), int64(binary.BigEndian.Uint32(sum[4:])>>(32-tagBits))
	ours := offset<<tagBits | tag
	for t := firstTable; ; t = t.next() {
		var probe [probeSlots * slotBytes]byte
		at := (t.start + hash%t.slots) * slotBytes
		if _, err := file.ReadAt(probe[:], at); err != nil && err != io.EOF {
			return false, err
		}
		for stored := range slices.Chunk(probe[:], slotBytes) {
			slot := int64(binary.BigEndian.Uint64(stored))
			if slot == 0 || slot == ours { // free, or left by a failed try at this very line
				break
			}
			if slot&tagMask == tag && l.startsWith(slot>>tagBits, eventPrefix(event)) {
				return true, nil
			}
			at += slotBytes
		}
		if int64(l.Last.Seq) < t.fullAt {
			_, err := file.WriteAt(binary.BigEndian.AppendUint64(nil, uint64(ours)), at)
			return false, err
		}
	}
}

func (l *Log) startsWith(offset int64, prefix []byte) bool {
	if offset < l.first || offset >= l.end {
		return false
	}
	found, _ := l.read(offset, int64(len(prefix)))
	return bytes.Equal(found, prefix)
}
