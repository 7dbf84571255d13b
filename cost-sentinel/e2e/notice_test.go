package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	kit "hermes-tools/cost-sentinel/internal/testkit"
	"hermes-tools/shared/hermestest"
)

var onCron = kit.Extra{"platform": "cron"}

// cronRun returns the id that Hermes gives to a run of the job ab12.
func cronRun(n int) string { return fmt.Sprintf("cron_ab12_20270102_%06d", n) }

func nameJob(home *kit.Home, name string) {
	hermestest.Must(home.T, os.MkdirAll(filepath.Join(home.Dir, "cron"), 0o700))
	jobs := fmt.Appendf(nil, `{"jobs": [{"id": "ab12", "name": %q, "prompt": "private words"}]}`, name)
	hermestest.Must(home.T, os.WriteFile(filepath.Join(home.Dir, "cron", "jobs.json"), jobs, 0o600))
}

// chatCommand returns what /cost answers.
func chatCommand(home *kit.Home, text string) string {
	command := home.Command("chat")
	command.Stdin = strings.NewReader(text)
	output, _ := command.CombinedOutput()
	return string(output)
}

func thresholds(text string) string {
	return strings.Join(regexp.MustCompile(`\d+%`).FindAllString(text, -1), " ")
}

// setAlert has alerts appended to a file, and returns a way to wait for so many of them and read them.
func setAlert(t *testing.T, home *kit.Home) func(count int) string {
	file := filepath.Join(t.TempDir(), "alerts")
	home.Run("alert", "--", "sh", "-c", `cat >> "$0"`, file)
	return func(count int) (text string) {
		t.Helper()
		heard := func() int { return strings.Count(text, "That was on") }
		eventually(t, "the alerts", func() bool {
			data, _ := os.ReadFile(file)
			text = string(data)
			return heard() >= count
		})
		equal(t, "alerts in "+text, heard(), count)
		return text
	}
}

func TestEachWarningReachesTheJobTheNextChatAndTheAlertOnce(t *testing.T) {
	for mode, want := range map[string]string{"warn": "50% 80% 100%", "block": "50% 80%", "off": ""} {
		t.Run(mode, func(t *testing.T) {
			home := newHome(t)
			home.Run("set", "1")
			home.Run(mode)
			night, alerts := home.AddProfile("night"), setAlert(t, home)
			nameJob(night, "digest")
			job, chat := night.Hook(), home.Hook()
			var delivered, shown string
			for i := range 12 {
				delivered += job.Record(cronRun(i), fmt.Sprint(i), "0.1", onCron).Notice
				shown += chat.Record("chat", fmt.Sprint("free", i), "0").Notice
			}
			equal(t, "in the job's output", thresholds(delivered), want)
			equal(t, "in the chat", thresholds(shown), want)
			if want != "" {
				contains(t, shown, `in profile night, cron job "digest" (ab12)`)
				contains(t, alerts(len(strings.Fields(want))), `in profile night, cron job "digest" (ab12)`)
			}
			home.Run("reset")
			equal(t, "a warning after a reset", chat.Record("chat", "again", "0.5").Notice != "", mode != "off")
			if want != "" {
				contains(t, alerts(len(strings.Fields(want))+1), "in profile default, session chat")
			}
		})
	}
}

func TestAProgramsReplyGetsNoWarning(t *testing.T) {
	for _, platform := range []string{"api_server", "subagent", "webhook"} {
		t.Run(platform, func(t *testing.T) {
			home := blocking(t, "1")
			hook := home.Hook()
			line, err := hook.Exchange(
				kit.Event("post_api_request", "s", "1", kit.Costing("0.6"), kit.Extra{"platform": platform}))
			hermestest.Must(t, err)
			contains(t, string(line), `{"log":"cost-sentinel: 50% reached`)
			equal(t, "a job's output", thresholds(hook.Record(cronRun(1), "2", "0", onCron).Notice), "50%")
			equal(t, "the next chat", thresholds(hook.Record("chat", "3", "0").Notice), "50%")

			hook.Record("s", "4", "0.4", kit.Extra{"platform": platform})
			refusal := hook.Send(kit.Event("llm_execution", "s", "5", kit.Extra{"platform": platform})).Message
			contains(t, refusal, "To go on, run `cost-sentinel resume 2`")
			equal(t, "/cost in "+refusal, strings.Contains(refusal, "/cost"), false)
		})
	}
}

