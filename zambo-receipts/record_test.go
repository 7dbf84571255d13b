package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"hermes-tools/shared/hermestest"
)

func TestEveryRecordedPayload(t *testing.T) {
	t.Parallel()
	u := newUser(t, "publish: false")
	paths, _ := filepath.Glob(filepath.Join(hermestest.SharedData(t, "hermes/payloads"), "*.json"))
	for _, path := range append(paths, paths...) { // without an event id, the same bytes are the same event
		if reply := u.hook(read(t, path)); reply != "{}\n" {
			t.Errorf("%s: %s", path, reply)
		}
	}
	u.expect(0, object{"total": 3}, "list")
	u.expect(0, object{"calls": 2, "page": "local"}, "status", "--session", "20270102_100932_bd592b")
}

// The samples have the members that Hermes gives a shell hook, with the kinds of value that it gives them.
func TestShellHookPayloads(t *testing.T) {
	t.Parallel()
	u := newUser(t, "publish: false")
	for event := range strings.Lines(read(t, "testdata/shell-hooks.jsonl")) {
		if reply := u.hook(event); reply != "{}\n" {
			t.Errorf("%s got %s", event, reply)
		}
	}
	u.expect(0, object{"total": 1}, "list")
	u.expect(0, object{"page": "local", "calls_since_receipt": 0, "calls_running": 0}, "status")
	u.expectChain("main", "terminal ok agent", "read_file error agent", "terminal blocked agent",
		"mcp__notes__search ok subagent", "write_file unknown agent", "execute_code ok agent",
		"terminal unfinished agent")
}

func TestCallsOfATurnsTaskLandInItsSession(t *testing.T) {
	t.Parallel()
	u := newUser(t, "publish: false")
	u.hook(u.event("pre_llm_call", "cron", "task_id", "random"), u.call("", "inside_execute_code", "task_id", "random"))
	u.expect(0, object{"session": "cron", "calls": 1}, "status")
}

func TestCallsLandInTheirConversation(t *testing.T) {
	t.Parallel()
	u := newUser(t, "publish: false")
	u.hook(
		u.event("on_session_start", "root"),
		u.call("", "inside_execute_code", "task_id", "root"),
		u.event("subagent_start", "root", "child_session_id", "child"),
		u.event("subagent_start", "child", "child_session_id", "grandchild", "child_subagent_id", "sa-0"),
		u.call("grandchild", "deep"),
		u.call("", "deep_inside_execute_code", "task_id", "sa-0"),
		u.event("on_session_finalize", "child"),
		u.call("root", "zambo_wrap_session"), u.call("root", "zambo_session_status"),
		u.call("root", "zambo_verify_receipt"),
	)
	u.expect(0, object{"session": "root", "calls": 3, "log_sha256": nil}, "status")
	u.hook(
		u.event("post_compaction", "second", "old_session_id", "root"),
		u.event("post_compaction", "root", "old_session_id", "second"),
		u.call("second", "compacted"),
		u.call("third", "compacted_unannounced", "conversation_id", "root"),
		u.event("on_session_finalize", "third"),
		u.call("", "homeless"),
		u.call("", "in_a_task", "task_id", "task"),
		u.call("../../é\n", "oddly_named"),
	)
	u.expect(0, object{"session": "root", "calls": 5, "calls_since_receipt": 0}, "status", "--session=third")
	u.expect(0, object{"calls": 1}, "status", "--session=task")
	u.expect(0, object{"session": "default", "calls": 1}, "status", "--session=")
	u.expect(0, object{"session": "../../é\n", "calls": 1}, "status", "--session=../../é\n")
}

func TestEventsSentAgainAfterLaterCallsChangeNothing(t *testing.T) {
	t.Parallel()
	u := newUser(t, "auto_journal: false")
	early := []string{u.call("s", "first"), u.event("on_session_finalize", "s")}
	u.hook(early...)
	u.expectExecuted("session_log_digest", "handover")
	u.hook(u.call("s", "resumed"))
	u.hook(early...)
	u.expect(0, object{"calls": 2, "calls_since_receipt": 1}, "status")
	u.expectExecuted("session_log_digest", "handover")
}

func (u *user) ageSessions() { u.sql("UPDATE sessions SET idle_since = idle_since - 61 * 60000") }

func TestIdleSessionIsWrappedLocally(t *testing.T) {
	t.Parallel()
	u := newUser(t, "auto_journal: false")
	u.hook(u.call("cron", "terminal"))
	u.expect(0, object{"page": "none"}, "status")
	u.ageSessions()
	u.hook(u.event("on_session_start", "next"))
	if got := u.sql("SELECT count(*) FROM receipts"); got != "1" {
		t.Errorf("the hook made %s receipts", got)
	}
	file := u.expect(0, object{"page": "local"}, "status")["receipt_file"].(string)
	u.expect(0, object{"verdict": "verified", "calls": 1}, "verify", file)
	u.expectNothingSent()
	u.hook(u.event("on_session_finalize", "cron")) // It is finalized late after all.
	u.zambo.WaitFor(t, 2)
}

