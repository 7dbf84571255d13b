package zambo

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"testing/iotest"

	"hermes-tools/shared/hermestest"
	"hermes-tools/zambo-receipts/internal/aer1"
	"hermes-tools/zambo-receipts/internal/rawjson"
)

func TestReplies(t *testing.T) {
	const link = `"receipt_url":"https://zambo.dev/run/r1"`
	structured := func(members string) string { return `{"result":{"structuredContent":{` + members + `}}}` }
	for _, c := range []struct {
		status  int
		body    string
		outcome Outcome
		id      string
	}{
		{200, structured(link + `,"_meta":{"quota_handle":"q"},"rejection":null,"error":null`), Done, "r1"},
		{200, structured(link + `,"workflow_receipt_url":"/run/w1?x=1"`), Done, "w1"},
		{200, structured(`"receipt_url":"https://zambo.dev/handover/h1","receipt":{"run_id":"r2"}`), Done, "r2"},
		{200, structured(`"receipt_id":"../../x"`), Done, ""},
		{200, `{"result":{"content":[{"text":"Logged."},{"text":"{\"id\":\"r3\"}"}]}}`, Done, "r3"},
		{409, structured(link + `,"status":"replayed"`), Done, "r1"},
		{409, structured(link + `,"error":{"code":"idempotency_conflict"}`), Conflict, ""},
		{200, structured(link + `,"executed":false,"_meta":{"quota_handle":"q"}`), Refused, ""},
		{200, structured(link + `,"ok":false`), Refused, ""},
		{200, structured(link + `,"execution_status":"not_executed"`), Refused, ""},
		{400, structured(link + `,"error":{"code":"needs_input"}`), Refused, ""},
		{200, `{"result":{"isError":true,"structuredContent":{` + link + `}}}`, Refused, ""},
		{200, `{"error":{"code":-32602,"message":"bad arguments"}}`, Refused, ""},
		{200, structured(link + `,"error":{"code":"payment_required"}`), OverQuota, ""},
		{200, structured(link + `,"rejection":{"reason":"daily_free_limit"}`), OverQuota, ""},
		{200, structured(`"ok":false,"human_line":"Daily limit reached."`), OverQuota, ""},
		{200, `{"result":{"isError":true,"content":[{"text":"Quota spent"}]}}`, OverQuota, ""},
		{402, `pay`, OverQuota, ""},
		{429, `slow down`, NotExecuted, ""},
		{403, `<html>`, NotExecuted, ""},
		{503, structured(`"executed":false`), NotExecuted, ""},
		{502, `<html>`, Unknown, ""},
		{200, `<html>`, Unknown, ""},
		{200, `{"result":{"structuredCon`, Unknown, ""},
		{200, `{"error":{"code":-32603,"message":"internal"}}`, Unknown, ""},
	} {
		stream := ": ping\n\ndata: {\"method\":\"notifications/progress\"}\n\nevent: message\ndata: " +
			strings.Replace(c.body, "{", "{\r\ndata:", 1)
		for kind, body := range map[string]string{"application/json": c.body,
			"text/event-stream; charset=utf-8": stream} {
			got := reply{c.status, readMessage(kind, strings.NewReader(body))}.answer()
			if got.Outcome != c.outcome || got.ReceiptID != c.id {
				t.Errorf("%d %s as %s: got %+v, want %d, %q", c.status, c.body, kind, got, c.outcome, c.id)
			}
		}
	}
}

func TestStreamIsNotReadPastTheAnswer(t *testing.T) {
	open := io.MultiReader(strings.NewReader("data: {\"result\":{}}\n\n"), iotest.ErrReader(errors.New("would block")))
	if got := readMessage("text/event-stream", open); string(got) != `{"result":{}}` {
		t.Errorf("got %s", got)
	}
}

func FuzzReply(f *testing.F) {
	f.Add(200, `data: {"result":{"structuredContent":{"receipt_url":"https://a/run/x"}}}`, true)
	f.Add(402, `{"result":{"content":[{"text":"{\"id\":\"x\"}"}]}}`, false)
	f.Fuzz(func(t *testing.T, status int, body string, stream bool) {
		kind := map[bool]string{true: "text/event-stream"}[stream]
		got := reply{status, readMessage(kind, strings.NewReader(body))}.answer()
		if got.ReceiptID != "" && (got.Outcome != Done || !isID(got.ReceiptID)) {
			t.Errorf("got %+v", got)
		}
	})
}

