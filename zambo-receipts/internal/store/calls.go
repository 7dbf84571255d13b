package store

import (
	"errors"
	"fmt"
	"iter"
	"time"

	"hermes-tools/zambo-receipts/internal/aer1"
	"hermes-tools/zambo-receipts/internal/receipt"
)

// Disclosure is how much of a call may be sent to Zambo as a journal entry of its own.
type Disclosure int

// Each level adds to the one before.
const (
	SendNothing   Disclosure = iota
	SendHash                 // SendHash sends what a receipt says of the call, with its salted digests.
	SendPlainHash            // SendPlainHash adds the result's plain digest.
	SendFull                 // SendFull adds the start of the result's text.
)

// DisclosureNames holds the levels' names in the setting journal_results.
var DisclosureNames = []string{SendNothing: "", SendHash: "hash", SendPlainHash: "plain_hash", SendFull: "full"}

// Preimage is what a salted digest is the hash of: a 32-byte salt, and then a text's plain SHA-256. It is private,
// since it lets anyone test guesses at the text. It is empty if the text is not known.
type Preimage []byte

// NewPreimage gives a plain SHA-256 a fresh salt.
func NewPreimage(sum [32]byte) Preimage { return append(random(32), sum[:]...) }

// Salt returns the salt.
func (p Preimage) Salt() []byte { return p[:len(p)/2] }

// SHA256 returns the plain digest.
func (p Preimage) SHA256() []byte { return p[len(p)/2:] }

func (p Preimage) saltedDigest() string {
	if len(p) == 0 {
		return ""
	}
	return receipt.SaltedDigest(p.Salt(), p.SHA256())
}

// Call is what a receipt says of a call, and what is kept privately beside that.
type Call struct {
	receipt.Call
	Result, Arguments Preimage
	Signer            string     // Signer is the profile's public key at the time of the call.
	EntryDigest       string     // EntryDigest is the call's link in the chain, under that key.
	Send              Disclosure // Send becomes SendNothing when the call leaves the outbox.
	Text              string     // Text is the masked start of the result, while Send is SendFull.
	// Publishable means that the call is a reason to publish a receipt when the session ends. Append notes this in the
	// session, so it is false in a call that is read back.
	Publishable bool
}

const callColumns = "seq, uuid, tool, at, status, made_by, duration_ms, result_bytes, result, arguments, " +
	"signer, digest, send, text"

func (c *Call) fields() []any {
	return []any{&c.Seq, &c.ID, &c.Tool, asMillis{&c.At}, &c.Status, &c.By, &c.DurationMS, &c.ResultBytes,
		(*[]byte)(&c.Result), (*[]byte)(&c.Arguments), &c.Signer, &c.EntryDigest, &c.Send, &c.Text}
}

func (c *Call) setSaltedDigests() {
	c.ResultDigest, c.ArgumentsDigest = c.Result.saltedDigest(), c.Arguments.saltedDigest()
}

// Append adds a call to the session's chain, at a cost that does not grow with the chain, and updates session.
// The caller must have read session in the same transaction.
func (s *Store) Append(session *Session, c Call, now time.Time) error {
	c.Seq = session.Calls + 1
	c.setSaltedDigests()
	c.EntryDigest = c.Digest(session.JobID, c.Signer, session.Head)
	session.Calls, session.Head = c.Seq, c.EntryDigest
	if c.At.After(session.LastCall) {
		session.LastCall = c.At
	}
	if c.Send != SendNothing {
		session.Queued++
	}
	if c.Publishable {
		session.Publishable = c.Seq
	}
	err := s.exec("INSERT INTO calls ("+callColumns+", session) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
		append(c.fields(), session.ID)...)
	if err != nil {
		return err
	}
	return s.exec(`UPDATE sessions SET calls = ?, head = ?, last_call = ?, queued = ?, publishable = ?, idle_since = ?
		WHERE id = ?`, session.Calls, session.Head, session.LastCall.UnixMilli(), session.Queued, session.Publishable,
		now.UnixMilli(), session.ID)
}

// ErrBrokenChain means that a session's calls are no longer the ones that were recorded.
var ErrBrokenChain = errors.New("is damaged")

// Calls yields the session's calls in order. It ends with ErrBrokenChain at a call that is changed or missing.
func (s *Store) Calls(session Session) iter.Seq2[Call, error] {
	const query = "SELECT " + callColumns + " FROM calls WHERE session = ? AND seq <= ? ORDER BY seq"
	return func(yield func(Call, error) bool) {
		intact, head := 0, aer1.Genesis
		for c, err := range rows(s, (*Call).fields, query, session.ID, session.Calls) {
			c.setSaltedDigests()
			if err == nil && c.Digest(session.JobID, c.Signer, head) != c.EntryDigest {
				break
			}
			if !yield(c, err) || err != nil {
				return
			}
			intact, head = intact+1, c.EntryDigest
		}
		if intact != session.Calls || head != session.Head {
			yield(Call{}, fmt.Errorf("session %s %w: call %d of %d is changed or missing; restore it with "+
				"`hermes import`, or copy its receipts out of %s and start it afresh with `zambo-receipts forget`",
				session.Name, ErrBrokenChain, intact+1, session.Calls, s.Path("receipts")))
		}
	}
}

// PublicCalls is Calls without what is private.
func (s *Store) PublicCalls(session Session) receipt.Calls {
	return func(yield func(receipt.Call, error) bool) {
		for c, err := range s.Calls(session) {
			if !yield(c.Call, err) {
				return
			}
		}
	}
}

// CountTools counts the session's calls by tool, leaving out those of the background review.
func (s *Store) CountTools(session Session) (counts map[string]int, err error) {
	err = s.get(`SELECT json_group_object(tool, n) FROM (
		SELECT tool, count(*) n FROM calls WHERE session = ? AND seq <= ? AND made_by != ? GROUP BY tool)`,
		[]any{session.ID, session.Calls, receipt.ByReview}, asJSON{&counts})
	return counts, err
}
