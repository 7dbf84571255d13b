package receipt

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"hermes-tools/shared/hermestest"
	"hermes-tools/zambo-receipts/internal/aer1"
	"hermes-tools/zambo-receipts/internal/rawjson"
)

// forgery is a receipt taken apart.
type forgery struct {
	entries                   []aer1.Entry
	digest, at, signatureJSON string
}

func takeApart(data []byte) forgery {
	document, _ := aer1.Read(data)
	commitment := document.Members["commitment"].Object()
	f := forgery{nil, commitment["final_entry_digest"].Text(), commitment["published_at"].Text(), ""}
	f.signatureJSON = string(document.Members["signature"])
	for _, entry := range document.Timeline {
		f.entries = append(f.entries, *entry)
	}
	return f
}

// relinked returns f with everything recomputed that needs no key: the numbers, links, close and commitment.
func (f forgery) relinked() forgery {
	f.entries, f.digest = slices.Clone(f.entries), aer1.Genesis
	for i := range f.entries {
		e := &f.entries[i]
		e.Seq, e.Prev, e.Close = i+1, rawjson.String(f.digest), i == len(f.entries)-1
		f.digest = e.Digest()
	}
	return f
}

// signed returns f as the holder of a key can make it.
func (f forgery) signed(key Key) []byte {
	f = f.relinked()
	seal := Seal{JobID: f.jobID(), Digest: f.digest, Closing: Closing{At: f.at, Calls: len(f.entries) - 1}}
	signature, _ := key.sign(seal.commitmentText())
	f.signatureJSON = string(rawjson.String(signature))
	return []byte(f.variants()[0])
}

func (f forgery) jobID() string {
	if len(f.entries) == 0 {
		return ""
	}
	return f.entries[0].JobID.Text()
}

// variants returns f as it is, without its signature, without its commitment too, and as a bare timeline.
func (f forgery) variants() []string {
	var entries []string
	for _, e := range f.entries {
		entries = append(entries, string(e.AppendJSON(nil)))
	}
	timeline := "[" + strings.Join(entries, ",") + "]"
	commitment := fmt.Sprintf(`{"job_id":%q,"entry_count":%d,"final_entry_digest":%q,"published_at":%q}`,
		f.jobID(), len(entries), f.digest, f.at)
	return []string{
		fmt.Sprintf(`{"timeline":%s,"commitment":%s,"signature":%s}`, timeline, commitment, f.signatureJSON),
		fmt.Sprintf(`{"timeline":%s,"commitment":%s}`, timeline, commitment),
		fmt.Sprintf(`{"timeline":%s}`, timeline), timeline,
	}
}

func wantFailure(t *testing.T, what string, data []byte, reason string) {
	t.Helper()
	v, err := Verify(data)
	if err == nil || !strings.Contains(err.Error(), reason) || v.Seal != nil || v.Revealed != nil {
		t.Errorf("%s: got %v, want a failure with %q", what, err, reason)
	}
}

func TestEveryChangeAtEveryPositionFails(t *testing.T) {
	data := newFixture(t, "a", "b", "b", "c", "d").json()
	genuine := takeApart(data)
	_, err := Verify([]byte(genuine.relinked().variants()[0]))
	hermestest.Must(t, err)
	type entries = []aer1.Entry
	try := func(what string, change func(entries) entries) {
		f := genuine
		f.entries = change(slices.Clone(f.entries))
		for _, text := range append(f.variants(), f.relinked().variants()...) {
			wantFailure(t, what, []byte(text), "")
		}
	}
	for i, original := range genuine.entries {
		try(fmt.Sprint("dropping ", i), func(e entries) entries { return slices.Delete(e, i, i+1) })
		try(fmt.Sprint("cutting at ", i), func(e entries) entries { return e[:i] })
		try(fmt.Sprint("renaming ", i), func(e entries) entries { e[i].Tool = []byte(`"x"`); return e })
		for name := range rawjson.Value(original.Payload).Object() {
			try(fmt.Sprint("editing ", name, " in ", i), func(e entries) entries {
				e[i].Payload = withMember(original.Payload, name, `"forged"`)
				return e
			})
		}
		for j := range len(genuine.entries) + 1 {
			try(fmt.Sprint("adding ", i, " at ", j), func(e entries) entries { return slices.Insert(e, j, original) })
			if j < i {
				try(fmt.Sprint("swapping ", i, j), func(e entries) entries { e[i], e[j] = e[j], e[i]; return e })
			}
		}
	}
	reformatted := takeApart(data)
	for i, e := range reformatted.entries {
		reformatted.entries[i].Payload = rawjson.Value(e.Payload).Dumps()
	}
	for _, stripped := range append(genuine.variants()[1:], reformatted.relinked().variants()[1:]...) {
		wantFailure(t, "without its signature", []byte(stripped), "was removed")
	}
}

