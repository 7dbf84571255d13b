package session

import (
	"crypto/sha256"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"hermes-tools/shared/hermestest"
	"hermes-tools/zambo-receipts/internal/store"
)

var now = time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)

const sample = `{"hook_event_name": "post_tool_call", "session_id": "s", "tool_name": "terminal",
	"tool_input": {"b": "é", "a": 1.50}, "extra": {"result": {"n": [1, 2]}, "status": "Failed: /etc/secret",
	"duration_ms": 11.6, "ended_at": 9e9, "event_id": "1"}}`

func TestParseHashesWhatTheFormatSays(t *testing.T) {
	e, err := Settings{}.parse([]byte(sample), now)
	hermestest.Must(t, err)
	c := e.Call
	got := []any{[32]byte(c.Arguments.SHA256()), [32]byte(c.Result.SHA256()), c.Status, *c.DurationMS, c.At}
	want := []any{
		sha256.Sum256([]byte(`{"a":1.5,"b":"\u00e9"}`)), sha256.Sum256([]byte(`{"n": [1, 2]}`)),
		"unknown", int64(12), now,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

// FuzzParse checks that an event means the same after a wait in pending/.
func FuzzParse(f *testing.F) {
	f.Add([]byte(sample))
	f.Add([]byte(`{"hook_event_name": "pre_tool_call", "tool_name": "\ud800", "extra": {"task_id": "t", "pid": 7}}`))
	f.Add([]byte(`{"hook_event_name": "subagent_start", "session_id": "s", "extra": {"child_session_id": "c"}}`))
	f.Fuzz(func(t *testing.T, raw []byte) {
		e, _ := Settings{Disclosure: store.SendFull}.parse(raw, now)
		if e == nil {
			return
		}
		saved, err := json.Marshal(e, json.OmitZeroStructFields(true))
		hermestest.Must(t, err)
		var loaded *event
		hermestest.Must(t, json.Unmarshal(saved, &loaded))
		if diff := cmp.Diff(e, loaded, cmpopts.EquateEmpty()); diff != "" {
			t.Error(diff)
		}
	})
}