const recordID = "2e9ebf1f-5743-48de-a34b-5b3584c4c102"

func TestParseRef(t *testing.T) {
	for text, want := range map[string]Ref{
		" " + strings.ToUpper(recordID) + "\n":            {ID: recordID},
		"<https://zambo.dev/run/ID/?utm=1#top>.":          {recordID, "run", "zambo.dev"},
		"zambo.dev/run/ID":                                {recordID, "run", ""},
		"https://a.example/api/v2/receipt/ID/verify":      {recordID, "receipt", "a.example"},
		"https://zambo.dev/handover/ID.json":              {recordID, "handover", "zambo.dev"},
		"https://zambo.dev/ID":                            {recordID, "", "zambo.dev"},
		"/etc/passwd":                                     {},
		"./ID":                                            {},
		"ID.json":                                         {},
		"https://zambo.dev/run/..%2f..%2fadmin%3fx=1%20y": {},
		"": {},
	} {
		got, ok := ParseRef(strings.Replace(text, "ID", recordID, 1))
		if ok != (want != Ref{}) || ok && got != want {
			t.Errorf("ParseRef(%q) = %v, %t; want %v", text, got, ok, want)
		}
	}
}

func serve(t *testing.T, handler http.HandlerFunc) Server {
	listener := httptest.NewServer(handler)
	t.Cleanup(listener.Close)
	server, err := ParseServer(listener.URL + "/mcp")
	hermestest.Must(t, err)
	return server
}

func TestLookupTrustsNoStatus(t *testing.T) {
	record, err := os.ReadFile(hermestest.SharedData(t, "aer1/vectors/live/api-v2-verify-2e9ebf1f.json"))
	hermestest.Must(t, err)
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a redirect left the origin") })
	for _, c := range []struct {
		status         int
		body, id, want string
	}{
		{200, string(record), recordID, "<nil>"},
		{200, string(record), "other", "the server answered with a record of another id"},
		{200, "<html>verified</html>", recordID, "the server's answer is no record"},
		{200, `{"verification_status":"verified"}`, recordID, "it is not a receipt"},
		{404, "", recordID, "not found"},
		{500, string(record), recordID, "unreachable"},
		{307, "", recordID, "unreachable"},
	} {
		server := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", elsewhere.Origin())
			w.WriteHeader(c.status)
			fmt.Fprint(w, c.body)
		})
		if _, err := server.Lookup(Ref{ID: c.id}); !strings.HasPrefix(fmt.Sprint(err), c.want) {
			t.Errorf("HTTP %d, %.20q: %v, want %s", c.status, c.body, err, c.want)
		}
	}
}

func TestClosingReceiptBringsInItsHandover(t *testing.T) {
	data, err := os.ReadFile(hermestest.SharedData(t, "aer1/vectors/live/handover-60b51198.json"))
	hermestest.Must(t, err)
	handover, err := rawjson.Parse(data)
	hermestest.Must(t, err)
	served := string(handover)
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/handover/"+handover.Get("id").Text()+".json" {
			fmt.Fprint(w, served)
		} else {
			fmt.Fprintf(w, `{"receipt":%s}`, []byte(handover.Get("workflow_receipt")))
		}
	})
	ref := Ref{ID: handover.Get("workflow_receipt", "id").Text()}
	if report, err := server.Lookup(ref); err != nil || len(report.Journal) != 3 {
		t.Errorf("got %d journal entries, %v", len(report.Journal), err)
	}
	served = "<html>"
	if report, err := server.Lookup(ref); err != nil ||
		!strings.Contains(fmt.Sprint(report.NotChecked), "the handover that") {
		t.Errorf("without the handover: %v, not checked %v", err, report.NotChecked)
	}
	served = strings.ReplaceAll(string(handover), "rowcheck-probe", "rowcheck-proof")
	if _, err := server.Lookup(ref); !errors.As(err, new(*aer1.Failure)) {
		t.Errorf("with a changed step: %v", err)
	}
}