// withMember sets a member of an object, or removes it if value is empty.
func withMember(object []byte, name, value string) []byte {
	var members map[string]json.RawMessage
	_ = json.Unmarshal(object, &members)
	if members[name] = json.RawMessage(value); value == "" {
		delete(members, name)
	}
	encoded, _ := json.Marshal(members)
	return rawjson.Value(encoded).Canonical()
}

// The key's holder can sign anything, so the rules of docs/format.md are all that refuses these.
func TestSignedReceiptMustFollowTheFormat(t *testing.T) {
	f := newFixture(t, "a")
	data, digest := f.json(), `"`+aer1.Genesis+`"`
	_, err := Verify(takeApart(data).signed(f.key))
	hermestest.Must(t, err)
	for position, cases := range [][][3]string{{
		{"tool", `"b"`, "another tool"}, {"at", `"tuesday"`, `"at"`},
		{"at", `"2027-01-02T10:00:00Z"`, "canonical"}, {"at", `"2027-01-02T10:00:00.000+01:00"`, "canonical"},
		{"status", `"All good!"`, "status"}, {"by", `"human"`, "not by"}, {"by", `null`, "canonical"},
		{"duration_ms", `-1`, "negative"}, {"duration_ms", `1.5`, "duration_ms"}, {"result_bytes", `-1`, "negative"},
		{"result_digest", `null`, "result_digest"}, {"result_digest", `"abc"`, "result_digest"},
		{"arguments_digest", `"ABC"`, "arguments_digest"}, {"arguments_digest", `""`, "canonical"},
		{"format", `"other"`, "canonical"}, {"signer", `"other"`, "another signer"}, {"more", `1`, "exactly"},
	}, {
		{"at", `"tuesday"`, "its time"}, {"at", `"2027-01-02T10:00:01.000Z"`, "published_at"},
		{"calls", `2`, "not the closing entry"}, {"summary", `null`, "canonical"}, {"goal", `7`, `"goal"`},
		{"attachments", `null`, "canonical"}, {"more", `1`, "exactly"}, {"format", `"zambo-receipts/2"`, "newer"},
		{"attachments", `[{"bytes":1,"name":"a","sha256":"x"}]`, "attachment"},
		{"attachments", `[{"bytes":-1,"name":"a","sha256":` + digest + `}]`, "attachment"},
		{"attachments", `[{"name":"a","sha256":` + digest + `}]`, "exactly"},
	}} {
		payload := takeApart(data).entries[position].Payload
		for name := range rawjson.Value(payload).Object() {
			if name != "by" {
				cases = append(cases, [3]string{name, "", ""})
			}
		}
		for _, c := range cases {
			forged := takeApart(data)
			forged.entries[position].Payload = withMember(payload, c[0], c[1])
			wantFailure(t, fmt.Sprint(position, c), forged.signed(f.key), c[2])
		}
		for reason, change := range map[string]func(*aer1.Entry){
			"its id":           func(e *aer1.Entry) { e.ID = rawjson.String("one") },
			"provenance_class": func(e *aer1.Entry) { e.Class = rawjson.String("EXECUTED BY ZAMBO") },
			"canonical":        func(e *aer1.Entry) { e.Payload = rawjson.Value(e.Payload).Dumps() },
		} {
			forged := takeApart(data)
			change(&forged.entries[position])
			wantFailure(t, fmt.Sprint("entry ", position), forged.signed(f.key), reason)
		}
	}
	forged := takeApart(data)
	forged.entries[0].JobID, forged.entries[1].JobID = rawjson.String("job"), rawjson.String("job")
	wantFailure(t, "the job", forged.signed(f.key), "job_id")
}

func TestFailureNamesTheCall(t *testing.T) {
	data := newFixture(t, "tool1", "tool2", "tool3").json()
	for call := 1; call <= 3; call++ {
		changed := bytes.Replace(data, fmt.Append(nil, "tool", call), []byte("other"), 1)
		wantFailure(t, "a renamed tool", changed, fmt.Sprintf("at call %d:", call))
	}
}

