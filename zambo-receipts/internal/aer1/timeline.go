package aer1

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"strconv"

	"hermes-tools/zambo-receipts/internal/rawjson"
)

// Genesis is the prev_digest of a timeline's first entry.
const Genesis = "0000000000000000000000000000000000000000000000000000000000000000"

// Entry is one link of a job timeline (section 7).
type Entry struct {
	Seq int
	// The strings are kept as canonical JSON. A Go string would lose a lone surrogate, and so change the digest.
	ID, JobID, Tool, Class, Prev rawjson.Value
	Close                        bool
	Payload                      []byte
	// HasUnhashed means that the entry was read with something that its digest does not cover: an unknown member,
	// or spare bits in its base64.
	HasUnhashed bool

	// Reading an entry sets one of these.
	digest string
	err    error
}

// NewEntry returns the entry of a call that was reported to its recorder.
func NewEntry(seq int, id, jobID, tool, prev string, payload []byte) *Entry {
	return &Entry{
		Seq: seq, ID: rawjson.String(id), JobID: rawjson.String(jobID), Tool: rawjson.String(tool),
		Class: rawjson.String(LoggedByAgent), Prev: rawjson.String(prev), Payload: payload,
	}
}

// Digest returns the hash that the next entry, or a commitment, holds for e. It builds the canonical JSON of
// section 7.1 by appending, because with fmt a long receipt takes a quarter longer to verify.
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

// CheckTimeline checks the links of a document's timeline and, if it has one, the commitment to it.
func (r *Report) CheckTimeline(document *Document) error {
	r.Kind = "AER-1 timeline"
	entries, commitment := document.Timeline, document.Members["commitment"]
	if len(entries) == 0 || len(entries) > maxEntries {
		return Malformed("the timeline is not an array of 1 to %d entries", maxEntries)
	}
	for _, entry := range entries {
		if entry.err != nil {
			return entry.err
		}
	}
	if err := checkLinks(entries); err != nil {
		return err
	}
	last := entries[len(entries)-1]
	r.FinalDigest = last.digest
	r.Pass("every entry is linked to the one before it, and the last one closes the timeline")
	if commitment == nil {
		r.Skip("the last entry and the length: only a commitment shows a changed end or a cut", noSignature)
		return nil
	}
	r.Kind = "AER-1 timeline with commitment"
	if err := checkCommitment(commitment.Object(), last); err != nil {
		return err
	}
	r.Pass("the commitment names this job, its length and its last entry")
	r.Skip(noSignature)
	return nil
}

// checkLinks names the entry that was changed. A changed prev_digest breaks the links on both sides of its entry,
// while any other change breaks only the link to the next entry.
func checkLinks(entries []*Entry) error {
	isLinked := func(i int) bool { return string(entries[i].Prev.Bytes()) == entries[i-1].digest }
	for i, e := range entries {
		switch n, isLast := i+1, i == len(entries)-1; {
		case i == 0 && e.Prev.Text() != Genesis:
			return Differs("entry 1: prev_digest is not 64 zeros").At(1)
		case i > 0 && !isLinked(i) && !isLast && !isLinked(i+1):
			return Differs("entry %d is linked to neither of its neighbours: it was changed or put here", n).At(n)
		case i > 0 && !isLinked(i):
			return Differs("entry %d does not have the digest that entry %d holds for it", i, n).At(i)
		case i > 0 && !bytes.Equal(e.JobID, entries[0].JobID):
			return Differs("entry %d belongs to another job", n).At(n)
		case e.Close && !isLast:
			return Differs("entry %d closes the timeline, yet more entries follow", n).At(n)
		case isLast && !e.Close:
			return Differs("entry %d is the last but does not close the timeline: the tail was cut", n).At(n)
		}
	}
	return nil
}

func checkCommitment(o rawjson.Object, last *Entry) error {
	err := cmp.Or(nonEmpty.check(o, "job_id"), bareHash.check(o, "final_entry_digest"),
		timestamp.check(o, "published_at"))
	if err != nil {
		return fmt.Errorf("commitment: %w", err)
	}
	switch count, err := strconv.Atoi(string(o["entry_count"])); {
	case err != nil:
		return Malformed("commitment: entry_count is not an integer")
	case !bytes.Equal(o["job_id"].Canonical(), last.JobID):
		return Differs("the commitment is for another job")
	case count != last.Seq:
		return Differs("the commitment counts %d entries, but the timeline has %d", count, last.Seq)
	case o["final_entry_digest"].Text() != last.digest:
		return Differs("entry %d, the last, does not have the digest that the commitment holds for it", count).At(count)
	}
	return nil
}
