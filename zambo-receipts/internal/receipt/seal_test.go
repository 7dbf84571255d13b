package receipt

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"hermes-tools/shared/hermestest"
	"hermes-tools/zambo-receipts/internal/aer1"
)

// fixture is a session's calls, with the texts behind their digests.
type fixture struct {
	testing.TB
	key   Key
	seal  Seal
	list  []*Call
	texts []Revealed
}

func newFixture(t testing.TB, tools ...string) *fixture {
	f := &fixture{TB: t, key: NewKey(), seal: Seal{JobID: uuid("job"), ID: uuid("closing")}}
	f.seal.At, f.seal.Summary = "2027-01-02T10:00:00.000Z", "An honest summary."
	for _, tool := range tools {
		f.add(tool, `{"command":"make test"}`, `{"output": "6 passed", "exit_code": 0}`)
	}
	return f
}

func uuid(seed any) string {
	sum := sha256.Sum256(fmt.Append(nil, seed))
	return aer1.UUID([16]byte(sum[:]))
}

// add appends a call, and returns it so that the test can adjust it.
func (f *fixture) add(tool, arguments, result string) *Call {
	salt := func(text []byte) (salt, digest string) {
		random, plain := []byte(rand.Text()+"padded"), sha256.Sum256(text)
		return hex.EncodeToString(random), SaltedDigest(random, plain[:])
	}
	seq := len(f.list) + 1
	call := Call{
		Seq: seq, ID: uuid(seq), Tool: tool, At: time.Unix(1798880000+int64(seq), 0), Status: StatusOK, By: ByAgent,
		DurationMS: new(int64(seq)), ResultBytes: int64(len(result)),
	}
	texts := Revealed{Seq: seq, Arguments: ArgumentsText([]byte(arguments)), Result: &result}
	texts.ArgumentsSalt, call.ArgumentsDigest = salt(texts.Arguments)
	texts.ResultSalt, call.ResultDigest = salt([]byte(result))
	f.list, f.texts = append(f.list, &call), append(f.texts, texts)
	return &call
}

func (f *fixture) addUnfinished(tool, arguments string) {
	call := f.add(tool, arguments, "")
	call.Status, call.DurationMS, call.ResultDigest = StatusUnfinished, nil, ""
	f.texts[call.Seq-1].Result, f.texts[call.Seq-1].ResultSalt = nil, ""
}

func (f *fixture) calls(yield func(Call, error) bool) {
	for _, call := range f.list {
		if !yield(*call, nil) {
			return
		}
	}
}

// write signs the calls, and returns what the given function writes, which must verify.
func (f *fixture) write(to func(io.Writer) error) []byte {
	f.Helper()
	var data bytes.Buffer
	hermestest.Must(f, f.seal.Sign(f.calls, f.key))
	hermestest.Must(f, to(&data))
	_, err := Verify(data.Bytes())
	hermestest.Must(f, err)
	return data.Bytes()
}

func (f *fixture) json(revealed ...Revealed) []byte {
	f.Helper()
	return f.write(func(w io.Writer) error { return f.seal.WriteJSON(w, f.calls, revealed...) })
}

func (f *fixture) page(revealed ...Revealed) []byte {
	f.Helper()
	options := PageOptions{Revealed: revealed}
	return f.write(func(w io.Writer) error { return f.seal.WritePage(w, f.calls, f.key, options) })
}

func readReleased(t testing.TB, name string) []byte {
	data, err := os.ReadFile("../../testdata/v1/" + name)
	hermestest.Must(t, err)
	return data
}

func TestReleasedReceiptIsWrittenAgainByteForByte(t *testing.T) {
	for _, name := range []string{"receipt.json", "receipt.html"} {
		v, err := Verify(readReleased(t, name))
		hermestest.Must(t, err)
		var again strings.Builder
		hermestest.Must(t, v.Seal.WriteJSON(&again, v.Calls))
		if diff := cmp.Diff(string(readReleased(t, "receipt.json")), again.String()); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestSealFitsOnlyItsOwnCalls(t *testing.T) {
	f := newFixture(t, "a", "b")
	first := f.json()
	f.add("later", "{}", "")
	var again bytes.Buffer
	if err := f.seal.WriteJSON(&again, f.calls); err != nil || !bytes.Equal(first, again.Bytes()) {
		t.Errorf("a later call changed an earlier receipt: %v", err)
	}
	f.list[1].Status = "error"
	if err := f.seal.WriteJSON(io.Discard, f.calls); !errors.Is(err, ErrChanged) {
		t.Errorf("with a changed call: %v", err)
	}
	f.list = f.list[:1]
	if err := f.seal.WritePage(io.Discard, f.calls, f.key, PageOptions{}); !errors.Is(err, ErrChanged) {
		t.Errorf("with a call missing: %v", err)
	}
}

func TestCallsComeBackAsTheyWereSigned(t *testing.T) {
	f := newFixture(t, "é\x7f\"<😀")
	f.add("terminal", "null", "").By = BySubagent
	f.add("memory", "{}", "x").By = ByReview
	f.add("session_close", "{}", "x").By = ""
	f.addUnfinished("terminal", `{"command":"deploy"}`)
	v, err := Verify(f.page(f.texts...))
	hermestest.Must(t, err)
	var signed []Call
	for call := range f.calls {
		signed = append(signed, call)
	}
	if diff := cmp.Diff(signed, v.calls) + cmp.Diff(f.texts, v.Revealed); diff != "" {
		t.Error(diff)
	}
}

func TestWritingHoldsFewCallsInMemory(t *testing.T) {
	f, held := newFixture(t, "a"), uint64(0)
	calls := func(yield func(Call, error) bool) {
		for call := *f.list[0]; call.Seq <= 50_000 && yield(call, nil); call.Seq++ {
			if call.Seq == 50_000 {
				var memory runtime.MemStats
				runtime.GC()
				runtime.ReadMemStats(&memory)
				held = max(held, memory.HeapAlloc)
			}
		}
	}
	hermestest.Must(t, f.seal.Sign(calls, f.key))
	hermestest.Must(t, f.seal.WritePage(io.Discard, calls, f.key, PageOptions{}))
	if held == 0 || held > 5<<20 {
		t.Errorf("writing a page of 40 MB held %d bytes", held)
	}
}
