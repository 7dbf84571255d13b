// Package zambo is an HTTP client for one Zambo server. It calls the server's tools and reads its public records.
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

// These are the tools that we call. A journal entry is a small public record, and a handover makes a public page of
// all the entries of a job.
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

// Server is the MCP endpoint of a Zambo server. Every request and link uses its origin.
type Server struct{ url *url.URL }

// ParseServer parses the setting api_url.
func ParseServer(endpoint string) (Server, error) {
	parsed, err := url.Parse(endpoint)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Hostname() == "" {
		return Server{}, errors.New("must be an http or https URL, such as https://zambo.dev/mcp")
	}
	return Server{parsed}, nil
}

// Origin returns the scheme and host.
func (s Server) Origin() string { return s.url.Scheme + "://" + s.url.Host }

// Link returns the address of the page that shows a record.
func (s Server) Link(id string) string { return s.Origin() + "/run/" + id }

// do sends a request, and follows redirects only within the origin.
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

// Identity holds the private handles by which a server knows this install.
type Identity struct {
	CallerHandle string `json:"caller_handle"` // CallerHandle is the first that the server issued.
	QuotaHandle  string `json:"quota_handle"`
}

// Client calls a server's tools.
type Client struct {
	Server
	*Identity        // The client updates Identity from the server's replies.
	AgentID   string // AgentID is the id that the install chose for itself.

	initialized bool
	mcpSession  string
	lastID      int
}

// Args are a tool's arguments.
type Args = map[string]any

// Initialize opens the MCP session, unless it is open. It fails only if the server is down, because a server that
// refuses a session may still take calls.
func (c *Client) Initialize() error {
	if c.initialized {
		return nil
	}
	response, err := c.post("initialize", Args{
		"protocolVersion": "2025-03-26", "capabilities": Args{},
		"clientInfo": Args{"name": "zambo-receipts", "version": "1"},
	}, callTimeout)
	if err != nil {
		return err
	}
	if response.status >= 500 { // It is better to learn this now than from a handover, whose outcome would be unknown.
		return fmt.Errorf("%s answered HTTP %d", c.Origin(), response.status)
	}
	_, _ = c.post("notifications/initialized", nil, callTimeout) // Nothing depends on its answer.
	c.initialized = true
	return nil
}

// Call runs a tool in the job that has the given private id.
func (c *Client) Call(tool, job string, arguments Args) Answer {
	if err := c.Initialize(); err != nil {
		return Answer{Outcome: NotExecuted, Problem: err.Error()}
	}
	arguments["_session_id"], arguments["_caller_handle"] = job, cmp.Or(c.CallerHandle, c.AgentID)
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

// post sends a JSON-RPC request, or a notification if params is nil. It fails only if no HTTP response came.
func (c *Client) post(method string, params Args, timeout time.Duration) (reply, error) {
	message := Args{"jsonrpc": "2.0", "method": method}
	if params != nil {
		c.lastID++
		message["id"], message["params"] = c.lastID, params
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
	if c.mcpSession != "" {
		request.Header.Set("Mcp-Session-Id", c.mcpSession)
	}
	response, err := c.do(request)
	if err != nil && written.Load() {
		return reply{}, fmt.Errorf("%w from %s: %w", errNoReply, c.Origin(), err)
	} else if err != nil {
		return reply{}, fmt.Errorf("%s is unreachable: %w", c.Origin(), err)
	}
	defer response.Body.Close()
	limited := io.LimitReader(response.Body, maxReplyBytes)
	rpcReply := readMessage(response.Header.Get("Content-Type"), limited)
	c.keepHandles(response.Header, rpcReply.Get("result"))
	return reply{response.StatusCode, rpcReply}, nil
}

func (c *Client) keepHandles(header http.Header, result rawjson.Value) {
	c.mcpSession = cmp.Or(header.Get("Mcp-Session-Id"), c.mcpSession)
	c.QuotaHandle = cmp.Or(result.Get("_meta", "quota_handle").Text(), c.QuotaHandle)
	c.CallerHandle = cmp.Or(c.CallerHandle, header.Get("X-Zambo-Caller-Handle"),
		result.Get("_meta", "caller_handle").Text(), result.Get("structuredContent", "caller_handle").Text())
}
