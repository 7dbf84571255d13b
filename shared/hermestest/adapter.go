package hermestest

import (
	"os/exec"
	"path/filepath"
	"testing"
)

// Python prepares a run of python3 that can import host.py, the stand-in for Hermes's plugin
// loader, set to load the named tool's adapter.
func Python(t testing.TB, name string, args ...string) *exec.Cmd {
	t.Helper()
	python := NewHome(t).Command("python3", args...)
	python.Env = append(python.Env, "HERMES_TOOLS_BINARY="+Build(t, name), "PYTHONDONTWRITEBYTECODE=1",
		"PYTHONPATH="+filepath.Join(Root(), "shared", "hermestest"))
	return python
}

// RunAdapterTests runs the Python tests in the tool's plugin/tests folder.
func RunAdapterTests(t *testing.T, name string, env ...string) {
	t.Helper()
	python := Python(t, name, "-m", "unittest", "discover", "-v", filepath.Join(Root(), name, "plugin", "tests"))
	python.Env = append(python.Env, env...)
	output, err := python.CombinedOutput()
	t.Logf("%s", output)
	Must(t, err)
}
