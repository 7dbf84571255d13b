package aer1

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"slices"
	"strconv"
	"sync"

	"hermes-tools/zambo-receipts/internal/rawjson"
)

// Genesis is the prev_digest of a timeline's first entry.
const Genesis = "0000000000000000000000000000000000000000000000000000000000000000"

// maxEntries bounds a timeline, and the steps of a workflow.
const maxEntries = 2_000_000

// Entry is one link of a job timeline (section 7). Its strings are kept as JSON, since the digest can tell apart some
// that Go's strings cannot.
type Entry struct {
	Seq                          int
	ID, JobID, Tool, Class, Prev rawjson.Value
	Close                        bool
	Payload                      []byte
	HasUnhashed                  bool // It was read with unknown members, or with base64 that has another spelling.
	Content                      any  // This is what the caller of Read made of the payload.

	digest  string   // This is set when the entry is read.
	failure *Failure // This is why the entry could not be read, if it could not.
}

// NewEntry returns the entry of a call that was reported to its recorder.
func NewEntry(seq int, id, jobID, tool, prev string, payload []byte) *Entry {
	return &Entry{
		Seq: seq, ID: rawjson.String(id), JobID: rawjson.String(jobID), Tool: rawjson.String(tool),
		Class: rawjson.String(LoggedByAgent), Prev: rawjson.String(prev), Payload: payload,
	}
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

// Document is a JSON document that may be a record.
type Document struct {
	Members  rawjson.Object // A timeline is only marked here, as "[]". Its entries are below.
	Timeline []*Entry
}

// Read parses a document. A timeline can be very long, so its entries are split off in the same pass, and are decoded
// and hashed on other cores meanwhile. There, too, readPayload gives each entry its Content, unless it is nil.
// A bare array is taken for a timeline.
func Read(data []byte, readPayload func([]byte) any) (*Document, error) {
	document := &Document{Members: rawjson.Object{}}
	err := rawjson.Decode(data, func(d *rawjson.Decoder) {
		if d.Kind() == '[' {
			document.readTimeline(d, readPayload)
			return
		}
		d.Each('{', func() {
			if name := d.Value().Text(); name == "timeline" {
				document.readTimeline(d, readPayload)
			} else {
				document.Members[name] = d.Value()
			}
		})
	})
	if err != nil {
		return nil, Malformed("%v", err)
	}
	return document, nil
}

func (document *Document) readTimeline(d *rawjson.Decoder, readPayload func([]byte) any) {
	const batchSize = 256
	document.Members["timeline"] = rawjson.Value("[]")
	var group sync.WaitGroup
	defer group.Wait()
	var batch []rawEntry
	finishBatch := func() {
		entries := batch
		group.Go(func() {
			for _, raw := range entries {
				if raw.failure = raw.decode(); readPayload != nil {
					raw.Content = readPayload(raw.Payload)
				}
			}
		})
		batch = make([]rawEntry, 0, len(entries))
	}
	d.Each('[', func() {
		if len(document.Timeline) > maxEntries { // CheckTimeline refuses it.
			d.Value()
			return
		}
		raw := readEntry(d, len(document.Timeline)+1)
		document.Timeline = append(document.Timeline, raw.Entry)
		if batch = append(batch, raw); len(batch) == batchSize {
			finishBatch()
		}
	})
	finishBatch()
}

// rawEntry is an entry whose members have been found, but not yet looked at.
type rawEntry struct {
	*Entry
	seq, close, encoded rawjson.Value
}

func readEntry(d *rawjson.Decoder, seq int) rawEntry {
	e := rawEntry{Entry: &Entry{Seq: seq}}
	d.Each('{', func() {
		switch name, value := d.Value(), d.Value(); string(name.Bytes()) {
		case "seq":
			e.seq = value
		case "id":
			e.ID = value
		case "job_id":
			e.JobID = value
		case "tool":
			e.Tool = value
		case "provenance_class":
			e.Class = value
		case "prev_digest":
			e.Prev = value
		case "canonical_bytes":
			e.encoded = value
		case "close":
			e.close = value
		default:
			e.HasUnhashed = true
		}
	})
	return e
}

func (e rawEntry) decode() *Failure {
	payload, exact, ok := decodeBase64(e.encoded)
	e.Payload, e.Close, e.HasUnhashed = payload, e.close.Is("true"), e.HasUnhashed || !exact
	for i, text := range []*rawjson.Value{&e.ID, &e.JobID, &e.Tool, &e.Class, &e.Prev} {
		if !text.IsString() || text.Is(`""`) {
			name := []string{"id", "job_id", "tool", "provenance_class", "prev_digest"}[i]
			return Malformed("entry %d: %s is not %s", e.Seq, name, nonEmpty.want)
		}
		*text = text.Canonical()
	}
	switch number, isNumber := e.seq.Number(); { // The format lets 1.0 stand for 1.
	case !ok:
		return Malformed("entry %d: canonical_bytes is not padded base64", e.Seq)
	case e.close != nil && !e.Close && !e.close.Is("false"):
		return Malformed("entry %d: close is not true or false", e.Seq)
	case !isNumber:
		return Malformed("entry %d: seq is not a number", e.Seq)
	case number != float64(e.Seq):
		return Differs("entry %d has seq %.20s: an entry was dropped, added or moved here", e.Seq, e.seq)
	}
	e.digest = e.Digest()
	return nil
}

// CheckTimeline checks the links of a document's timeline and, if it has one, the commitment to it.
func (r *Report) CheckTimeline(document *Document) error {
	r.Kind = "AER-1 timeline"
	entries, commitment := document.Timeline, document.Members["commitment"]
	if len(entries) == 0 || len(entries) > maxEntries {
		return Malformed("the timeline is not an array of 1 to %d entries", maxEntries)
	}
	if i := slices.IndexFunc(entries, func(e *Entry) bool { return e.failure != nil }); i >= 0 {
		return entries[i].failure.At(i + 1)
	}
	if failure := checkLinks(entries); failure != nil {
		return failure
	}
	r.Digest = entries[len(entries)-1].digest
	r.Pass("every entry is linked to the one before it, and the last one closes the timeline")
	if commitment == nil {
		r.Skip("the last entry and the length: only a commitment shows a changed end or a cut", noSignature)
		return nil
	}
	r.Kind = "AER-1 timeline with commitment"
	if failure := checkCommitment(commitment.Object(), entries[len(entries)-1]); failure != nil {
		return failure
	}
	r.Pass("the commitment names this job, its length and its last entry")
	r.Skip(noSignature)
	return nil
}

func checkLinks(entries []*Entry) *Failure {
	isLinked := func(i int) bool { return string(entries[i].Prev.Bytes()) == entries[i-1].digest }
	for i, e := range entries {
		switch n, last := i+1, i == len(entries)-1; {
		case i == 0 && e.Prev.Text() != Genesis:
			return Differs("entry 1: prev_digest is not 64 zeros").At(1)
		case i > 0 && !isLinked(i) && !last && !isLinked(i+1):
			return Differs("entry %d is linked to neither of its neighbours: it was changed or put here", n).At(n)
		case i > 0 && !isLinked(i):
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

func checkCommitment(o rawjson.Object, last *Entry) *Failure {
	s := (&shape{object: o, where: "commitment: "}).require(nonEmpty, "job_id").
		require(bareHash, "final_entry_digest").require(timestamp, "published_at")
	switch count, err := strconv.Atoi(string(o["entry_count"])); {
	case s.failure != nil:
		return s.failure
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
