package hermestest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
)

// Step is one reply of the stand-in model: a tool call if Tool is set, else Text.
type Step struct {
	Text       string
	Tool, Args string // Args is JSON.
	Cut        bool   // The reply ends at its length limit.
	Status     int    // If it is set, the request fails with this HTTP status.

	Model    string  // This model answers, in place of the one that was asked for.
	Input    int     // The prompt has this many tokens, in place of the usual number.
	Thinking int     // These output tokens show only in total_tokens.
	USD      float64 // The reply states this charge.
	Drop     bool    // The stream ends before its usage.
	Stall    func()  // It is called in mid-stream, after which the stream waits for the client to leave.
}

// Charge is a request that the provider accepted, and so would bill.
type Charge struct {
	Model         string
	Input, Output int
	USD           float64 // It is zero unless the reply stated it.
	Side          bool    // The request offered no tools.
	Cut           bool    // The reply had no usage.
}

// Unless a step says otherwise, every reply reports the same usage. Two models have prices in the server's list,
// where Hermes's pricing engine finds them. Like OpenRouter's, the list has no rates for long prompts.
const (
	inputTokens, outputTokens = 1000, 100

	ListedModel   = "listed-model"
	ListedCallUSD = 0.009
	modelList     = `{"data":[{"id":"listed-model","pricing":{"prompt":"0.000007","completion":"0.00002"}},
		{"id":"anthropic/claude-sonnet-4.5","pricing":{"prompt":"0.000003","completion":"0.000015"}}]}`
)

// Model is a stand-in model server on loopback that speaks OpenAI's chat protocol and keeps a bill. Requests of
// the agent's main loop, which are those that offer tools, get the script's steps and then "done".
// Requests in any other protocol are counted and refused.
type Model struct {
	URL string
	// CountInput makes a prompt's tokens a quarter of its bytes. Set it before the first request.
	CountInput bool

	mu       sync.Mutex
	script   []Step
	requests []string
	bill     []Charge
}

// NewModel starts a stand-in that lives as long as the test.
func NewModel(t testing.TB, script ...Step) *Model {
	model := &Model{script: script}
	server := httptest.NewServer(http.HandlerFunc(model.serve))
	t.Cleanup(server.Close)
	model.URL = server.URL + "/v1"
	return model
}

// Script replaces the steps that are left.
func (m *Model) Script(steps ...Step) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.script = steps
}

// Requests returns the bodies of the main-loop requests that arrived.
func (m *Model) Requests() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

// Bill returns all the requests that were accepted, side calls too.
func (m *Model) Bill() []Charge {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.bill)
}

// accept picks the reply to a request and bills it.
func (m *Model) accept(path, model string, body []byte, side bool) (step Step, serial int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if step = (Step{Text: "a side call"}); !side {
		m.requests, step.Text = append(m.requests, string(body)), "done"
		if len(m.script) > 0 {
			step, m.script = m.script[0], m.script[1:]
		}
	}
	if !strings.HasSuffix(path, "/chat/completions") {
		step.Status = http.StatusBadRequest
	}
	if m.CountInput {
		step.Input = cmp.Or(step.Input, len(body)/4)
	}
	step.Model, step.Input = cmp.Or(step.Model, model), cmp.Or(step.Input, inputTokens)
	charge := Charge{Model: step.Model, Input: step.Input, USD: step.USD, Side: side}
	if charge.Cut = step.Drop || step.Stall != nil; !charge.Cut {
		charge.Output = outputTokens + step.Thinking
	}
	if step.Status == 0 {
		m.bill = append(m.bill, charge)
	}
	return step, len(m.requests)
}

func (m *Model) serve(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/v1/models" {
		fmt.Fprint(w, modelList)
		return
	}
	body, _ := io.ReadAll(r.Body)
	var request struct {
		Model  string
		Stream bool
		Tools  []any
	}
	if json.Unmarshal(body, &request) != nil || request.Model == "" {
		http.NotFound(w, r)
		return
	}
	step, serial := m.accept(r.URL.Path, request.Model, body, len(request.Tools) == 0)
	if step.Status != 0 {
		http.Error(w, `{"error":{"message":"the stand-in refuses"}}`, step.Status)
		return
	}
	if !request.Stream {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, step.completion("message", serial))
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, "data: %s\n\n", step.completion("delta", serial))
	_ = http.NewResponseController(w).Flush()
	switch {
	case step.Stall != nil:
		step.Stall()
		<-r.Context().Done()
	case step.Drop:
		panic(http.ErrAbortHandler)
	default:
		fmt.Fprint(w, "data: [DONE]\n\n")
	}
}

func (s Step) completion(messageKey string, serial int) string {
	type object = map[string]any
	message, finish := object{"role": "assistant", "content": s.Text}, "stop"
	if s.Tool != "" {
		function := object{"name": s.Tool, "arguments": s.Args}
		call := object{"index": 0, "id": fmt.Sprint("call_", serial), "type": "function", "function": function}
		message["tool_calls"], finish = []object{call}, "tool_calls"
	}
	if s.Cut {
		finish = "length"
	}
	total := s.Input + outputTokens + s.Thinking
	usage := object{"prompt_tokens": s.Input, "completion_tokens": outputTokens, "total_tokens": total}
	if s.USD != 0 {
		usage["cost"] = s.USD
	}
	choice := object{"index": 0, messageKey: message}
	reply := object{"id": fmt.Sprint("reply_", serial), "model": s.Model, "choices": []object{choice}}
	if !s.Drop && s.Stall == nil {
		choice["finish_reason"], reply["usage"] = finish, usage
	}
	text, _ := json.Marshal(reply)
	return string(text)
}
