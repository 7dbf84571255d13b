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

// fixture is an outbox with a clock of its own and a stand-in server.
type fixture struct {
	*testing.T
	*Outbox
	zambo *zambotest.Server
	now   time.Time
	seen  int // seen counts the server's calls that have been checked.
}

func newFixture(t *testing.T, behaviour zambotest.Behaviour) *fixture {
	t.Parallel()
	f := &fixture{T: t, zambo: zambotest.New(t), now: time.Date(2027, 1, 2, 23, 0, 0, 0, time.UTC)}
	f.zambo.Set(behaviour)
	db, err := store.Open(t.TempDir())
	hermestest.Must(t, err)
	t.Cleanup(db.Close)
	f.Outbox = &Outbox{Store: db, Disclosure: store.SendHash, Allowance: 20, Now: func() time.Time { return f.now }}
	f.pointAt(f.zambo.APIURL)
	return f
}

func (f *fixture) pointAt(url string) {
	server, err := zambo.ParseServer(url)
	hermestest.Must(f, err)
	f.Server = server
}

func (f *fixture) session(id string) store.Session {
	session, _, err := f.Store.Resolve(id)
	if err == nil && session.ID == 0 {
		err = f.Store.Create(&session)
	}
	hermestest.Must(f, err)
	return session
}

// record adds calls whose tools are named after the session and their number in it: a1, a2.
func (f *fixture) record(id string, calls int) {
	session := f.session(id)
	for range calls {
		f.now = f.now.Add(time.Millisecond)
		call := store.Call{Result: store.NewPreimage([32]byte{}), Send: f.Disclosure, Text: "the text"}
		call.ID, call.Tool, call.At = store.NewUUID(), fmt.Sprint(id, session.Calls+1), f.now
		hermestest.Must(f, f.Store.Append(&session, call, f.now))
	}
}

// publish queues a receipt of the session's calls so far.
func (f *fixture) publish(id string) {
	session := f.session(id)
	queued := store.Receipt{Session: session.ID}
	queued.Seal.Digest, queued.Seal.JobID, queued.Seal.Calls = aer1.Hash([]byte(session.Head)), session.JobID,
		session.Calls
	queued.Summary, queued.Page, queued.Queued = "summary", store.PageWaiting, f.now
	hermestest.Must(f, f.Store.SaveReceipt(&queued))
}

func (f *fixture) nextDay() {
	f.now = f.now.Add(24 * time.Hour)
	f.zambo.NewDay()
}

// flush checks which calls arrive. COMMIT stands for a commitment, and a final "!" for an error.
func (f *fixture) flush(want string) {
	f.Helper()
	_, err := f.Flush(store.AllSessions)
	names := zambotest.Names(f.zambo.Calls()[f.seen:])
	f.seen += len(names)
	if err != nil {
		names = append(names, "!")
	}
	if got := strings.ReplaceAll(strings.Join(names, " "), commitmentTool, "COMMIT"); got != want {
		f.Fatalf("the flush sent %q (%v), want %q", got, err, want)
	}
}

// expect checks the page, the binding and the calls shown of a session's latest receipt.
func (f *fixture) expect(id, want string) store.Receipt {
	f.Helper()
	receipts, err := f.Store.Receipts(f.session(id))
	hermestest.Must(f, err)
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
		f.Fatalf("got %q (%s), want %q", got, p.Problem, want)
	}
	return p
}

func (f *fixture) expectCounts(id string, waiting, dropped int) {
	f.Helper()
	session := f.session(id)
	all, err := f.State(store.AllSessions)
	hermestest.Must(f, err)
	own, err := f.State(session.ID)
	hermestest.Must(f, err)
	if got := session.Queued - session.Sent - own.Waiting.Calls; all.Pending != waiting || got != dropped {
		f.Fatalf("%d waiting and %d dropped, want %d and %d", all.Pending, got, waiting, dropped)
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
			f := newFixture(t, zambotest.Behaviour{SSE: sse})
			f.record("a", 2)
			f.flush("a1 a2")
			f.record("b", 1)
			f.record("a", 1)
			f.publish("a")
			f.flush("COMMIT a3 handover b1")
			if p := f.expect("a", "published, confirmed, shows 3"); !strings.HasPrefix(p.Link, f.zambo.URL+"/run/") ||
				p.BoundAt != p.Link {
				t.Errorf("link %s, bound at %s", p.Link, p.BoundAt)
			}
			f.flush("")
			if f.NeedsSender(true) {
				t.Error("something still waits")
			}
		})
	}
}

