package main

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"hermes-tools/zambo-receipts/internal/zambotest"
)

func (u *user) expectExecuted(want ...string) {
	u.Helper()
	u.zambo.WaitFor(u, len(want))
	u.run(0, "", "flush") // waits for the background sender
	if diff := cmp.Diff(want, zambotest.Names(u.zambo.Executed())); diff != "" {
		u.Fatal(diff)
	}
}

func (u *user) expectNothingSent() {
	u.Helper()
	u.run(0, "", "flush")
	if requests := u.zambo.Requests(); len(requests) > 0 {
		u.Errorf("sent %v", requests)
	}
}

func TestSessionFromFirstCallToLink(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.hook(u.event("on_session_start", "s"), u.call("s", "read_file"), u.call("s", "terminal"))
	u.expectExecuted("read_file", "terminal")
	contains(t, u.hook(u.event("on_session_finalize", "s")), "/receipt gives the link")
	u.hook(u.event("on_session_finalize", "s"))
	u.expectExecuted("read_file", "terminal", "session_log_digest", "handover")

	status := u.expect(0, object{"session": "s", "calls": 2, "journaled_live": 2, "outbox_pending": 0, "calls_shown": 2,
		"binding": "confirmed"}, "status")
	id, digest := status["wrapped_receipt"].(string), status["log_sha256"].(string)
	link := u.zambo.URL + "/run/" + id
	u.expect(0, object{"receipt_id": id, "url": link, "calls": 2, "journaled_live": 2, "log_sha256": digest}, "wrap",
		"--publish", "--session=s")
	u.expect(0, object{"receipt_id": id, "record_found": true, "url": link, "verdict": "verified",
		"binds_log_sha256": []any{digest}}, "verify", "--id-only", "--", link)

	page := filepath.Join(t.TempDir(), "r.html")
	u.run(0, "", "wrap", "--out", page)
	contains(t, read(t, page), `<a href="`+link+`">`, digest)
	contains(t, u.run(0, "", "chat", "--session=s"), link, "not that the work is good")
	contains(t, u.run(0, " <https://elsewhere.invalid/run/"+id+">\n", "chat"), "verified", digest,
		"elsewhere.invalid, was not contacted")
	contains(t, u.run(0, "", "list"), link)

	u.hook(u.call("s", "resumed"))
	u.zambo.WaitFor(t, 5)
	u.hook(u.event("on_session_finalize", "s"))
	u.expectExecuted("read_file", "terminal", "session_log_digest", "handover", "resumed", "session_log_digest",
		"handover")
	u.expect(0, object{"calls_shown": 3}, "status")
}

func TestHookNeverWaitsForZambo(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.zambo.Set(zambotest.Behaviour{Hang: true})
	u.hook(u.call("s", "terminal"), u.event("on_session_end", "s"), u.event("on_session_finalize", "s"))
	status := u.expect(0, object{"outbox_pending": 3, "page": "waiting", "binding": "not yet", "receipt_url": nil},
		"status")
	u.run(0, "", "verify", status["receipt_file"].(string))
	u.zambo.Set(zambotest.Behaviour{})
	u.run(0, "", "flush")
	u.expect(0, object{"outbox_pending": 0, "page": "published", "calls_shown": 1}, "status")
}

func TestFailedPublishingStillGivesTheReceipt(t *testing.T) {
	t.Parallel()
	u := newUser(t, "auto_journal: false")
	u.zambo.Set(zambotest.Behaviour{Quota: map[string]int{"handover": 0}})
	u.hook(u.call("s", "terminal"))
	page := filepath.Join(t.TempDir(), "r.html")
	result := u.expect(1, object{"url": nil, "page": "waiting", "binding": "confirmed"}, "wrap", "--publish", "--out",
		page)
	contains(t, result["error"].(string), "signed and saved", "payment_required")
	contains(t, read(t, page), result["binding_url"].(string))
	u.run(0, "", "verify", page)
	contains(t, u.run(0, "", "status"), "1 page waiting", "quota for pages is spent")
	u.expectExecuted("session_log_digest")
}

func TestPublishingAgainKeepsTheSummary(t *testing.T) {
	t.Parallel()
	u := newUser(t, "auto_journal: false")
	u.zambo.Set(zambotest.Behaviour{Down: true})
	u.hook(u.call("s", "terminal"))
	u.run(1, "", "wrap", "--publish", "--summary", "Meant for all.")
	u.zambo.Set(zambotest.Behaviour{})
	u.run(0, "", "wrap", "--publish")
	contains(t, u.zambo.Public(), "Meant for all.")
}

var base64Payload = regexp.MustCompile(`"canonical_bytes":"([^"]*)"`)

