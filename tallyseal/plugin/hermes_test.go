//go:build hermes

package plugin_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"hermes-tools/shared/hermestest"
)

func TestRealHermes(t *testing.T) {
	job := t.TempDir()
	source, right := []byte("no,cents\nAtlas,40\nAtlas,60\n"), "no,row_count,total_minor\nAtlas,2,100\n"
	draft := func(text string) {
		hermestest.Must(t, os.WriteFile(filepath.Join(job, "report.csv"), []byte(text), 0o600))
	}
	hermestest.Must(t, os.WriteFile(filepath.Join(job, "source.csv"), source, 0o600))
	model := hermestest.NewModel(t,
		hermestest.Step{Tool: "skill_view", Args: `{"name": "tallyseal:tallyseal"}`},
		hermestest.Step{Tool: "tallyseal_check", Args: "{}"})
	hermes := hermestest.NewHermes(t, "tallyseal", model, "stand-in", "chat_completions", fmt.Sprintf(
		`plugins: {entries: {tallyseal: {settings: {root: "${JOB}", source_sha256: "%x", group_by: ["no"], amount_column: cents}}}}`,
		sha256.Sum256(source)))
	hermestest.Must(t, os.WriteFile(filepath.Join(hermes.Dir, ".env"), []byte("JOB="+job+"\n"), 0o600))
	hermes.Doctor()

	draft(strings.Replace(right, "100", "99", 1))
	hermes.Expect(0, "done", "chat", "-q", "check the report")
	if requests := model.Requests(); len(requests) != 3 || !strings.Contains(requests[1], "total_minor") ||
		strings.Count(requests[2], "total_mismatch") <= strings.Count(requests[1], "total_mismatch") {
		t.Errorf("the model did not get the skill and then the issue, in %d requests", len(requests))
	}
	hermes.Expect(2, "total_mismatch", "tallyseal", "seal", "--out", "sealed.csv")

	draft(right)
	hermes.Expect(0, `"pass"`, "tallyseal", "check")
	hermes.Expect(0, "sealed_to", "tallyseal", "seal", "--out", "sealed.csv")
	if sealed, err := os.ReadFile(filepath.Join(hermes.User, "sealed.csv")); string(sealed) != right {
		t.Errorf("sealed %q, %v", sealed, err)
	}
}
