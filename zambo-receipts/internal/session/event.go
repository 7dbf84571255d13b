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

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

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

// The hooks that we use.
const (
	callStarts      = "pre_tool_call"
	callEnds        = "post_tool_call"
	turnStarts      = "pre_llm_call"
	turnEnds        = "on_session_end"
	sessionStarts   = "on_session_start"
	sessionEnds     = "on_session_finalize"
	subagentStarts  = "subagent_start"
	sessionCompacts = "post_compaction"
)

// ownTools are not recorded, or the call that asks for a receipt would make it stale.
var ownTools = []string{"zambo_wrap_session", "zambo_verify_receipt", "zambo_session_status"}

// event is one of Hermes's events, cut down to what is stored. It has this form in pending/ too.
type event struct {
	Hook    string
	ID      store.EventID
	Session string
	Task    string
	Aliases []store.Alias

	Call    store.Call
	Key     int64 // A call's start and end have the same key.
	Process store.Process
	Public  bool
}

// payload is an event in the shape that Hermes gives a shell hook.
type payload struct {
	Hook      string  `json:"hook_event_name"`
	Session   string  `json:"session_id"`
	Tool      string  `json:"tool_name"`
	Arguments anyJSON `json:"tool_input"`
	Extra     struct {
		Task         string `json:"task_id"`
		Conversation string `json:"conversation_id"`
		OldSession   string `json:"old_session_id"`
		Parent       string `json:"parent_session_id"`
		Child        string `json:"child_session_id"`
		ChildTask    string `json:"child_subagent_id"`

		// A value of the wrong kind in one of these must not cost us the call.
		Result   anyJSON `json:"result"`
		Status   anyJSON `json:"status"`
		Duration anyJSON `json:"duration_ms"`
		CallID   anyJSON `json:"tool_call_id"`
		EventID  anyJSON `json:"event_id"` // The adapter adds this and the next three.
		EndedAt  anyJSON `json:"ended_at"`
		Origin   anyJSON `json:"origin"`
		PID      anyJSON `json:"pid"`
	} `json:"extra"`
}

// anyJSON takes a value of any kind, as it was spelled.
type anyJSON struct{ rawjson.Value }

func (v *anyJSON) UnmarshalJSON(data []byte) error {
	v.Value = bytes.Clone(data)
	return nil
}

// parse returns nil for an event that we have no use for.
func (s Settings) parse(raw []byte, now time.Time) (*event, error) {
	var p payload
	if err := json.Unmarshal(raw, &p, rawjson.Lenient, jsontext.AllowDuplicateNames(true)); err != nil {
		if wrong, ok := errors.AsType[*json.SemanticError](err); ok {
			err = fmt.Errorf("%s is of the wrong kind", wrong.JSONPointer.LastToken())
		}
		return nil, fmt.Errorf("malformed event: %w", err)
	}
	x := &p.Extra
	if max(len(p.Session), len(x.Conversation), len(x.OldSession), len(x.Child), len(x.ChildTask)) > maxIDBytes ||
		p.Session == "" && len(x.Task) > maxIDBytes {
		return nil, fmt.Errorf("malformed event: a session id is longer than %d bytes", maxIDBytes)
	}
	e := &event{Hook: p.Hook, Session: p.Session, Task: redact.Cut(x.Task, maxIDBytes)}
	e.ID.Shell = !x.EventID.Exists() || x.EventID.Is(`""`)
	switch {
	case !e.ID.Shell:
		e.ID.ID = hash(x.EventID.Value)
	case p.Hook == callEnds:
		e.ID.ID = hash(raw)
	default: // Two of these may well have the same bytes.
		e.ID.ID = rand.Int64()
	}
	e.ID.Content = e.ID.ID
	switch p.Hook {
	case "":
		return nil, errors.New("malformed event: hook_event_name is missing")
	case callStarts, callEnds:
		if slices.Contains(ownTools, p.Tool) {
			return nil, nil
		}
		s.parseCall(e, &p, now)
	case turnStarts:
		e.Aliases = []store.Alias{{Name: e.Task, Parent: p.Session, Task: true}}
	case subagentStarts: // A subagent's calls inside execute_code carry only its task id.
		parent := cmp.Or(p.Session, x.Parent)
		e.Aliases = []store.Alias{
			{Name: x.Child, Parent: parent, Subagent: true}, {Name: x.ChildTask, Parent: parent, Subagent: true},
		}
	case sessionCompacts:
		e.Aliases = []store.Alias{{Name: p.Session, Parent: x.OldSession}}
	case sessionEnds:
		e.Session = cmp.Or(p.Session, x.OldSession)
	case sessionStarts, turnEnds:
	default:
		return nil, nil
	}
	return e, nil
}