func TestNothingLeaksByDefault(t *testing.T) {
	t.Parallel()
	const session, token = "20270102_100932_bd592b", "ghp_" + "0123456789abcdefghijklmnopqrstuvwxyz"
	u := newUser(t)
	u.hook(u.call(session, "terminal", "args", object{"command": "PRIVATE-argument"}, "result", "PRIVATE-result",
		"error_message", "PRIVATE-error", "status", "PRIVATE status"))
	folder := t.TempDir()
	attachment, page := filepath.Join(folder, "local.json"), filepath.Join(folder, "r.html")
	u.run(0, "", "wrap", "--summary", "LOCAL-summary", "--out", attachment)
	u.hook(u.event("on_session_finalize", session))
	u.zambo.WaitFor(t, 3)
	u.run(0, "", "wrap", "--publish", "--summary", "used "+token, "--goal", "finish "+session, "--attach", attachment,
		"--out", page)

	traffic, receipt := strings.Join(u.zambo.Requests(), "\n"), read(t, page)
	for _, match := range base64Payload.FindAllStringSubmatch(receipt, -1) {
		payload, _ := base64.StdEncoding.DecodeString(match[1])
		receipt += string(payload)
	}
	contains(t, traffic, "used [masked]", "finish [masked]")
	contains(t, receipt, `"summary":"used [masked]"`, `"name":"local.json"`)
	private := []string{"PRIVATE", "LOCAL", token, session, folder, u.home.Dir}
	for _, plain := range []string{"PRIVATE-result", `{"command":"PRIVATE-argument"}`, session} {
		private = append(private, fmt.Sprintf("%.8x", sha256.Sum256([]byte(plain))))
	}
	call := u.expect(0, object{}, "show")["calls"].([]any)[0].(object)
	private = append(private, call["result"].(object)["salt"].(string), call["arguments"].(object)["salt"].(string))
	for _, text := range private {
		if strings.Contains(traffic, text) || strings.Contains(receipt, text) {
			t.Errorf("%s was sent or is in the receipt", text)
		}
	}
}

func TestFullTextIsMaskedAndCut(t *testing.T) {
	t.Parallel()
	u := newUser(t, "journal_results: full")
	result := strings.Repeat("é", 3990) + " sk-" + strings.Repeat("x", 40) + " and more"
	u.hook(u.call("s", "terminal", "result", result))
	metadata := u.zambo.WaitFor(t, 1)[0].Metadata()
	if metadata["result"] != strings.Repeat("é", 3990)+" [masked] " ||
		metadata["result_sha256"] != fmt.Sprintf("%x", sha256.Sum256([]byte(result))) {
		t.Errorf("sent %v", metadata)
	}
}

func TestPublishFalseOpensNoSocket(t *testing.T) {
	t.Parallel()
	u := newUser(t, "publish: false")
	u.hook(u.call("s", "terminal"), u.event("on_session_end", "s"), u.event("on_session_finalize", "s"))
	contains(t, u.expect(0, object{"url": nil, "calls": 1}, "wrap", "--publish")["note"].(string), "nothing was sent")
	u.expect(1, object{"verdict": "not checked"}, "verify", u.zambo.URL+"/run/some-id")
	u.run(0, "", "flush")
	u.configure() // and what was recorded meanwhile stays at home
	u.expect(0, object{"outbox_pending": 0}, "flush")
	if requests := u.zambo.Requests(); len(requests) > 0 {
		t.Errorf("sent %v", requests)
	}
}

func TestWrongSettingRecordsButSendsNothing(t *testing.T) {
	t.Parallel()
	for setting, want := range map[string]string{
		"publsh: false": "publish", "publish:": "has no value", "journal_results: all": "must be hash",
		"daily_calls: -1": "0 or more", "auto_wrap: [": "config.yaml",
	} {
		u := newUser(t, setting)
		contains(t, u.hook(u.call("s", "terminal"), u.event("on_session_finalize", "s")), `"notice"`, "sends nothing",
			want)
		contains(t, u.expect(1, object{}, "flush")["error"].(string), want, u.home.ConfigPath())
		installed, _ := u.home.Command(u.binary, "install").CombinedOutput()
		contains(t, string(installed), want)
		u.configure("publish: false")
		u.expect(0, object{"calls": 1, "page": "local"}, "status")
		if requests := u.zambo.Requests(); len(requests) > 0 {
			t.Errorf("%s: sent %v", setting, requests)
		}
	}
}

func TestEmptySwitchThatHermesDeletesStaysWrong(t *testing.T) {
	t.Parallel()
	for _, key := range []string{"publish", "auto_journal", "auto_wrap"} {
		u := newUser(t, key+":")
		u.run(0, "", "install")
		u.configure() // This is what `hermes plugins enable` makes of the file.
		contains(t, u.hook(u.call("s", "terminal"), u.event("on_session_finalize", "s")), "sends nothing", key)
		contains(t, u.expect(1, object{}, "flush")["error"].(string), key, "set it to true or false")
		if requests := u.zambo.Requests(); len(requests) > 0 {
			t.Errorf("%s: sent %v", key, requests)
		}
		u.configure(key + ": true")
		u.expect(0, object{"sent_calls": 1}, "flush")
		u.configure() // Once the user has decided, the default applies again.
		u.run(0, "", "flush")
	}
}
