package aer1

import (
	"sync"

	"hermes-tools/zambo-receipts/internal/rawjson"
)

// maxEntries bounds the entries of a timeline, and the steps of a workflow.
const maxEntries = 2_000_000

// Document is a JSON document that may be a record.
type Document struct {
	// Members holds the top-level members. A timeline appears here as an empty array, and its entries are in Timeline.
	Members  rawjson.Object
	Timeline []*Entry
}

// Read parses a document, and takes a bare array for a timeline. It fails only if data is not sound JSON.
func Read(data []byte) (*Document, error) {
	document := &Document{Members: rawjson.Object{}}
	// A timeline can be very long, so its entries are split in the same pass that checks the JSON. Meanwhile other
	// cores decode them, a batch at a time.
	const batchSize = 256
	var batch []*rawEntry
	var decoders sync.WaitGroup
	decodeBatch := func() {
		entries := batch
		batch = nil
		decoders.Go(func() {
			for _, entry := range entries {
				entry.err = entry.decode()
			}
		})
	}
	readTimeline := func(d *rawjson.Decoder) {
		document.Members["timeline"] = rawjson.Value("[]")
		d.Each('[', func() {
			count := len(document.Timeline)
			if entry := splitEntry(d, count+1); count <= maxEntries { // CheckTimeline refuses more.
				batch, document.Timeline = append(batch, entry), append(document.Timeline, &entry.Entry)
			}
			if len(batch) == batchSize {
				decodeBatch()
			}
		})
	}
	err := rawjson.Decode(data, func(d *rawjson.Decoder) {
		if d.Kind() == '[' {
			readTimeline(d)
			return
		}
		d.Each('{', func() {
			if name := d.Value().Text(); name == "timeline" {
				readTimeline(d)
			} else {
				document.Members[name] = d.Value()
			}
		})
	})
	decodeBatch()
	decoders.Wait()
	if err != nil {
		return nil, Malformed("%v", err)
	}
	return document, nil
}

// rawEntry is an entry whose members have been found, but not yet checked or decoded.
type rawEntry struct {
	Entry
	seq, close, base64 rawjson.Value
}

func splitEntry(d *rawjson.Decoder, seq int) *rawEntry {
	e := &rawEntry{Entry: Entry{Seq: seq}}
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
			e.base64 = value
		case "close":
			e.close = value
		default:
			e.HasUnhashed = true
		}
	})
	return e
}

// decode checks the entry's members and fills in the rest of its Entry.
func (e *rawEntry) decode() error {
	payload, isExact, isBase64 := decodeBase64(e.base64)
	e.Payload, e.Close, e.HasUnhashed = payload, e.close.Is("true"), e.HasUnhashed || !isExact
	malformed := func(name, wanted string) error {
		return Malformed("entry %d: %s is not %s", e.Seq, name, wanted).At(e.Seq)
	}
	names := []string{"id", "job_id", "tool", "provenance_class", "prev_digest"}
	for i, text := range []*rawjson.Value{&e.ID, &e.JobID, &e.Tool, &e.Class, &e.Prev} {
		if !text.IsString() || text.Is(`""`) {
			return malformed(names[i], nonEmpty.description)
		}
		*text = text.Canonical()
	}
	switch seq, hasSeq := e.seq.Number(); {
	case !isBase64:
		return malformed("canonical_bytes", "padded base64")
	case e.close != nil && !e.Close && !e.close.Is("false"):
		return malformed("close", "true or false")
	case !hasSeq:
		return malformed("seq", "a number")
	case seq != float64(e.Seq):
		return Differs("entry %d has seq %.20s: an entry was dropped, added or moved here", e.Seq, e.seq).At(e.Seq)
	}
	e.digest = e.Digest()
	return nil
}
