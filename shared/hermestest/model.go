package hermestest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
)

// Step is one reply of the stand-in model: a tool call if Tool is set, else Text.
type Step struct {
	Text       string
	Tool, Args string // Args is JSON
	Cut        bool   // the reply ended at its length limit
	Status     int    // an HTTP failure instead
}

// Every reply reports the same usage. One model has prices in the server's list, where Hermes's
// pricing engine finds them.
const (
	inputTokens, outputTokens = 1000, 100

	ListedModel   = "listed-model"
	ListedCallUSD = 0.009
	modelList     = `{"data":[{"id":"listed-model","pricing":{"prompt":"0.000007","completion":"0.00002"}}]}`
)

// Model is a stand-in model server on loopback that speaks OpenAI's chat protocol. Requests of
// the agent's main loop, which are those that offer tools, get the script's steps and then "done".
// Requests in any other protocol are counted and refused.
type Model struct {
	URL string

	mu       sync.Mutex
	script   []Step
	requests []string
}

// NewModel starts a stand-in that lives as long as the test.
func NewModel(t testing.TB, script ...Step) *Model {
	model := &Model{script: script}
	server := httptest.NewServer(http.HandlerFunc(model.serve))
	t.Cleanup(server.Close)
	model.URL = server.URL + "/v1"
	return model
}

// Requests returns the bodies of the main-loop requests that arrived.
func (m *Model) Requests() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.requests[:len(m.requests):len(m.requests)]
}

func (m *Model) next(body []byte) Step {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.requests = append(m.requests, string(body))
	if len(m.requests) > len(m.script) {
		return Step{Text: "done"}
	}
	return m.script[len(m.requests)-1]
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
	step := Step{Text: "a side call"}
	if len(request.Tools) > 0 {
		step = m.next(body)
	}
	if !strings.HasSuffix(r.URL.Path, "/chat/completions") {
		step.Status = http.StatusBadRequest
	}
	if step.Status != 0 {
		http.Error(w, `{"error":{"message":"the stand-in refuses"}}`, step.Status)
		return
	}
	if request.Stream {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, "data: %s\n\ndata: [DONE]\n\n", step.completion(request.Model, "delta", len(m.Requests())))
		return
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprint(w, step.completion(request.Model, "message", len(m.Requests())))
}

func (s Step) completion(model, messageKey string, serial int) string {
	type object = map[string]any
	message, finish := object{"role": "assistant", "content": s.Text}, "stop"
	if s.Tool != "" {
		call := object{"index": 0, "id": fmt.Sprint("call_", serial), "type": "function", "function": object{"name": s.Tool, "arguments": s.Args}}
		message["tool_calls"], finish = []object{call}, "tool_calls"
	}
	if s.Cut {
		finish = "length"
	}
	text, _ := json.Marshal(object{
		"id": fmt.Sprint("reply_", serial), "model": model,
		"choices": []object{{"index": 0, "finish_reason": finish, messageKey: message}},
		"usage":   object{"prompt_tokens": inputTokens, "completion_tokens": outputTokens, "total_tokens": inputTokens + outputTokens},
	})
	return string(text)
}
