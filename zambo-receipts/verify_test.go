package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"hermes-tools/shared/hermestest"
	"hermes-tools/zambo-receipts/internal/zambotest"
)

func TestVectors(t *testing.T) {
	t.Parallel()
	u, folder := newUser(t), hermestest.SharedData(t, "aer1/vectors")
	vector := func(name string) string { return filepath.Join(folder, name) }
	rows := strings.Split(strings.TrimSpace(read(t, vector("expected.tsv"))), "\n")[1:]
	for _, row := range rows {
		columns := strings.Split(row, "\t")
		status := map[bool]int{true: 0, false: 2}[columns[2] == "valid"]
		u.expect(status, object{"verified": status == 0}, "verify", vector(columns[0]))
	}
	u.expect(0, object{"verdict": "verified", "anchor": "rejected: unresolvable record"},
		"verify", vector("anchored/anchored-unresolvable-anchor.json"))
	contains(t, u.run(0, "", "verify", vector("valid/legacy-real-2.json")), "the intact receipt of a refused call")
	u.expect(2, object{"verdict": "verification failed"},
		"verify", vector("valid/real-04.json"), "--key", u.run(0, "", "key"))
	merkle := read(t, vector("merkle/xversion-receipt-id-v0-evaluated-as-seq-output-v1.json"))
	relabelled := strings.Replace(merkle, `: "receipt-id-v0"`, `: "seq-output-v1"`, 1)
	contains(t, u.run(2, relabelled, "verify", "-"), "no output_hash")
	if len(rows) < 40 || len(u.zambo.Requests()) > 0 {
		t.Errorf("%d rows, and the requests %v", len(rows), u.zambo.Requests())
	}
}

func TestNotFoundIsNotUnreachable(t *testing.T) {
	t.Parallel()
	const id = "2e9ebf1f-5743-48de-a34b-5b3584c4c102"
	u := newUser(t)
	absent := u.expect(1, object{"verdict": "absent", "record_found": false, "receipt_id": id}, "verify", id)
	contains(t, absent["error"].(string), "not found")
	u.zambo.Set(zambotest.Behaviour{NoRecords: true})
	unreachable := u.expect(1, object{"verdict": "not checked", "receipt_id": id}, "verify", id)
	contains(t, unreachable["error"].(string), "unreachable")
}

func TestAnyOfSeveralKeysMaySign(t *testing.T) {
	t.Parallel()
	const sample = "testdata/v1/receipt.html"
	u := newUser(t)
	current := u.run(0, "", "key")
	earlier := u.expect(0, object{"revealed": []any{}}, "verify", sample)["signer"].(string)
	u.run(2, "", "verify", sample, "--key", current)
	u.run(0, "", "verify", sample, "--key", earlier, "--key", current)
	u.run(1, "", "verify", sample, "--key", earlier, "--key", "")
}

func TestOversizedFileIsRefusedUnread(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "sparse.json")
	hermestest.Must(t, os.WriteFile(path, nil, 0o600))
	hermestest.Must(t, os.Truncate(path, 1<<30+1))
	contains(t, newUser(t).expect(1, object{"verdict": "not checked"}, "verify", path)["error"].(string), "1024 MiB")
}

// endless is a stream that never ends.
type endless struct{}

func (endless) Read(buffer []byte) (int, error) { return len(buffer), nil }

func TestEndlessInputIsRefused(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	verify := u.home.Command(u.binary, "verify", "-")
	verify.Stdin = endless{}
	output, _ := verify.CombinedOutput()
	if contains(t, string(output), "larger than 256 MiB"); verify.ProcessState.ExitCode() != 1 {
		t.Errorf("the exit status is %d", verify.ProcessState.ExitCode())
	}
}
