//go:build !js

package receipt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"hermes-tools/zambo-receipts/internal/aer1"
	"hermes-tools/zambo-receipts/internal/disk"
	"hermes-tools/zambo-receipts/internal/journal"
	"hermes-tools/zambo-receipts/internal/redact"
)

// IdleAfter is how long a session must have had no call to be wrapped without being finalized.
const IdleAfter = time.Hour

// maxTextLength bounds a summary or goal, in characters.
const maxTextLength = 10_000

// DefaultGoal serves when none is given.
const DefaultGoal = "A checkable record of one Hermes session's tool calls."

// ErrNoCalls means that there is nothing to make a receipt of.
var ErrNoCalls = errors.New("no tool calls are recorded for this session")

// Request is what a receipt is to say. While a session has no new calls, what is left out
// stays as its last receipt has it.
type Request struct {
	Summary, Goal string
	Attachments   []Attachment
	Idle          bool // nobody asked for this receipt, so the next one may replace it
}

// Wrapped describes a receipt in a session's folder.
type Wrapped struct {
	Closing
	Number  int    `json:"number"`
	JobID   string `json:"job_id"`
	Digest  string `json:"log_sha256"`
	Head    string `json:"head"`    // the log's last digest at the time
	Outline string `json:"outline"` // the default summary
	Idle    bool   `json:"idle"`
}

// Path returns where the receipt is kept.
func (w *Wrapped) Path(session journal.Session) string {
	return session.Path(fmt.Sprintf("receipt-%d.json", w.Number))
}

type wrapState struct {
	disk.Versioned
	Last *Wrapped `json:"last"`
}

const wrapFile = "wrapped.json"

// Last returns the session's latest receipt, or nil.
func Last(session journal.Session) (*Wrapped, error) {
	var state wrapState
	err := disk.Load(session.Path(wrapFile), &state)
	return state.Last, err
}

// Clean makes a summary or goal fit to hand out: no credentials, and none of the given session ids.
func Clean(text string, sessionIDs ...string) (string, error) {
	if length := utf8.RuneCountInString(text); length > maxTextLength {
		return "", fmt.Errorf("a summary or goal may have %d characters, and this one has %d", maxTextLength, length)
	}
	text = strings.TrimSpace(strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\r\n", "\n"))
	for _, id := range sessionIDs {
		if len(id) >= 8 && strings.ContainsAny(id, "0123456789") { // Hermes's ids do, and plain words do not
			text = strings.ReplaceAll(text, id, redact.Mask)
		}
	}
	return redact.Secrets(text), nil
}

// Wrap returns the receipt of the session's calls so far. It makes a new one only if there are
// new calls or the request changes something.
func Wrap(session journal.Session, request Request, now time.Time) (*Wrapped, error) {
	if session.LastCall().IsZero() {
		return nil, ErrNoCalls
	}
	unlock, err := session.Lock()
	if err != nil {
		return nil, err
	}
	defer unlock()
	log, err := session.Open()
	if err != nil {
		return nil, err
	}
	defer log.Close()
	if log.Last.Seq == 0 {
		return nil, ErrNoCalls
	}
	last, err := Last(session)
	if err != nil {
		return nil, err
	}
	key, err := session.Store.Key()
	if err != nil {
		return nil, err
	}
	next := last.successor(log, request)
	next.Signer = key.Public
	if last != nil && next.same(last) && disk.Exists(last.Path(session)) {
		next, next.Idle = *last, last.Idle && request.Idle
	} else if err := next.write(session, log, key, now); err != nil {
		return nil, err
	}
	if last == nil || next.Number != last.Number || next.Idle != last.Idle {
		if err := disk.Save(session.Path(wrapFile), &wrapState{Last: &next}); err != nil {
			return nil, err
		}
	}
	if last != nil && last.Idle && next.Number != last.Number {
		_ = os.Remove(last.Path(session)) // or a chat that lasts for months would keep a copy for each pause
	}
	return &next, session.UnmarkAt(journal.Unwrapped, log.Last.Seq)
}

// successor describes the receipt that would follow w, which is nil before the first.
func (w *Wrapped) successor(log *journal.Log, request Request) Wrapped {
	next := Wrapped{Number: 1, JobID: log.JobID, Head: log.Last.Digest, Idle: request.Idle}
	next.Summary, next.Goal, next.Attachments = request.Summary, request.Goal, request.Attachments
	if w != nil {
		next.Number = w.Number + 1
	}
	if w != nil && w.Head == next.Head {
		next.Summary, next.Goal = cmp.Or(next.Summary, w.Summary), cmp.Or(next.Goal, w.Goal)
		if len(next.Attachments) == 0 {
			next.Attachments = w.Attachments
		}
	}
	return next
}

func (w *Wrapped) same(other *Wrapped) bool {
	return w.Head == other.Head && w.Signer == other.Signer &&
		w.Summary == other.Summary && w.Goal == other.Goal && slices.Equal(w.Attachments, other.Attachments)
}

// write completes w and stores its receipt.
func (w *Wrapped) write(session journal.Session, log *journal.Log, key journal.Key, now time.Time) error {
	calls, err := log.Records()
	if err != nil {
		return err
	}
	w.At, w.Outline = now.UTC().Format(aer1.TimeLayout), outline(calls)
	w.Summary = cmp.Or(w.Summary, w.Outline)
	stream := func(yield func(Call, error) bool) {
		for _, record := range calls {
			call, _, err := ParseCall(record.Payload)
			if call.Seq, call.ID = record.Seq, record.ID; !yield(call, err) {
				return
			}
		}
	}
	seal := Seal{JobID: log.JobID, ID: journal.NewID(), Closing: w.Closing}
	if err := seal.Sign(stream, Key(key)); err != nil {
		return err
	}
	w.Closing, w.Digest = seal.Closing, seal.Digest
	return disk.Replace(w.Path(session), disk.Private, func(file io.Writer) error { return seal.WriteJSON(file, stream) })
}

// outline counts the calls and names the five busiest tools.
func outline(calls []journal.Record) string {
	counts := map[string]int{}
	for _, call := range calls {
		counts[call.Payload.Get("tool").Text()]++
	}
	tools := Busiest(counts)
	var parts []string
	for _, tool := range tools[:min(len(tools), 5)] {
		parts = append(parts, fmt.Sprintf("%s (%d)", tool, counts[tool]))
	}
	if len(tools) > 5 {
		parts = append(parts, Count(len(tools)-5, "other tool"))
	}
	return fmt.Sprintf("Hermes session with %s: %s.", Count(len(calls), "tool call"), strings.Join(parts, ", "))
}

// WrapIdle gives a receipt to each session that has calls in none and has had no call for IdleAfter,
// since Hermes never finalizes some. What is left when ctx ends waits for the next time.
func WrapIdle(ctx context.Context, store journal.Store, now time.Time) error {
	sessions, failures := store.Sessions(journal.Unwrapped)
	for _, session := range sessions {
		if ctx.Err() != nil {
			break
		}
		if now.Sub(session.LastCall()) < IdleAfter {
			continue
		}
		_, err := Wrap(session, Request{Idle: true}, now)
		if errors.Is(err, ErrNoCalls) {
			err = session.UnmarkAt(journal.Unwrapped, 0)
		}
		failures = errors.Join(failures, err)
	}
	return failures
}
