package outbox

import (
	"fmt"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"hermes-tools/shared/hermestest"
	"hermes-tools/zambo-receipts/internal/aer1"
	"hermes-tools/zambo-receipts/internal/journal"
	"hermes-tools/zambo-receipts/internal/zambo"
	"hermes-tools/zambo-receipts/internal/zambotest"
)

// rig is an outbox with a clock of its own and a stand-in server.
type rig struct {
	*testing.T
	*Outbox
	zambo  *zambotest.Server
	now    time.Time
	events int
	seen   int // of the server's calls
}

func newRig(t *testing.T, behaviour zambotest.Behaviour) *rig {
	t.Parallel()
	r := &rig{T: t, zambo: zambotest.New(t), now: time.Date(2027, 1, 2, 23, 0, 0, 0, time.UTC)}
	r.zambo.Set(behaviour)
	r.Outbox = &Outbox{Store: journal.Store{Dir: t.TempDir()}, Live: journal.Hash, Now: func() time.Time { return r.now }}
	r.pointAt(r.zambo.APIURL)
	return r
}

func (r *rig) pointAt(url string) {
	server, err := zambo.ParseServer(url)
	hermestest.Must(r, err)
	r.Server = server
}

func (r *rig) session(id string) journal.Target {
	target, err := r.Store.Resolve(id)
	hermestest.Must(r, err)
	return target
}

func (r *rig) log(id string) *journal.Log {
	log, err := r.session(id).Open()
	hermestest.Must(r, err)
	log.Close()
	return log
}

// record adds calls whose tools are named after the session and their number in it: a1, a2.
func (r *rig) record(id string, calls int) {
	for seq := r.log(id).Last.Seq + 1; calls > 0; calls, seq = calls-1, seq+1 {
		r.events++
		r.now = r.now.Add(time.Millisecond)
		call := journal.NewCall(fmt.Append(nil, r.events), fmt.Sprint(id, seq), r.now, nil)
		call.Result = make([]byte, 32)
		call.Disclose(r.Live, []byte("the text"))
		hermestest.Must(r, r.session(id).Append(call, "key"))
	}
}

func (r *rig) commitment(id string) Commitment {
	log := r.log(id)
	return Commitment{Digest: aer1.Hash([]byte(log.Last.Digest)), JobID: log.JobID, Calls: log.Last.Seq}
}

func (r *rig) publish(id string, asked bool) {
	_, err := r.Queue(r.session(id).Session, r.commitment(id), Text{}, Text{"summary", "goal"}, asked)
	hermestest.Must(r, err)
}

func (r *rig) nextDay() {
	r.now = r.now.Add(24 * time.Hour)
	r.zambo.NewDay()
}

// flush checks which calls arrive. COMMIT stands for a commitment, and a final "!" for an error.
func (r *rig) flush(want string) {
	r.Helper()
	_, err := r.Flush(nil)
	names := zambotest.Names(r.zambo.Calls()[r.seen:])
	r.seen += len(names)
	if err != nil {
		names = append(names, "!")
	}
	if got := strings.ReplaceAll(strings.Join(names, " "), commitmentTool, "COMMIT"); got != want {
		r.Fatalf("the flush sent %q (%v), want %q", got, err, want)
	}
}

// expect checks the page, the binding and the calls shown of a session's latest publication.
func (r *rig) expect(id, want string) *Publication {
	r.Helper()
	progress, err := Load(r.session(id).Session)
	hermestest.Must(r, err)
	p := &progress.Publications[len(progress.Publications)-1]
	got := fmt.Sprintf("%s, %s", p.Page, p.Binding())
	if p.Shown != nil {
		got += fmt.Sprintf(", shows %d", *p.Shown)
	}
	if got != want {
		r.Fatalf("got %q (%s), want %q", got, p.Problem, want)
	}
	return p
}

func (r *rig) expectCounts(id string, waiting, dropped int) {
	r.Helper()
	counts, err := r.Count()
	hermestest.Must(r, err)
	progress, err := Load(r.session(id).Session)
	hermestest.Must(r, err)
	if got := counts.Dropped(r.session(id).Session, r.log(id).Last, progress); counts.Pending() != waiting || got != dropped {
		r.Fatalf("%d waiting and %d dropped, want %d and %d", counts.Pending(), got, waiting, dropped)
	}
}

