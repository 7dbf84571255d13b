package aer1

import (
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"hermes-tools/shared/hermestest"
	"hermes-tools/zambo-receipts/internal/rawjson"
)

// outcome is "ok", or the kind of failure and its reason.
func outcome(t *testing.T, document []byte) (string, *Report) {
	t.Helper()
	read, err := Read(document)
	hermestest.Must(t, err)
	var report Report
	var failure *Failure
	switch err := report.Check(read); {
	case err == nil:
		return "ok", &report
	case !errors.As(err, &failure):
		return "withheld", &report
	case failure.Malformed:
		return "malformed: " + err.Error(), &report
	default:
		return "differs: " + err.Error(), &report
	}
}

func encode(o rawjson.Object) []byte {
	var members []string
	for name, value := range o {
		members = append(members, fmt.Sprintf("%q:%s", name, value))
	}
	return []byte("{" + strings.Join(members, ",") + "}")
}

const goodPayload = `{"inputs":{"b":1.0,"a":"é"},` +
	`"issuer_claims":{"provenance_class":"LOGGED BY AGENT"},"receipt_schema_version":"0.4"}`

// mint makes a sound receipt of payload, then applies edits such as `id="x"` or `id=` (remove).
// Its metadata_hash fits the result, unless an edit sets it.
func mint(payload string, edits ...string) []byte {
	o := rawjson.Value(fmt.Sprintf(`{"id":"0c9f1c1e-5d0b-4a53-9a57-3d2f6f1f7b10","receipt_schema_version":"0.4",
		"created_at":"2026-10-01T12:00:00Z","tool":{"name":"t","version":"1","scope":"s"},
		"provenance_class":"LOGGED BY AGENT","verification_status":"verified",
		"canonical_bytes":%q,"output_hash":"sha256:%s"}`,
		base64.StdEncoding.EncodeToString([]byte(payload)), Hash([]byte(payload)))).Object()
	for _, last := range []bool{false, true} {
		for _, edit := range edits {
			name, value, _ := strings.Cut(strings.ReplaceAll(edit, "HASH", Hash([]byte(payload))), "=")
			if o[name] = rawjson.Value(value); value == "" {
				delete(o, name)
			}
		}
		if !last {
			o["metadata_hash"] = rawjson.String(MetadataHash(o))
		}
	}
	return encode(o)
}

