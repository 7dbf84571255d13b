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
	"hermes-tools/zambo-receipts/internal/store"
	"hermes-tools/zambo-receipts/internal/zambo"
	"hermes-tools/zambo-receipts/internal/zambotest"
)

// rig is an outbox with a clock of its own and a stand-in server.
type rig struct {
	*testing.T
	*Outbox
	zambo *zambotest.Server
	now   time.Time
	seen  int // seen counts the server's calls that have been checked.
}

func newRig(t *testing.T, behaviour zambotest.Behaviour) *rig {
	t.Parallel()
	r := &rig{T: t, zambo: zambotest.New(t), now: time.Date(2027, 1, 2, 23, 0, 0, 0, time.UTC)}
	r.zambo.Set(behaviour)
	db, err := store.Open(t.TempDir())
	hermestest.Must(t, err)
	t.Cleanup(db.Close)
	r.Outbox = &Outbox{Store: db, Disclosure: store.SendHash, Allowance: 20, Now: func() time.Time { return r.now }}
	r.pointAt(r.zambo.APIURL)
	return r
}

func (r *rig) pointAt(url string) {
	server, err := zambo.ParseServer(url)
	hermestest.Must(r, err)
	r.Server = server
}

func (r *rig) session(id string) store.Session {
	session, _, err := r.Store.Resolve(id)
	if err == nil && session.ID == 0 {
		err = r.Store.Create(&session)
	}
	hermestest.Must(r, err)
	return session
}

// record adds calls whose tools are named after the session and their number in it: a1, a2.
func (r *rig) record(id string, calls int) {
	session := r.session(id)
	for range calls {
		r.now = r.now.Add(time.Millisecond)
		call := store.Call{Result: store.NewPreimage([32]byte{}), Send: r.Disclosure, Text: "the text"}
		call.ID, call.Tool, call.At = store.NewUUID(), fmt.Sprint(id, session.Calls+1), r.now
		hermestest.Must(r, r.Store.Append(&session, call, r.now))
	}
}

// publish queues a receipt of the session's calls so far.
func (r *rig) publish(id string) {
	session := r.session(id)
	queued := store.Receipt{Session: session.ID}
	queued.Seal.Digest, queued.Seal.JobID, queued.Seal.Calls = aer1.Hash([]byte(session.Head)), session.JobID,
		session.Calls
	queued.Summary, queued.Page, queued.Queued = "summary", store.PageWaiting, r.now
	hermestest.Must(r, r.Store.SaveReceipt(&queued))
}

func (r *rig) nextDay() {
	r.now = r.now.Add(24 * time.Hour)
	r.zambo.NewDay()
}

// flush checks which calls arrive. COMMIT stands for a commitment, and a final "!" for an error.
func (r *rig) flush(want string) {
	r.Helper()
	_, err := r.Flush(store.AllSessions)
	names := zambotest.Names(r.zambo.Calls()[r.seen:])
	r.seen += len(names)
	if err != nil {
		names = append(names, "!")
	}
	if got := strings.ReplaceAll(strings.Join(names, " "), commitmentTool, "COMMIT"); got != want {
		r.Fatalf("the flush sent %q (%v), want %q", got, err, want)
	}
}

// expect checks the page, the binding and the calls shown of a session's latest receipt.
func (r *rig) expect(id, want string) store.Receipt {
	r.Helper()
	receipts, err := r.Store.Receipts(r.session(id))
	hermestest.Must(r, err)
	p := receipts[len(receipts)-1]
	got := string(p.Page) + ", not yet"
	if p.BoundAt != "" {
		got = string(p.Page) + ", confirmed"
	} else if p.Committed {
		got = string(p.Page) + ", unconfirmed"
	}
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
	session := r.session(id)
	all, err := r.State(store.AllSessions)
	hermestest.Must(r, err)
	own, err := r.State(session.ID)
	hermestest.Must(r, err)
	if got := session.Queued - session.Sent - own.Waiting.Calls; all.Pending != waiting || got != dropped {
		r.Fatalf("%d waiting and %d dropped, want %d and %d", all.Pending, got, waiting, dropped)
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
			r.publish("a")
			r.flush("COMMIT a3 handover b1")
			if p := r.expect("a", "published, confirmed, shows 3"); !strings.HasPrefix(p.Link, r.zambo.URL+"/run/") ||
				p.BoundAt != p.Link {
				t.Errorf("link %s, bound at %s", p.Link, p.BoundAt)
			}
			r.flush("")
			if r.NeedsSender(true) {
				t.Error("something still waits")
			}
		})
	}
}

