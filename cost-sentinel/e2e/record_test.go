package e2e

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	kit "hermes-tools/cost-sentinel/internal/testkit"
	"hermes-tools/shared/hermestest"
)

// runShellHooks gives each payload to a process of its own, twice.
func runShellHooks(t *testing.T, home *kit.Home, payloads []string) {
	for _, payload := range append(payloads, payloads...) {
		hook := home.Command("hook")
		hook.Stdin = strings.NewReader(payload)
		reply, err := hook.Output()
		equal(t, payload, fmt.Sprint(string(reply), err), "{}\n<nil>")
	}
}

func TestPayloadsOfShellHooks(t *testing.T) {
	home := newHome(t)
	runShellHooks(t, home, slices.Collect(strings.Lines(read(t, "testdata/payloads.jsonl"))))
	// The reply without usage counts at the input of the one before it.
	home.Expect("0.255 0.11 3 4", "report --include-errors", "spend_usd", "assumed_usd", "rows", "recent.#")
	home.Expect("20250304_091500_a1b2c3", "report --by session", "by_session.*.session_id")
	expectPrivate(t, home, "PRIVATE")
}

func TestPayloadsCapturedFromHermes(t *testing.T) {
	home := newHome(t)
	files, _ := filepath.Glob(filepath.Join(hermestest.SharedData(t, "hermes/payloads"), "*.json"))
	var payloads []string
	for _, file := range files {
		payloads = append(payloads, read(t, file))
	}
	runShellHooks(t, home, payloads)
	home.Expect("4 3 1 3750 6", "report --include-errors", "rows", "by_model.0.local_rows",
		"by_model.0.unpriced_rows", "by_model.0.total_tokens", "recent.#")
	home.Expect("20270102_100519_1f4765 20270102_100932_bd592b 20270102_101321_7b28fe", "report --by session",
		"by_session.*.session_id")
	expectPrivate(t, home, "MOCK REPLY", "echo hi", "FAILONCE", "say hi")
}

// expectPrivate checks the modes of everything stored, and that none of it holds certain texts.
func expectPrivate(t *testing.T, home *kit.Home, texts ...string) {
	t.Helper()
	hermestest.Must(t, filepath.Walk(home.DataDir(kit.Name), func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		equal(t, "others' rights to "+path, info.Mode().Perm()&0o077, 0)
		for _, text := range texts {
			if !info.IsDir() && strings.Contains(read(t, path), text) {
				t.Errorf("%s holds %q", path, text)
			}
		}
		return nil
	}))
}

func TestMoneyIsExact(t *testing.T) {
	home := blocking(t, "1")
	hook := home.Hook()
	for i := range 10 {
		equal(t, "admitted", hook.Admits("s", fmt.Sprint(i)), true)
		hook.Record("s", fmt.Sprint(i), "0.10")
	}
	equal(t, "the eleventh is admitted", hook.Admits("s", "10"), false)
	home.Expect("1 0 true blocked", "report", "today_spend_usd", "remaining_usd", "over_budget", "state")
	hook.Record("s", "tiny", "0.00002510375")
	home.Expect("0.000025104 1.000025104", "report", "recent.0.cost_usd", "spend_usd")
}

func TestIdentity(t *testing.T) {
	home := newHome(t)
	hook, request := home.Hook(), kit.Extra{"api_request_id": "same"}
	for range 2 {
		hook.Record("s", "a", "1", request)
		hook.Record("s", "b", "1", request)
		hook.Record("s", "", "1", kit.Extra{"ended_at": 1})
		hook.Record("s", "", "1", kit.Extra{"ended_at": 2})
		hook.Send(kit.Event("api_request_error", "s", "a",
			kit.Extra{"error": kit.Extra{"type": "Rejected", "message": strings.Repeat("é", 500)}}))
		hook.Send(kit.Event("post_auxiliary_call", "", "c",
			kit.Extra{"error": "timed out", "error_type": "TimeoutError"}))
		home.AddProfile("work").Hook().Record("s", "", "1", kit.Extra{"ended_at": 1})
	}
	home.Expect("4 4 0 5", "report", "today_spend_usd", "today_known_rows", "today_unknown_rows",
		"fleet_today_spend_usd")
	equal(t, "failures", home.SQL("data.db",
		"SELECT error_type, length(error_message) FROM api_calls WHERE kind = 'error'"), "Rejected 400, TimeoutError 9")
}