func (s Settings) parseCall(e *event, p *payload, now time.Time) {
	x := &p.Extra
	// A call inside execute_code has only a task id, which is its session's id or an alias of that.
	e.Session, e.Public = cmp.Or(p.Session, x.Conversation, e.Task), s.Public
	e.Aliases = []store.Alias{{Name: p.Session, Parent: x.Conversation}}
	e.Call = newCall(p.Tool, x.EndedAt.Value, x.Duration.Value, now)
	c := &e.Call
	c.Arguments = store.NewOpening(sha256.Sum256(receipt.ArgumentsText(p.Arguments.Value)))
	if x.Origin.Text() == "background_review" {
		c.By = receipt.ByReview
	}
	callID := x.CallID.Bytes()
	e.Key = hash([]byte(e.Task), []byte(c.Tool), callID)
	if len(callID) == 0 {
		e.Key = hash([]byte(e.Task), []byte(c.Tool), c.Arguments.SHA256())
	}
	if p.Hook == callEnds {
		result := receipt.ResultText(x.Result.Value)
		c.Result, c.ResultBytes = store.NewOpening(sha256.Sum256(result)), int64(len(result))
		if status := x.Status.Text(); receipt.IsStatus(status) {
			c.Status = status
		}
		disclose(c, s.Live, result)
	} else {
		c.Send = s.Live
		if p.Session != "" || len(callID) > 0 {
			c.Status = receipt.StatusUnfinished // Inside a script it stays unknown, since Hermes may report no end.
		}
		pid, _ := x.PID.Number()
		e.Process = store.Process{PID: cmp.Or(int(pid), os.Getppid()), Namespace: pidNamespace()}
	}
	e.ID.Content = hash([]byte(p.Hook), []byte(e.Task), []byte(c.Tool), callID, c.Arguments.SHA256(), c.Result.SHA256())
}

// newCall returns a call of unknown status, arguments and result. A time that is missing or in the future gives now.
func newCall(tool string, seconds, durationMS rawjson.Value, now time.Time) (c store.Call) {
	c.Tool = cmp.Or(maskAndCut(tool, maxToolLength), "unknown")
	c.At, c.Status, c.By = now, receipt.StatusUnknown, receipt.ByAgent
	if seconds, ok := seconds.Number(); ok && seconds > 0 && seconds*1000 < float64(now.UnixMilli()) {
		c.At = time.UnixMilli(int64(math.Round(seconds * 1000)))
	}
	if ms, ok := durationMS.Number(); ok && ms >= 0 && ms < 1e15 {
		c.DurationMS = new(int64(math.Round(ms)))
	}
	return c
}

// disclose sets how much of the call may be sent.
func disclose(c *store.Call, send store.Disclosure, result []byte) {
	if c.Send = send; send == store.Full {
		c.Text = maskAndCut(string(result[:min(len(result), 8*maxTextLength)]), maxTextLength)
	}
}

// maskAndCut masks past the cut, which might otherwise leave half of a credential unrecognised.
func maskAndCut(text string, length int) string {
	return redact.Cut(redact.Secrets(strings.ToValidUTF8(redact.Cut(text, 2*length), "\uFFFD")), length)
}

// hash returns 64 bits of the SHA-256 of the parts, joined by zero bytes.
func hash(parts ...[]byte) int64 {
	sum := sha256.Sum256(bytes.Join(parts, []byte{0}))
	return int64(binary.BigEndian.Uint64(sum[:]))
}
