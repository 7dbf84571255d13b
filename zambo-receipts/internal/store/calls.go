package store

import (
	"errors"
	"fmt"
	"iter"
	"time"

	"hermes-tools/zambo-receipts/internal/aer1"
	"hermes-tools/zambo-receipts/internal/receipt"
)

// Disclosure is how much of a call may be sent to Zambo.
type Disclosure int

// Each level adds to the one before.
const (
	Nothing   Disclosure = iota // The call is not sent.
	Hash                        // Its salted digests are sent.
	PlainHash                   // So is the result's plain digest.
	Full                        // So is the start of the result's text.
)

// Disclosures are the levels' names, as in the journal_results setting.
var Disclosures = []string{Nothing: "", Hash: "hash", PlainHash: "plain_hash", Full: "full"}

// Opening is a 32-byte salt followed by a text's SHA-256. It is private, since it opens a salted digest.
// It is empty if the text is not known.
type Opening []byte

// NewOpening gives a SHA-256 a fresh salt.
func NewOpening(sum [32]byte) Opening { return append(random(32), sum[:]...) }

// Salt returns the salt.
func (o Opening) Salt() []byte { return o[:len(o)/2] }

// SHA256 returns the plain digest.
func (o Opening) SHA256() []byte { return o[len(o)/2:] }

func (o Opening) salted() string {
	if len(o) == 0 {
		return ""
	}
	return receipt.SaltedDigest(o.Salt(), o.SHA256())
}

// Call is a call as a receipt has it, and what is kept privately beside that.
type Call struct {
	receipt.Call
	Result, Arguments Opening
	Signer            string     // This is the public key at the time of the call.
	EntryDigest       string     // This is the call's link in the chain, under that key.
	Send              Disclosure // It is Nothing once the call has left the outbox.
	Text              string     // With Full, this is the masked start of the result.
}

const callColumns = "seq, uuid, tool, at, status, made_by, duration_ms, result_bytes, result, arguments, " +
	"signer, digest, send, text"

func (c *Call) columns() []any {
	return []any{&c.Seq, &c.ID, &c.Tool, asMillis{&c.At}, &c.Status, &c.By, &c.DurationMS, &c.ResultBytes,
		(*[]byte)(&c.Result), (*[]byte)(&c.Arguments), &c.Signer, &c.EntryDigest, &c.Send, &c.Text}
}

func (c *Call) setSaltedDigests() {
	c.ResultDigest, c.ArgumentsDigest = c.Result.salted(), c.Arguments.salted()
}

// Append adds a call to the session's chain, at a cost that does not grow with the chain. It updates session.
// A publishable call is a reason to make a public page when the session ends.
func (s *Store) Append(session *Session, c Call, publishable bool, now time.Time) error {
	c.Seq = session.Calls + 1
	c.setSaltedDigests()
	c.EntryDigest = c.Digest(session.JobID, c.Signer, session.Head)
	session.Calls, session.Head = c.Seq, c.EntryDigest
	if c.At.After(session.LastCall) {
		session.LastCall = c.At
	}
	if c.Send != Nothing {
		session.Queued++
	}
	if publishable {
		session.Publishable = c.Seq
	}
	err := s.exec("INSERT INTO calls (session, "+callColumns+") VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
		append([]any{session.ID}, c.columns()...)...)
	if err != nil {
		return err
	}
	return s.exec(`UPDATE sessions SET calls = ?, head = ?, last_call = ?, queued = ?, publishable = ?, idle_since = ?
		WHERE id = ?`, session.Calls, session.Head, session.LastCall.UnixMilli(), session.Queued, session.Publishable,
		now.UnixMilli(), session.ID)
}

// ErrBrokenChain means that a session's calls are no longer the ones that were recorded.
var ErrBrokenChain = errors.New("is damaged")