func TestFlushWrapsEveryIdleSession(t *testing.T) {
	t.Parallel()
	u := newUser(t, "publish: false")
	var events []string
	for i := range 200 { // That is more than any other command stops for.
		events = append(events, u.call(fmt.Sprint("cron-", i), "terminal"))
	}
	u.hook(events...)
	u.ageSessions()
	u.run(0, "", "flush")
	if got := u.sql("SELECT count(*) FROM receipts"); got != "200" {
		t.Errorf("%s of 200 sessions have a receipt", got)
	}
}

func TestAutoWrapOff(t *testing.T) {
	t.Parallel()
	u := newUser(t, "auto_wrap: false")
	u.hook(u.call("s", "terminal"), u.event("on_session_finalize", "s"))
	u.expect(0, object{"page": "none"}, "status")
	u.ageSessions()
	u.expectExecuted("terminal")
	u.expect(0, object{"page": "local", "outbox_pending": 0}, "status")
}

// feed sends events as the adapter does, to hooks that are killed at random moments.
func (u *user) feed(events []string, random *rand.Rand) (kills int) {
	for len(events) > 0 {
		hook := u.home.Command(u.binary, "hook")
		in, _ := hook.StdinPipe()
		out, _ := hook.StdoutPipe()
		if err := hook.Start(); err != nil {
			u.Error(err)
			return kills
		}
		replies := bufio.NewReader(out)
		for answered, fuse := 0, random.IntN(12); len(events) > 0; answered, events = answered+1, events[1:] {
			if answered == fuse {
				kills++
				time.AfterFunc(time.Duration(random.IntN(600))*time.Microsecond, func() { _ = hook.Process.Kill() })
			}
			_, _ = io.WriteString(in, events[0])
			reply, err := replies.ReadString('\n')
			if err != nil {
				break
			} else if reply != "{}\n" && !strings.HasPrefix(reply, `{"waiting":`) {
				u.Errorf("hook answered %s", reply)
			}
		}
		in.Close()
		_ = hook.Wait()
	}
	return kills
}

func TestEightKilledWritersLeaveOneChain(t *testing.T) {
	t.Parallel()
	const writers, each = 8, 250
	u := newUser(t, "publish: false")
	var group sync.WaitGroup
	for writer := range writers {
		var events []string
		for i := range each {
			events = append(events, u.call("s", fmt.Sprintf("%d-%d", writer, i)))
		}
		group.Go(func() {
			if u.feed(events, rand.New(rand.NewPCG(1, uint64(writer)))) == 0 {
				t.Error("no hook was killed")
			}
		})
	}
	group.Wait()
	next := make([]int, writers)
	for _, call := range u.expect(0, object{}, "show")["calls"].([]any) {
		var writer, i int
		if _, err := fmt.Sscanf(call.(object)["tool"].(string), "%d-%d", &writer, &i); err != nil || i != next[writer] {
			t.Fatalf("writer %d's call %d stands where its call %d should", writer, i, next[writer])
		}
		next[writer]++
	}
	wrapped := u.expect(0, object{"calls": writers * each}, "wrap")
	u.expect(0, object{"verdict": "verified"}, "verify", wrapped["receipt_file"].(string))
}

func TestFullDiskHarmsNothing(t *testing.T) {
	t.Parallel()
	u := newUser(t, "publish: false")
	var events []string
	for range 300 {
		events = append(events, u.call("s", "terminal"))
	}
	limited := func(args string) string { // A write past the limit is cut short, as on a full disk.
		command := u.home.Command("sh", "-c", `trap "" XFSZ; ulimit -f 200; exec "$0" `+args, u.binary)
		command.Stdin = strings.NewReader(strings.Join(events, ""))
		output, _ := command.CombinedOutput()
		return string(output)
	}
	contains(t, limited("hook"), "{}\n", `{"waiting":`)
	u.expect(0, object{"calls": len(events)}, "status")
	u.hook(events...)
	contains(t, limited("wrap"), "cannot write", "file too large")
	file := u.expect(0, object{"calls": len(events)}, "wrap")["receipt_file"].(string)
	u.expect(0, object{"verdict": "verified"}, "verify", file)
}

func TestDataIsPrivate(t *testing.T) {
	t.Parallel()
	u := newUser(t, "auto_journal: false")
	hermestest.Must(t, os.MkdirAll(u.data(), 0o755)) // as the Python plugin leaves it
	hermestest.Must(t, os.WriteFile(u.data("caller.txt"), []byte("hermes-0123456789"), 0o644))
	u.hook(u.call("s", "terminal"), u.event("subagent_start", "s", "child_session_id", "c"))
	u.run(0, "", "wrap", "--publish")
	walk := func(path string, entry fs.DirEntry, _ error) error {
		info, err := entry.Info()
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		return err
	}
	hermestest.Must(t, errors.Join(filepath.WalkDir(u.data(), walk), filepath.WalkDir(u.keyDir(), walk)))
}
