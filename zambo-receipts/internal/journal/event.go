package journal

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"hermes-tools/zambo-receipts/internal/aer1"
	"hermes-tools/zambo-receipts/internal/disk"
	"hermes-tools/zambo-receipts/internal/rawjson"
	"hermes-tools/zambo-receipts/internal/redact"
)

// Limits on what an event may put in a log.
const (
	MaxIDLength   = 300  // bytes of a session id
	maxToolLength = 200  // characters kept of a tool's name
	maxTextLength = 4000 // characters kept of a result, with Full
)

// Event is one object in the shape that Hermes gives a shell hook.
type Event struct {
	Name, Session, Tool string
	Extra               rawjson.Object

	raw, arguments rawjson.Value
}

// ParseEvent reads a well-formed JSON object, whose memory the event shares.
func ParseEvent(object []byte) (Event, error) {
	members := rawjson.Value(object).Object()
	e := Event{
		Name: members["hook_event_name"].Text(), Session: members["session_id"].Text(), Tool: members["tool_name"].Text(),
		Extra: members["extra"].Object(), raw: object, arguments: members["tool_input"],
	}
	if e.Name == "" {
		return e, errors.New("malformed event: hook_event_name is missing or not a string")
	}
	if members["extra"].Exists() && !members["extra"].IsObject() {
		return e, errors.New("malformed event: extra is not an object")
	}
	ids := []rawjson.Value{members["session_id"]}
	for _, name := range []string{"conversation_id", "old_session_id", "child_session_id", "child_subagent_id"} {
		ids = append(ids, e.Extra[name])
	}
	if e.Session == "" {
		ids = append(ids, e.Extra["task_id"])
	}
	for _, id := range ids {
		if id.Exists() && (!id.IsString() || len(id.Bytes()) > MaxIDLength) {
			return e, fmt.Errorf("malformed event: a session id is not a string of at most %d bytes", MaxIDLength)
		}
	}
	return e, nil
}

// id returns what the sender calls the event in every delivery, or nil.
func (e Event) id() rawjson.Value {
	if id := e.Extra["event_id"]; id.Exists() && !id.Is(`""`) {
		return id
	}
	return nil
}

// Call returns what is recorded of a post_tool_call event.
func (e Event) Call(send Disclosure, now time.Time) Call {
	identity := e.id()
	if identity == nil {
		identity = e.raw
	}
	result := e.Extra["result"].Bytes()
	if !e.Extra["result"].IsString() {
		result = e.Extra["result"].Dumps()
	}
	resultSum, argumentsSum := sha256.Sum256(result), sha256.Sum256(e.arguments.Canonical())
	call := NewCall(identity, e.Tool, Seconds(e.Extra["ended_at"], now), e.Extra["duration_ms"])
	call.ResultBytes, call.Result, call.Arguments = int64(len(result)), resultSum[:], argumentsSum[:]
	// The status is public, so it must be a word and not some tool's message.
	if status := e.Extra["status"].Text(); status != "" && len(status) <= 20 && strings.Trim(status, "abcdefghijklmnopqrstuvwxyz_") == "" {
		call.Status = status
	}
	call.Disclose(send, result)
	return call
}

// NewCall returns a call of unknown status, arguments and result.
func NewCall(identity []byte, tool string, at time.Time, durationMS rawjson.Value) Call {
	tool = redact.Cut(redact.Secrets(redact.Cut(tool, 2*maxToolLength)), maxToolLength)
	call := Call{Event: aer1.Hash(identity)[:32], Tool: cmp.Or(tool, "unknown"), At: at, Status: "unknown"}
	if ms, ok := durationMS.Number(); ok && ms >= 0 && ms < 1e15 {
		call.DurationMS = rawjson.Int(int64(math.Round(ms)))
	}
	return call
}

// Disclose sets how much of the call may be sent.
func (c *Call) Disclose(send Disclosure, result []byte) {
	if c.Send = send; send == Full {
		// Masking reads past the cut, which might otherwise leave half a credential unrecognised.
		head := string(result[:min(len(result), 8*maxTextLength)])
		c.Text = redact.Cut(redact.Secrets(redact.Cut(head, 2*maxTextLength)), maxTextLength)
	}
}

// Seconds reads a time in seconds since 1970. One that is missing or in the future gives now.
func Seconds(value rawjson.Value, now time.Time) time.Time {
	if seconds, ok := value.Number(); ok && seconds > 0 && seconds*1000 < float64(now.UnixMilli()) {
		return time.UnixMilli(int64(math.Round(seconds * 1000)))
	}
	return now
}

// Route returns where a tool call goes.
func (s Store) Route(e Event) (Target, error) {
	conversation := e.Extra["conversation_id"].Text()
	if err := s.Link(e.Session, conversation, false); err != nil {
		return Target{}, err
	}
	// A call made inside execute_code has only a task id, which is often its session's id.
	return s.Resolve(cmp.Or(e.Session, conversation, e.Extra["task_id"].Text()))
}

// EndOnce runs end unless that has been done for this finalize event, which may be sent again after
// the session has resumed. Without an id, one end of a session looks like the next, so each is run.
func (s Session) EndOnce(e Event, end func() error) error {
	if e.id() == nil {
		return end()
	}
	done := s.Path("ended-" + aer1.Hash(e.id())[:nameLength])
	if disk.Exists(done) {
		return nil
	}
	if err := end(); err != nil {
		return err
	}
	return disk.Touch(done)
}
