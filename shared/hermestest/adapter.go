package hermestest

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// python prepares a run of python3 that can import host.py, the stand-in for Hermes's plugin
// loader, set to load the adapter that the binary installs.
func python(t testing.TB, binary string, args ...string) *exec.Cmd {
	t.Helper()
	python := NewHome(t).Command("python3", args...)
	python.Env = append(python.Env, "HERMES_TOOLS_BINARY="+binary, "PYTHONDONTWRITEBYTECODE=1",
		"PYTHONPATH="+filepath.Join(Root(), "shared", "hermestest"))
	return python
}

// BenchAdapter runs the tool's plugin/tests/bench.py, which prints its own table.
func BenchAdapter(b *testing.B, name string) {
	python := python(b, Build(b, name), filepath.Join(Root(), name, "plugin", "tests", "bench.py"), EmptyProgram(b))
	python.Stdout, python.Stderr = os.Stdout, os.Stderr
	Must(b, python.Run())
}

// RunAdapterTests runs the Python tests in the tool's plugin/tests folder.
func RunAdapterTests(t *testing.T, name string, env ...string) {
	t.Helper()
	RunPythonTests(t, Build(t, name), filepath.Join(Root(), name, "plugin", "tests"), env...)
}

// RunPythonTests runs the Python tests in dir against a binary's adapter.
func RunPythonTests(t *testing.T, binary, dir string, env ...string) {
	t.Helper()
	python := python(t, binary, "-m", "unittest", "discover", "-v", dir)
	python.Env = append(python.Env, env...)
	output, err := python.CombinedOutput()
	t.Logf("%s", output)
	Must(t, err)
}