func TestIdentity(t *testing.T) {
	f := newFixture(t, zambotest.Behaviour{})
	hermestest.Must(t, os.WriteFile(f.Store.Path("caller.txt"), []byte("hermes-0123456789"), 0o644))
	f.record("a", 1)
	f.flush("a1")
	f.publish("a")
	f.flush("COMMIT handover")
	last, secret := f.zambo.Calls()[2], f.zambo.Calls()[0].Arguments["_session_id"].(string)
	got := []any{last.Arguments["_caller_handle"], last.Meta["quota_handle"], last.Header.Get("Mcp-Session-Id"),
		last.Header.Get("X-Agent-Id"), last.Arguments["_session_id"]}
	if diff := cmp.Diff([]any{"issued-handle-1", "issued-quota-handle", "mcp-session-2", "hermes-0123456789", secret},
		got); diff != "" {
		t.Error(diff)
	}
	for _, private := range []string{"issued-handle", "hermes-0123456789", secret[len("hermes-"):],
		f.zambo.Calls()[0].Arguments["job_id"].(string)} {
		if strings.Contains(f.zambo.Public(), private) {
			t.Errorf("%s is public", private)
		}
	}
	f.pointAt("http://127.0.0.1:1/mcp")
	if account, err := f.account(); err != nil || account.Identity != (zambo.Identity{}) {
		t.Errorf("another server would get %v, %v", account.Identity, err)
	}
}

func TestLostReplyNeverDuplicatesAnEntry(t *testing.T) {
	f := newFixture(t, faultOn("a1", zambotest.LoseReply))
	f.Disclosure = store.SendFull
	f.record("a", 2)
	f.flush("a1 !")
	if f.NeedsSender(false) {
		t.Error("the next call would try again at once")
	}
	f.Disclosure = store.SendHash // so the retry conflicts with the first try
	f.zambo.Set(faultOn(commitmentTool, zambotest.LoseReply))
	f.flush("a1 a2")
	f.publish("a")
	f.flush("COMMIT !")
	f.expect("a", "waiting, not yet")
	f.zambo.Set(zambotest.Behaviour{})
	f.flush("COMMIT handover")
	f.expect("a", "published, confirmed, shows 2")
	if got := zambotest.Names(f.zambo.Executed()); len(got) != 4 {
		t.Errorf("executed %v", got)
	}
}

func TestHandoverOfUnknownOutcomeWaitsForTheUser(t *testing.T) {
	for _, fault := range []zambotest.Fault{zambotest.LoseReply, zambotest.Unavailable} {
		t.Run(fmt.Sprint(fault), func(t *testing.T) {
			f := newFixture(t, faultOn("handover", fault))
			f.record("a", 1)
			f.publish("a")
			f.flush("COMMIT a1 handover !")
			f.zambo.Set(zambotest.Behaviour{})
			f.nextDay()
			f.flush("")
			f.expect("a", "unknown, confirmed")
		})
	}
}

func TestOutageLeavesNoHandoverInDoubt(t *testing.T) {
	f := newFixture(t, quota(9, 0))
	f.record("a", 1)
	f.publish("a")
	f.flush("COMMIT a1 handover")
	f.nextDay()
	f.zambo.Set(zambotest.Behaviour{Down: true})
	f.flush("!")
	f.expect("a", "waiting, confirmed")
}

func TestUnreachableServerLosesNothing(t *testing.T) {
	f := newFixture(t, zambotest.Behaviour{})
	closed := httptest.NewServer(nil)
	closed.Close()
	f.pointAt(closed.URL)
	f.record("a", 2)
	f.publish("a")
	f.flush("!")
	f.pointAt(f.zambo.APIURL)
	f.flush("COMMIT a1 a2 handover")
	f.expect("a", "published, confirmed, shows 2")
}

func TestRefusalsAreNoSuccess(t *testing.T) {
	f := newFixture(t, zambotest.Behaviour{Fault: func(zambotest.Call) zambotest.Fault { return zambotest.Refuse }})
	f.record("a", 1)
	f.publish("a")
	f.flush("COMMIT a1 handover")
	if p := f.expect("a", "refused, not yet"); p.Link != "" || !strings.Contains(p.Problem, "invalid_tool_arguments") {
		t.Errorf("link %q, problem %q", p.Link, p.Problem)
	}
	f.flush("")
	f.expectCounts("a", 1, 1)
	f.nextDay()
	f.flush("COMMIT")
}

