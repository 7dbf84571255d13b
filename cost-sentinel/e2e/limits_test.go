package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	kit "hermes-tools/cost-sentinel/internal/testkit"
	"hermes-tools/shared/hermestest"
)

func TestAProfilesOwnLimit(t *testing.T) {
	home := blocking(t, "5")
	night := home.AddProfile("night")
	home.Expect("5 night 2 ", "set 2 --for night",
		"daily_limit_usd", "profile_limits.0.profile", "profile_limits.0.limit_usd", "replaced")
	day, job := home.Hook(), night.Hook()
	day.Record("s", "1", "2")
	equal(t, "another profile's spend", job.Admits("t", "2"), true)
	job.Record("t", "2", "2")
	contains(t, job.Send(kit.Event("llm_execution", "t", "3")).Message,
		"$2.00 of the $2.00 daily limit is spent in profile night", "`/cost set USD --for night`")
	equal(t, "the other profile", day.Admits("s", "4"), true)
	for profile, want := range map[*kit.Home]int{home: 0, night: 2} {
		_, status := profile.Try("check")
		equal(t, "check in "+profile.Profile, status, want)
	}

	contains(t, home.Run("set", "9", "--for", "night"),
		"This replaces the limit of $2.00 a day for profile night alone.")
	day.Record("s", "4", "1")
	equal(t, "at the shared limit", job.Admits("t", "5"), false)
	contains(t, night.Run("set", "7"), "This replaces the limit of $5.00 a day for all profiles together.")
	home.Expect("0", "set 0 --for night", "profile_limits.#")
	contains(t, home.Run("log", "--all"), "set 9 --per day --for night")
}

func TestResumeLetsJustThatMuchThrough(t *testing.T) {
	home := blocking(t, "5")
	home.Run("set", "1", "--per", "session")
	hook := home.Hook()
	spend := func(session string) (calls int) {
		for ; calls < 100 && hook.Admits(session, fmt.Sprint(session, calls, "next")); calls++ {
			hook.Send(kit.Event("llm_release", session, fmt.Sprint(session, calls, "next")))
			hook.Record(session, "", "0.25", kit.Extra{"api_request_id": fmt.Sprint(session, calls)})
		}
		return calls
	}
	hook.Record("big", "overshoot", "9.30")
	for range 2 {
		home.Expect("11.3 11.3", "resume 2", "reached.*.allowed_usd")
	}
	home.Expect("over over", "status", "state", "summary.level")
	equal(t, "a new session, which stops at its own limit", spend("job"), 4)
	equal(t, "the session that was resumed, which stops at the day's", spend("big"), 4)
	home.Expect("blocked 11.3", "status", "state", "spend_usd")

	for _, end := range []string{"block", "set 6"} {
		home.Run("resume", "1")
		equal(t, "before "+end, hook.Send(kit.Event("pre_llm_call", "big", "")).Action, "")
		home.Run(strings.Fields(end)...)
		equal(t, "after "+end, hook.Admits("big", "q"), false)
	}
	home.Run("resume", "today")
	home.Expect("false", "resume 1", "resumed_today")
	home.Run("reset")
	hook.Record("", "again", "6")
	equal(t, "after a reset", hook.Admits("new", "q"), false)
}

func TestStatusIsNeverWithinBudgetWhileRequestsAreRefused(t *testing.T) {
	large := kit.Extra{"approx_input_tokens": 400_000} // That is $1.20 at the assumed rate.
	for name, c := range map[string]struct {
		commands []string
		hold     bool
		want     string
	}{
		"a session":          {[]string{"set 1 --per session"}, false, "session limit is spent in session t"},
		"a profile's limit":  {[]string{"set 1 --for night"}, false, "daily limit is spent in profile night"},
		"another profile":    {[]string{"set 1", "scope profile"}, false, "daily limit is spent in profile night"},
		"holds":              {[]string{"set 1"}, true, "$1.20 is held for requests in flight"},
		"holds in a session": {[]string{"set 1 --per session"}, true, "in session t, and $1.20 is held"},
	} {
		t.Run(name, func(t *testing.T) {
			home := blocking(t, "100", "--per", "month")
			hook := home.AddProfile("night").Hook()
			for _, command := range c.commands {
				home.Run(strings.Fields(command)...)
			}
			if hook.Admits("t", "1", large); !c.hold {
				hook.Record("t", "1", "1.20")
			}
			contains(t, home.Run("status"), "Blocked: ", c.want, "resume 2")
			home.Expect("ok blocked true", "status", "state", "summary.level", "reached.*.refusing")
			equal(t, "admitted", hook.Admits("t", "2"), false)

			if c.hold {
				hook.Kill()
				hook.Close()
				contains(t, home.Run("status"), "Within budget")
			} else {
				home.Run("resume", "2")
				equal(t, "admitted after the advice", hook.Admits("t", "3"), true)
			}
		})
	}
}

func TestACronRunThatEndedAtItsLimitBlocksNothing(t *testing.T) {
	home := blocking(t, "1", "--per", "session")
	hook := home.Hook()
	hook.Record(cronRun(1), "1", "3", onCron)
	equal(t, "admitted", hook.Admits(cronRun(1), "2", onCron), false)
	home.Expect("ok 0 1", "status", "summary.level", "reached.#", "refused_today")
}

func TestAFinishedOneShotBlocksNothing(t *testing.T) {
	home := blocking(t, "1", "--per", "session")
	state := home.State()
	state.Call("run", "", time.Now(), 3)
	home.Hook().Record("run", "1", "3")
	for ending, want := range map[string]string{
		"'cli', 'agent_close'": "ok", "'cli', NULL": "blocked", "'cli', 'cli_close'": "blocked",
		"'telegram', 'agent_close'": "blocked",
	} {
		state.Exec("UPDATE sessions SET (source, end_reason) = (" + ending + ")")
		equal(t, ending, home.JSON("status", "summary.level"), want)
	}
}

func TestStatusSaysWhenTheGateCannotAnswer(t *testing.T) {
	for cause, spoil := range map[string]func(*kit.Home){
		"is locked": func(home *kit.Home) {
			_, err := home.DB("fleet.db").Exec("BEGIN IMMEDIATE")
			hermestest.Must(home.T, err)
		},
		"postgres.json is damaged": func(home *kit.Home) {
			hermestest.Must(home.T, os.WriteFile(home.Path("postgres.json"), []byte("{"), 0o600))
		},
	} {
		t.Run(cause, func(t *testing.T) {
			home := blocking(t, "5")
			spoil(home)
			reply, err := home.Hook().Try(kit.Event("llm_execution", "s", "1"))
			hermestest.Must(t, err)
			equal(t, "the gate's answer", reply.Action, "block")
			contains(t, home.Run("status"), "Blocked: the budget cannot be checked", cause)
		})
	}
}

func TestCheckFailsWhileCallsWait(t *testing.T) {
	home := blocking(t, "5")
	hook, unlock := home.AddProfile("work").Hook(), lock(t, home, "fleet.db")
	reply, _ := hook.Try(kit.Event("post_api_request", "s", "1", kit.Costing("6")))
	contains(t, reply.Waiting, "is locked")
	output, status := home.Try("check", "--json")
	equal(t, "status while locked", status, 1)
	contains(t, output, `"code": "locked"`)
	unlock()
	_, status = home.Try("check")
	equal(t, "status afterwards", status, 2)
}
