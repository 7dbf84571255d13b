package e2e

import (
	"fmt"
	"strings"
	"testing"

	kit "hermes-tools/cost-sentinel/internal/testkit"
)

func TestSixteenProcessesStayWithinTheLimit(t *testing.T) {
	home := blocking(t, "1.05")
	home.Hook().Record("s", "first", "0.10")
	calls, _ := race(home, home.AddProfile("work"))
	equal(t, "calls after the first", calls, 10)
	home.Expect("1.1", "report", "spend_usd")
}

func TestTheRefusalSaysWhatToDo(t *testing.T) {
	home := blocking(t, "5", "--per", "month")
	hook := home.Hook()
	hook.Send(kit.Event("post_api_request", "s", "1", kit.Tokens(2_000_000, 0), kit.Extra{"model": "it's new"}))
	for _, question := range []string{"pre_llm_call", "llm_execution"} {
		reply := hook.Send(kit.Event(question, "s", "2", kit.Extra{"model": "gpt-4o", "api_request_id": "r"}))
		equal(t, "action", reply.Action, "block")
		contains(t, reply.Message, "$6.00 of the $5.00 monthly limit", "/cost resume 2", "/cost set USD --per month",
			"send your prompt again",
			`/cost price 'it'"'"'s new' --free`)
	}
}

func TestTheRefusalNamesTheMostExpensiveGuessInScope(t *testing.T) {
	home := blocking(t, "1")
	home.Run("scope", "profile")
	theirs := home.AddProfile("work").Hook()
	theirs.Send(kit.Event("post_api_request", "s", "theirs", kit.Tokens(9_000_000, 0), kit.Extra{"model": "theirs"}))
	hook := home.Hook()
	for model, tokens := range map[string]int{"": 3_000_000, "cheap": 10, "costly": 1_000_000} {
		hook.Send(kit.Event("post_api_request", "s", "of-"+model, kit.Tokens(tokens, 0), kit.Extra{"model": model}))
	}
	contains(t, hook.Send(kit.Event("llm_execution", "s", "q", kit.Extra{"model": "gpt-4o"})).Message,
		"known for costly, cheap: give one with `/cost price costly ")
}

func TestTheRefusalAsksNoPriceForAnAliasOfAKnownModel(t *testing.T) {
	home := blocking(t, "1")
	hook := home.Hook()
	hook.Send(kit.Event("post_auxiliary_call", "s", "first title", kit.Tokens(500, 0)))
	hook.Send(kit.Event("post_api_request", "s", "1", kit.Tokens(1_000_000, 0), kit.Extra{"response_model": "gpt-4o"}))
	hook.Send(kit.Event("post_auxiliary_call", "s", "second title", kit.Tokens(500, 0)))
	refusal := hook.Send(kit.Event("llm_execution", "s", "2")).Message
	contains(t, refusal, "daily limit")
	equal(t, "a hint in "+refusal, strings.Contains(refusal, "/cost price"), false)
}

func TestARefusalIsNotACall(t *testing.T) {
	home := blocking(t, "1")
	hook := home.Hook()
	hook.Record("s", "first", "1")
	for _, id := range []string{"", "with an id"} {
		equal(t, "admitted", hook.Admits("s", id, kit.Extra{"api_request_id": "r"}), false)
		hook.Send(kit.Event("llm_release", "s", id, kit.Extra{"api_request_id": "r"}))
		hook.Send(kit.Event("post_api_request", "s", id, kit.Extra{"api_request_id": "r", "usage": nil}))
	}
	home.Expect("1", "report", "rows")
}

func TestAReplyWithoutUsageCountsAsItsHold(t *testing.T) {
	home := newHome(t)
	hook := home.Hook()
	hook.Admits("s", "1", kit.Extra{"approx_input_tokens": 100_000})
	hook.Send(kit.Event("llm_release", "s", "1"))
	hook.Send(kit.Event("post_api_request", "s", "1"))
	home.Expect("0.3 0.3", "report", "spend_usd", "assumed_usd")
}

func TestAHoldLastsUntilItsRequestEnds(t *testing.T) {
	request := kit.Extra{"api_request_id": "r", "approx_input_tokens": 400_000} // That costs $1.20.
	for _, id := range []string{"", "id"} {
		for name, end := range map[string]func(*kit.Hook){
			"report": func(hook *kit.Hook) { hook.Record("s", id, "0.01", request) },
			"failure": func(hook *kit.Hook) {
				hook.Send(kit.Event("api_request_error", "s", id, request))
			},
			"release":              func(hook *kit.Hook) { hook.Send(kit.Event("llm_release", "s", id, request)) },
			"report without an id": func(hook *kit.Hook) { hook.Record("s", "", "0.01", request) },
			"kill":                 func(hook *kit.Hook) { hook.Kill(); hook.Close() },
			"exit":                 (*kit.Hook).Close,
		} {
			t.Run(name+id, func(t *testing.T) {
				home := blocking(t, "1")
				hook, other := home.Hook(), home.AddProfile("work").Hook()
				equal(t, "a free request", other.Admits("t", "free", kit.Extra{"base_url": "http://localhost"}), true)
				for range 2 {
					equal(t, "a request that could cost more than the limit", hook.Admits("s", id, request), true)
				}
				contains(t, other.Send(kit.Event("llm_execution", "t", "other")).Message, "$1.20 is held")
				equal(t, "a turn", other.Send(kit.Event("pre_llm_call", "t", "")).Action, "")
				end(hook)
				equal(t, "afterwards", other.Admits("t", "other"), true)
			})
		}
	}
}