func TestIdentity(t *testing.T) {
	r := newRig(t, zambotest.Behaviour{})
	hermestest.Must(t, os.WriteFile(r.Store.Path("caller.txt"), []byte("hermes-0123456789"), 0o644))
	r.record("a", 1)
	r.flush("a1")
	r.publish("a")
	r.flush("COMMIT handover")
	last, secret := r.zambo.Calls()[2], r.zambo.Calls()[0].Arguments["_session_id"].(string)
	got := []any{last.Arguments["_caller_handle"], last.Meta["quota_handle"], last.Header.Get("Mcp-Session-Id"),
		last.Header.Get("X-Agent-Id"), last.Arguments["_session_id"]}
	if diff := cmp.Diff([]any{"issued-handle-1", "issued-quota-handle", "mcp-session-2", "hermes-0123456789", secret},
		got); diff != "" {
		t.Error(diff)
	}
	for _, private := range []string{"issued-handle", "hermes-0123456789", secret[len("hermes-"):],
		r.zambo.Calls()[0].Arguments["job_id"].(string)} {
		if strings.Contains(r.zambo.Public(), private) {
			t.Errorf("%s is public", private)
		}
	}
	r.pointAt("http://127.0.0.1:1/mcp")
	if account, err := r.account(); err != nil || account.Identity != (zambo.Identity{}) {
		t.Errorf("another server would get %v, %v", account.Identity, err)
	}
}

func TestLostReplyNeverDuplicatesAnEntry(t *testing.T) {
	r := newRig(t, faultOn("a1", zambotest.LoseReply))
	r.Disclosure = store.SendFull
	r.record("a", 2)
	r.flush("a1 !")
	if r.NeedsSender(false) {
		t.Error("the next call would try again at once")
	}
	r.Disclosure = store.SendHash // so the retry conflicts with the first try
	r.zambo.Set(faultOn(commitmentTool, zambotest.LoseReply))
	r.flush("a1 a2")
	r.publish("a")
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
			r.publish("a")
			r.flush("COMMIT a1 handover !")
			r.zambo.Set(zambotest.Behaviour{})
			r.nextDay()
			r.flush("")
			r.expect("a", "unknown, confirmed")
		})
	}
}

func TestOutageLeavesNoHandoverInDoubt(t *testing.T) {
	r := newRig(t, quota(9, 0))
	r.record("a", 1)
	r.publish("a")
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
	r.record("a", 2)
	r.publish("a")
	r.flush("!")
	r.pointAt(r.zambo.APIURL)
	r.flush("COMMIT a1 a2 handover")
	r.expect("a", "published, confirmed, shows 2")
}

func TestRefusalsAreNoSuccess(t *testing.T) {
	r := newRig(t, zambotest.Behaviour{Fault: func(zambotest.Call) zambotest.Fault { return zambotest.Refuse }})
	r.record("a", 1)
	r.publish("a")
	r.flush("COMMIT a1 handover")
	if p := r.expect("a", "refused, not yet"); p.Link != "" || !strings.Contains(p.Problem, "invalid_tool_arguments") {
		t.Errorf("link %q, problem %q", p.Link, p.Problem)
	}
	r.flush("")
	r.expectCounts("a", 1, 1)
	r.nextDay()
	r.flush("COMMIT")
}