func TestQuotaRefusal(t *testing.T) {
	f := newFixture(t, quota(4, 1))
	f.record("a", 30)
	f.flush("a1 a2 a3 a4 a5") // The fifth is refused.
	f.publish("a")
	f.flush("handover")
	p := f.expect("a", "published, not yet, shows 4")
	if text := f.zambo.Calls()[5].Arguments["next_steps"].(string); !strings.HasSuffix(text, "sha256:"+p.Seal.Digest) {
		t.Errorf("the page's text lacks the digest: %s", text)
	}
	f.flush("")

	f.nextDay()
	f.Allowance = 4
	f.flush("COMMIT a5") // The commitment leads, and leftovers get a quarter.
	if p = f.expect("a", "published, confirmed, shows 4"); p.BoundAt == p.Link {
		t.Error("the page was made before the commitment, and cannot hold it")
	}
	f.record("b", 1)
	f.publish("b")
	f.record("c", 1)
	f.publish("c")
	f.flush("COMMIT COMMIT handover handover") // The second page is refused.
	f.flush("")
	f.expect("c", "waiting, confirmed")

	f.nextDay()
	f.Allowance = 3
	f.flush("c1 handover")
	f.expect("c", "published, confirmed, shows 1")
}

func TestLeftoversLeaveRoomForEachDaysPage(t *testing.T) {
	f := newFixture(t, quota(20, 1))
	for day, shown := range []int{18, 13, 13} {
		id := fmt.Sprint("day", day)
		_, err := f.Flush(store.AllSessions) // The day's first turn sends what is left of the days before.
		hermestest.Must(t, err)
		f.record(id, 40)
		_, err = f.Flush(store.AllSessions)
		hermestest.Must(t, err)
		f.publish(id)
		_, err = f.Flush(store.AllSessions)
		hermestest.Must(t, err)
		f.expect(id, fmt.Sprint("published, confirmed, shows ", shown))
		f.nextDay()
	}
	f.seen = len(f.zambo.Calls())
	f.record("new", 2)
	f.flush("new1 new2 day029 day030 day031 day032 day033")
}

func TestRunsThatGetNoPageLeaveRoomForTheNextDays(t *testing.T) {
	f := newFixture(t, quota(20, 1))
	f.record("cron", 60)
	f.expectSent(18)
	f.nextDay()
	f.expectSent(5)
	f.record("client", 10)
	f.publish("client")
	f.expectSent(10)
	f.nextDay()
	f.publish("cron") // Once a page is asked for, its calls are no leftovers, however old they are.
	f.expectSent(17)
}

func TestFreeTierPagesHoldTheirDigest(t *testing.T) {
	f := newFixture(t, quota(4, 1))
	work := func(id string) {
		f.record(id, 10)
		_, err := f.Flush(store.AllSessions)
		hermestest.Must(t, err)
		f.publish(id)
		_, err = f.Flush(store.AllSessions)
		hermestest.Must(t, err)
	}
	work("a") // Nothing tells us the quota before the first refusal.
	f.expect("a", "published, not yet, shows 4")
	for _, id := range []string{"b", "c", "d"} {
		f.nextDay()
		work(id)
		shown := map[string]int{"b": 2, "c": 3, "d": 3}[id] // The commitment of a takes one of b's entries.
		if p := f.expect(id, fmt.Sprint("published, confirmed, shows ", shown)); p.BoundAt != p.Link {
			t.Errorf("the page of %s does not hold its digest", id)
		}
	}

	f.nextDay()
	f.zambo.Set(zambotest.Behaviour{}) // The user has bought a pass.
	work("e")
	f.expect("e", "published, confirmed, shows 10")
	f.nextDay()
	f.record("f", 30)
	f.expectSent(18)
}

// expectSent flushes, and checks how many single calls Zambo accepts.
func (f *fixture) expectSent(calls int) {
	f.Helper()
	if sent, err := f.Flush(store.AllSessions); err != nil || sent.Calls != calls {
		f.Fatalf("sent %d calls, %v; want %d", sent.Calls, err, calls)
	}
}

