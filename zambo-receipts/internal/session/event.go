package session

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"hermes-tools/zambo-receipts/internal/display"
	"hermes-tools/zambo-receipts/internal/rawjson"
	"hermes-tools/zambo-receipts/internal/receipt"
	"hermes-tools/zambo-receipts/internal/redact"
	"hermes-tools/zambo-receipts/internal/store"
)

// These limit what an event may put in the database.
const (
	maxIDBytes    = 300
	maxToolLength = 200  // This many characters of a tool's name are kept.
	maxTextLength = 4000 // This many characters of a result are kept, with journal_results: full.
)

// These are the hooks that we use. Despite its name, on_session_end fires after every turn.
const (
	callStart     = "pre_tool_call"
	callEnd       = "post_tool_call"
	turnStart     = "pre_llm_call"
	turnEnd       = "on_session_end"
	sessionStart  = "on_session_start"
	sessionEnd    = "on_session_finalize"
	subagentStart = "subagent_start"
	compaction    = "post_compaction"
)

// ownTools are not recorded, because the call that asks for a receipt would otherwise make it out of date.
var ownTools = []string{"zambo_wrap_session", "zambo_verify_receipt", "zambo_session_status"}

// event is one of Hermes's events, cut down to what is stored. It has this form in pending/ too.
type event struct {
	Hook    string
	ID      store.EventID
	Session string
	Aliases []store.Alias
	Call    store.RunningCall // In an event that is not a call's, only the Task is set.
}

// hookInput is an event in the shape that Hermes gives a shell hook.
type hookInput struct {
	Hook      string        `json:"hook_event_name"`
	Session   string        `json:"session_id"`
	Tool      string        `json:"tool_name"`
	Arguments rawjson.Value `json:"tool_input"`
	Extra     struct {
		Task         string `json:"task_id"`
		Conversation string `json:"conversation_id"`
		OldSession   string `json:"old_session_id"`
		Parent       string `json:"parent_session_id"`
		Child        string `json:"child_session_id"`
		ChildTask    string `json:"child_subagent_id"`

		// These take any kind of value, so that a wrong one does not cost us the call. The adapter adds the last four.
		Result   rawjson.Value `json:"result"`
		Status   rawjson.Value `json:"status"`
		Duration rawjson.Value `json:"duration_ms"`
		CallID   rawjson.Value `json:"tool_call_id"`
		EventID  rawjson.Value `json:"event_id"`
		EndedAt  rawjson.Value `json:"ended_at"`
		Origin   rawjson.Value `json:"origin"`
		PID      rawjson.Value `json:"pid"`
	} `json:"extra"`
}

// parse returns nil for an event that we have no use for.
func (s Settings) parse(raw []byte, now time.Time) (*event, error) {
	var in hookInput
	if err := json.Unmarshal(raw, &in, rawjson.Lenient, jsontext.AllowDuplicateNames(true)); err != nil {
		if wrong, ok := errors.AsType[*json.SemanticError](err); ok {
			err = fmt.Errorf("%s is of the wrong kind", wrong.JSONPointer.LastToken())
		}
		return nil, fmt.Errorf("malformed event: %w", err)
	}
	extra := &in.Extra
	ids := []string{cmp.Or(in.Session, extra.Task), extra.Conversation, extra.OldSession, extra.Child, extra.ChildTask}
	if slices.ContainsFunc(ids, func(id string) bool { return len(id) > maxIDBytes }) {
		return nil, fmt.Errorf("malformed event: a session id is longer than %d bytes", maxIDBytes)
	}
	e := &event{Hook: in.Hook, ID: in.identify(raw), Session: in.Session}
	e.Call.Task = display.Truncate(extra.Task, maxIDBytes)
	switch in.Hook {
	case "":
		return nil, errors.New("malformed event: hook_event_name is missing")
	case callStart, callEnd:
		if slices.Contains(ownTools, in.Tool) {
			return nil, nil
		}
		s.parseCall(e, &in, now)
	case turnStart:
		e.Aliases = []store.Alias{{Name: e.Call.Task, Parent: in.Session, Task: true}}
	case subagentStart: // A subagent's calls inside execute_code carry only its task id.
		for _, name := range []string{extra.Child, extra.ChildTask} {
			e.Aliases = append(e.Aliases,
				store.Alias{Name: name, Parent: cmp.Or(in.Session, extra.Parent), Subagent: true})
		}
	case compaction:
		e.Aliases = []store.Alias{{Name: in.Session, Parent: extra.OldSession}}
	case sessionEnd:
		e.Session = cmp.Or(in.Session, extra.OldSession)
	case sessionStart, turnEnd:
	default:
		return nil, nil
	}
	return e, nil
}

