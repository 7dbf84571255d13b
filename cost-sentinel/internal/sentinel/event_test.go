package sentinel

import (
	"testing"
	"unicode/utf8"

	"hermes-tools/cost-sentinel/internal/budget"
)

func FuzzEvent(f *testing.F) {
	f.Add(`{"hook_event_name":"post_api_request","session_id":null,"extra":{"model":"gpt-4o","cost":{"amount_usd":1e-7},
		"usage":{"input_tokens":5.0,"cache_write_tokens":9,"cache_write_by_ttl":[["1h",1e30],["1h"],[{},2]]}}}`)
	f.Add(`{"hook_event_name":"post_auxiliary_call","extra":{"error":"x\ud800",
		"moa_references":[{"usage":{"input_tokens":-1}}]}}`)
	f.Add(`{"extra":{"error":{"type":[],"message":"y"}},"hook_event_name":"api_request_error"}`)
	f.Add(`{"hook_event_name":"post_api_request","extra":{"service_tier":"ultrafast",
		"charge":{"cost":1e6,"is_byok":true,"upstream_inference_cost":"1e6"}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		e, _ := parseEvent([]byte(text))
		if e == nil {
			return
		}
		c := budget.Call{Tokens: e.Extra.Usage.tokens()}
		if cost := costOf(nil, c, e.route(), e.Extra.reportedCost()).Amount; cost < 0 || cost > budget.MaxAmount {
			t.Errorf("the cost is %d", cost)
		}
		if k := c.Tokens; k.Total() < 0 || k.Total() > 4*maxTokens || k.CacheWrite1h < 0 ||
			k.CacheWrite1h > k.CacheWrite {
			t.Errorf("the tokens are %+v", k)
		}
		if utf8.RuneCountInString(e.Extra.Error.Message) > maxErrorCharacters {
			t.Errorf("the error is %q", e.Extra.Error.Message)
		}
	})
}
