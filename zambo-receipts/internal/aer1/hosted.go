package aer1

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"hermes-tools/zambo-receipts/internal/rawjson"
)

// This file checks records in the forms in which Zambo serves them, which differ from those of the draft.

// isHosted recognises a record as Zambo serves it, by members that no core receipt has.
func isHosted(o rawjson.Object) bool {
	return strings.HasPrefix(o["receipt_profile"].Text(), "zambo-hosted-receipt/") ||
		o["canonical_bytes_base64"] != nil || o["server"] != nil && hasProductionShape(o)
}

// hasProductionShape reports whether a record names its time and tool as Zambo's own records do.
func hasProductionShape(o rawjson.Object) bool { return usesTimestamp(o) && usesToolContext(o) }

func usesTimestamp(o rawjson.Object) bool { return o["created_at"] == nil && o["timestamp"] != nil }

func usesToolContext(o rawjson.Object) bool {
	return o["tool"].IsString() && o["tool"].Text() == o["tool_context"].Get("name").Text()
}

func isWithheld(o rawjson.Object) bool { return o["canonical_bytes_withheld_for_privacy"].Is("true") }

func isLegacyProduction(o rawjson.Object) bool {
	return isLegacy(o["receipt_schema_version"]) && hasProductionShape(o)
}

// mapHosted moves a hosted record's members to where the core rules look for them, and notes that it has.
func (r *Report) mapHosted(o rawjson.Object) error {
	var mapped []string
	move := func(from, to string) {
		o[to] = o[from]
		mapped = append(mapped, from+" as "+to)
	}
	if usesTimestamp(o) {
		move("timestamp", "created_at")
	}
	if usesToolContext(o) {
		move("tool_context", "tool")
	}
	if o["canonical_bytes_base64"] != nil {
		if err := checkBothForms(o); err != nil {
			return err
		}
		move("canonical_bytes_base64", "canonical_bytes")
	}
	if mapped != nil {
		r.Note("read in Zambo's own shape, with %s", strings.Join(mapped, ", "))
	}
	if claim := o["verification_status"].Text(); claim != "" && claim != "verified" {
		r.Note("verification_status %.40q is only the issuer's claim, and was ignored", claim)
	}
	return nonEmpty.check(o, "verification_status")
}

// checkBothForms compares the two forms in which Zambo may give the hashed bytes.
func checkBothForms(o rawjson.Object) error {
	plain, encoded := o["canonical_bytes"], o["canonical_bytes_base64"]
	decoded, _, _ := decodeBase64(encoded)
	if plain != nil && plain.Text() != string(decoded) && plain.Text() != encoded.Text() {
		return Differs("canonical_bytes and canonical_bytes_base64 are not the same bytes")
	}
	return nil
}

// readOutput notes what a hosted payload's output is: a refusal, a journal entry or a handover's close.
func (r *Report) readOutput(o rawjson.Object, output rawjson.Value) {
	steps := o["steps"].Array()
	r.Refused = output.Get("executed").Is("false") || o["execution_status"].Text() == "not_executed" ||
		len(steps) > 0 && steps[0].Get("status").Text() == "rejected_before_execution"
	if output.Get("merkle_root") != nil {
		r.HandoverID = output.Get("handover_id").Text()
	}
	r.readJournalEntry(output)
}

// readJournalEntry finds the entry in a journal_log output, which a handover's step wraps as a string.
func (r *Report) readJournalEntry(output rawjson.Value) {
	if wrapped := output.Get("output"); wrapped.IsString() {
		output, _ = rawjson.Parse(wrapped.Bytes()) // Other tools' outputs need not be JSON.
	}
	if entry := output.Get("entry"); entry.IsObject() {
		r.Journal = append(r.Journal, entry)
	}
}

