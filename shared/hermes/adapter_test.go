package hermes_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"hermes-tools/shared/hermes"
	"hermes-tools/shared/hermestest"
)

const echoAdapter = `from .bridge import Binary
from .hook import Hook

def register(ctx):
    ctx.hook = Hook(Binary("echo", ctx, ["color"]), ctx)
    ctx.hook.forward("post_tool_call")
    ctx.hook.forward("post_compaction")
    ctx.hook.forward("transform_llm_output", ctx.hook.add_notices)
`

// TestMain lets this binary play "echo", a tool that lists the ids of its events in a file and
// answers each with the reply that it carries.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) != "echo" && (len(os.Args) != 2 || os.Args[1] != "hook") {
		os.Exit(m.Run())
	}
	home, err := hermes.HookHome("")
	if err == nil && os.Args[1] == "install" {
		manifest := []byte("provides_hooks: [post_tool_call, post_compaction, transform_llm_output]\n")
		files := fstest.MapFS{"plugin.yaml": {Data: manifest}, "__init__.py": {Data: []byte(echoAdapter)}}
		_, err = home.Install("echo", "1", files, false)
	} else if err == nil {
		serveEcho(home)
	}
	if err != nil {
		panic(err)
	}
}

func serveEcho(home hermes.Home) {
	type event struct {
		Extra struct {
			ID    string
			Reply hermes.Reply
		}
	}
	hermes.Handler[event]{
		Pending: home.PendingDir("echo"),
		Parse:   func(raw []byte) (e *event, err error) { return e, json.Unmarshal(raw, &e) },
		Apply: func(e *event, _ bool) (hermes.Reply, error) {
			list, err := os.OpenFile(filepath.Join(home.Dir, "ids"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
			if err != nil {
				return hermes.Reply{}, err
			}
			defer list.Close()
			_, err = fmt.Fprintln(list, e.Extra.ID)
			return e.Extra.Reply, err
		},
		Close: func() { _ = os.WriteFile(filepath.Join(home.Dir, "closed"), nil, 0o600) },
	}.Serve(os.Stdin, os.Stdout)
}

func TestAdapter(t *testing.T) {
	self, err := os.Executable()
	hermestest.Must(t, err)
	echo := filepath.Join(t.TempDir(), "echo")
	hermestest.Must(t, os.Symlink(self, echo))
	hermestest.RunPythonTests(t, echo, "tests")
}
