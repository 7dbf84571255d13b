// Package testkit drives the real binary for tests and benchmarks: its commands, a running hook,
// its ledgers, and a PostgreSQL server of their own.
package testkit

import (
	"bufio"
	"bytes"
	"database/sql"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	_ "github.com/mattn/go-sqlite3" // The tests look into the ledgers.

	"hermes-tools/shared/hermes"
	"hermes-tools/shared/hermestest"
)

// Name is the tool's name.
const Name = "cost-sentinel"

// Home is one profile of a scratch install.
type Home struct {
	hermestest.Home
	T   testing.TB
	Env []string // Env is added to the environment of each run.
}

// NewHome returns the default profile of a new install. Its day ends far from now, so that no test meets midnight.
func NewHome(t testing.TB) *Home {
	return &Home{Home: hermestest.NewHome(t), T: t, Env: []string{"HERMES_TIMEZONE=" + NoonZone}}
}

// AddProfile makes another profile of the same install.
func (h *Home) AddProfile(name string) *Home {
	return &Home{Home: h.NewProfile(h.T, name), T: h.T, Env: h.Env}
}

// Command prepares a run of the binary.
func (h *Home) Command(args ...string) *exec.Cmd {
	command := h.Home.Command(hermestest.Build(h.T, Name), args...)
	command.Env = append(command.Env, h.Env...)
	return command
}

// Try runs a command and returns all that it printed, with its exit status.
func (h *Home) Try(args ...string) (string, int) {
	command := h.Command(args...)
	output, _ := command.CombinedOutput()
	return string(output), command.ProcessState.ExitCode()
}

// Run runs a command that has to succeed and returns its stdout.
func (h *Home) Run(args ...string) string {
	h.T.Helper()
	var stderr bytes.Buffer
	command := h.Command(args...)
	command.Stderr = &stderr
	output, err := command.Output()
	if err != nil {
		h.T.Fatalf("%s: %v\n%s%s", strings.Join(args, " "), err, output, &stderr)
	}
	return string(output)
}

// JSON runs a command with --json and returns the value at each path, such as "by_model.0.rows",
// as it was written and with a space between them. "name.*.key" gives every item's, and "name.#" their number.
func (h *Home) JSON(command string, paths ...string) string {
	h.T.Helper()
	decoder := json.NewDecoder(strings.NewReader(h.Run(append(strings.Fields(command), "--json")...)))
	decoder.UseNumber()
	var value any
	hermestest.Must(h.T, decoder.Decode(&value))
	var found []string
	for _, path := range paths {
		found = append(found, walk(value, strings.Split(path, "."))...)
	}
	return strings.Join(found, " ")
}

func walk(value any, path []string) (found []string) {
	if len(path) == 0 {
		return []string{fmt.Sprint(value)}
	}
	items, isList := value.([]any)
	if !isList {
		object, _ := value.(map[string]any)
		return walk(object[path[0]], path[1:])
	} else if path[0] == "#" {
		return []string{fmt.Sprint(len(items))}
	}
	for i, item := range items {
		if path[0] == "*" || path[0] == fmt.Sprint(i) {
			found = append(found, walk(item, path[1:])...)
		}
	}
	return found
}

// Expect checks what JSON returns.
func (h *Home) Expect(want, command string, paths ...string) {
	h.T.Helper()
	if got := h.JSON(command, paths...); got != want {
		h.T.Errorf("%s: %s: got %q, want %q", command, paths, got, want)
	}
}

// Path returns a file in the profile's data folder; fleet.db and what goes with it are the default profile's.
func (h *Home) Path(file string) string { return filepath.Join(h.DataDir(Name), file) }

// DB opens one of the profile's SQLite files, making it if need be.
func (h *Home) DB(file string) *sql.DB {
	hermestest.Must(h.T, os.MkdirAll(h.DataDir(Name), 0o700))
	db, err := sql.Open("sqlite3", h.Path(file)+"?_busy_timeout=20000")
	hermestest.Must(h.T, err)
	db.SetMaxOpenConns(1)
	h.T.Cleanup(func() { db.Close() })
	return db
}

