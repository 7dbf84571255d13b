package hermestest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"
)

// Hermes is the `hermes` on PATH in a scratch home, with one of our tools installed and enabled.
type Hermes struct {
	Home
	t      *testing.T
	binary string
}

// offline turns off what Hermes would otherwise download, and shows the model every tool.
const offline = `
security: {tirith_enabled: false, allow_lazy_installs: false}
model_catalog: {enabled: false}
tools: {tool_search: {enabled: "off"}}
`

// NewHermes sets the home up to use the stand-in model, under the given name and api_mode.
// The rest of the config is the caller's.
func NewHermes(t *testing.T, tool string, model *Model, modelName, apiMode, config string) Hermes {
	t.Helper()
	h := Hermes{Home: NewHome(t), t: t, binary: Build(t, tool)}
	const route = "model: {provider: custom, default: %s, base_url: %q, api_key: none, api_mode: %s, " +
		"context_length: 200000}"
	h.WriteConfig(t, fmt.Sprintf(route, modelName, model.URL, apiMode)+offline+config)
	h.Shell("install")
	h.Expect(0, "", "plugins", "enable", tool)
	return h
}

// UseShellHooks swaps the adapter for the hooks: block that the tool's manual gives.
func (h Hermes) UseShellHooks() {
	h.t.Helper()
	tool := filepath.Base(h.binary)
	h.Expect(0, "", "plugins", "disable", tool)
	manual, err := os.ReadFile(filepath.Join(Root(), tool, "docs", "hermes.md"))
	Must(h.t, err)
	_, block, _ := strings.Cut(string(manual), "```yaml\n")
	block, _, _ = strings.Cut(block, "```")
	config, err := os.ReadFile(h.ConfigPath())
	Must(h.t, err)
	h.WriteConfig(h.t, string(config)+"\nhooks_auto_accept: true\n"+strings.ReplaceAll(block, tool, h.binary))
}

// Shell runs our binary in the home and returns its output.
func (h Hermes) Shell(args ...string) string {
	h.t.Helper()
	output, err := h.Command(h.binary, args...).Output()
	if err != nil {
		h.t.Fatalf("%s: %v\n%s", args, err, output)
	}
	return string(output)
}

// Expect runs hermes and checks its exit status and that its output holds text.
func (h Hermes) Expect(status int, text string, args ...string) {
	h.t.Helper()
	hermes := h.Prepare("hermes", args...)
	output, err := hermes.CombinedOutput()
	if hermes.ProcessState.ExitCode() != status || !strings.Contains(string(output), text) {
		h.t.Fatalf("hermes %s: %v; want status %d and %q in:\n%s", args, err, status, text, output)
	}
}

// Try runs hermes for its effects, whatever its exit status.
func (h Hermes) Try(args ...string) {
	output, err := h.Prepare("hermes", args...).CombinedOutput()
	h.t.Logf("hermes %s: %v, %d bytes of output", args, err, len(output))
}

// Doctor checks the installed plugin with Hermes's own loader.
func (h Hermes) Doctor() {
	h.t.Helper()
	h.Expect(0, "OK", "plugins", "doctor", filepath.Join(h.Dir, "plugins", filepath.Base(h.binary)), "--ci")
}

// Serve starts the backend that Hermes Desktop talks to, and returns a client for it.
func (h Hermes) Serve() func(method, path, body string) (status int, reply string) {
	h.t.Helper()
	free, err := net.Listen("tcp", "127.0.0.1:0")
	Must(h.t, err)
	Must(h.t, free.Close())
	_, port, _ := net.SplitHostPort(free.Addr().String())
	server := h.Prepare("hermes", "serve", "--skip-build", "--port", port)
	server.Env = append(server.Env, "HERMES_DASHBOARD_SESSION_TOKEN=test")
	Must(h.t, server.Start())
	h.t.Cleanup(func() { _ = server.Wait() })
	return func(method, path, body string) (int, string) {
		for deadline := time.Now().Add(time.Minute); ; time.Sleep(200 * time.Millisecond) {
			request, err := http.NewRequest(method, "http://"+free.Addr().String()+path, strings.NewReader(body))
			Must(h.t, err)
			request.Header = http.Header{"X-Hermes-Session-Token": {"test"}, "Content-Type": {"application/json"}}
			response, err := http.DefaultClient.Do(request)
			if err != nil && time.Now().Before(deadline) {
				continue // The server is still starting.
			}
			Must(h.t, err)
			reply, err := io.ReadAll(response.Body)
			Must(h.t, errors.Join(err, response.Body.Close()))
			return response.StatusCode, string(reply)
		}
	}
}

// Chat opens the interactive CLI, where slash commands work. It takes pairs of a line to type and
// a text to wait for, then types /quit.
func (h Hermes) Chat(linesAndReplies ...string) {
	h.t.Helper()
	screen, err := os.Create(filepath.Join(h.t.TempDir(), "screen"))
	Must(h.t, err)
	defer screen.Close()
	terminal := h.Prepare("python3", "-c", "import pty; pty.spawn(['sh', '-c', 'stty cols 400 rows 50; exec hermes'])")
	terminal.Stdout = screen
	keys, err := terminal.StdinPipe()
	Must(h.t, err)
	Must(h.t, terminal.Start())
	seen := h.await(screen.Name(), 0, "❯")
	for i := 0; i < len(linesAndReplies); i += 2 {
		h.enter(keys, linesAndReplies[i])
		seen = h.await(screen.Name(), seen, linesAndReplies[i+1])
	}
	h.enter(keys, "/quit")
	Must(h.t, terminal.Wait())
}

func (h Hermes) enter(keys io.Writer, line string) {
	for _, text := range []string{line, "\r"} {
		time.Sleep(500 * time.Millisecond) // A Return that comes sooner is taken for part of a paste.
		_, err := io.WriteString(keys, text)
		Must(h.t, err)
	}
}

// await returns the length of the screen once text has appeared in it after offset.
func (h Hermes) await(screen string, offset int, text string) int {
	h.t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(100 * time.Millisecond) {
		shown, err := os.ReadFile(screen)
		Must(h.t, err)
		if strings.Contains(string(shown[offset:]), text) {
			return len(shown)
		} else if time.Now().After(deadline) {
			h.t.Fatalf("no %q in:\n%s", text, shown[offset:])
		}
	}
}

// WithoutServices prepares a run of hermes that finds no service manager. Commands such as `import` would
// otherwise install and start a gateway service on the machine that runs the tests.
func (h Hermes) WithoutServices(args ...string) *exec.Cmd {
	if runtime.GOOS != "linux" {
		h.t.Skip("only on Linux can Hermes be kept from the service manager")
	}
	bin := h.t.TempDir()
	for _, name := range []string{"bash", "sh", "cat", "env", "mv", "rm", "mktemp", "python3"} {
		path, err := exec.LookPath(name)
		Must(h.t, errors.Join(err, os.Symlink(path, filepath.Join(bin, name))))
	}
	command := h.Prepare("hermes", args...)
	command.Env = append(command.Env, "PATH="+bin)
	return command
}

// Prepare returns a run of a program in the home, with a terminal type and a time limit.
func (h Hermes) Prepare(program string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(h.t.Context(), 5*time.Minute)
	h.t.Cleanup(cancel)
	command := exec.CommandContext(ctx, program, args...)
	command.Env, command.Dir = append(h.Env(), "TERM=xterm", "PROMPT_TOOLKIT_NO_CPR=1"), h.User
	return command
}