func TestASessionIncludesItsSubagents(t *testing.T) {
	home := blocking(t, "1", "--per", "session")
	hook := home.Hook()
	start := func(parent, child string) {
		hook.Send(kit.Event("subagent_start", parent, "", kit.Extra{"child_session_id": child}))
	}
	start("cron_1", "child")
	hook.Record("early", "1", "0.25")
	start("child", "early")
	hook.Record("child", "2", "0.25")
	hook.Send(kit.Event("post_compaction", "compacted", "", kit.Extra{"old_session_id": "cron_1"}))
	hook.Record("compacted", "3", "0.25")
	equal(t, "with room for one", hook.Admits("child", "4"), true)
	equal(t, "beside a subagent's hold", hook.Admits("compacted", "5"), false)
	hook.Record("child", "4", "0.25")
	for session, want := range map[string]bool{
		"cron_1": false, "early": false, "compacted": false, "cron_2": true, "": true,
	} {
		equal(t, session, hook.Admits(session, "next "+session), want)
	}
	home.Expect("cron_1 1 cron_1 true ok", "report --by session", "by_session.*.session_id", "by_session.0.cost_usd",
		"limits.0.session_id", "limits.0.reached", "state")
	for session, want := range map[string]int{"child": 2, "cron_2": 0} {
		_, status := home.Try("check", "--session", session)
		equal(t, "check of "+session, status, want)
	}
	home.CheckTotals()
	home.CheckCopy(home)
}

func TestScope(t *testing.T) {
	home := blocking(t, "1")
	work := home.AddProfile("work")
	own, other := home.Hook(), work.Hook()
	own.Record("s", "1", "0.25")
	other.Record("t", "2", "1", kit.Extra{"model": "costly"})
	equal(t, "with all profiles together", own.Admits("s", "3"), false)
	home.Expect("1.25 costly m work default 2", "report", "spend_usd", "by_model.*.model",
		"by_profile.*.profile", "recent.#")
	home.Run("scope", "profile")
	equal(t, "in profile scope", fmt.Sprint(own.Admits("s", "3"), other.Admits("t", "4")), "true false")
	home.Expect("0.25 1.25 m 1", "report", "spend_usd", "fleet_today_spend_usd", "by_model.*.model", "recent.#")
	home.Expect("1", "reset", "reset_calls")
	work.Expect("1 1", "report", "today_spend_usd", "fleet_today_spend_usd")
	home.Run("scope", "fleet")
	home.Expect("1", "reset", "reset_calls")
	equal(t, "work's own ledger", work.SQL("data.db", "SELECT sum(cost_usd), count(*) FROM api_calls"), "0 1")
	equal(t, "after the reset", other.Admits("t", "4"), true)
	work.Expect("0", "log", "calls.#")
	work.Expect("1 0.25 true true", "log --all", "calls.*.cost_usd", "calls.*.reset")
	home.CheckTotals()
}

func TestAFreeModelAlwaysPasses(t *testing.T) {
	home := blocking(t, "1")
	home.Run("price", "gift", "--free")
	home.Run("price", "*", "--free")
	hook := home.Hook()
	ollama := kit.Extra{"model": "llama3", "base_url": "http://localhost:11434/v1"}
	plan := kit.Extra{"model": "gpt-4o", "provider": "plan"}
	hook.Record("s", "costly", "1")
	hook.Send(kit.Event("post_api_request", "s", "local", kit.Tokens(5, 5), ollama))
	hook.Record("s", "included", "0", plan, kit.Extra{"cost": kit.Extra{"amount_usd": "0", "status": "included"}})
	hook.Record("s", "empty", "0", kit.Extra{"model": "gpt-4.1", "usage": kit.Extra{}})
	relay := kit.Extra{"model": "relayed", "base_url": "http://localhost:4000"}
	hook.Record("s", "relayed", "0.01", relay)
	hook.Send(kit.Event("post_api_request", "s", "relayed, before its cost_update", kit.Tokens(5, 5), relay))
	turn := func(model string) kit.Extra { return kit.Extra{"model": model, "provider": nil, "base_url": nil} }
	for _, c := range []struct {
		question string
		route    kit.Extra
		free     bool
	}{
		{"llm_execution", kit.Extra{"model": "gift"}, true},
		{"llm_execution", ollama, true},
		{"llm_execution", plan, true},
		{"llm_execution", relay, false},
		{"llm_execution", kit.Extra{"model": "gpt-5.5", "provider": "openai-codex"}, true},
		{"llm_execution", kit.Extra{"model": "llama3"}, false},
		{"llm_execution", kit.Extra{"model": "gpt-4o"}, false},
		{"llm_execution", kit.Extra{"model": "gpt-4.1"}, false},
		{"llm_execution", kit.Extra{"model": "unknown"}, false},
		{"llm_execution", kit.Extra{"model": "claude-haiku-4-5", "base_url": "http://localhost:4000"}, false},
		{"pre_llm_call", turn("gift"), true},
		{"pre_llm_call", turn("llama3"), true},
		{"pre_llm_call", turn("gpt-4o"), true},
		{"pre_llm_call", turn("m"), false},
	} {
		equal(t, fmt.Sprint(c.question, c.route),
			hook.Send(kit.Event(c.question, "s", "q", c.route)).Action == "", c.free)
	}
	home.Run("price", "llama3", "--input", "1", "--output", "1")
	equal(t, "a local model with a price", hook.Admits("s", "q", ollama), false)
}