// SQL runs statements on one of the profile's files and returns the last one's rows, with spaces and commas
// between values and rows.
func (h *Home) SQL(file string, statements ...string) string {
	h.T.Helper()
	db := h.DB(file)
	defer db.Close()
	last := len(statements) - 1
	for _, statement := range statements[:last] {
		_, err := db.Exec(statement)
		hermestest.Must(h.T, err)
	}
	rows, err := db.Query(statements[last])
	hermestest.Must(h.T, err)
	defer rows.Close()
	columns, _ := rows.Columns()
	var lines []string
	for rows.Next() {
		values, into := make([]any, len(columns)), make([]any, len(columns))
		for i := range values {
			into[i] = &values[i]
		}
		hermestest.Must(h.T, rows.Scan(into...))
		lines = append(lines, strings.TrimSpace(fmt.Sprintln(values...)))
	}
	hermestest.Must(h.T, rows.Err())
	return strings.Join(lines, ", ")
}

// Extra holds members of an event's `extra`.
type Extra = map[string]any

// Event returns an event of a chat with the model "m", with further members that add to or replace its own.
func Event(name, session, id string, more ...Extra) []byte {
	extra := Extra{"event_id": id, "platform": "cli", "model": "m", "provider": "p",
		"base_url": "https://llm.example/v1"}
	for _, members := range more {
		maps.Copy(extra, members)
	}
	line, _ := json.Marshal(Extra{"hook_event_name": name, "session_id": session, "extra": extra})
	return append(line, '\n')
}

// Tokens returns the members for a usage.
func Tokens(input, output int) Extra {
	return Extra{"usage": Extra{"input_tokens": input, "output_tokens": output}}
}

// Costing returns a usage with Hermes's estimate for it.
func Costing(usd string) Extra {
	extra := Tokens(1000, 100)
	extra["cost"] = Extra{"amount_usd": usd, "status": "estimated", "source": "official_docs_snapshot"}
	return extra
}

// Apply gives an event to a hook in this process, which has to store it.
func Apply[E any](t testing.TB, hook hermes.Handler[E], text []byte) hermes.Reply {
	t.Helper()
	event, err := hook.Parse(text)
	hermestest.Must(t, err)
	reply, err := hook.Apply(event, false)
	hermestest.Must(t, err)
	return reply
}

// Reply is a hook's answer.
type Reply struct {
	Action, Message, Notice, Error, Waiting string
	Retry                                   bool
}

// Hook is a running `hook`.
type Hook struct {
	t       testing.TB
	command *exec.Cmd
	in      io.WriteCloser
	out     *bufio.Reader
}

// Hook starts a hook, which lasts until Close, Kill or the end of the test.
func (h *Home) Hook() *Hook {
	hook := &Hook{t: h.T, command: h.Command("hook")}
	hook.in, _ = hook.command.StdinPipe()
	out, _ := hook.command.StdoutPipe()
	hook.out, hook.command.Stderr = bufio.NewReader(out), os.Stderr
	hermestest.Must(h.T, hook.command.Start())
	h.T.Cleanup(hook.Close)
	return hook
}

// Exchange returns the line that answers an event, or an error if the process is gone.
func (h *Hook) Exchange(event []byte) ([]byte, error) {
	if _, err := h.in.Write(event); err != nil {
		return nil, err
	}
	return h.out.ReadBytes('\n')
}

// Try returns the answer to an event.
func (h *Hook) Try(event []byte) (reply Reply, err error) {
	line, err := h.Exchange(event)
	if err == nil {
		err = json.Unmarshal(line, &reply)
	}
	return reply, err
}

// Send is Try for an event that has to be answered. It sends it again while the ledger is busy.
func (h *Hook) Send(event []byte) Reply {
	h.t.Helper()
	for range 60 {
		reply, err := h.Try(event)
		problem := reply.Error + reply.Waiting
		if err == nil && problem == "" {
			return reply
		} else if !reply.Retry && reply.Waiting == "" {
			h.t.Errorf("%s: %v %s", event, err, problem)
			return reply
		}
		time.Sleep(100 * time.Millisecond)
	}
	h.t.Errorf("%s: the ledger stayed unusable", event)
	return Reply{}
}

// Record reports a call at a cost.
func (h *Hook) Record(session, id, usd string, more ...Extra) Reply {
	h.t.Helper()
	return h.Send(Event("post_api_request", session, id, append([]Extra{Costing(usd)}, more...)...))
}

// Admits reports whether the gate admits a request.
func (h *Hook) Admits(session, id string, more ...Extra) bool {
	h.t.Helper()
	return h.Send(Event("llm_execution", session, id, more...)).Action != "block"
}

// Kill is kill -9. The process is sure to be gone after Close.
func (h *Hook) Kill() { _ = h.command.Process.Kill() }

// Close ends the hook's input and waits for it.
func (h *Hook) Close() {
	h.in.Close()
	_ = h.command.Wait()
}
