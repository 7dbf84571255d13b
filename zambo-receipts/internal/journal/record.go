package journal

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"

	"hermes-tools/zambo-receipts/internal/aer1"
	"hermes-tools/zambo-receipts/internal/disk"
	"hermes-tools/zambo-receipts/internal/rawjson"
)

// Format is named in every hashed payload, so that a receipt stripped of its signature shows.
const Format = "zambo-receipts/1"

// Disclosure is how much of a call's result may be sent to Zambo.
type Disclosure int

// Each level adds to the one before.
const (
	Nothing   Disclosure = iota // the call is not sent
	Hash                        // its salted digests
	PlainHash                   // the result's plain digest
	Full                        // the start of the result's text
)

// Disclosures are the levels' names, in the log and in the journal_results setting.
var Disclosures = []string{Nothing: "", Hash: "hash", PlainHash: "plain_hash", Full: "full"}

// Call is a tool call that is to be recorded.
type Call struct {
	Event       string // the same for every delivery of the call
	Tool        string
	At          time.Time
	Status      string
	DurationMS  rawjson.Value // nil if unknown
	ResultBytes int64
	Result      []byte // raw SHA-256
	Arguments   []byte // raw SHA-256; nil if unknown
	Send        Disclosure
	Text        string // with Full
}

// Header is a log's first line.
type Header struct {
	Session string // Hermes's id for it, which never leaves the machine
	JobID   string // the chain's public id
	Secret  string // the session's id at Zambo, and the seed of its operation keys
}

func newHeader(session string) Header {
	return Header{session, NewID(), "hermes-" + RandomHex(16)}
}

func (h Header) line() []byte {
	return fmt.Appendf(nil, `{"version":%d,"session":%s,"job_id":%q,"secret":%q}`+"\n",
		disk.Version, rawjson.String(h.Session), h.JobID, h.Secret)
}

// Entry returns a link of this log's chain.
func (h Header) Entry(seq int, id, prev string, tool rawjson.Value, payload []byte) aer1.Entry {
	return aer1.Entry{
		Seq: seq, ID: rawjson.String(id), JobID: rawjson.String(h.JobID), Tool: tool,
		Class: loggedByAgent, Prev: rawjson.String(prev), Payload: payload,
	}
}

var loggedByAgent = rawjson.Value(`"` + aer1.LoggedByAgent + `"`)

// NewID returns a random UUID.
func NewID() string { return aer1.UUID([16]byte(random(16))) }

// RandomHex returns size random bytes in hex.
func RandomHex(size int) string { return hex.EncodeToString(random(size)) }

func random(size int) []byte {
	b := make([]byte, size)
	_, _ = rand.Read(b) // never fails
	return b
}

// Record is one call's line in a log.
type Record struct {
	Seq     int
	Queued  int // how many of the calls so far were put in the outbox
	Event   string
	ID      string
	Digest  string        // of the call's entry in the chain
	Payload rawjson.Value // the entry's hashed bytes
	Private rawjson.Value // what opens the payload's digests, and what may be sent
}

// start is what a log's first record follows.
var start = Record{Digest: aer1.Genesis}

// salt hides a digest that could be guessed. It returns the public value and what opens it.
func salt(digest []byte) (public, opening rawjson.Value) {
	if digest == nil {
		return nil, nil
	}
	salt := random(32)
	salted := sha256.Sum256(append(salt, digest...))
	return fmt.Appendf(nil, `"%x"`, salted[:]), fmt.Appendf(nil, `{"salt":"%x","sha256":"%x"}`, salt, digest)
}

// follow returns the record of the call that comes after r.
func (r Record) follow(h Header, call Call, signer string) Record {
	result, resultOpening := salt(call.Result)
	arguments, argumentsOpening := salt(call.Arguments)
	tool := rawjson.String(call.Tool)
	next := Record{Seq: r.Seq + 1, Queued: r.Queued, Event: call.Event, ID: NewID()}
	next.Payload = rawjson.Object{
		"format": rawjson.String(Format), "signer": rawjson.String(signer),
		"tool": tool, "at": rawjson.String(call.At.UTC().Format(aer1.TimeLayout)),
		"status": rawjson.String(call.Status), "duration_ms": call.DurationMS,
		"result_bytes": rawjson.Int(call.ResultBytes), "result_digest": result, "arguments_digest": arguments,
	}.Value()
	private := rawjson.Object{"result": resultOpening, "arguments": argumentsOpening}
	if call.Send != Nothing {
		next.Queued++
		private["send"] = rawjson.String(Disclosures[call.Send])
	}
	if call.Send == Full {
		private["text"] = rawjson.String(call.Text)
	}
	entry := h.Entry(next.Seq, next.ID, r.Digest, tool, next.Payload)
	next.Private, next.Digest = private.Value(), entry.Digest()
	return next
}

// eventPrefix starts the line of the event's record, which is how the index confirms a hit.
func eventPrefix(event string) []byte { return []byte(`{"event":"` + event + `"`) }

func (r Record) appendLine(b []byte) []byte {
	return fmt.Appendf(append(b, eventPrefix(r.Event)...), `,"seq":%d,"queued":%d,"id":%q,"digest":%q,"payload":%s,"private":%s}`+"\n",
		r.Seq, r.Queued, r.ID, r.Digest, []byte(r.Payload), []byte(r.Private))
}

// parseRecord reads a line, whose memory the record shares.
func parseRecord(line []byte) (r Record, err error) {
	value, err := rawjson.Parse(line)
	if err != nil {
		return r, err
	}
	for name, member := range value.Object() {
		switch name {
		case "event":
			r.Event = member.Text()
		case "seq":
			r.Seq, _ = strconv.Atoi(string(member))
		case "queued":
			r.Queued, _ = strconv.Atoi(string(member))
		case "id":
			r.ID = member.Text()
		case "digest":
			r.Digest = member.Text()
		case "payload":
			r.Payload = member
		case "private":
			r.Private = member
		}
	}
	if r.Seq < 1 || len(r.Digest) != len(aer1.Genesis) || !r.Payload.IsObject() {
		return r, errors.New("it is not a call")
	}
	return r, nil
}

// At returns the time of the call.
func (r Record) At() time.Time {
	at, _ := time.Parse(time.RFC3339, r.Payload.Get("at").Text())
	return at
}

// Payload is what a call's entry binds.
type Payload struct {
	Tool            string    `json:"tool"`
	At              time.Time `json:"at"`
	Status          string    `json:"status"`
	MS              *int64    `json:"duration_ms"`
	Bytes           int64     `json:"result_bytes"`
	ResultDigest    string    `json:"result_digest"`
	ArgumentsDigest string    `json:"arguments_digest,omitzero"`
}

// ReadPayload decodes a call's hashed bytes.
func ReadPayload(payload rawjson.Value) (p Payload) {
	_ = json.Unmarshal(payload, &p) // we wrote it, and its digest has been checked
	return p
}
