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
	source := []byte("no,paid,cents\nAtlas,yes,40\nAtlas,yes,60\nAtlas,no,5.5\n")
	right := "no,row_count,cents\nAtlas,2,100\n"
	draft := func(text string) {
		hermestest.Must(t, os.WriteFile(filepath.Join(job, "report.csv"), []byte(text), 0o600))
	}
	hermestest.Must(t, os.WriteFile(filepath.Join(job, "source.csv"), source, 0o600))
	model := hermestest.NewModel(t,
		hermestest.Step{Tool: "skill_view", Args: `{"name": "tallyseal:tallyseal"}`},
		hermestest.Step{Tool: "tallyseal_check", Args: `{"job": "paid"}`})
	files := fmt.Sprintf(`root: "${JOB}", source_sha256: "%x", group_by: ["no"]`, sha256.Sum256(source))
	settings := files + `, amount_column: cents, jobs: {paid: {` + files + `, sum: [cents], where: {paid: "yes"}}}`
	hermes := hermestest.NewHermes(t, "tallyseal", model, "stand-in", "chat_completions",
		"plugins: {entries: {tallyseal: {settings: {"+settings+"}}}}")
	hermestest.Must(t, os.WriteFile(filepath.Join(hermes.Dir, ".env"), []byte("JOB="+job+"\n"), 0o600))
	hermes.Doctor()

	draft(strings.Replace(right, "100", "99", 1))
	hermes.Expect(0, "done", "chat", "-q", "check the report")
	if requests := model.Requests(); len(requests) != 3 || !strings.Contains(requests[1], "Read the answer") ||
		strings.Count(requests[2], "total_mismatch") <= strings.Count(requests[1], "total_mismatch") {
		t.Errorf("the model did not get the skill and then the issue, in %d requests", len(requests))
	}
	hermes.Expect(2, "amount_format", "tallyseal", "check")
	hermes.Expect(2, "total_mismatch", "tallyseal", "seal", "--job", "paid", "--out", "sealed.csv")

	draft(right)
	hermes.Expect(0, "sealed_to", "tallyseal", "seal", "--job", "paid", "--out", "sealed.csv")
	hermes.Expect(0, `"pass"`, "tallyseal", "check", "--job", "paid", "--report", "sealed.csv")
	if sealed, err := os.ReadFile(filepath.Join(hermes.User, "sealed.csv")); string(sealed) != right {
		t.Errorf("sealed %q, %v", sealed, err)
	}
}
