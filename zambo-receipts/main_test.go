package main

import (
	"bytes"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/testscript"

	"hermes-tools/shared/hermestest"
	"hermes-tools/zambo-receipts/internal/zambotest"
)

const tool = "zambo-receipts"

func config(settings ...string) string {
	return "plugins:\n  entries:\n    zambo-receipts:\n      settings:\n        " +
		strings.Join(settings, "\n        ") + "\n"
}

// TestScripts runs each file of testdata/script in a home that publishes nothing.
func TestScripts(t *testing.T) {
	binary := hermestest.Build(t, tool)
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			home := filepath.Join(env.WorkDir, "home")
			env.Setenv("PATH", filepath.Dir(binary)+string(os.PathListSeparator)+env.Getenv("PATH"))
			env.Setenv("HERMES_HOME", home)
			env.Setenv("HTTPS_PROXY", "http://127.0.0.1:1")
			env.Setenv("DATA", filepath.Join(home, "plugin-data", tool))
			if err := os.CopyFS(env.WorkDir, os.DirFS("examples")); err != nil {
				return err
			}
			return errors.Join(os.MkdirAll(home, 0o700),
				os.Rename(filepath.Join(env.WorkDir, "config.yaml"), filepath.Join(home, "config.yaml")))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// exits STATUS ARGS... runs the tool and requires that exit status.
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				if err := ts.Exec(tool, args[1:]...); fmt.Sprint(err) != "exit status "+args[0] {
					ts.Fatalf("got %v, want exit status %s", err, args[0])
				}
			},
		},
	})
}

func TestDocs(t *testing.T) {
	t.Parallel()
	hermestest.RunDocs(t, tool, `cp examples/config.yaml ~/.hermes/
		zambo-receipts hook < examples/session.jsonl && python3 examples/history.py < examples/session.jsonl`)
}

func TestDemo(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	demo := u.home.Command("sh", "examples/demo.sh")
	demo.Env = append(demo.Env, "PATH="+filepath.Dir(u.binary)+string(os.PathListSeparator)+os.Getenv("PATH"))
	if output, err := demo.CombinedOutput(); err != nil || !bytes.Contains(output, []byte("at call 8")) {
		t.Errorf("%v\n%s", err, output)
	}
}

// user runs the real binary in a scratch home whose Zambo is a stand-in.
type user struct {
	*testing.T
	home   hermestest.Home
	binary string
	zambo  *zambotest.Server
	events int
}

func newUser(t *testing.T, settings ...string) *user {
	u := &user{T: t, home: hermestest.NewHome(t), binary: hermestest.Build(t, tool), zambo: zambotest.New(t)}
	u.configure(settings...)
	t.Cleanup(func() { u.zambo.RemoveData(u.data()) })
	return u
}

// configure replaces the settings in one step, so that no sender ever sees the default api_url.
func (u *user) configure(settings ...string) {
	draft := u.home.ConfigPath() + ".new"
	hermestest.Must(u, os.WriteFile(draft, []byte(config(append(settings, "api_url: "+u.zambo.APIURL)...)), 0o600))
	hermestest.Must(u, os.Rename(draft, u.home.ConfigPath()))
}

func (u *user) data(name ...string) string {
	return filepath.Join(u.home.DataDir(tool), filepath.Join(name...))
}

func (u *user) keyDir() string { return filepath.Join(u.home.Root, "profiles", "."+tool) }

// sql runs a statement on the profile's database, and returns the first value of its result.
func (u *user) sql(statement string) (value string) {
	u.Helper()
	db, err := sql.Open("sqlite3", u.data("receipts.db"))
	hermestest.Must(u, err)
	defer db.Close()
	if err := db.QueryRow(statement).Scan(&value); !errors.Is(err, sql.ErrNoRows) {
		hermestest.Must(u, err)
	}
	return value
}

// allData returns the content of all files in the data folder.
func (u *user) allData() string {
	var all strings.Builder
	hermestest.Must(u, filepath.WalkDir(u.data(), func(path string, entry fs.DirEntry, err error) error {
		var content []byte
		if err == nil && !entry.IsDir() {
			content, err = os.ReadFile(path)
		}
		if all.Write(content); errors.Is(err, fs.ErrNotExist) { // A background sender's files come and go.
			return nil
		}
		return err
	}))
	return all.String()
}

// run requires an exit status, and returns standard output.
func (u *user) run(status int, stdin string, args ...string) string {
	u.Helper()
	var stderr bytes.Buffer
	command := u.home.Command(u.binary, args...)
	command.Stdin, command.Stderr = strings.NewReader(stdin), &stderr
	output, err := command.Output()
	if command.ProcessState.ExitCode() != status {
		u.Fatalf("%v: %v, want exit status %d\n%s%s", args, err, status, output, &stderr)
	}
	return string(output)
}

type object = map[string]any

// expect runs a command with --json and compares the members that want names.
func (u *user) expect(status int, want object, args ...string) (all object) {
	u.Helper()
	hermestest.Must(u, json.Unmarshal([]byte(u.run(status, "", append([]string{"--json"}, args...)...)), &all))
	got := object{}
	for name := range want {
		if value, present := all[name]; present {
			if number, ok := value.(float64); ok {
				value = int(number)
			}
			got[name] = value
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		u.Fatalf("%v (-want +got):\n%s\nin %v", args, diff, all)
	}
	return all
}

// event returns an event as the adapter sends it. In extra, names and values alternate.
func (u *user) event(name, session string, extra ...any) string {
	u.events++
	members := object{"event_id": fmt.Sprint(u.events)}
	for i := 0; i < len(extra); i += 2 {
		members[extra[i].(string)] = extra[i+1]
	}
	data, err := json.Marshal(object{"hook_event_name": name, "session_id": session, "tool_name": members["tool"],
		"tool_input": members["args"], "extra": members})
	hermestest.Must(u, err)
	return string(data) + "\n"
}

func (u *user) call(session, toolName string, extra ...any) string {
	return u.event("post_tool_call", session,
		append([]any{"tool", toolName, "status", "ok", "result", "done"}, extra...)...)
}

// hook requires that every event is stored.
func (u *user) hook(events ...string) string {
	u.Helper()
	replies := u.run(0, strings.Join(events, ""), "hook")
	if strings.Count(replies, "\n") != len(events) || strings.Contains(replies, `"error"`) {
		u.Fatalf("%d events got these replies:\n%s", len(events), replies)
	}
	return replies
}

func contains(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	hermestest.Must(t, err)
	return string(data)
}
