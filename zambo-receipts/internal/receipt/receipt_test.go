package receipt

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"hermes-tools/shared/hermestest"
	"hermes-tools/zambo-receipts/internal/aer1"
	"hermes-tools/zambo-receipts/internal/journal"
	"hermes-tools/zambo-receipts/internal/rawjson"
)

// fixture is one session in a store of its own.
type fixture struct {
	testing.TB
	journal.Target
	calls int
}

func newFixture(t testing.TB, tools ...string) *fixture {
	target, err := journal.Store{Dir: t.TempDir()}.Resolve("s")
	hermestest.Must(t, err)
	f := &fixture{TB: t, Target: target}
	f.add(tools...)
	return f
}

func (f *fixture) key() journal.Key {
	key, err := f.Store.Key()
	hermestest.Must(f, err)
	return key
}

func (f *fixture) add(tools ...string) {
	signer := f.key().Public
	for _, tool := range tools {
		f.calls++
		hermestest.Must(f, f.Append(journal.NewCall(fmt.Append(nil, f.calls), tool, time.Now(), rawjson.Int(f.calls)), signer))
	}
}

func (f *fixture) wrap(request Request) (*Wrapped, []byte) {
	wrapped, err := Wrap(f.Session, request, time.Now())
	hermestest.Must(f, err)
	data, err := os.ReadFile(wrapped.Path(f.Session))
	hermestest.Must(f, err)
	_, err = Verify(data)
	hermestest.Must(f, err)
	return wrapped, data
}

func (f *fixture) page(request Request, name string) []byte {
	_, data := f.wrap(request)
	page, err := Page(data, f.key(), PageOptions{FileName: name})
	hermestest.Must(f, err)
	_, err = Verify(page)
	hermestest.Must(f, err)
	return page
}

// forgery is a receipt taken apart.
type forgery struct {
	entries               []aer1.Entry
	commitment, signature rawjson.Value
}

func takeApart(data []byte) forgery {
	v, _ := Verify(data)
	return forgery{v.Timeline, rawjson.Value(data).Get("commitment"), rawjson.Value(data).Get("signature")}
}

// mended returns f with all that needs no key made to fit: the numbers, links, close and commitment.
func (f forgery) mended() forgery {
	f.entries = slices.Clone(f.entries)
	digest := aer1.Genesis
	for i := range f.entries {
		e := &f.entries[i]
		e.Seq, e.Prev, e.Close = i+1, rawjson.String(digest), i == len(f.entries)-1
		digest = e.Digest()
	}
	commitment := f.commitment.Object()
	commitment["entry_count"], commitment["final_entry_digest"] = rawjson.Int(len(f.entries)), rawjson.String(digest)
	f.commitment = commitment.Value()
	return f
}

// spellings returns f as it is, without its signature, without its commitment too, and as a bare timeline.
func (f forgery) spellings() []string {
	var entries []string
	for _, e := range f.entries {
		entries = append(entries, string(e.AppendJSON(nil)))
	}
	timeline := "[" + strings.Join(entries, ",") + "]"
	return []string{
		fmt.Sprintf(`{"timeline":%s,"commitment":%s,"signature":%s}`, timeline, f.commitment, f.signature),
		fmt.Sprintf(`{"timeline":%s,"commitment":%s}`, timeline, f.commitment), fmt.Sprintf(`{"timeline":%s}`, timeline), timeline,
	}
}

func TestEveryChangeAtEveryPositionFails(t *testing.T) {
	_, data := newFixture(t, "a", "b", "b", "c", "d").wrap(Request{Summary: "honest", Goal: "sincere"})
	genuine := takeApart(data)
	_, err := Verify([]byte(genuine.mended().spellings()[0]))
	hermestest.Must(t, err)
	try := func(what string, change func([]aer1.Entry) []aer1.Entry) {
		f := genuine
		f.entries = change(slices.Clone(f.entries))
		for i, text := range append(f.spellings(), f.mended().spellings()...) {
			if _, err := Verify([]byte(text)); err == nil {
				t.Errorf("%s passes in form %d", what, i)
			}
		}
	}
	for i, original := range genuine.entries {
		try(fmt.Sprint("dropping ", i), func(e []aer1.Entry) []aer1.Entry { return slices.Delete(e, i, i+1) })
		try(fmt.Sprint("cutting at ", i), func(e []aer1.Entry) []aer1.Entry { return e[:i] })
		try(fmt.Sprint("renaming ", i), func(e []aer1.Entry) []aer1.Entry { e[i].Tool = []byte(`"x"`); return e })
		for name := range rawjson.Value(original.Payload).Object() {
			try(fmt.Sprint("editing ", name, " in ", i), func(e []aer1.Entry) []aer1.Entry {
				members := rawjson.Value(original.Payload).Object()
				members[name] = rawjson.String("forged")
				e[i].Payload = members.Value()
				return e
			})
		}
		for j := range len(genuine.entries) + 1 {
			try(fmt.Sprint("adding ", i, " at ", j), func(e []aer1.Entry) []aer1.Entry { return slices.Insert(e, j, original) })
			if j < i {
				try(fmt.Sprint("swapping ", i, " and ", j), func(e []aer1.Entry) []aer1.Entry { e[i], e[j] = e[j], e[i]; return e })
			}
		}
	}
	respelled := takeApart(data)
	for i, e := range respelled.entries {
		respelled.entries[i].Payload = rawjson.Value(e.Payload).AppendDumps(nil)
	}
	for _, stripped := range append(genuine.spellings()[1:], respelled.mended().spellings()[1:]...) {
		if _, err := Verify([]byte(stripped)); err == nil || !strings.Contains(err.Error(), "was removed") {
			t.Errorf("without its signature: %v", err)
		}
	}
}