func TestReceiptRules(t *testing.T) {
	const legacy, hosted = `receipt_schema_version="0.3"`, `receipt_profile="zambo-hosted-receipt/1"`
	const anchor = `anchor={"log":"https://a.example/x","anchored_at":"2026-10-01T12:00:00Z",` +
		`"proof":{},"leaf_hash":"sha256:HASH"`
	twice := strings.Replace(goodPayload, `"b"`, `"a"`, 1)
	for _, c := range []struct {
		want, payload string
		edits         []string
	}{
		{"ok", goodPayload, nil},
		{"ok", goodPayload, []string{`created_at="2000-02-29T23:59:59.1234567891-23:59"`,
			`id="0c9f1c1e-5d0b-1a53-ca57-3d2f6f1f7b10"`, `ID=1`, `input_hash=null`}},
		{"ok", goodPayload, []string{`input_hash="sha256:` + Hash([]byte(`{"a":"\u00e9","b":1.0}`)) + `"`}},
		{"differs: input_hash", goodPayload, []string{`input_hash="sha256:HASH"`}},
		{"malformed: input_hash", goodPayload, []string{`input_hash="HASH"`}},
		{"malformed: id", goodPayload, []string{`id="0c9f1c1e-5d0b-4a53-9a57-3d2f6f1f7b10\n"`}},
		{"malformed: created_at", goodPayload, []string{`created_at="1900-02-29T00:00:00Z"`}},
		{"malformed: created_at", goodPayload, []string{`created_at="2026-06-30T23:59:60Z"`}},
		{"malformed: created_at", goodPayload, []string{`created_at="2026-10-01T12:00:00+10:60"`}},
		{"malformed: created_at", goodPayload, []string{`created_at="2026-10-01T12:00:00+24:00"`}},
		{"malformed: created_at", goodPayload, []string{`created_at="2026-10-01T1:00:00Z"`}},
		{"malformed: created_at", goodPayload, []string{`created_at="2026-10-01T12:00:00,5Z"`}},
		{"malformed: created_at", goodPayload, []string{`created_at="2026-10-01T12:00:00"`}},
		{"malformed: tool.scope", goodPayload, []string{`tool={"name":"t","version":"1","scope":""}`}},
		{"malformed: provenance_class", goodPayload, []string{`provenance_class="EXECUTED BY X\n"`}},
		{"malformed: provenance_class", goodPayload, []string{`provenance_class="EXECUTED BY \u0001"`}},
		{"differs: provenance_class", goodPayload, []string{`provenance_class="EXECUTED BY ZAMBO"`}},
		{"differs: receipt_schema_version", goodPayload, []string{legacy, `metadata_hash=`}},
		{"malformed: metadata_hash is missing", goodPayload, []string{`metadata_hash=`}},
		{"malformed: metadata_hash is missing", strings.Replace(goodPayload, "0.4", "0.10", 1),
			[]string{`receipt_schema_version="0.10"`, `metadata_hash=`}},
		{"malformed: the payload is not a JSON object", `[]`, nil},
		{"malformed: the payload is not a JSON object", `{"receipt_schema_version":"0.4"}`, nil},
		{"malformed: the payload cannot be read", twice, nil},
		{"malformed: the payload cannot be read", twice, []string{legacy, `metadata_hash=`}},
		{"malformed: the payload cannot be read", strings.Replace(goodPayload, "1.0", "NaN", 1),
			[]string{legacy, `metadata_hash=`}},
		{"ok", `{"a":NaN}`, []string{legacy, `metadata_hash=`}},
		{"ok", strings.Replace(goodPayload, "0.4", "draft", 1),
			[]string{`receipt_schema_version="draft"`, `metadata_hash=`}},
		{"ok", "any text", []string{legacy, `metadata_hash=`, `input_hash="sha256:HASH"`}},
		{"differs: metadata_hash", "any text", []string{legacy, `metadata_hash="sha256:HASH"`}},
		{"malformed: canonical_bytes", "a", []string{legacy, `canonical_bytes="YQ"`}},
		{"malformed: canonical_bytes", "a", []string{legacy, `canonical_bytes="YQ\n=="`}},
		{"malformed: canonical_bytes", "", []string{legacy, `canonical_bytes=`}},
		{"malformed: verification_status", goodPayload, []string{`verification_status="commitment_matches"`}},
		{"ok", goodPayload, []string{`verification_status="commitment_matches"`, hosted}},
		{"withheld", goodPayload, []string{`canonical_bytes_withheld_for_privacy=true`, hosted}},
		{"ok", goodPayload, []string{anchor + "}"}},
		{"differs: the receipt is intact", goodPayload, []string{anchor + `,"more":1}`}},
		{"differs: the receipt is intact", goodPayload, []string{strings.Replace(anchor, "HASH", Genesis, 1) + "}"}},
		{"differs: the receipt is intact", goodPayload,
			[]string{anchor + "}", `id="0c9f1c1e-5d0b-1a53-9a57-3d2f6f1f7b10"`}},
		{"differs: the receipt is intact", goodPayload, []string{`anchor={"leaf_hash":"sha256:HASH"}`}},
		{"ok", goodPayload, []string{`anchor={"log":"https://a.INVALID:1/x"}`}},
	} {
		if got, _ := outcome(t, mint(c.payload, c.edits...)); !strings.HasPrefix(got, c.want) {
			t.Errorf("%.30s with %v: %s, want %s", c.payload, c.edits, got, c.want)
		}
	}
}

func TestOnlyZambosRepliesRelaxTheRules(t *testing.T) {
	record := mint(goodPayload, `verification_status="failed"`)
	for envelope, want := range map[string]string{
		`{"receipt":%s}`: "malformed: verification_status", `{"api_version":1,"receipt":%s}`: "ok",
	} {
		if got, _ := outcome(t, fmt.Appendf(nil, envelope, record)); !strings.HasPrefix(got, want) {
			t.Errorf("%s: %s, want %s", envelope, got, want)
		}
	}
}

