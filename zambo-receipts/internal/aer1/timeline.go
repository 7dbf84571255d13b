package aer1

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"runtime"
	"slices"
	"strconv"
	"sync"

	"hermes-tools/zambo-receipts/internal/rawjson"
)

// Genesis is the prev_digest of a timeline's first entry.
const Genesis = "0000000000000000000000000000000000000000000000000000000000000000"

// maxEntries bounds a timeline, and the steps of a workflow.
const maxEntries = 2_000_000

// Entry is one link of a job timeline (section 7). Its strings are kept as JSON, since the digest
// can tell apart some that Go's strings cannot.
type Entry struct {
	Seq                          int
	ID, JobID, Tool, Class, Prev rawjson.Value
	Close                        bool
	Payload                      []byte
	Loose                        bool // it was read with unhashed members, or base64 that has another spelling
}

// Digest returns the hash that the next entry, or a commitment, holds for e.
func (e *Entry) Digest() string {
	payloadHash := sha256.Sum256(e.Payload)
	b := append(make([]byte, 0, 512), `{"close":`...)
	b = strconv.AppendBool(b, e.Close)
	b = append(append(b, `,"id":`...), e.ID...)
	b = append(append(b, `,"job_id":`...), e.JobID...)
	b = hex.AppendEncode(append(b, `,"output_hash":"`...), payloadHash[:])
	b = append(append(b, `","prev_digest":`...), e.Prev...)
	b = append(append(b, `,"provenance_class":`...), e.Class...)
	b = strconv.AppendInt(append(b, `,"seq":`...), int64(e.Seq), 10)
	b = append(append(b, `,"tool":`...), e.Tool...)
	return Hash(append(b, '}'))
}

// AppendJSON appends e as it stands in a timeline.
func (e *Entry) AppendJSON(b []byte) []byte {
	b = strconv.AppendInt(append(b, `{"seq":`...), int64(e.Seq), 10)
	b = append(append(b, `,"tool":`...), e.Tool...)
	if e.Close {
		b = append(b, `,"close":true`...)
	}
	b = append(append(b, `,"id":`...), e.ID...)
	b = append(append(b, `,"job_id":`...), e.JobID...)
	b = append(append(b, `,"provenance_class":`...), e.Class...)
	b = append(append(b, `,"prev_digest":`...), e.Prev...)
	b = base64.StdEncoding.AppendEncode(append(b, `,"canonical_bytes":"`...), e.Payload)
	return append(b, `"}`...)
}

// read fills e from the entry at position seq.
func (e *Entry) read(v rawjson.Value, seq int) *Failure {
	if !v.IsObject() {
		return Malformed("entry %d is not an object", seq)
	}
	var number, encoded, closes rawjson.Value
	for name, value := range v.Members() {
		switch string(name.Bytes()) {
		case "seq":
			number = value
		case "id":
			e.ID = value.Canonical()
		case "job_id":
			e.JobID = value.Canonical()
		case "tool":
			e.Tool = value.Canonical()
		case "provenance_class":
			e.Class = value.Canonical()
		case "prev_digest":
			e.Prev = value.Canonical()
		case "canonical_bytes":
			encoded = value
		case "close":
			closes = value
		default:
			e.Loose = true
		}
	}
	for i, text := range []rawjson.Value{e.ID, e.JobID, e.Tool, e.Class, e.Prev} {
		if !text.IsString() || text.Is(`""`) {
			name := []string{"id", "job_id", "tool", "provenance_class", "prev_digest"}[i]
			return Malformed("entry %d: %s is not %s", seq, name, nonEmpty.want)
		}
	}
	payload, exact, ok := decodeBase64(encoded)
	e.Seq, e.Payload, e.Close, e.Loose = seq, payload, closes.Is("true"), e.Loose || !exact
	switch _, isNumber := number.Number(); {
	case !ok:
		return Malformed("entry %d: canonical_bytes is not padded base64", seq)
	case closes != nil && !e.Close && !closes.Is("false"):
		return Malformed("entry %d: close is not true or false", seq)
	case !isNumber:
		return Malformed("entry %d: seq is not a number", seq)
	case !isSeq(number, seq):
		return Differs("entry %d has seq %.20s: an entry was dropped, added or moved here", seq, number)
	}
	return nil
}