func TestFailureNamesTheCall(t *testing.T) {
	_, data := newFixture(t, "tool1", "tool2", "tool3").wrap(Request{})
	for call := 1; call <= 3; call++ {
		_, err := Verify(bytes.Replace(data, fmt.Append(nil, "tool", call), []byte("other"), 1))
		if want := fmt.Sprintf("at call %d:", call); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAnotherKey(t *testing.T) {
	owner, thief := newFixture(t, "a", "b"), newFixture(t).key()
	wrapped, data := owner.wrap(Request{})
	// resigned names the thief's key in the entries from the given one on, and signs with it.
	resigned := func(from int) (*Verified, error) {
		f := takeApart(data)
		for i := from; i < len(f.entries); i++ {
			f.entries[i].Payload = bytes.ReplaceAll(f.entries[i].Payload, []byte(wrapped.Signer), []byte(thief.Public))
		}
		f = f.mended()
		signature, err := sign(commitmentText(wrapped.JobID, 3, f.commitment.Get("final_entry_digest").Text(), wrapped.At), thief)
		hermestest.Must(t, err)
		f.signature = rawjson.String(signature)
		return Verify([]byte(f.spellings()[0]))
	}
	for from := 1; from <= 3; from++ {
		if _, err := resigned(from); err == nil {
			t.Errorf("a signature swapped from entry %d on passes", from+1)
		}
	}
	rebuilt, err := resigned(0)
	hermestest.Must(t, err)
	if err := rebuilt.Demand("", nil); err != nil || !strings.Contains(rebuilt.NotChecked[0], "who holds the signing key") {
		t.Errorf("rebuilt, with no key demanded: %v, %v", err, rebuilt.NotChecked)
	}
	if err := rebuilt.Demand(wrapped.Signer, nil); err == nil {
		t.Error("a rebuilt receipt passes for the owner's key")
	}
}

func TestEveryChangedByteFails(t *testing.T) {
	f := newFixture(t, "a", "b")
	_, data := f.wrap(Request{Summary: "s"})
	for name, file := range map[string][]byte{"JSON": data, "page": f.page(Request{}, "r.html")} {
		for i := 0; i < len(file); i++ {
			if name == "page" && i > 100 && i < len(file)-300 {
				i += 16 // the middle is all under one hash
			}
			for _, bit := range []byte{1, 2} {
				changed := bytes.Clone(file)
				changed[i] ^= bit
				if _, err := Verify(changed); err == nil {
					t.Errorf("%s passes with byte %d changed: %q", name, i, changed[max(i-20, 0):i+1])
				}
			}
		}
		if _, err := Verify(append(file, "<p>and more"...)); err == nil {
			t.Errorf("%s passes with text after its end", name)
		}
	}
}

func TestUnsignedMembersFail(t *testing.T) {
	_, data := newFixture(t, "a").wrap(Request{})
	for _, before := range []string{`"timeline"`, `"seq"`, `"entry_count"`} {
		if _, err := Verify(bytes.Replace(data, []byte(before), []byte(`"summary":"forged",`+before), 1)); err == nil {
			t.Errorf("a member added before %s passes", before)
		}
	}
}

func TestAnotherKindOfRecordHidesNoEdit(t *testing.T) {
	_, data := newFixture(t, "a", "b").wrap(Request{})
	other := fmt.Sprintf(`{"id":%q,"receipt_schema_version":"0.3","created_at":"2026-10-01T12:00:00Z","tool":{"name":"t","version":"1","scope":"s"},
		"provenance_class":"LOGGED BY AGENT","verification_status":"verified","canonical_bytes":"","output_hash":"sha256:%s"`, journal.NewID(), aer1.Hash(nil))
	_, err := Verify([]byte(other + `,"timeline":["unrelated"]}`))
	hermestest.Must(t, err)
	cut := rawjson.Value(data).Get("timeline").First(1)[0]
	if _, err := Verify(fmt.Appendf(nil, `%s,"timeline":[%s]}`, other, cut)); err == nil {
		t.Error("a cut receipt passes inside an AER-1 receipt")
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	f := newFixture(t, "é")
	_, data := f.wrap(Request{Summary: "two\nlines"})
	for _, file := range [][]byte{data, f.page(Request{}, "r.html")} {
		crlf := bytes.ReplaceAll(file, []byte("\n"), []byte("\r\n"))
		utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(crlf)
		for _, saved := range [][]byte{crlf, append([]byte("\uFEFF"), file...), utf16, bytes.TrimSpace(file), append(crlf, " \r\n"...)} {
			if _, err := Verify(saved); err != nil {
				t.Errorf("%.30q: %v", saved, err)
			}
		}
	}
}

func TestSessionTextStaysTextInAPage(t *testing.T) {
	hostile := "--><script>alert(1)</script><img src=//a.example/>\r\u202e" + receiptOpening + signatureOpener
	page := string(newFixture(t, hostile).page(Request{Summary: hostile, Goal: hostile, Attachments: []Attachment{{Name: hostile}}}, "it's $(x).html"))
	for text, want := range map[string]int{"<script": 0, "<img": 0, "url(": 0, "\r": 0, "\u202e": 0, "<!--": 3, "-->": 3, `verify &#39;it&#39;\&#39;&#39;s $(x).html&#39;`: 1} {
		if got := strings.Count(page, text); got != want {
			t.Errorf("%q occurs %d times, want %d", text, got, want)
		}
	}
}

func TestLongPageListsBothEnds(t *testing.T) {
	page := string(newFixture(t, slices.Repeat([]string{"t"}, maxRows+7)...).page(Request{}, "r.html"))
	if strings.Count(page, `class="tool"`) != maxRows || !strings.Contains(page, "7 more calls") || !strings.Contains(page, fmt.Sprintf(">%d</td>", maxRows+7)) {
		t.Error("the page does not list the first and last calls with the gap between")
	}
}

func TestWrapsAgainOnlyForSomethingNew(t *testing.T) {
	f := newFixture(t, "b", "a", "b")
	var got []string
	for _, request := range []Request{{}, {}, {Summary: "s"}, {Summary: "s"}, {Attachments: []Attachment{{Name: "f"}}}, {}, {Goal: "more calls"}} {
		if request.Goal != "" {
			f.add("c")
		}
		w, _ := f.wrap(request)
		got = append(got, fmt.Sprintf("%d %s %d", w.Number, w.Summary, len(w.Attachments)))
	}
	const outline = "1 Hermes session with 3 tool calls: b (2), a (1). 0"
	want := []string{outline, outline, "2 s 0", "2 s 0", "3 s 1", "3 s 1", "4 Hermes session with 4 tool calls: b (2), a (1), c (1). 0"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestReplacedKeySignsOldCalls(t *testing.T) {
	f := newFixture(t, "a")
	f.wrap(Request{})
	hermestest.Must(t, os.Remove(f.Store.Path("key.json")))
	if wrapped, _ := f.wrap(Request{}); wrapped.Signer != f.key().Public {
		t.Error("the receipt is still that of the old key")
	}
}

func TestIdleSessionsAreWrapped(t *testing.T) {
	f := newFixture(t, "a")
	receiptsAfter := func(idle time.Duration) (names []string) {
		hermestest.Must(t, WrapIdle(context.Background(), f.Store, time.Now().Add(idle)))
		paths, _ := filepath.Glob(f.Path("receipt-*"))
		for _, path := range paths {
			names = append(names, filepath.Base(path))
		}
		return names
	}
	got := [][]string{receiptsAfter(IdleAfter / 2), receiptsAfter(2 * IdleAfter)}
	f.add("b")
	got = append(got, receiptsAfter(2*IdleAfter))
	f.wrap(Request{}) // once asked for, a receipt is kept
	f.add("c")
	got = append(got, receiptsAfter(2*IdleAfter))
	if diff := cmp.Diff([][]string{nil, {"receipt-1.json"}, {"receipt-2.json"}, {"receipt-2.json", "receipt-3.json"}}, got); diff != "" {
		t.Error(diff)
	}
}

// FuzzVerify looks for a panic, and for any other content that passes under the fixture's key.
func FuzzVerify(f *testing.F) {
	vectors, _ := filepath.Glob(filepath.Join(hermestest.Root(), "../shared/aer1/vectors/*/*.json")) // optional seeds
	for _, path := range append(vectors, "../../testdata/v1/receipt.json", "../../testdata/v1/receipt.html") {
		data, err := os.ReadFile(path)
		hermestest.Must(f, err)
		f.Add(data)
	}
	data, _ := os.ReadFile("../../testdata/v1/receipt.json")
	genuine, err := Verify(data)
	hermestest.Must(f, err)
	f.Fuzz(func(t *testing.T, data []byte) {
		if v, err := Verify(data); err == nil && v.Closing != nil && (v.Digest != genuine.Digest || !cmp.Equal(v.Closing, genuine.Closing)) {
			t.Errorf("a forgery passes: %s", base64.StdEncoding.EncodeToString(data))
		}
	})
}