// checkReply checks the answer of /api/v2/receipt/ID/verify.
func (r *Report) checkReply(o rawjson.Object) error {
	record := o["receipt"].Object()
	if err := r.checkReceipt(record, o["api_version"] != nil || isHosted(record)); err != nil {
		return err
	}
	if o["id"] != nil && o["id"].Text() != r.ID {
		return Differs("the reply is for another id than the record in it")
	}
	if status := o["verification_status"]; o["api_version"].Is("2") && status.Text() != "verified" {
		return Differs("the record recomputes, but Zambo itself answers %.40q for it", status.Text())
	}
	return nil
}

// StepsDigest returns the digest that binds a handover's step ids and their order.
func StepsDigest(steps []Step) string {
	ids := make([]string, len(steps))
	for i, step := range steps {
		ids[i] = step.ID
	}
	return Hash([]byte(strings.Join(ids, "\n")))
}

// HandoverKind is the Kind of a handover's report.
const HandoverKind = "Zambo handover"

// checkHandover checks a bundle from /handover/ID.json against the hashed bytes of its closing receipt.
func (r *Report) checkHandover(o rawjson.Object) error {
	r.Kind, r.ID = HandoverKind, o["id"].Text()
	var steps []Step
	for i, value := range o["steps"].Array() {
		step := value.Object()
		payload, err := checkHandoverStep(step)
		if err != nil {
			return inStep(i+1, err)
		}
		r.readJournalEntry(payload.Get("output"))
		steps = append(steps, Step{step["id"].Text(), strings.TrimPrefix(step["output_hash"].Text(), "sha256:")})
	}
	r.Pass("each step's output_hash is the SHA-256 of its bytes")
	if err := r.checkRoot(o["merkle_version"].Text(), steps, o["merkle_root"]); err != nil {
		return err
	}
	if o["steps_digest"].Text() != StepsDigest(steps) {
		return Differs("steps_digest is not the digest of the steps' ids")
	}
	var closing Report
	if err := closing.checkReceipt(o["workflow_receipt"].Object(), true); err != nil {
		return fmt.Errorf("workflow_receipt: %w", err)
	}
	if payload, _ := rawjson.Parse(closing.Payload); !closes(payload.Get("output").Object(), o, steps) {
		return Differs("the closing receipt was made for another handover or for other steps")
	}
	r.ClosingID, r.Payload = closing.ID, closing.Payload
	r.Notes = append(r.Notes, closing.Notes...)
	r.Pass("the closing receipt recomputes, and binds this handover's id, root and steps")
	r.Skip("the summary, goal, recipient and next steps, and each step's status, time and preview: " +
		"Zambo hashes none of them")
	r.Skip(closing.NotChecked...)
	return nil
}

// checkHandoverStep checks a step and returns its payload, which is nil if it is not JSON.
func checkHandoverStep(step rawjson.Object) (rawjson.Value, error) {
	if isWithheld(step) {
		return nil, ErrWithheld
	}
	hashed, err := checkPayload(step["canonical_bytes_base64"], step["output_hash"])
	if err := cmp.Or(nonEmpty.check(step, "id"), err, checkBothForms(step)); err != nil {
		return nil, err
	}
	payload, _ := rawjson.Parse(hashed)
	agrees := func(name string, path ...string) bool {
		inner := payload.Get(path...)
		return inner == nil || inner.Text() == step[name].Text()
	}
	if !agrees("tool", "tool", "name") || !agrees("provenance_class", "issuer_claims", "provenance_class") ||
		step["receipt_schema_version"] != nil && !agrees("receipt_schema_version", "receipt_schema_version") {
		return nil, Differs("the tool, provenance_class or version differs from the one in the payload")
	}
	return payload, nil
}

// closes reports whether a closing receipt's hashed output repeats the handover's unhashed members.
func closes(output, handover rawjson.Object, steps []Step) bool {
	for _, name := range []string{"merkle_root", "merkle_version", "steps_digest"} {
		if output[name].Text() != handover[name].Text() {
			return false
		}
	}
	return output["handover_id"].Text() == handover["id"].Text() && isNumber(output["count"], len(steps)) &&
		slices.EqualFunc(output["children"].Array(), steps, func(child rawjson.Value, step Step) bool {
			return Step{child.Get("id").Text(), child.Get("output_hash").Text()} == step
		})
}