func TestRefusalsAreOnRecordAndTheFirstIsTold(t *testing.T) {
	home := blocking(t, "1")
	nameJob(home, "digest")
	alerts, hook := setAlert(t, home), home.Hook()
	hook.Record(cronRun(0), "1", "0.85", onCron)
	hook.Record(cronRun(0), "2", "0.2", onCron)
	for run := range 3 {
		turn := kit.Extra{"turn_id": "t"}
		equal(t, "the turn", hook.Send(kit.Event("pre_llm_call", cronRun(run), "a", onCron, turn)).Action, "block")
		equal(t, "its request", hook.Admits(cronRun(run), "b", onCron, turn), false)
	}
	hook.Admits("chat", "c")
	contains(t, alerts(2), "refused a request: $1.05 of the $1.00 daily limit", `cron job "digest"`, "resume 2")
	contains(t, home.Run("status"),
		`4 requests refused today: 3 for cron job "digest" (ab12) in profile default, 1 for session chat in profile`)
	home.Expect("4 3 1 ab12 digest", "status", "refused_today", "refusals.*.count", "refusals.0.job", "refusals.0.name")
	home.Expect("4 2", "log --all", "refusals.#", "calls.#")
	equal(t, "refusals in the CSV", strings.Count(home.Run("log", "--all", "--csv"), ",refused,"), 4)

	home.Run("resume", "2")
	notice := hook.Send(kit.Event("llm_execution", "chat", "d")).Notice
	contains(t, notice, "refused a request", `cron job "digest"`)
	equal(t, "stale warnings", thresholds(notice), "")
	hook.Record("chat", "d", "2")
	equal(t, "once the allowance is spent", hook.Admits("chat", "e"), false)
	contains(t, alerts(3), "with up to $3.05 allowed")
}

func TestAFailedAlertShowsInStatusWithoutItsCommand(t *testing.T) {
	home := blocking(t, "1")
	home.Run("alert", "--", "sh", "-c", "echo SECRET; echo SECRET >&2; exit 3")
	hook := home.Hook()
	hook.Record("s", "1", "0.5")
	hook.Kill() // The alert outlives the hook.
	eventually(t, "the failure", func() bool { return strings.Contains(home.Run("status"), "exit status 3") })
	shown := chatCommand(home, "") + chatCommand(home, "log --all") + chatCommand(home, "alert") +
		home.Run("report", "--json")
	equal(t, "the command is shown in "+shown, strings.Contains(shown, "SECRET"), false)
	output, status := home.Try("alert", "--test")
	contains(t, output, "SECRET", "exit status 3")
	equal(t, "the test's status", status, 1)

	home.Run("alert", "--", "true")
	home.Run("alert", "--test")
	home.Expect("<nil>", "status", "alert_failure")
	home.Expect("0", "alert --clear", "command.#")
}

func TestTheAlertNeitherHoldsUpTheGateNorSeesItsEnvironment(t *testing.T) {
	home := blocking(t, "1")
	dir := t.TempDir()
	home.Run("alert", "--", "sh", "-c", `cd "$0"; until [ -e go ]; do sleep 0.05; done; env > part; mv part env`, dir)
	home.Env = append(home.Env, "PROVIDER_KEY=SECRET")
	hook := home.Hook()
	hook.Record("s", "1", "1")
	equal(t, "admitted", hook.Admits("s", "2"), false)
	hook.Close()
	hermestest.Must(t, os.WriteFile(filepath.Join(dir, "go"), nil, 0o600))
	var env []byte
	eventually(t, "the alert", func() bool { env, _ = os.ReadFile(filepath.Join(dir, "env")); return env != nil })
	contains(t, string(env), "PATH=")
	equal(t, "the key is passed on", strings.Contains(string(env), "SECRET"), false)
}
