package journal

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"hermes-tools/shared/hermes"
	"hermes-tools/shared/hermestest"
	"hermes-tools/zambo-receipts/internal/aer1"
)

var now = time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)

func newTarget(t *testing.T) Target {
	target, err := Store{t.TempDir()}.Resolve("s")
	hermestest.Must(t, err)
	return target
}

func add(t *testing.T, target Target, events ...int) {
	t.Helper()
	for _, n := range events {
		hermestest.Must(t, target.Append(NewCall(fmt.Append(nil, n), fmt.Sprint("tool", n), now, nil), "key"))
	}
}

func records(t *testing.T, target Target) ([]Record, error) {
	t.Helper()
	log, err := target.Open()
	hermestest.Must(t, err)
	defer log.Close()
	return log.Records()
}

func tools(t *testing.T, target Target) string {
	t.Helper()
	all, err := records(t, target)
	hermestest.Must(t, err)
	var names []string
	for _, record := range all {
		names = append(names, strings.TrimPrefix(ReadPayload(record.Payload).Tool, "tool"))
	}
	return strings.Join(names, " ")
}

func TestAnEventIsStoredOnceHoweverLongAgoItCame(t *testing.T) {
	const calls = 1500 // into the index's third table
	target := newTarget(t)
	for n := range 2 * calls {
		add(t, target, n%calls)
	}
	if all, err := records(t, target); err != nil || len(all) != calls {
		t.Errorf("got %d calls, %v; want %d", len(all), err, calls)
	}
}

func TestLogCutAtAnyByteGoesOn(t *testing.T) {
	target := newTarget(t)
	add(t, target, 1, 2)
	whole, err := os.ReadFile(target.Path(logFile))
	hermestest.Must(t, err)
	for length := range len(whole) {
		hermestest.Must(t, os.WriteFile(target.Path(logFile), whole[:length], 0o600))
		kept := []string{"", "", "1 ", "1 2 "}[bytes.Count(whole[:length+1], []byte("\n"))]
		if add(t, target, 3); tools(t, target) != kept+"3" {
			t.Fatalf("cut at %d: calls %q, want %q", length, tools(t, target), kept+"3")
		}
		hermestest.Must(t, os.Remove(target.Path(indexFile)))
	}
}

func TestTornCallIsStoredWhenSentAgain(t *testing.T) {
	target := newTarget(t)
	add(t, target, 1, 2)
	info, err := os.Stat(target.Path(logFile))
	hermestest.Must(t, err)
	hermestest.Must(t, os.Truncate(target.Path(logFile), info.Size()-40))
	if add(t, target, 3, 2, 1, 2); tools(t, target) != "1 3 2" {
		t.Errorf("calls %q", tools(t, target))
	}
}

func TestDamageIsNamedAndStopsNoRecording(t *testing.T) {
	for _, c := range [][3]string{{`"tool1"`, `"toolX"`, "at call 1, line 2"}, {`"seq":2`, `"seq"`, "at call 2, line 3"}} {
		target := newTarget(t)
		add(t, target, 1, 2)
		whole, _ := os.ReadFile(target.Path(logFile))
		damaged := bytes.Replace(whole, []byte(c[0]), []byte(c[1]), 1)
		hermestest.Must(t, os.WriteFile(target.Path(logFile), damaged, 0o600))
		add(t, target, 3)
		if _, err := records(t, target); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("got %v, want damage %s", err, c[2])
		}
		if after, _ := os.ReadFile(target.Path(logFile)); !bytes.HasPrefix(after, damaged) || !bytes.Contains(after, []byte("tool3")) {
			t.Errorf("the log is now\n%s", after)
		}
	}
}

func TestBackwardCrossesChunks(t *testing.T) {
	target := newTarget(t)
	var want, got []int
	for n := range 60 {
		call := NewCall(fmt.Append(nil, n), "t", now, nil)
		call.Disclose(Full, bytes.Repeat([]byte("é"), n*n))
		hermestest.Must(t, target.Append(call, "key"))
		want = append([]int{n + 1}, want...)
	}
	log, err := target.Open()
	hermestest.Must(t, err)
	defer log.Close()
	hermestest.Must(t, log.Backward(func(r Record) bool { got = append(got, r.Seq); return true }))
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestWhatACallBinds(t *testing.T) {
	for result, text := range map[string]string{`"a.txt b.txt"`: "a.txt b.txt", `"\u00e9\ud800"`: "é\uFFFD", `{"b":[1,"é"],"a":null}`: `{"b": [1, "\u00e9"], "a": null}`, "null": "null"} {
		event, err := ParseEvent(fmt.Appendf(nil, `{"hook_event_name":"post_tool_call","tool_name":"t","tool_input":{"z":1, "a":2},
			"extra":{"result":%s,"status":"error","duration_ms":11.6,"ended_at":1700000000.25}}`, result))
		hermestest.Must(t, err)
		record := start.follow(Header{}, event.Call(Hash, now), "key")
		open := func(name, plain string) string {
			salt, _ := hex.DecodeString(record.Private.Get(name, "salt").Text())
			digest := sha256.Sum256([]byte(plain))
			if len(salt) != 32 || record.Private.Get(name, "sha256").Text() != hex.EncodeToString(digest[:]) {
				t.Errorf("%s does not open %s", record.Private, plain)
			}
			return aer1.Hash(append(salt, digest[:]...))
		}
		want := Payload{"t", time.UnixMilli(1700000000250), "error", new(int64(12)), int64(len(text)), open("result", text), open("arguments", `{"a":2,"z":1}`)}
		if diff := cmp.Diff(want, ReadPayload(record.Payload)); diff != "" {
			t.Error(diff)
		}
		if again := start.follow(Header{}, event.Call(Hash, now), "key"); ReadPayload(again.Payload).ResultDigest == want.ResultDigest {
			t.Error("the salt was used twice")
		}
	}
}

func FuzzEvent(f *testing.F) {
	f.Add(`{"a":[1.5,"\ud800"],"a":2}`, "terminal")
	f.Add(`"sk-0123456789abcdef"`, "\xff\"\n")
	f.Fuzz(func(t *testing.T, value, tool string) {
		object := fmt.Appendf(nil, `{"hook_event_name":"x","tool_input":%s,"extra":{"result":%[1]s,"status":%[1]s,"duration_ms":%[1]s,"ended_at":%[1]s}}`, value)
		hermes.ServeHook(bytes.NewReader(object), io.Discard, func(object []byte) hermes.Reply {
			event, _ := ParseEvent(object)
			event.Tool = tool
			written := start.follow(newHeader(tool), event.Call(Full, now), "key")
			line := written.appendLine(nil)
			if read, err := parseRecord(line); err != nil || !cmp.Equal(read, written) || bytes.Count(line, []byte("\n")) != 1 {
				t.Errorf("%s does not read back: %v", line, err)
			}
			return hermes.Reply{}
		})
	})
}
