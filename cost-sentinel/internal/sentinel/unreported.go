package sentinel

import (
	"fmt"
	"slices"
	"strings"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/ledger"
	"hermes-tools/shared/hermes"
)

// A provider bills a request that it has accepted, even if no usage ever comes back. Such a request counts at the
// price of its input.

// The names of Python's exceptions tell how far a request got.
var (
	neverSent = []shortText{"ConnectError", "ConnectTimeout", "PoolTimeout", "ProxyError", "ConnectTimeoutError"}
	brokenOff = []shortText{
		"KeyboardInterrupt", "InterruptedError", "SystemExit", "CancelledError",
		"ReadTimeout", "ReadTimeoutError", "APITimeoutError", "TimeoutError",
		"ReadError", "RemoteProtocolError", "ProtocolError", "IncompleteRead", "ConnectionResetError",
		"APIError", "EventStreamError", "EmptyStreamError", "JSONDecodeError",
	}
)

// wasCutOff reports whether a request failed after the provider had accepted it.
func (e *event) wasCutOff() bool {
	x := &e.Extra
	causes := append([]shortText{x.Error.Type, x.ErrorType}, x.Causes...)
	causedBy := func(names []shortText) bool {
		return slices.ContainsFunc(causes, func(cause shortText) bool { return slices.Contains(names, cause) })
	}
	// Anthropic's library reports an error inside a stream with the stream's own status, 200.
	return x.CutOff || x.Status == "200" || x.Status == "" && causedBy(brokenOff) && !causedBy(neverSent)
}

// recordRetries adds the streams that broke and that Hermes sent again, before the one that c is about.
func recordRetries(tx *ledger.Tx, e *event, c budget.Call) {
	id := c.EventID
	c.Tokens.Output, c.Tokens.Reasoning, c.FinishReason = 0, 0, ""
	for i, message := range e.Extra.Retried {
		// Only the error's text is known. The providers' libraries have these two for a request that got no reply.
		if message != "Connection error." && !strings.HasPrefix(string(message), "Request timed out") {
			c.EventID = fmt.Sprint(id, ":retry:", i)
			tx.Add(assumeUsage(tx, e, c, 0))
		}
	}
}

// endTurn records what no hook reports: the requests that are still held, and the summary at the iteration limit.
func (s *Sentinel) endTurn(tx *ledger.Tx, e *event) hermes.Reply {
	if e.Extra.InputTokens == 0 { // Only the adapter knows the size of the turn's last request.
		return hermes.Reply{}
	}
	c, _ := s.newCall(tx, e, budget.Main)
	for _, id := range tx.OwnQuestions(c.Session + " " + c.Turn + ":") { // A request's id begins with its turn's.
		tx.EndHold(id)
		c.EventID = id
		tx.Add(assumeUsage(tx, e, c, 0))
	}
	if strings.HasPrefix(string(e.Extra.ExitReason), "max_iterations_reached") {
		// The summary also reads the last tool's result, which is taken to be as long as the one before.
		summary := *e
		if last := tx.LastOfSession(c.Session, 2); len(last) == 2 {
			summary.Extra.InputTokens += float64(max(0, last[0].Tokens.Prompt()-last[1].Tokens.Prompt()))
		}
		c.EventID = "summary:" + digest(c.Session, c.Turn)
		tx.Add(assumeUsage(tx, &summary, c, 0))
	}
	e.replyUnread = true // The turn's reply has gone.
	return s.noticesAfterCall(tx, e, c.RootSession)
}

// assumeUsage returns c with the input that it is assumed to have had, and the price of that. A reply that was not
// cut off had output too, so it counts at no less than what the gate held for it.
func assumeUsage(tx *ledger.Tx, e *event, c budget.Call, held budget.NanoUSD) budget.Call {
	if c.Tokens.Total() == 0 {
		c.Tokens = assumedInput(tx, c, clampCount(e.Extra.InputTokens))
	}
	if c.Tokens.Total() > 0 {
		c.Cost = costOf(tx.Settings, c, e.route(), reportedCost{})
		c.Cost = guessFromLastCalls(c, tx.LastCalls(c.Model))
	}
	if c.Tokens.Total() == 0 || !e.wasCutOff() {
		c.Cost.Amount = max(c.Cost.Amount, held)
	}
	if c.Cost.Amount > 0 {
		c.Cost = budget.Assumption(c.Cost.Amount, budget.Unreported)
	} else if c.Cost.Class != budget.Unpriced {
		c.Cost.Source = budget.Unreported
	}
	return c
}

// assumedInput takes the cached share of a prompt, and its size if that is unknown, from the session's last call.
func assumedInput(tx *ledger.Tx, c budget.Call, prompt int64) budget.Tokens {
	var cached int64
	if last := tx.LastOfSession(c.Session, 1); len(last) > 0 && c.Kind == budget.Main {
		if prompt == 0 {
			prompt = last[0].Tokens.Prompt()
		}
		cached = prompt * last[0].Tokens.CacheRead / last[0].Tokens.Prompt()
	}
	return budget.Tokens{Input: prompt - cached, CacheRead: cached}
}
