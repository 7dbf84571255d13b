// Package hermestest gives tests and benchmarks the real binaries, a scratch Hermes home and
// stand-ins for what surrounds them.
package hermestest

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/lockedfile"

	"hermes-tools/shared/hermes"
)

// Root returns the top folder of the checkout.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Dir(filepath.Dir(filepath.Dir(file)))
}

// SharedData returns the path of test data kept in ../shared, beside the checkout.
// Without it the test is skipped.
func SharedData(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(Root(), "..", "shared", filepath.FromSlash(name))
	if _, err := os.Stat(path); err != nil {
		t.Skipf("test data is missing: %v", err)
	}
	return path
}

var built sync.Map

// Build brings bin/NAME up to date with `make build` and returns its path.
func Build(t testing.TB, name string) string {
	t.Helper()
	bin := filepath.Join(Root(), "bin")
	if _, done := built.Load(name); !done {
		Must(t, os.MkdirAll(bin, 0o755))
		// Packages are tested side by side, each in its own process.
		unlock, err := lockedfile.MutexAt(filepath.Join(bin, "."+name+".lock")).Lock()
		Must(t, err)
		defer unlock()
		build := exec.Command("make", "-s", "-C", Root(), "build", "TOOLS="+name)
		build.Env = startingEnv
		if output, err := build.CombinedOutput(); err != nil {
			t.Fatalf("make build: %v\n%s", err, output)
		}
		built.Store(name, true)
	}
	return filepath.Join(bin, name)
}

// startingEnv keeps Go's caches in reach of a build after a test has moved $HOME.
var startingEnv = os.Environ()

// Home is a scratch Hermes home at the platform default of a scratch user.
type Home struct {
	hermes.Home
	User string // User is that user's $HOME.
}

// NewHome makes a default profile with nothing in it.
func NewHome(t testing.TB) Home {
	t.Helper()
	user, err := filepath.EvalSymlinks(t.TempDir())
	Must(t, err)
	root := filepath.Join(user, ".hermes")
	Must(t, os.Mkdir(root, 0o700))
	return Home{Home: hermes.Home{Root: root}.RootHome(), User: user}
}

// NewProfile makes another profile under the same root.
func (h Home) NewProfile(t testing.TB, name string) Home {
	t.Helper()
	h.Dir, h.Profile = filepath.Join(h.Root, "profiles", name), name
	Must(t, os.MkdirAll(h.Dir, 0o700))
	return h
}

// WriteConfig replaces the home's config.yaml.
func (h Home) WriteConfig(t testing.TB, text string) {
	t.Helper()
	Must(t, os.WriteFile(h.ConfigPath(), []byte(text), 0o600))
}

// Env returns the environment for a process that is to see this home and no other. Its proxy is
// a closed loopback port, so that a forgotten setting cannot reach a real service.
func (h Home) Env() []string {
	var env []string
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(strings.ToUpper(variable), "=")
		if !strings.HasPrefix(name, "HERMES_") && !strings.HasSuffix(name, "_PROXY") {
			env = append(env, variable)
		}
	}
	return append(env, "HOME="+h.User, "HERMES_HOME="+h.Dir, "NO_PROXY=127.0.0.1,localhost",
		"HTTPS_PROXY=http://127.0.0.1:1", "HTTP_PROXY=http://127.0.0.1:1")
}

// Command prepares a run of a program in this home.
func (h Home) Command(program string, args ...string) *exec.Cmd {
	command := exec.Command(program, args...)
	command.Env = h.Env()
	return command
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
