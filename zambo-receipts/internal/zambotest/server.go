// Package zambotest is a stand-in for Zambo on loopback, for tests. It is built from recorded replies
// of the real service and from its documents, and has never been compared with the live one.
package zambotest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"hermes-tools/zambo-receipts/internal/disk"
)

// Object is a JSON object.
type Object = map[string]any

// Call is one tools/call request, whatever became of it.
type Call struct {
	Tool      string // Tool is journal_log or handover.
	Arguments Object
	Meta      Object
	Header    http.Header
}

// Name returns a journal entry's tool_name, and "handover" for a handover.
func (c Call) Name() string {
	if name, ok := c.Arguments["tool_name"].(string); ok {
		return name
	}
	return c.Tool
}

// Metadata returns a journal entry's metadata.
func (c Call) Metadata() Object {
	metadata, _ := c.Arguments["metadata"].(Object)
	return metadata
}

// Fault is a way for a call to go wrong.
type Fault int

// A call is executed only under None and LoseReply.
const (
	None        Fault = iota
	LoseReply         // The call is executed, and the connection dropped.
	Unavailable       // The answer is HTTP 503 with a web page.
	Refuse            // The answer is invalid_tool_arguments, with a receipt and a link.
	RateLimit         // The answer is HTTP 429.
	EmptyResult       // The answer is a result with nothing in it.
)

// Behaviour is what a test can change. The zero value is a healthy server with no quota.
type Behaviour struct {
	SSE       bool           // Answers come as an event stream.
	Hang      bool           // Nothing is answered until this is turned off.
	Quota     map[string]int // Quota gives the calls a day by tool. A tool that is absent has no limit.
	Fault     func(Call) Fault
	Down      bool // Everything gets HTTP 503.
	NoRecords bool // Every GET gets HTTP 503.
}

// Server is a running stand-in.
type Server struct {
	URL    string // URL is the origin.
	APIURL string // APIURL is the value for the setting api_url.

	mu        sync.Mutex
	behaviour Behaviour
	requests  []string
	calls     []Call
	executed  []Call
	used      map[string]int
	handles   int
	store
}

// New starts a server that stops with the test.
func New(t testing.TB) *Server {
	s := &Server{used: map[string]int{}, store: newStore()}
	listener := httptest.NewServer(http.HandlerFunc(s.serve))
	s.URL, s.APIURL = listener.URL, listener.URL+"/mcp"
	t.Cleanup(func() {
		s.Set(Behaviour{})
		listener.Close()
	})
	return s
}

func locked[T any](s *Server, read func() T) T {
	s.mu.Lock()
	defer s.mu.Unlock()
	return read()
}

// Set replaces the server's behaviour.
func (s *Server) Set(b Behaviour) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.behaviour = b
}

// NewDay renews the quota.
func (s *Server) NewDay() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.used)
}

// Requests returns every request so far as text: method, path, headers and body.
func (s *Server) Requests() []string {
	return locked(s, func() []string { return slices.Clone(s.requests) })
}

// Calls returns the tool calls that arrived, in order.
func (s *Server) Calls() []Call { return locked(s, func() []Call { return slices.Clone(s.calls) }) }

// Executed returns the calls that made a journal entry or a page, in order.
func (s *Server) Executed() []Call {
	return locked(s, func() []Call { return slices.Clone(s.executed) })
}

// Names returns the Name of each call.
func Names(calls []Call) []string {
	var names []string
	for _, call := range calls {
		names = append(names, call.Name())
	}
	return names
}

// Public returns all that anyone could read: the records and the hashed bytes inside them.
func (s *Server) Public() string {
	return locked(s, func() string { return strings.Join(s.public, "\n") })
}

// WaitFor returns the executed calls once there are n, since a hook sends in the background.
func (s *Server) WaitFor(t testing.TB, n int) []Call {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); len(s.Executed()) < n; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("Zambo executed %v, want %d calls", Names(s.Executed()), n)
		}
	}
	return s.Executed()
}

