package aer1

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"hermes-tools/zambo-receipts/internal/rawjson"
)

const workflowType = "verifiable-workflow-receipt"

// These are the values of merkle_version, which says how a step becomes a leaf. The first is the draft's, and the
// second is the one that Zambo uses.
const (
	ReceiptIDLeaves = "receipt-id-v0"
	SeqOutputLeaves = "seq-output-v1"
)

// Step is what a Merkle leaf can be made from.
type Step struct{ ID, OutputHash string }

// MerkleRoot returns the root of at least one step. As section 8.1 says, an odd last node is paired with itself.
func MerkleRoot(version string, steps []Step) string {
	level := make([][sha256.Size]byte, len(steps))
	for i, step := range steps {
		leaf := step.ID
		if version == SeqOutputLeaves {
			leaf = fmt.Sprintf("%d:%s", i+1, step.OutputHash)
		}
		level[i] = sha256.Sum256([]byte(leaf))
	}
	for len(level) > 1 {
		var parents [][sha256.Size]byte
		for pair := range slices.Chunk(level, 2) {
			left, right := pair[0], pair[len(pair)-1]
			parents = append(parents, sha256.Sum256(slices.Concat(left[:], right[:])))
		}
		level = parents
	}
	return hex.EncodeToString(level[0][:])
}

// checkRoot recomputes a Merkle root. It refuses a repeated id, because repeating the last step can leave a root
// unchanged.
func (r *Report) checkRoot(version string, steps []Step, root rawjson.Value) error {
	if version != ReceiptIDLeaves && version != SeqOutputLeaves {
		return Malformed("merkle_version %.40q is unknown", version)
	}
	if len(steps) == 0 || len(steps) > maxEntries {
		return Malformed("steps is not an array of 1 to %d steps", maxEntries)
	}
	seen := make(map[string]bool, len(steps))
	for i, step := range steps {
		switch {
		case version == SeqOutputLeaves && !IsHash(step.OutputHash):
			return Malformed("step %d has no output_hash to make its leaf from", i+1).At(i + 1)
		case version == ReceiptIDLeaves && step.ID == "":
			return Malformed("step %d has no receipt_id to make its leaf from", i+1).At(i + 1)
		case step.ID != "" && seen[step.ID]:
			return Malformed("step %d repeats a receipt id", i+1).At(i + 1)
		}
		seen[step.ID] = true
	}
	if root.Text() != MerkleRoot(version, steps) {
		return Differs("merkle_root is not the %s root of the steps", version)
	}
	r.Pass("merkle_root is the " + version + " root of the steps")
	if version == ReceiptIDLeaves {
		r.Note("a %s root covers the steps' ids and order, not their content", version)
	}
	return nil
}

// checkSteps checks the Merkle root of steps that only point to their receipts.
func (r *Report) checkSteps(o rawjson.Object) error {
	version := ReceiptIDLeaves
	if o["merkle_version"] != nil {
		version = o["merkle_version"].Text()
	}
	var steps []Step
	for i, value := range o["steps"].Array() {
		step := value.Object()
		if !isNumber(step["seq"], i+1) {
			return Differs("step %d does not have seq %d: a step was dropped, added or moved here", i+1, i+1).At(i + 1)
		}
		hash := step["output_hash"]
		if hash == nil {
			hash = step["receipt_hash"]
		}
		steps = append(steps, Step{step["receipt_id"].Text(), strings.TrimPrefix(hash.Text(), "sha256:")})
	}
	if err := r.checkRoot(version, steps, o["merkle_root"]); err != nil {
		return err
	}
	r.Skip("the steps' own receipts, which are not in this file", noSignature)
	return nil
}

// checkWorkflow applies the rules of section 8.
func (r *Report) checkWorkflow(o rawjson.Object) error {
	r.Kind, r.ID = "AER-1 workflow receipt", o["receipt_id"].Text()
	isWorkflow := rule{func(text string) bool { return text == workflowType }, workflowType}
	err := cmp.Or(isWorkflow.check(o, "type"), nonEmpty.check(o, "version", "session_id", "goal", "status"),
		uuid.check(o, "workflow_id", "receipt_id"), bareHash.check(o, "output_hash", "merkle_root"),
		webLink.check(o, "verify_url"))
	if err != nil {
		return err
	}
	for i, value := range o["steps"].Array() {
		step := value.Object()
		err := cmp.Or(nonEmpty.check(step, "tool", "receipt_id", "status"), bareHash.check(step, "receipt_hash"),
			timestamp.check(step, "started_at", "ended_at"))
		if err != nil {
			return inStep(i+1, err)
		}
	}
	r.Skip("output_hash, the goal and the status: the format does not say what binds them")
	return r.checkSteps(o)
}