func TestRevealedTextsAreHeldToTheirDigests(t *testing.T) {
	f := newFixture(t, "terminal", "terminal")
	f.addUnfinished("terminal", `{"command":"deploy"}`)
	data := f.json(f.texts...)
	for _, c := range [][3]string{
		{`6 passed`, `7 passed`, "at call 1: the revealed result"},
		{`make test`, `make best`, "at call 1: the revealed arguments"},
		{`"result":null`, `"result":"deployed"`, "at call 3: the revealed result"},
		{`"result":"[^\n]*0}"`, `"result":null`, "at call 1: the revealed result"},
		{`"arguments":{"command":"make test"},`, ``, "at call 1: the revealed arguments"},
		{`,"result_salt":"\w+"`, ``, "at call 1: the revealed result"},
		{`{"seq":1,"arguments".*\n{"seq":2`, `{"seq":1`, "at call 1: the revealed arguments"},
		{`{"seq":2,"arguments"`, `{"seq":1,"arguments"`, "out of order"},
		{`{"seq":3,"arguments"`, `{"seq":4,"arguments"`, "not in this receipt"},
		{`"result":null`, `"result":null,"note":"approved"`, "revealed is not"},
		{`"result":null`, `"result":null,"result_salt":""`, "revealed is not"},
		{`"result":null,`, ``, "revealed is not"},
		{`(?s)"revealed":\[.*\n\],`, `"revealed":null,`, "revealed is not"},
	} {
		wantFailure(t, c[0], regexp.MustCompile(c[0]).ReplaceAll(data, []byte(c[1])), c[2])
	}
	closed, _ := Verify(f.json())
	if open, _ := Verify(data); open.Seal.Digest != closed.Seal.Digest {
		t.Error("revealing changed log_sha256")
	}
}

func TestAnotherKey(t *testing.T) {
	owner, thief := newFixture(t, "a", "b"), newFixture(t).key
	data := owner.json()
	// resigned names the thief's key in the entries from the given one on, and signs with it.
	resigned := func(from int) []byte {
		f := takeApart(data)
		for i := from; i < len(f.entries); i++ {
			f.entries[i].Payload = withMember(f.entries[i].Payload, "signer", `"`+thief.Public+`"`)
		}
		return f.signed(thief)
	}
	for from := 1; from <= 3; from++ {
		wantFailure(t, fmt.Sprint("a signature swapped from entry ", from+1), resigned(from), "sign")
	}
	rebuilt, err := Verify(resigned(0))
	hermestest.Must(t, err)
	if err := rebuilt.Match(nil, nil); err != nil || !strings.Contains(rebuilt.NotChecked[0], "who holds") {
		t.Errorf("rebuilt, with no key demanded: %v, %v", err, rebuilt.NotChecked)
	}
	if err := rebuilt.Match([]string{owner.key.Public}, nil); err == nil {
		t.Error("a rebuilt receipt passes for the owner's key")
	}
	hermestest.Must(t, rebuilt.Match([]string{owner.key.Public, thief.Public}, nil))
}

func TestEveryChangedByteFails(t *testing.T) {
	f := newFixture(t, "a", "b")
	for name, file := range map[string][]byte{"JSON": f.json(f.texts[1]), "page": f.page(f.texts[1])} {
		for i := 0; i < len(file); i++ {
			if name == "page" && i > 100 && i < len(file)-300 {
				i += 16 // The middle is all under one hash.
			}
			for _, bit := range []byte{1, 2} {
				changed := bytes.Clone(file)
				changed[i] ^= bit
				wantFailure(t, fmt.Sprintf("%s with %q", name, changed[max(i-20, 0):i+1]), changed, "")
			}
		}
		wantFailure(t, name+" with text after its end", append(file, "<p>and more"...), "")
	}
}

func TestUnsignedMembersFail(t *testing.T) {
	data := newFixture(t, "a").json()
	for _, before := range []string{`"timeline"`, `"seq"`, `"entry_count"`} {
		wantFailure(t, before, bytes.Replace(data, []byte(before), []byte(`"summary":"forged",`+before), 1), "cover")
	}
}

