// Package aer1 makes and checks records in the AER-1 format (draft-zambo-aer1-26, as its
// conformance kit 1.6.0 reads it) and the forms in which Zambo serves them. It touches no file,
// clock or network.
package aer1

import (
	"errors"
	"fmt"

	"hermes-tools/zambo-receipts/internal/rawjson"
)

// Report is what a check found out on its way. Whether it passed is the error beside it.
type Report struct {
	Kind       string   `json:"kind,omitzero"`
	ID         string   `json:"receipt_id,omitzero"`
	Anchor     string   `json:"anchor,omitzero"`  // The anchor has an outcome of its own.
	Refused    bool     `json:"refused,omitzero"` // The record is of a call that was not executed.
	Checked    []string `json:"checked"`
	NotChecked []string `json:"not_checked"`
	Notes      []string `json:"notes"`

	Payload  []byte          `json:"-"` // These are the hashed bytes of a receipt, or of a handover's closing one.
	Journal  []rawjson.Value `json:"-"` // These are the Zambo journal entries among the hashed bytes.
	Handover string          `json:"-"` // This is the handover that a closing receipt names.
	Closing  string          `json:"-"` // This is the closing receipt that a handover holds.
	Digest   string          `json:"-"` // This is the digest of a timeline's last entry.
}

// Pass lists checks that ran and passed.
func (r *Report) Pass(what ...string) { r.Checked = append(r.Checked, what...) }

// Skip lists checks that did not run.
func (r *Report) Skip(what ...string) { r.NotChecked = append(r.NotChecked, what...) }

// Note adds something that the reader should know.
func (r *Report) Note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

// Failure is a record that does not pass.
type Failure struct {
	Malformed bool // Its shape is wrong, as opposed to a recomputed value that differs.
	Entry     int  // This is the entry or step at fault, counted from 1, or 0 for the whole record.
	Reason    string
}

func (f *Failure) Error() string { return f.Reason }

// Malformed reports a record of the wrong shape.
func Malformed(format string, args ...any) *Failure {
	return &Failure{Malformed: true, Reason: fmt.Sprintf(format, args...)}
}

// Differs reports a recomputed value that is not the recorded one.
func Differs(format string, args ...any) *Failure {
	return &Failure{Reason: fmt.Sprintf(format, args...)}
}

// At places the failure at an entry or step.
func (f *Failure) At(entry int) *Failure {
	f.Entry = entry
	return f
}

// ErrWithheld means that there is nothing to recompute.
var ErrWithheld = errors.New("the issuer withholds this record's hashed bytes, so nothing can be recomputed")

// Check recognises a document by its members and checks it. The error is a *Failure or ErrWithheld.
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
