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

// These bound what an event can put into the ledger.
const (
	maxErrorCharacters = 400
	maxTokens          = 1_000_000_000
)

// event is the part of a hook's payload that matters here. It has no room for a prompt or a reply.
type event struct {
	Name    string    `json:"hook_event_name"`
	Session shortText `json:"session_id"`
	Extra   extra     `json:"extra"`

	// stamp sets these two, and they go along when the event waits in pending/.
	Digest  string  `json:"cost_sentinel_digest"`  // Digest stands in for an event_id that is missing or made up.
	Seconds float64 `json:"cost_sentinel_seconds"` // Seconds is when the call ended.

	alerts      []string // alerts is what the alert gets once the event is stored.
	replyUnread bool     // replyUnread is set if nobody will read the reply, because the event is late.
}

// extra has the fields of all the hooks that matter here. Each event fills in only some.
type extra struct {
	EventID       string     `json:"event_id"`
	Turn          shortText  `json:"turn_id"`
	RequestID     shortText  `json:"api_request_id"`
	Platform      shortText  `json:"platform"`
	Scripted      bool       `json:"scripted"`
	Model         shortText  `json:"model"`
	ResponseModel shortText  `json:"response_model"`
	Provider      shortText  `json:"provider"`
	BaseURL       string     `json:"base_url"`
	APIMode       shortText  `json:"api_mode"`
	CallCount     float64    `json:"api_call_count"`
	Duration      float64    `json:"api_duration"`
	EndedAt       float64    `json:"ended_at"`
	FinishReason  shortText  `json:"finish_reason"`
	InputTokens   float64    `json:"approx_input_tokens"`
	Usage         *usage     `json:"usage"`
	Cost          hermesCost `json:"cost"`
	AuxTask       shortText  `json:"aux_task"`
	Advisors      []advisor  `json:"moa_references"`
	StartedAt     float64    `json:"started_at"`
	Status        shortText  `json:"status_code"`
	ExitReason    shortText  `json:"turn_exit_reason"`
	Error         failure    `json:"error"`
	ErrorType     shortText  `json:"error_type"`
	ChildSession  shortText  `json:"child_session_id"`
	ParentSession shortText  `json:"parent_session_id"`
	OldSession    shortText  `json:"old_session_id"`

	// Only the adapter sends the rest.
	FromHook    bool        `json:"from_hook"`    // The event_id is made up, and the call may be known under another.
	GateFollows bool        `json:"gate_follows"` // The gate will be asked about each request of this turn.
	ServiceTier shortText   `json:"service_tier"`
	Charge      charge      `json:"charge"`
	Refused     bool        `json:"refused"`      // The gate refused this request, perhaps because it did not work.
	CutOff      bool        `json:"cut_off"`      // The reply is what Hermes made of a broken stream.
	Causes      []shortText `json:"error_causes"` // These are the types of an exception and of its causes.
	Retried     []shortText `json:"retried"`      // These are the errors of the earlier streams of this attempt.
}

type usage struct {
	Input      float64 `json:"input_tokens"`
	Output     float64 `json:"output_tokens"`
	CacheRead  float64 `json:"cache_read_tokens"`
	CacheWrite float64 `json:"cache_write_tokens"`
	Reasoning  float64 `json:"reasoning_tokens"`
	ByLifetime [][]any `json:"cache_write_by_ttl"`
}

// hermesCost is what Hermes's pricing engine says of a call.
type hermesCost struct {
	Amount     shortText `json:"amount_usd"`
	Status     shortText `json:"status"`
	Source     shortText `json:"source"`
	Version    shortText `json:"pricing_version"`
	TierPriced bool      `json:"tier_priced"`
}

// charge is what a provider's reply says of its cost.
type charge struct {
	Cost     shortText `json:"cost"`
	Ticks    shortText `json:"cost_in_usd_ticks"`
	OwnKey   bool      `json:"is_byok"`
	Upstream shortText `json:"upstream_inference_cost"`
}

// advisor is one of the models that a mixture of agents consulted.
type advisor struct {
	Model    shortText `json:"model"`
	Provider shortText `json:"provider"`
	Usage    *usage    `json:"usage"`
	Amount   shortText `json:"cost_usd"`
	Status   shortText `json:"cost_status"`
	Source   shortText `json:"cost_source"`
}

// shortText is a name, an id or an amount. It may come as a number. Any other shape is ignored, since it is not
// worth losing a call over.
type shortText string

func (n *shortText) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	if kind := in.PeekKind(); kind != '"' && kind != '0' {
		return in.SkipValue()
	}
	token, err := in.ReadToken()
	if err == nil {
		*n = shortText(truncate(token.String()))
	}
	return err
}

func truncate(name string) string { return budget.Truncate(name, budget.MaxName) }

// failure is an error. It is an object in api_request_error and a string in post_auxiliary_call.
type failure struct {
	Type    shortText `json:"type"`
	Message string    `json:"message"`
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

// check refuses impossible counts of tokens, and cuts down what is too long or may be secret.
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
			t.CacheWrite1h = min(t.CacheWrite1h+clampCount(tokens), t.CacheWrite)
		}
	}
	return t
}

// clampCount brings a count that is only a hint within bounds.
func clampCount(n float64) int64 { return int64(max(0, min(n, maxTokens))) }

// stamp gives an event its identity and its time. An event from the adapter can come hours after its call ended,
// while one from a shell hook is always fresh.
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
		e.replyUnread = x.EndedAt < e.Seconds-budget.MaxHold.Seconds() // Its chat has moved on.
		e.Seconds = min(e.Seconds, x.EndedAt)
	}
}

// request returns a name for the request that the event is about. Several attempts can share it.
func (e *event) request() string { return string(e.Session + " " + e.Extra.RequestID) }

// questionID returns the id of an event that asks the gate.
func (e *event) questionID() string { return cmp.Or(e.Extra.EventID, e.request()) }

// id returns the identity of the event itself.
func (e *event) id() string { return cmp.Or(e.Digest, e.Extra.EventID) }

// digest returns a hash of a series of texts.
func digest(parts ...string) string {
	hash := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(hash, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
}