func TestALateEventKeepsItsTime(t *testing.T) {
	home := newHome(t)
	home.Run("set", "4")
	hook := home.Hook()
	ago := func(d time.Duration) kit.Extra { return kit.Extra{"ended_at": time.Now().Add(-d).Unix()} }
	hook.Record("s", "yesterday", "1", ago(24*time.Hour))
	equal(t, "the warning of a chat that is over", hook.Record("s", "this morning", "2", ago(time.Hour)).Notice, "")
	contains(t, hook.Record("s", "from the future", "0.5", ago(-24*time.Hour)).Notice, "50%")
	home.Expect("1 2.5", "report", "days.*.cost_usd")
}

func TestOrderOfPrices(t *testing.T) {
	home := newHome(t)
	home.Run("price", "mine", "--input", "1", "--output", "2", "--cache-read", "0.1")
	hook := home.Hook()
	usage := func(model string, tokens kit.Extra) kit.Extra {
		return kit.Extra{"model": model, "provider": "", "usage": tokens}
	}
	plain := kit.Extra{"input_tokens": 1000, "output_tokens": 100, "reasoning_tokens": 60}
	hour := kit.Extra{"cache_write_tokens": 2000, "cache_write_by_ttl": [][]any{{"5m", 1000}, {"1h", 1000}}}
	local := kit.Extra{"base_url": "http://192.168.1.5:11434/v1"}
	cost := func(usd, status string) kit.Extra {
		return kit.Extra{"cost": kit.Extra{"amount_usd": usd, "status": status, "source": "hermes"}}
	}
	for i, c := range []struct {
		want       string
		call, more kit.Extra
	}{
		{"9 hermes", usage("mine", plain), cost("9", "actual")},
		{"0 hermes", usage("mine", plain), cost("0", "included")},
		{"0.0012 user", usage("MINE", plain), cost("9", "estimated")},
		{"0.0011 user", usage("mine", kit.Extra{"cache_read_tokens": 1000, "cache_write_tokens": 1000}), nil},
		{"9 hermes", usage("claude-haiku-4-5", plain), cost("9", "estimated")},
		{"0.00325 price_book", usage("claude-haiku-4-5", hour), cost("9", "estimated")},
		{"9 hermes", usage("unheard-of", hour), cost("9", "estimated")},
		{"0.0015 price_book", usage("anthropic/claude-haiku-4.5", plain), cost("0", "unknown")},
		{"0.00165 price_book", usage("us.anthropic.claude-haiku-4-5-20251001-v1:0", plain), cost("NaN", "estimated")},
		{"1.202256 price_book", usage("claude-sonnet-4-5",
			kit.Extra{"input_tokens": 200_001, "output_tokens": 100}), nil},
		{"0.0015 price_book", usage("claude-haiku-4-5", plain), local},
		{"0.0015 price_book", usage("alias", plain),
			kit.Extra{"response_model": "claude-haiku-4-5", "base_url": "http://localhost:4000"}},
		{"0 local", usage("llama3", plain), local},
		{"0.0045 assumed", usage("llama3-of-ours", plain), nil},
		{"0 none", usage("gpt-5.5", plain), kit.Extra{"provider": "openai-codex"}},
		{"0 none", usage("unheard-of", kit.Extra{}), nil},
	} {
		// Hermes's cost may come with the call, or after it and more than once.
		hook.Send(kit.Event("post_api_request", "s", fmt.Sprint("with", i), c.call, c.more))
		home.Expect(c.want, "log", "calls.0.cost_usd", "calls.0.cost_source")
		hook.Send(kit.Event("post_api_request", "s", fmt.Sprint("after", i), c.call, c.more, kit.Extra{"cost": nil}))
		for range 2 {
			hook.Send(kit.Event("cost_update", "s", fmt.Sprint("after", i), c.more))
		}
		home.Expect(c.want, "log", "calls.0.cost_usd", "calls.0.cost_source")
	}
	home.CheckTotals()
	home.CheckCopy(home)
}