func faultOn(name string, fault zambotest.Fault) zambotest.Behaviour {
	return zambotest.Behaviour{Fault: func(call zambotest.Call) zambotest.Fault {
		if call.Name() == name {
			return fault
		}
		return zambotest.None
	}}
}

func quota(journal, handover int) zambotest.Behaviour {
	return zambotest.Behaviour{Quota: map[string]int{zambo.JournalLog: journal, zambo.Handover: handover}}
}

func TestPublishing(t *testing.T) {
	for _, sse := range []bool{false, true} {
		t.Run(fmt.Sprint("SSE ", sse), func(t *testing.T) {
			r := newRig(t, zambotest.Behaviour{SSE: sse})
			r.record("a", 2)
			r.flush("a1 a2")
			r.record("b", 1)
			r.record("a", 1)
			r.publish("a", false)
			r.flush("COMMIT a3 handover b1")
			if p := r.expect("a", "published, confirmed, shows 3"); !strings.HasPrefix(p.Link, r.zambo.URL+"/run/") || p.BoundAt != p.Link {
				t.Errorf("link %s, bound at %s", p.Link, p.BoundAt)
			}
			r.publish("a", false)
			r.publish("a", true)
			r.flush("")
			if r.HasWork() {
				t.Error("a session is still marked")
			}
		})
	}
}

func TestIdentity(t *testing.T) {
	r := newRig(t, zambotest.Behaviour{})
	hermestest.Must(t, os.WriteFile(r.Store.Path("caller.txt"), []byte("hermes-0123456789"), 0o644))
	r.record("a", 1)
	r.flush("a1")
	r.publish("a", false)
	r.flush("COMMIT handover")
	last, secret := r.zambo.Calls()[2], r.log("a").Secret
	got := []any{last.Arguments["_caller_handle"], last.Meta["quota_handle"], last.Header.Get("Mcp-Session-Id"), last.Header.Get("X-Agent-Id"), last.Arguments["_session_id"]}
	if diff := cmp.Diff([]any{"issued-handle-1", "issued-quota-handle", "mcp-session-2", "hermes-0123456789", secret}, got); diff != "" {
		t.Error(diff)
	}
	for _, private := range []string{"issued-handle", "hermes-0123456789", secret[len("hermes-"):], r.zambo.Calls()[0].Arguments["job_id"].(string)} {
		if strings.Contains(r.zambo.Public(), private) {
			t.Errorf("%s is public", private)
		}
	}
	r.pointAt("http://127.0.0.1:1/mcp")
	if account, err := r.Account(); err != nil || account.Identity != (zambo.Identity{}) {
		t.Errorf("another server would get %v, %v", account.Identity, err)
	}
}

func TestLostReplyNeverDuplicatesAnEntry(t *testing.T) {
	r := newRig(t, faultOn("a1", zambotest.LoseReply))
	r.Live = journal.Full
	r.record("a", 2)
	r.flush("a1 !")
	if r.WantsCall() {
		t.Error("the next call would try again at once")
	}
	r.Live = journal.Hash // so the retry conflicts with the first try
	r.zambo.Set(faultOn(commitmentTool, zambotest.LoseReply))
	r.flush("a1 a2")
	r.publish("a", false)
	r.flush("COMMIT !")
	r.expect("a", "waiting, not yet")
	r.zambo.Set(zambotest.Behaviour{})
	r.flush("COMMIT handover")
	r.expect("a", "published, confirmed, shows 2")
	if got := zambotest.Names(r.zambo.Executed()); len(got) != 4 {
		t.Errorf("executed %v", got)
	}
}

func TestHandoverOfUnknownOutcomeWaitsForTheUser(t *testing.T) {
	for _, fault := range []zambotest.Fault{zambotest.LoseReply, zambotest.Unavailable} {
		t.Run(fmt.Sprint(fault), func(t *testing.T) {
			r := newRig(t, faultOn("handover", fault))
			r.record("a", 1)
			r.publish("a", false)
			r.flush("COMMIT a1 handover !")
			r.zambo.Set(zambotest.Behaviour{})
			r.nextDay()
			r.publish("a", false)
			r.flush("")
			r.expect("a", "unknown, confirmed")
			r.publish("a", true)
			r.flush("handover")
			r.expect("a", "published, confirmed, shows 1")
		})
	}
}

