package sentinel

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/price"
)

// Bounds on what an event can put into the ledger.
const (
	maxErrorCharacters = 400
	maxTokens          = 1_000_000_000
)

// event is the part of a hook's payload that matters here. It has no room for a prompt or a reply.
type event struct {
	Name    string `json:"hook_event_name"`
	Session name   `json:"session_id"`
	Extra   extra  `json:"extra"`
	// Digest stands in for a missing or made-up event_id, and Seconds is when the call ended.
	Digest  string   `json:"cost_sentinel_digest"`
	Seconds float64  `json:"cost_sentinel_seconds"`
	alerts  []string // what the alert gets once the event is stored
	unseen  bool     // the reply goes to nobody
}

type extra struct {
	EventID       string    `json:"event_id"`
	Turn          name      `json:"turn_id"`
	RequestID     name      `json:"api_request_id"`
	Platform      name      `json:"platform"`
	Scripted      bool      `json:"scripted"`
	Model         name      `json:"model"`
	ResponseModel name      `json:"response_model"`
	Provider      name      `json:"provider"`
	BaseURL       string    `json:"base_url"`
	APIMode       name      `json:"api_mode"`
	CallCount     float64   `json:"api_call_count"`
	Duration      float64   `json:"api_duration"`
	EndedAt       float64   `json:"ended_at"`
	FinishReason  name      `json:"finish_reason"`
	InputTokens   float64   `json:"approx_input_tokens"`
	Usage         *usage    `json:"usage"`
	Cost          hostCost  `json:"cost"`
	AuxTask       name      `json:"aux_task"`
	Advisors      []advisor `json:"moa_references"`
	StartedAt     float64   `json:"started_at"`
	Status        name      `json:"status_code"`
	ExitReason    name      `json:"turn_exit_reason"`
	Error         failure   `json:"error"`
	ErrorType     name      `json:"error_type"`
	ChildSession  name      `json:"child_session_id"`
	ParentSession name      `json:"parent_session_id"`
	OldSession    name      `json:"old_session_id"`

	// Only the adapter sends the rest.
	FromHook    bool   `json:"from_hook"`    // the event_id is made up, and the call may be known under another
	GateFollows bool   `json:"gate_follows"` // each request of this turn will be asked about
	ServiceTier name   `json:"service_tier"`
	Charge      charge `json:"charge"`
	Refused     bool   `json:"refused"`      // the gate refused this request, perhaps because it did not work
	CutOff      bool   `json:"cut_off"`      // the reply is what Hermes made of a broken stream
	Causes      []name `json:"error_causes"` // the types of an exception and of those that led to it
	Retried     []name `json:"retried"`      // the error of each earlier stream of this attempt
}

type usage struct {
	Input      float64 `json:"input_tokens"`
	Output     float64 `json:"output_tokens"`
	CacheRead  float64 `json:"cache_read_tokens"`
	CacheWrite float64 `json:"cache_write_tokens"`
	Reasoning  float64 `json:"reasoning_tokens"`
	ByLifetime [][]any `json:"cache_write_by_ttl"`
}

// hostCost is Hermes's figure for a call.
type hostCost struct {
	Amount     name `json:"amount_usd"`
	Status     name `json:"status"`
	Source     name `json:"source"`
	Version    name `json:"pricing_version"`
	TierPriced bool `json:"tier_priced"` // the service tier made a difference to the amount
}

// charge is what a provider's reply says of its cost.
type charge struct {
	Cost     name `json:"cost"`
	Ticks    name `json:"cost_in_usd_ticks"`
	OwnKey   bool `json:"is_byok"`
	Upstream name `json:"upstream_inference_cost"`
}

// advisor is one of the models that a mixture of agents consulted.
type advisor struct {
	Model    name   `json:"model"`
	Provider name   `json:"provider"`
	Usage    *usage `json:"usage"`
	Amount   name   `json:"cost_usd"`
	Status   name   `json:"cost_status"`
	Source   name   `json:"cost_source"`
}

// name is a short text. It may come as a number, and a call is not worth losing over any other shape.
type name string

func (n *name) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	if kind := in.PeekKind(); kind != '"' && kind != '0' {
		return in.SkipValue()
	}
	token, err := in.ReadToken()
	if err == nil {
		*n = name(budget.Truncate(token.String(), budget.MaxName))
	}
	return err
}