// Calls yields the session's calls in order. It ends with ErrBrokenChain if one is changed or missing.
func (s *Store) Calls(session Session) iter.Seq2[Call, error] {
	return func(yield func(Call, error) bool) {
		sound, head := 0, aer1.Genesis
		const query = "SELECT " + callColumns + " FROM calls WHERE session = ? AND seq <= ? ORDER BY seq"
		for c, err := range rows(s, (*Call).columns, query, session.ID, session.Calls) {
			if c.setSaltedDigests(); err == nil && c.Digest(session.JobID, c.Signer, head) != c.EntryDigest {
				break
			}
			if !yield(c, err) || err != nil {
				return
			}
			sound, head = sound+1, c.EntryDigest
		}
		if sound != session.Calls || head != session.Head {
			yield(Call{}, fmt.Errorf("session %s %w: call %d of %d is changed or missing; restore it with "+
				"`hermes import`, or copy its receipts out of %s and start it afresh with `zambo-receipts forget`",
				session.Name, ErrBrokenChain, sound+1, session.Calls, s.Path("receipts")))
		}
	}
}

// ReceiptCalls is Calls without what is private.
func (s *Store) ReceiptCalls(session Session) receipt.Calls {
	return func(yield func(receipt.Call, error) bool) {
		for c, err := range s.Calls(session) {
			if !yield(c.Call, err) {
				return
			}
		}
	}
}

// CountTools counts the session's calls by tool.
func (s *Store) CountTools(session Session) (map[string]int, error) {
	counts := map[string]int{}
	err := s.get(`SELECT json_group_object(tool, n) FROM (
		SELECT tool, count(*) n FROM calls WHERE session = ? AND seq <= ? GROUP BY tool)`,
		[]any{session.ID, session.Calls}, asJSON{&counts})
	return counts, err
}

// EventID tells one report of something from another.
type EventID struct {
	ID      int64 // It is the same in every delivery of one report.
	Content int64 // It is the same in the adapter's report and in a shell hook's.
	Shell   bool
}

// Seen reports whether the session has had this event, or the same thing by the other route.
func (s *Store) Seen(session Session, e EventID) (seen bool, err error) {
	// Release 0.1.0 knew only the id, which therefore stands for the content of its events.
	err = s.get(`SELECT EXISTS (SELECT 1 FROM events WHERE session = ?1 AND content = ?2 AND shell = NOT ?3)
		OR EXISTS (SELECT 1 FROM events WHERE session = ?1 AND content = ?2 AND shell = ?3 AND id = ?4)
		OR EXISTS (SELECT 1 FROM events WHERE session = ?1 AND content = ?4)`,
		[]any{session.ID, e.Content, e.Shell, e.ID}, &seen)
	return seen, err
}

// MarkSeen records that the session has had the event.
func (s *Store) MarkSeen(session Session, e EventID) error {
	return s.exec("INSERT OR IGNORE INTO events VALUES (?, ?, ?, ?)", session.ID, e.Content, e.Shell, e.ID)
}

// Process is the Hermes process that runs a call.
type Process struct {
	PID       int
	Namespace string // A process id means nothing outside its container.
}

// Start is a call that has begun.
type Start struct {
	Call        // This is what enters the chain if no end is reported.
	Row         int64
	Session     int64
	Key         int64 // The report of its end has the same key.
	Task        string
	Process     Process
	Publishable bool
}

const startColumns = "session, call_key, task, pid, namespace, tool, at, status, made_by, arguments, send, public"

func (c *Start) columns() []any {
	return []any{&c.Session, &c.Key, &c.Task, &c.Process.PID, &c.Process.Namespace, &c.Tool, asMillis{&c.At},
		&c.Status, &c.By, (*[]byte)(&c.Arguments), &c.Send, &c.Publishable}
}

// AddStart notes that a call has begun.
func (s *Store) AddStart(start Start) error {
	return s.exec("INSERT INTO starts ("+startColumns+") VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
		start.columns()...)
}

// Starts returns the calls of all sessions that have begun and not ended, oldest first.
func (s *Store) Starts() ([]Start, error) {
	return all(s, func(c *Start) []any { return append(c.columns(), &c.Row) },
		"SELECT "+startColumns+", id FROM starts ORDER BY id")
}

// DeleteStart drops a start by its row.
func (s *Store) DeleteStart(start Start) error {
	return s.exec("DELETE FROM starts WHERE id = ?", start.Row)
}

// EndStart drops the start of a call that has ended. It takes the newest with that key, because some providers
// reuse their call ids, and an older one is then a call that never ended.
func (s *Store) EndStart(session Session, key int64) error {
	return s.exec("DELETE FROM starts WHERE id = (SELECT max(id) FROM starts WHERE session = ? AND call_key = ?)",
		session.ID, key)
}
