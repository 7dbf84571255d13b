//go:build hermes

package plugin_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"hermes-tools/shared/hermestest"
)

func TestRealHermesRevealsEveryCall(t *testing.T) {
	dir := t.TempDir()
	path, out := filepath.Join(dir, "notes.txt"), filepath.Join(dir, "receipt.html")
	failing := hermestest.Step{Tool: "terminal", Args: `{"command": "echo é😀; exit 3", "timeout": "30"}`}
	hermes, _, _ := start(t,
		hermestest.Step{Tool: "write_file", Args: fmt.Sprintf(`{"path": %q, "content": "hush\ntwo\n"}`, path)},
		hermestest.Step{Tool: "patch", Args: fmt.Sprintf(`{"path": %q, "old_string": "two", "new_string": "2"}`, path)},
		failing, failing, // Hermes adds a warning to the second result.
		hermestest.Step{Tool: "delegate_task", Args: `{"goal": "Say hush in the terminal"}`}, echo)
	hermes.Expect(0, "done", "-z", "go")

	shown := hermes.Shell("show")
	hermes.Shell("wrap", "--reveal", "1-6", "--publish", "--out", out)
	printed := hermes.Shell("verify", out)
	for text, wanted := range map[string][]string{
		shown:   {"write_file  " + path, "terminal  echo é😀; exit 3", "terminal  echo hush"},
		printed: {"| -two\n    | +2", "| é😀\n  Exit status: 3", "terminal, ok, by a subagent"},
	} {
		for _, want := range wanted {
			if !strings.Contains(text, want) {
				t.Errorf("no %q in:\n%s", want, text)
			}
		}
	}
	var verdict struct{ Revealed []any }
	hermestest.Must(t, json.Unmarshal([]byte(hermes.Shell("verify", out, "--json")), &verdict))
	if len(verdict.Revealed) != 6 {
		t.Errorf("%d calls are revealed, want 6", len(verdict.Revealed))
	}
}