func TestAPriceRepricesWhatWasAGuess(t *testing.T) {
	home := newHome(t)
	work := home.AddProfile("work")
	hook, million := work.Hook(), kit.Tokens(1_000_000, 0)
	hook.Send(kit.Event("post_api_request", "s", "assumed", million))
	hook.Send(kit.Event("post_api_request", "s", "local", million, kit.Extra{"base_url": "http://127.0.0.1:11434"}))
	hook.Send(kit.Event("post_api_request", "s", "other", million, kit.Extra{"model": "other"}))
	hook.Record("s", "priced", "0.5")
	home.Expect("0.5 6 6.5 2 assumed", "report", "fleet_today_spend_usd", "assumed_usd", "spend_usd",
		"fleet_today_unknown_rows", "by_model.0.pricing")
	home.Expect("2", "price * --input 4 --output 4", "repriced_calls")
	home.Expect("8", "report", "assumed_usd")
	home.Expect("2", "price m --input 100 --output 1", "repriced_calls")
	home.Expect("2", "price m --input 1 --output 1", "repriced_calls")
	home.Expect("1", "price * --clear", "repriced_calls")
	home.Expect("2.5 3", "report", "fleet_today_spend_usd", "assumed_usd")
	home.CheckCopy(work)
	home.CheckTotals()
}

func TestAPriceFindsANameBeyondASCII(t *testing.T) {
	home := newHome(t)
	home.Hook().Send(kit.Event("post_api_request", "s", "1", kit.Tokens(1_000_000, 0), kit.Extra{"model": "Ünal-7B"}))
	home.Expect("1", "price Ünal-7b --input 1 --output 1", "repriced_calls")
	home.Expect("1 0", "report", "spend_usd", "assumed_usd")
}

func TestMixtureOfAgentsCountsOnce(t *testing.T) {
	advisor := func(model string, input int) kit.Extra {
		return kit.Extra{"model": model, "usage": kit.Tokens(input, 0)["usage"], "cost_usd": 0.25,
			"cost_status": "estimated", "output": "advice"}
	}
	turn := kit.Extra{"turn_id": "t"}
	main := kit.Extra{"provider": "moa", "model": "preset", "base_url": "moa://local",
		"moa_references": []any{advisor("a", 7), advisor("a", 7), advisor("b", 8)}}
	side := func(hook *kit.Hook, id, task, usd string, more kit.Extra) {
		hook.Send(kit.Event("post_auxiliary_call", "s", id, turn, kit.Costing(usd), kit.Extra{"aux_task": task}, more))
	}
	for name, before := range map[string]func(*kit.Hook){
		"no side calls are reported": func(*kit.Hook) {},
		"the aggregator streams": func(hook *kit.Hook) {
			for i, input := range []int{7, 7, 8} {
				side(hook, fmt.Sprint("advisor", i), "moa_reference", "0.25", kit.Tokens(input, 0))
			}
			side(hook, "aggregator", "moa_aggregator", "", kit.Extra{"usage": nil})
		},
		"the aggregator has usage": func(hook *kit.Hook) { side(hook, "aggregator", "moa_aggregator", "1", nil) },
	} {
		t.Run(name, func(t *testing.T) {
			home := newHome(t)
			hook := home.Hook()
			before(hook)
			hook.Record("s", "first", "1", turn, main)
			hook.Record("s", "second", "1", turn, main, kit.Tokens(2000, 5))
			home.Expect("2.75 5", "report", "spend_usd", "rows")
			expectPrivate(t, home, "advice")
		})
	}
}

func TestBadEventsHarmNothing(t *testing.T) {
	home := newHome(t)
	hook := home.Hook()
	for event, cause := range map[string]string{
		`{}`: "hook_event_name", `[]`: "not a JSON object",
		`{"hook_event_name":"post_api_request","extra":{"usage":{"input_tokens":"many"}}}`: "input_tokens",
		`{"hook_event_name":"post_api_request","extra":{"usage":{"input_tokens":-5}}}`:     "-5 tokens",
		`{"hook_event_name":"post_api_request","extra":{"usage":{"output_tokens":1e19}}}`:  "1e+19 tokens",
		`{"hook_event_name":"post_tool_call","extra":{"usage":"of another kind"}}`:         "",
	} {
		reply, err := hook.Try([]byte(event + "\n"))
		hermestest.Must(t, err)
		contains(t, reply.Error, cause)
		equal(t, event, fmt.Sprint(reply.Error != "", reply.Retry), fmt.Sprint(cause != "", false))
	}
	hook.Send(bytes.Replace(kit.Event("post_api_request", "s", "1", kit.Costing("1")), []byte(`"m"`),
		[]byte(`"m\ud800\u0000"`), 1))
	home.Expect("1 m\uFFFD\uFFFD", "report", "rows", "by_model.0.model")
}