func TestQuotaRefusal(t *testing.T) {
	r := newRig(t, quota(4, 1))
	r.record("a", 30)
	r.flush("a1 a2 a3 a4 a5") // The fifth is refused.
	r.publish("a")
	r.flush("handover")
	p := r.expect("a", "published, not yet, shows 4")
	if text := r.zambo.Calls()[5].Arguments["next_steps"].(string); !strings.HasSuffix(text, "sha256:"+p.Seal.Digest) {
		t.Errorf("the page's text lacks the digest: %s", text)
	}
	r.flush("")

	r.nextDay()
	r.Allowance = 4
	r.flush("COMMIT a5") // The commitment leads, and leftovers get a quarter.
	if p = r.expect("a", "published, confirmed, shows 4"); p.BoundAt == p.Link {
		t.Error("the page was made before the commitment, and cannot hold it")
	}
	r.record("b", 1)
	r.publish("b")
	r.record("c", 1)
	r.publish("c")
	r.flush("COMMIT COMMIT handover handover") // The second page is refused.
	r.flush("")
	r.expect("c", "waiting, confirmed")

	r.nextDay()
	r.Allowance = 3
	r.flush("c1 handover")
	r.expect("c", "published, confirmed, shows 1")
}

func TestLeftoversLeaveRoomForEachDaysPage(t *testing.T) {
	r := newRig(t, quota(20, 1))
	for day, shown := range []int{18, 13, 13} {
		id := fmt.Sprint("day", day)
		_, err := r.Flush(store.AllSessions) // The day's first turn sends what is left of the days before.
		hermestest.Must(t, err)
		r.record(id, 40)
		_, err = r.Flush(store.AllSessions)
		hermestest.Must(t, err)
		r.publish(id)
		_, err = r.Flush(store.AllSessions)
		hermestest.Must(t, err)
		r.expect(id, fmt.Sprint("published, confirmed, shows ", shown))
		r.nextDay()
	}
	r.seen = len(r.zambo.Calls())
	r.record("new", 2)
	r.flush("new1 new2 day029 day030 day031 day032 day033")
}

func TestFreeTierPagesHoldTheirDigest(t *testing.T) {
	r := newRig(t, quota(4, 1))
	work := func(id string) {
		r.record(id, 10)
		_, err := r.Flush(store.AllSessions)
		hermestest.Must(t, err)
		r.publish(id)
		_, err = r.Flush(store.AllSessions)
		hermestest.Must(t, err)
	}
	work("a") // Nothing tells us the quota before the first refusal.
	r.expect("a", "published, not yet, shows 4")
	for _, id := range []string{"b", "c", "d"} {
		r.nextDay()
		work(id)
		shown := map[string]int{"b": 2, "c": 3, "d": 3}[id] // The commitment of a takes one of b's entries.
		if p := r.expect(id, fmt.Sprint("published, confirmed, shows ", shown)); p.BoundAt != p.Link {
			t.Errorf("the page of %s does not hold its digest", id)
		}
	}

	r.nextDay()
	r.zambo.Set(zambotest.Behaviour{}) // The user has bought a pass.
	work("e")
	r.expect("e", "published, confirmed, shows 10")
	r.nextDay()
	r.record("f", 30)
	r.expectSent(18)
}

// expectSent flushes, and checks how many single calls Zambo accepts.
func (r *rig) expectSent(calls int) {
	r.Helper()
	if sent, err := r.Flush(store.AllSessions); err != nil || sent.Calls != calls {
		r.Fatalf("sent %d calls, %v; want %d", sent.Calls, err, calls)
	}
}