func TestRefusedCall(t *testing.T) {
	got, report := outcome(t, mint(strings.Replace(goodPayload, "{", `{"output":{"executed":false},`, 1)))
	if got != "ok" || !report.Refused {
		t.Errorf("got %s, refused %t", got, report.Refused)
	}
}

// checkEdits replaces the first occurrence of each case's text in a sound document.
func checkEdits(t *testing.T, document string, cases [][3]string) {
	t.Helper()
	for _, c := range append(cases, [3]string{"", "", "ok"}) {
		if !strings.Contains(document, c[0]) {
			t.Fatalf("the document has no %s", c[0])
		}
		if got, _ := outcome(t, []byte(strings.Replace(document, c[0], c[1], 1))); !strings.HasPrefix(got, c[2]) {
			t.Errorf("%s -> %s: %s, want %s", c[0], c[1], got, c[2])
		}
	}
}

func TestTimelineRules(t *testing.T) {
	var entries []string
	digest := Genesis
	for seq := 1; seq <= 3; seq++ {
		e := Entry{Seq: seq, ID: rawjson.String(fmt.Sprint("e", seq)), JobID: []byte(`"job\ud800"`),
			Tool: []byte(`"t"`), Class: []byte(`"any"`), Prev: rawjson.String(digest),
			Close: seq == 3, Payload: []byte{0xff}}
		entries, digest = append(entries, string(e.AppendJSON(nil))), e.Digest()
	}
	checkEdits(t, fmt.Sprintf(`{"timeline":[%s],"commitment":{"job_id":"job\uD800","entry_count":3,
		"final_entry_digest":%q,"published_at":"2026-10-01T12:00:00Z"}}`,
		strings.Join(entries, ","), digest), [][3]string{
		{`"seq":2`, `"seq":2.0,"close":false,"extra":1`, "ok"},
		{`"tool":"t"`, `"\u0074ool":"\u0074"`, "ok"},
		{`"/w=="`, `"/x=="`, "ok"},
		{`"/w=="`, `"/w"`, "malformed: entry 1: canonical_bytes"},
		{`"seq":2`, `"seq":2.5`, "differs: entry 2 has seq"},
		{`"seq":1`, `"seq":true`, "malformed: entry 1: seq"},
		{`"seq":2,`, ``, "malformed: entry 2: seq"},
		{`"seq":2`, `"seq":2,"close":null`, "malformed: entry 2: close"},
		{`"tool":"t"`, `"tool":{"name":"t"}`, "malformed: entry 1: tool"},
		{`"e2"`, `"x"`, "differs: entry 2 does not have"},
		{`"e3"`, `"x"`, "differs: entry 3, the last"},
		{`"close":true,`, ``, "differs: entry 3 is the last"},
		{`"job\uD800"`, `"job\uD801"`, "differs: the commitment is for another job"},
		{`"entry_count":3`, `"entry_count":3.0`, "malformed: commitment: entry_count"},
		{`"entry_count":3`, `"entry_count":3,"extra":1`, "ok"},
		{`-10-01T`, `-02-30T`, "malformed: commitment: published_at"},
		{`"timeline":[`, `"timeline":[],"x":[`, "malformed: the timeline"},
		{`"timeline"`, `"x"`, "malformed: a commitment can only"},
	})
}

