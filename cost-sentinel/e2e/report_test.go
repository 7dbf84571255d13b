package e2e

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	kit "hermes-tools/cost-sentinel/internal/testkit"
	"hermes-tools/shared/hermestest"
)

// columns returns some columns of a CSV, with spaces between the cells and commas between the rows.
func columns(t *testing.T, text string, names ...string) string {
	records, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	hermestest.Must(t, err)
	var rows []string
	for _, record := range records[1:] {
		byName := map[string]string{}
		for i, name := range records[0] {
			byName[name] = record[i]
		}
		var cells []string
		for _, name := range names {
			cells = append(cells, byName[name])
		}
		rows = append(rows, strings.Join(cells, " "))
	}
	return strings.Join(rows, ", ")
}

func TestAMonthsStatement(t *testing.T) {
	home := newHome(t)
	nameJob(home, "=digest")
	home.Run("price", "m", "--input", "2", "--output", "10", "--cache-read", "0.2", "--cache-write", "2.5")
	hook := home.Hook()
	call := func(id, session, provider, day string, read, write int) {
		at, _ := time.Parse(time.DateOnly, day)
		hook.Send(kit.Event("post_api_request", session, id, kit.Extra{
			"provider": provider, "ended_at": at.Unix(),
			"usage": kit.Extra{
				"input_tokens": 1e6, "output_tokens": 1e5, "cache_read_tokens": read, "cache_write_tokens": write,
			},
		}))
	}
	call("1", cronRun(1), "p", "2025-02-10", 5e6, 0)
	call("2", cronRun(2), "q", "2025-02-11", 0, 2e6)
	call("3", "chat", "p", "2025-02-12", 0, 0)
	call("4", "chat", "p", "2025-03-05", 0, 0)

	statement := func(by string, names ...string) string {
		return columns(t, home.Run("report", "--month", "2025-02", "--by", by, "--csv"), names...)
	}
	equal(t, "by provider", statement("provider", "provider", "cost_usd", "input_tokens", "output_tokens",
		"cache_read_tokens", "cache_write_tokens", "cache_saved_usd", "since", "until"),
		"q 8 1000000 100000 0 2000000 -1 2025-02-01 2025-02-28, p 7 2000000 200000 5000000 0 9 2025-02-01 2025-02-28")
	equal(t, "by job", statement("job", "job", "name", "cost_usd", "cache_saved_usd"), "ab12 '=digest 12 8,   3 0")
	home.Expect("15 8 =digest", "report --month 2025-02", "total.cost_usd", "total.cache_saved_usd", "by_job.0.name")
	contains(t, home.Run("report", "--month", "2025-02", "--by", "session", "-n", "1"), "others", "$7.00", "$15.00")

	hook.Send(kit.Event("subagent_start", "chat", "", kit.Extra{"child_session_id": "child"}))
	call("5", "child", "p", "2025-03-06", 0, 0)
	for _, session := range []string{"chat", "child"} {
		equal(t, "the log of "+session,
			columns(t, home.Run("log", "--session", session, "--csv"), "session_id", "cost_usd"),
			"child 3, chat 3, chat 3")
	}
	home.Expect("0", "log --session nobody", "calls.#")
	home.Expect("0", "log --all --session nobody", "calls.#")
	hook.Send(kit.Event("api_request_error", "child", "6", kit.Extra{"status_code": 400}))
	home.Expect("error main main main", "log --all --session chat", "calls.*.kind")
}

func TestOnlyTheOwnerSeesTitlesAndNoneIsStored(t *testing.T) {
	const title = "Divorce lawyers"
	home := blocking(t, "1", "--per", "session")
	work := home.AddProfile("work")
	work.State().Exec("INSERT INTO sessions (id, title) VALUES ('s', ?)", title)
	hook := work.Hook()
	hook.Record("s", "1", "1")
	shown := hook.Send(kit.Event("llm_execution", "s", "2")).Message
	hook.Close()
	for _, command := range []string{"status", "report --by session", "report --by session --csv"} {
		contains(t, home.Run(strings.Fields(command)...), title)
		shown += chatCommand(home, command)
	}
	shown += home.Run("report", "--json", "--days=7", "--include-errors=1") // The model's tool runs this.
	equal(t, "a title in "+shown, strings.Contains(shown, title), false)

	files, _ := filepath.Glob(home.Path("*"))
	for _, file := range append(files, work.Path("data.db")) {
		data, _ := os.ReadFile(file)
		equal(t, "a title in "+file, bytes.Contains(data, []byte(title)), false)
	}
}

func TestStatusShowsWhatTheHooksMissed(t *testing.T) {
	home := newHome(t)
	work := home.AddProfile("work")
	work.State().Call("s", "", time.Now().Add(-time.Hour), 1.5)
	hermestest.Must(t, os.MkdirAll(home.PendingDir(kit.Name), 0o700))
	hermestest.Must(t, os.WriteFile(home.Path("2-events.lost"), nil, 0o600))
	contains(t, home.Run("status"), "$1.50 of this is from Hermes's history", "Profile work is counted but not gated",
		"Events that could not be written to disk: 2.")
	home.Expect("1.5 2 0", "report", "total.caught_up_usd", "profiles.*.pending.lost")
}

func TestStatusNamesALimitWhoseProfileIsGone(t *testing.T) {
	home := newHome(t)
	night := home.AddProfile("night")
	home.Run("set", "2", "--for", "night")
	home.Expect("0", "status", "problems.#")
	hermestest.Must(t, os.RemoveAll(night.Dir))
	contains(t, home.Run("status"), "no longer exists; `cost-sentinel set 0 --per day --for night` removes")
	home.Run("set", "0", "--per", "day", "--for", "night")
	home.Expect("0", "status", "problems.#")
}

func TestManyCronRunsAtTheirLimitHideNoBlockedChat(t *testing.T) {
	home := blocking(t, "1", "--per", "session")
	hook := home.Hook()
	hook.Record("chat", "chat", "1")
	for run := range 60 {
		hook.Record(cronRun(run), fmt.Sprint(run), "2", onCron)
	}
	home.Expect("blocked chat", "status", "summary.level", "reached.*.session_id")
}