func TestQuotaRefusalOnlyDelaysTheCallsOfLaterDays(t *testing.T) {
	for name, release := range map[string]func(*fixture){
		"until the day's first page": func(f *fixture) {
			f.publish("short")
			f.expectSent(15) // With the two calls and the commitment, that makes the day's 18 entries.
		},
		"for a week at most": func(f *fixture) {
			f.now = f.now.Add(quotaMemory - 48*time.Hour)
			f.nextDay()
			f.record("b", 1)
			f.expectSent(18)
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, quota(4, 1))
			f.record("a", 4)
			f.publish("a")
			f.flush("COMMIT a1 a2 a3 a4 handover")
			f.nextDay()
			f.zambo.Set(zambotest.Behaviour{})
			f.record("short", 1)
			f.record("b", 30)
			f.expectSent(2)
			if state, err := f.State(store.AllSessions); err != nil || state.Allowance != DefaultAllowance {
				t.Errorf("the allowance is %d, %v", state.Allowance, err)
			}
			release(f)
		})
	}
}

func TestEachDayTriesAfresh(t *testing.T) {
	f := newFixture(t, quota(2, 0))
	f.record("a", 25)
	f.flush("a1 a2 a3")
	f.nextDay()
	f.zambo.Set(zambotest.Behaviour{})
	f.record("a", 1)
	if sent, err := f.Flush(store.AllSessions); err != nil || sent.Calls != 18 || f.NeedsSender(false) {
		t.Errorf("sent %d calls, %v; want 18 and then none", sent.Calls, err)
	}
}

func TestRateLimitAndEmptyResultOnlyDelay(t *testing.T) {
	for _, fault := range []zambotest.Fault{zambotest.RateLimit, zambotest.EmptyResult} {
		t.Run(fmt.Sprint(fault), func(t *testing.T) {
			f := newFixture(t, faultOn("a3", fault))
			f.record("a", 4)
			f.flush("a1 a2 a3 !")
			f.zambo.Set(zambotest.Behaviour{})
			f.flush("a3 a4")
			f.expectCounts("a", 0, 0)
		})
	}
}

func TestCommitmentQueuedDuringAFlushGoesNext(t *testing.T) {
	f := newFixture(t, zambotest.Behaviour{})
	f.record("a", 4)
	f.zambo.Set(zambotest.Behaviour{Fault: func(call zambotest.Call) zambotest.Fault {
		if call.Name() == "a2" {
			f.publish("a") // The flush is waiting for our answer, so the store is free.
		}
		return zambotest.None
	}})
	f.flush("a1 a2 COMMIT a3 a4")
	f.flush("handover")
	f.expect("a", "published, confirmed, shows 4")
}

func TestBounds(t *testing.T) {
	f := newFixture(t, quota(0, 0))
	f.record("a", 100)
	f.publish("a")
	f.record("b", 450)
	f.expectCounts("a", store.MaxWaitingCalls+2, 50)
	f.flush("COMMIT handover")
	f.expectCounts("a", store.MaxWaitingCalls+2, 50)
	f.record("b", 150)
	f.expectCounts("a", store.MaxWaitingCalls+2, 100)
	f.expectCounts("b", store.MaxWaitingCalls+2, 100)

	f.now = f.now.Add(store.MaxWait)
	f.nextDay()
	f.record("b", 1)
	f.expectCounts("b", 2, 600)
	f.zambo.Set(zambotest.Behaviour{})
	f.flush("COMMIT b601")
	f.expect("a", "expired, confirmed")
	f.expectCounts("b", 0, 600)
}

func TestReadingBackIsTriedAgain(t *testing.T) {
	f := newFixture(t, zambotest.Behaviour{NoRecords: true})
	f.record("a", 1)
	f.publish("a")
	f.flush("COMMIT a1 handover")
	f.expect("a", "published, unconfirmed")
	f.zambo.Set(zambotest.Behaviour{})
	f.flush("")
	f.expect("a", "published, confirmed, shows 1")
}

func TestDisclosureIsTheLeastOfThenAndNow(t *testing.T) {
	f := newFixture(t, zambotest.Behaviour{})
	levels := []store.Disclosure{store.SendHash, store.SendNothing, store.SendPlainHash, store.SendFull}
	for _, f.Disclosure = range levels {
		f.record("a", 1)
	}
	f.flush("a1 a3 a4")
	f.record("a", 1)
	f.Disclosure = store.SendNothing
	f.flush("")
	f.Disclosure = store.SendHash
	f.flush("a5")
	var got []string
	for _, call := range f.zambo.Calls() {
		got = append(got, fmt.Sprintf("%.4v %v", call.Metadata()["result_sha256"], call.Metadata()["result"]))
	}
	if diff := cmp.Diff([]string{"<nil> <nil>", "0000 <nil>", "0000 the text", "<nil> <nil>"}, got); diff != "" {
		t.Error(diff)
	}
}