// identify returns the event's identity. The adapter gives each event an id, while a shell hook's have none.
func (in *hookInput) identify(raw []byte) store.EventID {
	if given := in.Extra.EventID; given.Exists() && !given.Is(`""`) {
		return store.EventID{ID: hash(given), Content: hash(given)}
	}
	id := rand.Int64() // Two events with the same bytes are in general two events.
	if in.Hook == callEnd {
		id = hash(raw) // But the end of a call has its duration and result, so the same bytes are a repeat.
	}
	return store.EventID{ID: id, Content: id, Shell: true}
}

// parseCall fills in the event of a call's start or end.
func (s Settings) parseCall(e *event, in *hookInput, now time.Time) {
	extra, c := &in.Extra, &e.Call
	// A call inside execute_code has only a task id, which is its session's id or an alias of that.
	e.Session = cmp.Or(in.Session, extra.Conversation, c.Task)
	e.Aliases = []store.Alias{{Name: in.Session, Parent: extra.Conversation}}
	c.Call = s.newCall(in.Tool, extra.EndedAt, extra.Duration, now)
	c.Arguments = store.NewPreimage(sha256.Sum256(receipt.ArgumentsText(in.Arguments)))
	c.By = receipt.ByAgent
	if extra.Origin.Text() == "background_review" {
		c.By, c.Publishable = receipt.ByReview, false
	}
	task, tool, callID := []byte(c.Task), []byte(c.Tool), extra.CallID.Bytes()
	c.Key = hash(task, tool, callID)
	if len(callID) == 0 {
		c.Key = hash(task, tool, c.Arguments.SHA256())
	}
	if in.Hook == callEnd {
		result := receipt.ResultText(extra.Result)
		setResult(&c.Call, sha256.Sum256(result), int64(len(result)), result)
		if status := extra.Status.Text(); receipt.IsStatus(status) {
			c.Status = status
		}
	} else {
		// Inside a script the status stays unknown, since Hermes may report no end even of a call that finishes.
		if in.Session != "" || len(callID) > 0 {
			c.Status = receipt.StatusUnfinished
		}
		pid, _ := extra.PID.Number()
		c.PID, c.Namespace = cmp.Or(int(pid), os.Getppid()), pidNamespace()
	}
	e.ID.Content = hash([]byte(in.Hook), task, tool, callID, c.Arguments.SHA256(), c.Result.SHA256())
}

// newCall returns a call of unknown status, arguments and result. A time that is missing or in the future gives now.
func (s Settings) newCall(tool string, unixSeconds, durationMS rawjson.Value, now time.Time) store.Call {
	c := store.Call{Send: s.Disclosure, Publishable: s.Publish}
	c.Tool, c.At, c.Status = cmp.Or(maskAndTruncate(tool, maxToolLength), "unknown"), now, receipt.StatusUnknown
	if seconds, ok := unixSeconds.Number(); ok && seconds > 0 && seconds*1000 < float64(now.UnixMilli()) {
		c.At = time.UnixMilli(int64(math.Round(seconds * 1000)))
	}
	if ms, ok := durationMS.Number(); ok && ms >= 0 && ms < 1e15 {
		c.DurationMS = new(int64(math.Round(ms)))
	}
	return c
}

// setResult records a result's digest and size, and the start of its text if that is to be sent.
func setResult(c *store.Call, sum [32]byte, size int64, text []byte) {
	c.Result, c.ResultBytes = store.NewPreimage(sum), size
	if c.Send == store.SendFull {
		const enoughBytes = 2 * maxTextLength * utf8.UTFMax // This spares us a copy of a huge result.
		c.Text = maskAndTruncate(string(text[:min(len(text), enoughBytes)]), maxTextLength)
	}
}

// maskAndTruncate looks for credentials past the limit too, because half of one might not be recognised.
func maskAndTruncate(text string, limit int) string {
	text = strings.ToValidUTF8(display.Truncate(text, 2*limit), "\uFFFD")
	return display.Truncate(redact.Secrets(text), limit)
}

// hash returns 64 bits of the SHA-256 of the parts, joined by zero bytes.
func hash(parts ...[]byte) int64 {
	sum := sha256.Sum256(bytes.Join(parts, []byte{0}))
	return int64(binary.BigEndian.Uint64(sum[:]))
}