func TestOutageLeavesNoHandoverInDoubt(t *testing.T) {
	r := newRig(t, quota(9, 0))
	r.record("a", 1)
	r.publish("a", false)
	r.flush("COMMIT a1 handover")
	r.nextDay()
	r.zambo.Set(zambotest.Behaviour{Down: true})
	r.flush("!")
	r.expect("a", "waiting, confirmed")
}

func TestUnreachableServerLosesNothing(t *testing.T) {
	r := newRig(t, zambotest.Behaviour{})
	closed := httptest.NewServer(nil)
	closed.Close()
	r.pointAt(closed.URL)
	r.record("a", 1)
	r.publish("a", false)
	r.record("a", 1)
	r.publish("a", false)
	r.flush("!")
	r.pointAt(r.zambo.APIURL)
	r.flush("COMMIT COMMIT a1 a2 handover") // the later page takes the place of the earlier
	r.expect("a", "published, confirmed, shows 2")
}

func TestRefusalsAreNoSuccess(t *testing.T) {
	r := newRig(t, zambotest.Behaviour{Fault: func(zambotest.Call) zambotest.Fault { return zambotest.Refuse }})
	r.record("a", 1)
	r.publish("a", false)
	r.flush("COMMIT a1 handover")
	if p := r.expect("a", "refused, not yet"); p.Link != "" || !strings.Contains(p.Problem, "invalid_tool_arguments") {
		t.Errorf("link %q, problem %q", p.Link, p.Problem)
	}
	r.flush("")
	r.expectCounts("a", 1, 1)
	r.nextDay()
	r.flush("COMMIT")
}

func TestAllowance(t *testing.T) {
	r := newRig(t, quota(4, 1))
	r.record("a", 30)
	r.flush("a1 a2 a3 a4 a5") // the fifth is refused
	r.publish("a", false)
	r.flush("handover")
	p := r.expect("a", "published, not yet, shows 4")
	if text := r.zambo.Calls()[5].Arguments["next_steps"].(string); !strings.HasSuffix(text, "sha256:"+p.Digest) {
		t.Errorf("the page's text lacks the digest: %s", text)
	}
	r.flush("")

	r.nextDay() // the commitment leads, and two of the four calls are left over
	r.flush("COMMIT a5")
	if p = r.expect("a", "published, confirmed, shows 4"); p.BoundAt == p.Link {
		t.Error("the page was made before the commitment, and cannot hold it")
	}
	r.record("b", 1)
	r.publish("b", false)
	r.record("c", 1)
	r.publish("c", false)
	r.flush("COMMIT COMMIT handover handover") // the second page is refused
	r.flush("")
	r.expect("c", "waiting, confirmed")

	r.nextDay()
	r.DailyCalls = new(3)
	r.flush("c1 handover")
	r.expect("c", "published, confirmed, shows 1")
}

func TestCommitmentQueuedDuringAFlushGoesNext(t *testing.T) {
	r := newRig(t, zambotest.Behaviour{})
	r.record("a", 4)
	session, commitment := r.session("a").Session, r.commitment("a")
	r.zambo.Set(zambotest.Behaviour{Fault: func(call zambotest.Call) zambotest.Fault {
		if call.Name() == "a2" {
			if _, err := r.Queue(session, commitment, Text{}, Text{"summary", "goal"}, false); err != nil {
				t.Error(err)
			}
		}
		return zambotest.None
	}})
	r.flush("a1 a2 COMMIT a3 a4")
	r.flush("handover")
	r.expect("a", "published, confirmed, shows 4")
}

func TestAllowanceStartsAtTwenty(t *testing.T) {
	r := newRig(t, quota(0, 0)) // a day on which others had spent it all teaches nothing
	r.record("a", 25)
	r.flush("a1")
	r.nextDay()
	r.zambo.Set(zambotest.Behaviour{})
	if sent, err := r.Flush(nil); err != nil || sent.Calls != 18 || r.WantsCall() {
		t.Errorf("sent %d calls, %v; want 18 and then none", sent.Calls, err)
	}
}