// RemoveData deletes a data folder once no background sender can write to it again. Defer it in
// any test that runs a hook with publishing on, or the sender races with the removal of the home.
func (s *Server) RemoveData(dir string) {
	s.Set(Behaviour{})
	for _, lock := range []string{"next-sender.lock", "sender.lock"} {
		unlock, _ := disk.Lock(filepath.Join(dir, lock)) // It fails only where there is no folder.
		defer unlock()
	}
	for tries := 0; os.RemoveAll(dir) != nil && tries < 100; tries++ { // A late sender may remake its lock.
		time.Sleep(10 * time.Millisecond)
	}
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, fmt.Sprintf("%s %s %v %s", r.Method, r.URL, r.Header, body))
	for s.behaviour.Hang && r.Context().Err() == nil {
		s.mu.Unlock()
		time.Sleep(20 * time.Millisecond)
		s.mu.Lock()
	}
	switch record, found := s.records[r.URL.Path]; {
	case r.Context().Err() != nil:
	case r.Method == http.MethodPost && r.URL.Path == "/mcp" && !s.behaviour.Down:
		s.serveMCP(w, r, body)
	case s.behaviour.NoRecords || s.behaviour.Down:
		http.Error(w, "<h1>Service Unavailable</h1>", http.StatusServiceUnavailable)
	case found:
		_, _ = w.Write(record)
	default:
		http.Error(w, `{"error":"receipt_not_found"}`, http.StatusNotFound)
	}
}

func (s *Server) serveMCP(w http.ResponseWriter, r *http.Request, body []byte) {
	var request struct {
		ID     any
		Method string
		Params struct {
			Name      string
			Arguments Object
			Meta      Object `json:"_meta"`
		}
	}
	if err := json.Unmarshal(body, &request); err != nil || request.ID == nil {
		w.WriteHeader(http.StatusAccepted) // It is a notification.
		return
	}
	if request.Method == "initialize" {
		s.handles++
		handle := fmt.Sprintf("issued-handle-%d", s.handles)
		w.Header().Set("X-Zambo-Caller-Handle", handle)
		w.Header().Set("Mcp-Session-Id", fmt.Sprintf("mcp-session-%d", s.handles))
		s.answer(w, http.StatusOK, request.ID,
			Object{"protocolVersion": "2025-03-26", "_meta": Object{"caller_handle": handle}})
		return
	}
	call := Call{request.Params.Name, request.Params.Arguments, request.Params.Meta, r.Header}
	s.calls = append(s.calls, call)
	fault := None
	if s.behaviour.Fault != nil {
		fault = s.behaviour.Fault(call)
	}
	switch fault {
	case Unavailable:
		http.Error(w, "<h1>Service Unavailable</h1>", http.StatusServiceUnavailable)
		return
	case RateLimit:
		http.Error(w, `{"error":"rate_limit","message":"Rate limit exceeded"}`, http.StatusTooManyRequests)
		return
	case EmptyResult:
		s.answer(w, http.StatusOK, request.ID, Object{})
		return
	}
	status, output := s.execute(call, fault)
	if fault == LoseReply {
		panic(http.ErrAbortHandler)
	}
	s.answer(w, status, request.ID, Object{
		"content": []Object{{"type": "text", "text": string(encode(output))}}, "structuredContent": output,
		"isError": output["error"] != nil, "_meta": Object{"quota_handle": "issued-quota-handle"},
	})
}

func (s *Server) answer(w http.ResponseWriter, status int, id any, result Object) {
	format, kind := "%s", "application/json"
	if s.behaviour.SSE {
		const progress = `data: {"jsonrpc":"2.0","method":"notifications/progress"}`
		format, kind = progress+"\r\n\r\nevent: message\r\ndata: %s\r\n\r\n", "text/event-stream"
	}
	w.Header().Set("Content-Type", kind)
	w.WriteHeader(status)
	fmt.Fprintf(w, format, encode(Object{"jsonrpc": "2.0", "id": id, "result": result}))
}

func (s *Server) execute(call Call, fault Fault) (status int, output Object) {
	key, _ := call.Arguments["job_id"].(string)
	inputs, _ := call.Arguments["inputs"].(Object)
	marked := key != "" && inputs["operation"] == key
	limit, limited := s.behaviour.Quota[call.Tool]
	switch first, seen := s.operations[key]; {
	case fault == Refuse:
		return http.StatusOK, s.refuse(call, "invalid_tool_arguments")
	case marked && seen && first.parameters != parameters(call):
		return http.StatusConflict, s.refuse(call, "idempotency_conflict")
	case marked && seen:
		return http.StatusOK, Object{"status": "replayed", "idempotent_replay": true, "receipt_id": first.receiptID}
	case limited && s.used[call.Tool] >= limit:
		return http.StatusPaymentRequired, s.refuse(call, "payment_required")
	}
	s.used[call.Tool]++
	s.executed = append(s.executed, call)
	if call.Tool == "handover" {
		return http.StatusOK, s.handover(call)
	}
	return http.StatusOK, s.journal(call, key)
}

func encode(value any) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}