func TestAnotherKindOfRecordHidesNoEdit(t *testing.T) {
	other := fmt.Sprintf(`{"id":%q,"receipt_schema_version":"0.3","created_at":"2026-10-01T12:00:00Z",
		"tool":{"name":"t","version":"1","scope":"s"},"provenance_class":"LOGGED BY AGENT",
		"verification_status":"verified","canonical_bytes":"","output_hash":"sha256:%s"`, uuid(1), aer1.Hash(nil))
	_, err := Verify([]byte(other + `,"timeline":["unrelated"]}`))
	hermestest.Must(t, err)
	cut := takeApart(newFixture(t, "a", "b").json()).entries[0].AppendJSON(nil)
	wantFailure(t, "a cut receipt", fmt.Appendf(nil, `%s,"timeline":[%s]}`, other, cut), "another kind")
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	f := newFixture(t)
	f.add("é", "{}", "one\r\ntwo")
	for _, file := range [][]byte{f.json(f.texts...), f.page(f.texts...)} {
		crlf := bytes.ReplaceAll(file, []byte("\n"), []byte("\r\n"))
		utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(crlf)
		marked := append([]byte("\uFEFF"), file...)
		for _, saved := range [][]byte{crlf, marked, utf16, bytes.TrimSpace(file), append(crlf, " \r\n"...)} {
			if _, err := Verify(saved); err != nil || !IsReceipt(saved) {
				t.Errorf("%.30q: %v, recognised: %t", saved, err, IsReceipt(saved))
			}
		}
	}
}

// Entries are decoded in batches on several cores, and the verdict must not depend on which finishes first.
func TestLongReceiptFailsAtItsFirstFault(t *testing.T) {
	data := string(newFixture(t, slices.Repeat([]string{"terminal"}, 1000)...).json())
	if _, err := Verify([]byte(data)); err != nil {
		t.Fatal(err)
	}
	for _, seq := range []int{1000, 513, 256, 1} {
		data = strings.Replace(data, fmt.Sprintf(`{"seq":%d,`, seq), `{"seq":0,`, 1)
		if result, err := Verify([]byte(data)); result.ChangedCall != seq {
			t.Errorf("got %v, want a failure at call %d", err, seq)
		}
	}
}

// FuzzVerify looks for a panic, and for any other content that passes under a sample's key.
func FuzzVerify(f *testing.F) {
	// The vectors are optional seeds.
	vectors, _ := filepath.Glob(filepath.Join(hermestest.Root(), "../shared/aer1/vectors/*/*.json"))
	for _, path := range vectors {
		data, err := os.ReadFile(path)
		hermestest.Must(f, err)
		f.Add(data)
	}
	sample := newFixture(f, "terminal")
	seals := map[string]*Seal{}
	seeds := [][]byte{readReleased(f, "receipt.json"), readReleased(f, "receipt.html"), sample.json(sample.texts...)}
	for _, data := range seeds {
		v, err := Verify(data)
		hermestest.Must(f, err)
		seals[v.Seal.Signer] = v.Seal
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		v, err := Verify(data)
		if err != nil || v.Seal == nil || seals[v.Seal.Signer] == nil { // Each fuzzing process has its own sample key.
			return
		}
		if !cmp.Equal(v.Seal, seals[v.Seal.Signer]) ||
			len(v.Revealed) > 0 && *v.Revealed[0].Result != *sample.texts[0].Result {
			t.Errorf("a forgery passes: %s", base64.StdEncoding.EncodeToString(data))
		}
	})
}

// FuzzParseCall requires that whatever ParseCall accepts means the same to a JSON decoder.
func FuzzParseCall(f *testing.F) {
	digest := strings.Repeat("ab", 32)
	for _, call := range []Call{
		{Tool: `a,"tool":"é}`, Status: StatusOK, By: ByReview, DurationMS: new(int64(7)), ResultDigest: digest},
		{Tool: "terminal,", Status: StatusUnfinished, ArgumentsDigest: digest},
	} {
		payload := call.appendPayload(nil, "key+a/b")
		if got, _, err := ParseCall(payload); err != nil || !cmp.Equal(got, call) {
			f.Errorf("%s gave %v, %v", payload, got, err)
		}
		f.Add(payload)
	}
	f.Fuzz(func(t *testing.T, payload []byte) {
		var want Call
		got, _, err := ParseCall(payload)
		if err == nil && (json.Unmarshal(payload, &want) != nil || !cmp.Equal(got, want)) {
			t.Errorf("%s gave %v, want %v", payload, got, want)
		}
	})
}