// readEntries reads and digests all entries, on every core. The failure is the earliest one.
func readEntries(values []rawjson.Value) ([]Entry, []string, *Failure) {
	entries, digests := make([]Entry, len(values)), make([]string, len(values))
	share := max(len(values)/runtime.GOMAXPROCS(0)+1, 256)
	failures := make([]*Failure, len(values)/share+1)
	var group sync.WaitGroup
	for part := range failures {
		group.Go(func() {
			for i := part * share; i < min((part+1)*share, len(values)); i++ {
				if failure := entries[i].read(values[i], i+1); failure != nil {
					failures[part] = failure.At(i + 1)
					return
				}
				digests[i] = entries[i].Digest()
			}
		})
	}
	group.Wait()
	if first := slices.IndexFunc(failures, func(f *Failure) bool { return f != nil }); first >= 0 {
		return nil, nil, failures[first]
	}
	return entries, digests, nil
}

// CheckTimeline checks a timeline's links and, unless it is nil, the commitment to it.
func (r *Report) CheckTimeline(timeline, commitment rawjson.Value) error {
	r.Kind = "AER-1 timeline"
	values := timeline.First(maxEntries + 1)
	if len(values) == 0 || len(values) > maxEntries {
		return Malformed("the timeline is not an array of 1 to %d entries", maxEntries)
	}
	entries, digests, failure := readEntries(values)
	if failure == nil {
		failure = checkLinks(entries, digests)
	}
	if failure != nil {
		return failure
	}
	r.Timeline, r.Digest = entries, digests[len(digests)-1]
	r.Pass("every entry is linked to the one before it, and the last one closes the timeline")
	if commitment == nil {
		r.Skip("the last entry and the length: only a commitment shows a changed end or a cut", noSignature)
		return nil
	}
	r.Kind = "AER-1 timeline with commitment"
	if failure := r.checkCommitment(commitment.Object()); failure != nil {
		return failure
	}
	r.Pass("the commitment names this job, its length and its last entry")
	r.Skip(noSignature)
	return nil
}

func checkLinks(entries []Entry, digests []string) *Failure {
	// linked reports whether entries[i] holds the digest of the entry before it.
	linked := func(i int) bool { return string(entries[i].Prev.Bytes()) == digests[i-1] }
	for i := range entries {
		e, n, last := &entries[i], i+1, i == len(entries)-1
		switch {
		case i == 0 && e.Prev.Text() != Genesis:
			return Differs("entry 1: prev_digest is not 64 zeros").At(1)
		case i > 0 && !linked(i) && !last && !linked(i+1):
			return Differs("entry %d is linked to neither of its neighbours: it was changed or put here", n).At(n)
		case i > 0 && !linked(i):
			return Differs("entry %d does not have the digest that entry %d holds for it", i, n).At(i)
		case i > 0 && !bytes.Equal(e.JobID, entries[0].JobID):
			return Differs("entry %d belongs to another job", n).At(n)
		case e.Close && !last:
			return Differs("entry %d closes the timeline, yet more entries follow", n).At(n)
		case last && !e.Close:
			return Differs("entry %d is the last but does not close the timeline: the tail was cut", n).At(n)
		}
	}
	return nil
}

func (r *Report) checkCommitment(o rawjson.Object) *Failure {
	s := (&shape{object: o, where: "commitment: "}).require(nonEmpty, "job_id").
		require(bareHash, "final_entry_digest").require(timestamp, "published_at")
	count, err := strconv.Atoi(string(o["entry_count"]))
	switch length := len(r.Timeline); {
	case s.failure != nil:
		return s.failure
	case err != nil:
		return Malformed("commitment: entry_count is not an integer")
	case !bytes.Equal(o["job_id"].Canonical(), r.Timeline[0].JobID):
		return Differs("the commitment is for another job")
	case count != length:
		return Differs("the commitment counts %d entries, but the timeline has %d", count, length)
	case o["final_entry_digest"].Text() != r.Digest:
		return Differs("entry %d, the last, does not have the digest that the commitment holds for it", length).At(length)
	}
	return nil
}
