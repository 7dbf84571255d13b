// Package aer1 makes and checks records in the AER-1 format, and in the forms in which Zambo serves them. It follows
// draft-zambo-aer1-26 as version 1.6.0 of its conformance kit reads it, and section numbers refer to that draft.
// The package touches no file, clock or network.
package aer1

import (
	"errors"
	"fmt"

	"hermes-tools/zambo-receipts/internal/rawjson"
)

// Report is what was learnt while a record was checked. Only the error of the check says whether the record passed.
type Report struct {
	Kind       string   `json:"kind,omitzero"`
	ID         string   `json:"receipt_id,omitzero"`
	Anchor     string   `json:"anchor,omitzero"`  // Anchor is the anchor's verdict, which AER-1 gives separately.
	Refused    bool     `json:"refused,omitzero"` // Refused means that the recorded call was not executed.
	Checked    []string `json:"checked"`
	NotChecked []string `json:"not_checked"`
	Notes      []string `json:"notes"`

	Payload     []byte          `json:"-"` // Payload is the hashed bytes of a receipt, or of a handover's closing one.
	Journal     []rawjson.Value `json:"-"` // Journal holds the Zambo journal entries that are among the hashed bytes.
	HandoverID  string          `json:"-"` // HandoverID names the handover that a closing receipt closes.
	ClosingID   string          `json:"-"` // ClosingID is set once a handover and its closing receipt have passed.
	FinalDigest string          `json:"-"` // FinalDigest is the digest of a timeline's last entry.
}

// Pass lists checks that ran and passed.
func (r *Report) Pass(what ...string) { r.Checked = append(r.Checked, what...) }

// Skip lists checks that did not run.
func (r *Report) Skip(what ...string) { r.NotChecked = append(r.NotChecked, what...) }

// Note adds something that the reader should know.
func (r *Report) Note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

// Failure is the error for a record that does not pass.
type Failure struct {
	Malformed bool // Malformed means that the record has the wrong shape. Otherwise a recomputed value differs.
	Entry     int  // Entry is the entry or step at fault, counted from 1, or 0 for the whole record.
	Reason    string
}

func (f *Failure) Error() string { return f.Reason }

// Malformed returns the failure of a record that has the wrong shape.
func Malformed(format string, args ...any) *Failure {
	return &Failure{Malformed: true, Reason: fmt.Sprintf(format, args...)}
}

// Differs returns the failure of a record in which a recomputed value is not the recorded one.
func Differs(format string, args ...any) *Failure {
	return &Failure{Reason: fmt.Sprintf(format, args...)}
}

// At sets the entry or step at fault, and returns f.
func (f *Failure) At(entry int) *Failure {
	f.Entry = entry
	return f
}

// inStep says in which step, counted from 1, an error was found.
func inStep(step int, err error) error {
	if failure, ok := errors.AsType[*Failure](err); ok {
		failure.Entry = step
	}
	return fmt.Errorf("step %d: %w", step, err)
}

// ErrWithheld means that a record comes without its hashed bytes, so it neither passes nor fails.
var ErrWithheld = errors.New("the issuer withholds this record's hashed bytes, so nothing can be recomputed")

// Check recognises the kind of a document by its members, and checks it. The error wraps a *Failure or ErrWithheld.
func (r *Report) Check(document *Document) error {
	switch o := document.Members; {
	case o["kind"].Text() == "zambo_handover":
		return r.checkHandover(o)
	case o["type"].Text() == workflowType,
		o["workflow_id"] != nil && o["steps"] != nil && o["canonical_bytes"] == nil:
		return r.checkWorkflow(o)
	case o["canonical_bytes"] != nil || o["output_hash"] != nil || o["receipt_schema_version"] != nil:
		return r.checkReceipt(o, isHosted(o))
	case o["timeline"] != nil:
		return r.CheckTimeline(document)
	case o["receipt"].IsObject():
		return r.checkReply(o)
	case o["merkle_root"] != nil:
		r.Kind = "Merkle root"
		return r.checkSteps(o)
	case o["final_entry_digest"] != nil || o["commitment"] != nil:
		return Malformed(`a commitment can only be checked with its timeline: ` +
			`put both in one object, under "timeline" and "commitment"`)
	}
	return Malformed("it is not a receipt, timeline, commitment, workflow receipt, Zambo reply or handover")
}