// failure is an object in api_request_error and a string in post_auxiliary_call.
type failure struct {
	Type    name   `json:"type"`
	Message string `json:"message"`
}

func (f *failure) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	type members failure
	var target any = (*members)(f)
	if in.PeekKind() == '"' {
		target = &f.Message
	}
	err := json.UnmarshalDecode(in, target)
	f.Message = budget.Truncate(f.Message, maxErrorCharacters)
	return err
}

// parseEvent returns nil for an event that is none of ours.
func parseEvent(text []byte) (*event, error) {
	lenient := json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	var e event
	err := json.Unmarshal(text, &e, lenient)
	if err != nil {
		// Other hooks may use the same keys for other things.
		var head struct {
			Name string `json:"hook_event_name"`
		}
		_ = json.Unmarshal(text, &head, lenient)
		e.Name = head.Name
	}
	switch {
	case e.Name == "":
		return nil, errors.New("malformed event: no hook_event_name")
	case handlers[e.Name] == nil:
		return nil, nil
	case err == nil:
		err = e.check()
	}
	if err != nil {
		return nil, fmt.Errorf("malformed %s event: %w", e.Name, err)
	}
	return &e, nil
}

func (e *event) check() error {
	if len(e.Extra.EventID) > budget.MaxName || strings.Contains(e.Extra.EventID, "\x00") {
		e.Extra.EventID = digest(e.Extra.EventID)
	}
	e.Extra.BaseURL = price.Origin(e.Extra.BaseURL) // The rest of an address can hold a key.
	err := e.Extra.Usage.check()
	for _, a := range e.Extra.Advisors {
		err = cmp.Or(err, a.Usage.check())
	}
	return err
}

func (u *usage) check() error {
	if u == nil {
		return nil
	}
	for _, count := range []float64{u.Input, u.Output, u.CacheRead, u.CacheWrite, u.Reasoning} {
		if count < 0 || count > maxTokens {
			return fmt.Errorf("usage has a count of %g tokens, outside 0 to %d", count, maxTokens)
		}
	}
	return nil
}

func (u *usage) tokens() budget.Tokens {
	if u == nil {
		return budget.Tokens{}
	}
	t := budget.Tokens{
		Input: int64(u.Input), Output: int64(u.Output), CacheRead: int64(u.CacheRead),
		CacheWrite: int64(u.CacheWrite), Reasoning: int64(u.Reasoning),
	}
	for _, pair := range u.ByLifetime {
		if len(pair) == 2 && pair[0] == "1h" {
			tokens, _ := pair[1].(float64)
			t.CacheWrite1h = min(t.CacheWrite1h+count(tokens), t.CacheWrite)
		}
	}
	return t
}

// count brings a number that is only a hint within bounds.
func count(n float64) int64 { return int64(max(0, min(n, maxTokens))) }

// stamp gives an event its identity and its time. The adapter's can come hours late; a shell hook's never does.
func (e *event) stamp(text []byte, profile string, now time.Time) {
	x := &e.Extra
	e.Digest, e.Seconds = "", budget.Seconds(now)
	if x.StartedAt > 0 && (x.EventID == "" || x.FromHook) { // The adapter and a shell hook get the same fields.
		e.Digest = "hook:" + digest(profile, e.request(),
			fmt.Sprint(x.Model, x.AuxTask, x.StartedAt, x.EndedAt, x.Usage.tokens()))
	} else if x.EventID == "" {
		e.Digest = "hook:" + digest(profile, string(text))
	}
	if x.EventID != "" && x.EndedAt > 0 {
		e.unseen = x.EndedAt < e.Seconds-budget.MaxHold.Seconds() // Its chat has moved on.
		e.Seconds = min(e.Seconds, x.EndedAt)
	}
}

// request names the request that the event is about. Attempts can share it.
func (e *event) request() string { return string(e.Session + " " + e.Extra.RequestID) }

// question returns the id of an event that asks the gate.
func (e *event) question() string { return cmp.Or(e.Extra.EventID, e.request()) }

// id returns the identity of the event itself.
func (e *event) id() string { return cmp.Or(e.Digest, e.Extra.EventID) }

// digest returns a name for a series of texts.
func digest(parts ...string) string {
	hash := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(hash, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
}
