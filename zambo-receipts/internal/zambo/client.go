// Package zambo speaks HTTP to one Zambo server: it calls its tools and reads its public records.
package zambo

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"

	"hermes-tools/zambo-receipts/internal/rawjson"
)

// The tools that we call.
const (
	JournalLog = "journal_log"
	Handover   = "handover"
)

const (
	callTimeout     = 8 * time.Second
	handoverTimeout = 120 * time.Second
	readTimeout     = 15 * time.Second
	maxReplyBytes   = 64 << 20
)

// Server is a Zambo's MCP endpoint. Every request and link uses its origin.
type Server struct{ url *url.URL }

// ParseServer reads the api_url setting.
func ParseServer(endpoint string) (Server, error) {
	parsed, err := url.Parse(endpoint)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Hostname() == "" {
		return Server{}, errors.New("must be an http or https URL, such as https://zambo.dev/mcp")
	}
	return Server{parsed}, nil
}

// Origin returns the scheme and host.
func (s Server) Origin() string { return s.url.Scheme + "://" + s.url.Host }

// Link returns the page of a receipt.
func (s Server) Link(id string) string { return s.Origin() + "/run/" + id }

// do follows redirects only within the origin.
func (s Server) do(request *http.Request) (*http.Response, error) {
	request.Header.Set("User-Agent", "zambo-receipts")
	client := http.Client{CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if (Server{next.URL}).Origin() != s.Origin() || next.Method != request.Method || len(via) > 5 {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	response, err := client.Do(request)
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err // The URL may hold a private id.
	}
	if errors.Is(err, context.DeadlineExceeded) {
		err = errors.New("no answer in time")
	}
	return response, err
}

// Identity is what a server knows this install by. All of it is private.
type Identity struct {
	CallerHandle string `json:"caller_handle"` // We keep the first that the server issues.
	QuotaHandle  string `json:"quota_handle"`
}

// Client calls a server's tools.
type Client struct {
	Server
	*Identity        // The replies update it.
	AgentID   string // This is the install's own id.

	greeted  bool
	session  string // It goes in the header Mcp-Session-Id.
	requests int
}

// Args are a tool's arguments.
type Args = map[string]any

// Greet opens the MCP session, once. A server that answers but will not open one may still take calls.
func (c *Client) Greet() error {
	if c.greeted {
		return nil
	}
	answer, err := c.post("initialize", Args{
		"protocolVersion": "2025-03-26", "capabilities": Args{},
		"clientInfo": Args{"name": "zambo-receipts", "version": "1"},
	}, callTimeout)
	if err != nil {
		return err
	}
	if answer.status >= 500 { // The same answer to a handover would leave its outcome open.
		return fmt.Errorf("%s answered HTTP %d", c.Origin(), answer.status)
	}
	_, _ = c.post("notifications/initialized", nil, callTimeout) // Nothing depends on its answer.
	c.greeted = true
	return nil
}

// Call runs a tool in the job that session names.
func (c *Client) Call(tool, session string, arguments Args) Answer {
	if err := c.Greet(); err != nil {
		return Answer{Outcome: NotExecuted, Problem: err.Error()}
	}
	arguments["_session_id"], arguments["_caller_handle"] = session, cmp.Or(c.CallerHandle, c.AgentID)
	params, timeout := Args{"name": tool, "arguments": arguments}, callTimeout
	if c.QuotaHandle != "" {
		params["_meta"] = Args{"quota_handle": c.QuotaHandle}
	}
	if tool == Handover {
		timeout = handoverTimeout
	}
	switch reply, err := c.post("tools/call", params, timeout); {
	case errors.Is(err, errNoReply):
		return Answer{Outcome: Unknown, Problem: err.Error()}
	case err != nil:
		return Answer{Outcome: NotExecuted, Problem: err.Error()}
	default:
		return reply.answer()
	}
}

// errNoReply means that a request went out, and so may have been executed.
var errNoReply = errors.New("no reply")

// post fails only if no HTTP answer came.
func (c *Client) post(method string, params Args, timeout time.Duration) (reply, error) {
	message := Args{"jsonrpc": "2.0", "method": method}
	if params != nil {
		c.requests++
		message["id"], message["params"] = c.requests, params
	}
	body, err := json.Marshal(message, json.Deterministic(true), rawjson.Lenient)
	if err != nil {
		return reply{}, err
	}
	var written atomic.Bool
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteHeaders: func() { written.Store(true) }})
	// This cannot fail, since the URL has been parsed.
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost, c.url.String(), bytes.NewReader(body))
	request.Header = http.Header{
		"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
		"X-Agent-Id": {c.AgentID}, "X-Agent-Name": {"zambo-receipts"},
	}
	if c.session != "" {
		request.Header.Set("Mcp-Session-Id", c.session)
	}
	response, err := c.do(request)
	if err != nil && written.Load() {
		return reply{}, fmt.Errorf("%w from %s: %w", errNoReply, c.Origin(), err)
	} else if err != nil {
		return reply{}, fmt.Errorf("%s is unreachable: %w", c.Origin(), err)
	}
	defer response.Body.Close()
	limited := io.LimitReader(response.Body, maxReplyBytes)
	answer := reply{response.StatusCode, readMessage(response.Header.Get("Content-Type"), limited)}
	c.learn(response.Header, answer.message.Get("result"))
	return answer, nil
}

func (c *Client) learn(header http.Header, result rawjson.Value) {
	c.session = cmp.Or(header.Get("Mcp-Session-Id"), c.session)
	c.QuotaHandle = cmp.Or(result.Get("_meta", "quota_handle").Text(), c.QuotaHandle)
	c.CallerHandle = cmp.Or(c.CallerHandle, header.Get("X-Zambo-Caller-Handle"),
		result.Get("_meta", "caller_handle").Text(), result.Get("structuredContent", "caller_handle").Text())
}