func TestTheFirstZoneIsHermesOwn(t *testing.T) {
	for config, want := range map[string]string{"timezone: Asia/Kolkata": "Asia/Kolkata",
		"timezone: Mars/Olympus": "America/Chicago", "": "America/Chicago"} {
		home := kit.NewHome(t)
		home.Env = []string{"TZ=America/Chicago"}
		home.WriteConfig(t, config)
		work := home.AddProfile("work")
		work.Expect(want, "timezone", "timezone")
		hermestest.Must(t, os.Remove(home.ConfigPath()))
		home.Env = []string{"TZ=UTC"}
		home.Expect(want, "timezone", "timezone")
	}
}

func TestAPriceSinceADayMendsWhatWasNotBilled(t *testing.T) {
	home := newHome(t)
	home.Run("timezone", "UTC")
	hook := home.Hook()
	for i, c := range []struct{ day, status string }{{"01", "estimated"}, {"02", "estimated"}, {"03", "actual"}} {
		at, _ := time.Parse(time.DateOnly, "2025-03-"+c.day)
		hook.Send(kit.Event("post_api_request", "s", fmt.Sprint(i), kit.Tokens(1_000_000, 0),
			kit.Extra{"ended_at": at.Unix(),
				"cost": kit.Extra{"amount_usd": "10", "status": c.status, "source": "hermes"}}))
	}
	home.Expect("0", "price m --input 2 --output 2", "repriced_calls")
	home.Expect("1", "price m --input 2 --output 2 --since 2025-03-02", "repriced_calls")
	home.Expect("0", "price m --input 3 --output 3", "repriced_calls")
	home.Expect("10 2 10", "report --days 36500", "days.*.cost_usd")
	home.CheckTotals()
	home.CheckCopy(home)
	output, _ := home.Try("price", "m", "--free", "--since", "2/3/2025")
	contains(t, output, "write a date such as")
}

func TestAServiceTierWithoutAPriceIsAGuess(t *testing.T) {
	home := newHome(t)
	hook, model := home.Hook(), kit.Extra{"model": "gpt-4o", "provider": "openai", "api_request_id": "r"}
	hook.Send(kit.Event("post_api_request", "s", "1", kit.Tokens(100_000, 0), model,
		kit.Extra{"service_tier": "priority"}))
	// Hermes's own report of the call does not name the tier.
	hook.Send(kit.Event("post_api_request", "s", "2", kit.Tokens(100_000, 0), model,
		kit.Extra{"from_hook": true, "response_model": "gpt-4o-2024-08-06"}))
	home.Expect("0", "price * --input 9 --output 9", "repriced_calls")
	home.Expect("0.5 0.5 1", "report", "spend_usd", "assumed_usd", "rows")

	hook.Send(kit.Event("cost_update", "s", "1", kit.Extra{"service_tier": "priority",
		"cost": kit.Extra{"amount_usd": "0.425", "status": "estimated", "tier_priced": true}}))
	home.Expect("0.425 0", "report", "spend_usd", "assumed_usd")
}

func TestASideCallBehindAnAliasCostsWhatTheLastPaidCallDid(t *testing.T) {
	home := newHome(t)
	hook, relay := home.Hook(), kit.Extra{"base_url": "http://localhost:4000"}
	hook.Send(kit.Event("post_api_request", "s", "1", kit.Tokens(1000, 100), relay,
		kit.Extra{"charge": kit.Extra{"cost": 3}}))
	hook.Send(kit.Event("post_api_request", "s", "free", kit.Tokens(1000, 100), relay,
		kit.Extra{"charge": kit.Extra{"cost": 0}}))
	hook.Send(kit.Event("post_auxiliary_call", "s", "2", kit.Tokens(500, 0), relay))
	home.Expect("4 1 0", "report", "spend_usd", "assumed_usd", "unknown_models.#")
}