func TestQuotaRefusalOnlyDelaysTheCallsOfLaterDays(t *testing.T) {
	for name, release := range map[string]func(*rig){
		"until the day's first page": func(r *rig) {
			r.publish("short")
			r.expectSent(15) // With the two calls and the commitment, that makes the day's 18 entries.
		},
		"for a week at most": func(r *rig) {
			r.now = r.now.Add(quotaMemory - 48*time.Hour)
			r.nextDay()
			r.expectSent(18)
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, quota(4, 1))
			r.record("a", 4)
			r.publish("a")
			r.flush("COMMIT a1 a2 a3 a4 handover")
			r.nextDay()
			r.zambo.Set(zambotest.Behaviour{})
			r.record("short", 1)
			r.record("b", 30)
			r.expectSent(2)
			if state, err := r.State(store.AllSessions); err != nil || state.Allowance != DefaultAllowance {
				t.Errorf("the allowance is %d, %v", state.Allowance, err)
			}
			release(r)
		})
	}
}

func TestEachDayTriesAfresh(t *testing.T) {
	r := newRig(t, quota(2, 0))
	r.record("a", 25)
	r.flush("a1 a2 a3")
	r.nextDay()
	r.zambo.Set(zambotest.Behaviour{})
	if sent, err := r.Flush(store.AllSessions); err != nil || sent.Calls != 18 || r.NeedsSender(false) {
		t.Errorf("sent %d calls, %v; want 18 and then none", sent.Calls, err)
	}
}

func TestRateLimitAndEmptyResultOnlyDelay(t *testing.T) {
	for _, fault := range []zambotest.Fault{zambotest.RateLimit, zambotest.EmptyResult} {
		t.Run(fmt.Sprint(fault), func(t *testing.T) {
			r := newRig(t, faultOn("a3", fault))
			r.record("a", 4)
			r.flush("a1 a2 a3 !")
			r.zambo.Set(zambotest.Behaviour{})
			r.flush("a3 a4")
			r.expectCounts("a", 0, 0)
		})
	}
}

func TestCommitmentQueuedDuringAFlushGoesNext(t *testing.T) {
	r := newRig(t, zambotest.Behaviour{})
	r.record("a", 4)
	r.zambo.Set(zambotest.Behaviour{Fault: func(call zambotest.Call) zambotest.Fault {
		if call.Name() == "a2" {
			r.publish("a") // The flush is waiting for our answer, so the store is free.
		}
		return zambotest.None
	}})
	r.flush("a1 a2 COMMIT a3 a4")
	r.flush("handover")
	r.expect("a", "published, confirmed, shows 4")
}

func TestBounds(t *testing.T) {
	r := newRig(t, quota(0, 0))
	r.record("a", 100)
	r.publish("a")
	r.record("b", 450)
	r.expectCounts("a", store.MaxWaitingCalls+2, 50)
	r.flush("COMMIT handover")
	r.expectCounts("a", store.MaxWaitingCalls+2, 50)
	r.record("b", 150)
	r.expectCounts("a", store.MaxWaitingCalls+2, 100)
	r.expectCounts("b", store.MaxWaitingCalls+2, 100)

	r.now = r.now.Add(store.MaxWait)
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
	r.publish("a")
	r.flush("COMMIT a1 handover")
	r.expect("a", "published, unconfirmed")
	r.zambo.Set(zambotest.Behaviour{})
	r.flush("")
	r.expect("a", "published, confirmed, shows 1")
}

func TestDisclosureIsTheLeastOfThenAndNow(t *testing.T) {
	r := newRig(t, zambotest.Behaviour{})
	levels := []store.Disclosure{store.SendHash, store.SendNothing, store.SendPlainHash, store.SendFull}
	for _, r.Disclosure = range levels {
		r.record("a", 1)
	}
	r.flush("a1 a3 a4")
	r.record("a", 1)
	r.Disclosure = store.SendNothing
	r.flush("")
	r.Disclosure = store.SendHash
	r.flush("a5")
	var got []string
	for _, call := range r.zambo.Calls() {
		got = append(got, fmt.Sprintf("%.4v %v", call.Metadata()["result_sha256"], call.Metadata()["result"]))
	}
	if diff := cmp.Diff([]string{"<nil> <nil>", "0000 <nil>", "0000 the text", "<nil> <nil>"}, got); diff != "" {
		t.Error(diff)
	}
}