func TestBounds(t *testing.T) {
	r := newRig(t, quota(0, 0))
	r.record("a", 100)
	r.publish("a", false)
	r.record("b", 450)
	r.expectCounts("a", MaxCalls+2, 50)
	r.flush("COMMIT handover")
	r.expectCounts("a", MaxCalls+2, 50)
	r.record("b", 150)
	r.expectCounts("a", MaxCalls+2, 100)
	r.expectCounts("b", MaxCalls+2, 100)

	r.now = r.now.Add(MaxAge)
	r.nextDay()
	r.record("b", 1)
	r.expectCounts("b", 2, 600)
	r.zambo.Set(zambotest.Behaviour{})
	r.flush("COMMIT b601")
	r.expect("a", "expired, confirmed")
	r.expectCounts("b", 0, 600)
}

func TestReadingBackIsTriedAgain(t *testing.T) {
	r := newRig(t, zambotest.Behaviour{NoRecords: true})
	r.record("a", 1)
	r.publish("a", false)
	r.flush("COMMIT a1 handover")
	r.expect("a", "published, unconfirmed")
	r.zambo.Set(zambotest.Behaviour{})
	r.flush("")
	r.expect("a", "published, confirmed, shows 1")
}

func TestDisclosureIsTheLeastOfThenAndNow(t *testing.T) {
	r := newRig(t, zambotest.Behaviour{})
	for _, r.Live = range []journal.Disclosure{journal.Hash, journal.Nothing, journal.PlainHash, journal.Full} {
		r.record("a", 1)
	}
	r.flush("a1 a3 a4")
	r.record("a", 1)
	r.Live = journal.Nothing
	r.flush("")
	r.Live = journal.Hash
	r.flush("a5")
	var got []string
	for _, call := range r.zambo.Calls() {
		got = append(got, fmt.Sprintf("%.4v %v", call.Metadata()["result_sha256"], call.Metadata()["result"]))
	}
	if diff := cmp.Diff([]string{"<nil> <nil>", "0000 <nil>", "0000 the text", "<nil> <nil>"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestDamagedSessionHoldsUpNoOther(t *testing.T) {
	r := newRig(t, zambotest.Behaviour{})
	r.record("a", 1)
	r.record("b", 1)
	hermestest.Must(t, os.WriteFile(r.session("a").Path(progressFile), []byte("{"), 0o600))
	r.flush("b1 !")
}

func TestTakeOver(t *testing.T) {
	r := newRig(t, zambotest.Behaviour{})
	digest := aer1.Hash([]byte("ok"))
	line := func(tool string) string {
		return fmt.Sprintf(`{"session_key": "old-key", "zambo_session": "hermes-old-key", "job_id": "old-job", "tool": %q, "ts": %d.5, `+
			`"metadata": {"result_sha256": %q, "result_bytes": 2, "duration_ms": null, "result": "old text"}}`+"\r\n", tool, r.now.Unix()-60, digest)
	}
	for range 2 { // the second time as if a crash had come before the file was renamed
		hermestest.Must(t, os.WriteFile(r.Store.Path("outbox.jsonl"), []byte(line("x")+line("x")+"{broken\n\n"+line("y")), 0o644))
		if err := r.TakeOver(); !strings.HasPrefix(fmt.Sprint(err), "took over") || !strings.HasSuffix(err.Error(), ".jsonl:3") {
			t.Fatalf("got %v, want the broken line named", err)
		}
	}
	r.flush("x x y")
	if traffic := strings.Join(r.zambo.Requests(), "\n"); strings.Contains(traffic, "old") || strings.Contains(traffic, digest) {
		t.Errorf("something old was sent:\n%s", traffic)
	}
	if last := r.log("old-key").Last; last.Private.Get("result", "sha256").Text() != digest || r.now.Sub(last.At()) < 59*time.Second {
		t.Errorf("the log holds %s %s", last.Payload, last.Private)
	}
}
