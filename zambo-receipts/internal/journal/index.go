package journal

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"io"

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
	firstSlots = 256
	probeSlots = 128 // a free slot is sought this far from the event's own
)

// index reports whether the log holds event. If not, it notes that its line will be at offset.
func (l *Log) index(path, event string, offset int64) (known bool, err error) {
	file, err := disk.Open(path)
	if err != nil {
		return false, err
	}
	defer file.Close()
	prefix := eventPrefix(event)
	sum := sha256.Sum256([]byte(event))
	hash, tag := int64(binary.BigEndian.Uint32(sum[:])), int64(binary.BigEndian.Uint32(sum[4:])>>(32-tagBits))
	for base, slots, room := int64(0), int64(firstSlots), 0; ; base, slots = base+slots+probeSlots, 8*slots {
		var probe [probeSlots * slotBytes]byte
		at := (base + hash%slots) * slotBytes
		if _, err := file.ReadAt(probe[:], at); err != nil && err != io.EOF {
			return false, err
		}
		for rest := probe[:]; len(rest) > 0; rest, at = rest[slotBytes:], at+slotBytes {
			slot := int64(binary.BigEndian.Uint64(rest))
			if slot == 0 || slot == offset<<tagBits|tag { // free, or left by a failed try at this very line
				break
			}
			if slot&(1<<tagBits-1) == tag && l.startsWith(slot>>tagBits, prefix) {
				return true, nil
			}
		}
		if room += int(slots / 2); l.Last.Seq < room {
			_, err := file.WriteAt(binary.BigEndian.AppendUint64(nil, uint64(offset<<tagBits|tag)), at)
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