func TestWorkflowRules(t *testing.T) {
	step := func(seq int, id string) string {
		return fmt.Sprintf(`{"seq":%d,"tool":"t","receipt_id":%q,"receipt_hash":%q,
			"started_at":"2026-10-01T12:00:00Z","ended_at":"2026-10-01T12:00:01Z","status":"ok"}`, seq, id, Genesis)
	}
	checkEdits(t, fmt.Sprintf(`{"type":"verifiable-workflow-receipt","version":"1","session_id":"s",
		"goal":"g","status":"ok","workflow_id":"11111111-1111-1111-1111-111111111111",
		"receipt_id":"22222222-2222-2222-2222-222222222222","output_hash":%q,
		"verify_url":"https://a.example/w","merkle_root":%q,"steps":[%s,%s,%s]}`,
		Genesis, MerkleRoot(ReceiptIDLeaves, []Step{{ID: "a"}, {ID: "b"}, {ID: "c"}}),
		step(1, "a"), step(2, "b"), step(3, "c")), [][3]string{
		{`]}`, "," + step(4, "c") + "]}", "malformed: step 4 repeats"},
		{`"b"`, `"x"`, "differs: merkle_root"},
		{`"seq":2`, `"seq":3`, "differs: step 2"},
		{`"goal":"g"`, `"goal":""`, "malformed: goal"},
		{`"type":"v`, `"type":"x`, "malformed: type"},
		{`https:`, `ftp:`, "malformed: verify_url"},
		{`12:00:01Z`, `12:00:01`, "malformed: step 1: ended_at"},
		{`"goal"`, `"merkle_version":"v9","goal"`, "malformed: merkle_version"},
		{`"goal"`, `"merkle_version":"seq-output-v1","goal"`, "differs: merkle_root"},
	})
}

func readVector(t *testing.T, name string) rawjson.Value {
	data, err := os.ReadFile(hermestest.SharedData(t, "aer1/vectors/"+name))
	hermestest.Must(t, err)
	value, err := rawjson.Parse(data)
	hermestest.Must(t, err)
	return value.Canonical()
}

func TestHostedReply(t *testing.T) {
	reply := readVector(t, "live/api-v2-verify-2e9ebf1f.json")
	checkEdits(t, string(reply), [][3]string{
		{`"id":"2e9e`, `"id":"3e9e`, "differs: the reply is for another id"},
		{`"created_at":"2026`, `"created_at":"2025`, "differs: metadata_hash"},
		{`"canonical_bytes":"eyJj`, `"canonical_bytes":"eyJk`, "differs: output_hash"},
		{`"2026-11-17T20:57:35.421Z","status":"success"`, `"","status":"x"`, "ok"},
	})
	failing := reply.Object()
	failing["verification_status"] = rawjson.String("failed")
	if got, _ := outcome(t, encode(failing)); !strings.Contains(got, "Zambo itself answers") {
		t.Errorf("a reply that Zambo fails: %s", got)
	}
}

func TestHandoverIsHeldToItsClosingReceipt(t *testing.T) {
	handover := readVector(t, "live/handover-60b51198.json")
	checkEdits(t, string(handover), [][3]string{
		{`"id":"60b5`, `"id":"70b5`, "differs: the closing receipt"},
		{`"merkle_root":"4`, `"merkle_root":"5`, "differs: merkle_root"},
		{`"steps_digest":"1`, `"steps_digest":"2`, "differs: steps_digest"},
		{`rowcheck-probe`, `rowcheck-proof`, "differs: step 1: canonical_bytes and"},
		{`"tool":"prompt_shield"`, `"tool":"other"`, "differs: step 4: the tool"},
		{`"0.4","receipt_url"`, `"0.3","receipt_url"`, "differs: step 1: the tool, provenance_class or version"},
		{`"tool":"prompt_shield"`, `"tool":"prompt_shield","canonical_bytes_withheld_for_privacy":true`, "withheld"},
		{`"metadata_hash":"sha256:5`, `"metadata_hash":"sha256:6`, "differs: workflow_receipt: metadata_hash"},
	})
	if _, report := outcome(t, handover); len(report.Journal) != 3 {
		t.Errorf("found %d journal entries, want 3", len(report.Journal))
	}

	// Drop a step, and recompute all that is not hashed.
	cut := handover.Object()
	first := cut["steps"].Array()[0]
	steps := []Step{{first.Get("id").Text(), strings.TrimPrefix(first.Get("output_hash").Text(), "sha256:")}}
	cut["steps"] = rawjson.Value("[" + string(first) + "]")
	cut["merkle_root"] = rawjson.String(MerkleRoot(SeqOutputLeaves, steps))
	cut["steps_digest"] = rawjson.String(StepsDigest(steps))
	if got, _ := outcome(t, encode(cut)); !strings.HasPrefix(got, "differs: the closing receipt") {
		t.Errorf("a cut handover: %s", got)
	}
}
