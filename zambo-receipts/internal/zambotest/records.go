package zambotest

import (
	"crypto/rand"
	"encoding/base64"
	"maps"
	"time"

	"hermes-tools/zambo-receipts/internal/aer1"
	"hermes-tools/zambo-receipts/internal/display"
	"hermes-tools/zambo-receipts/internal/rawjson"
)

// Links in replies name a host that does not exist, so that a test notices a client that trusts them.
const linkOrigin = "https://zambo.invalid"

// store is what the server has recorded.
type store struct {
	records    map[string][]byte // records holds what a GET returns, by path.
	public     []string
	operations map[string]operation
	jobs       map[any][]Object // jobs holds the journal outputs by _session_id.
}

type operation struct{ parameters, receiptID string }

func newStore() store {
	return store{records: map[string][]byte{}, operations: map[string]operation{}, jobs: map[any][]Object{}}
}

func newID() string {
	var random [16]byte
	_, _ = rand.Read(random[:])
	return aer1.UUID(random)
}

// parameters leaves out the handle, since a replay works under a new one.
func parameters(call Call) string {
	arguments := maps.Clone(call.Arguments)
	delete(arguments, "_caller_handle")
	return string(encode(arguments))
}

// issue makes a receipt and serves it. It returns the record and its hashed bytes.
func (s *store) issue(tool, class string, output Object) (record Object, payload []byte) {
	context := Object{"name": tool, "scope": "public", "version": "4.1.4"}
	payload = encode(Object{"issuer_claims": Object{"provenance_class": class}, "output": output,
		"receipt_schema_version": "0.4", "tool": context})
	id := newID()
	record = Object{
		"id": id, "created_at": time.Now().UTC().Format(aer1.TimeLayout), "receipt_schema_version": "0.4",
		"tool":             context,
		"provenance_class": class, "canonical_bytes": base64.StdEncoding.EncodeToString(payload),
		"output_hash":         "sha256:" + aer1.Hash(payload),
		"verification_status": "verified", "receipt_profile": "zambo-hosted-receipt/1",
	}
	record["metadata_hash"] = aer1.MetadataHash(rawjson.Value(encode(record)).Object())
	s.records[receiptPath(id)] = encode(Object{"api_version": 2, "id": id, "receipt": record,
		"verification_status": "verified"})
	s.public = append(s.public, string(payload))
	return record, payload
}

func receiptPath(id string) string { return "/api/v2/receipt/" + id + "/verify" }

func withLink(output, record Object) Object {
	output = maps.Clone(output)
	output["receipt_id"], output["receipt_url"] = record["id"], linkOrigin+"/run/"+record["id"].(string)
	return output
}

func (s *store) refuse(call Call, code string) Object {
	output := Object{"executed": false, "receipt_type": "pre_execution_rejection", "requested_tool": call.Tool,
		"error": Object{"code": code, "message": "The call was not run."}}
	record, _ := s.issue(call.Tool, "OBSERVED VIA GATEWAY", output)
	return withLink(output, record)
}

func (s *store) journal(call Call, key string) Object {
	metadata := maps.Clone(call.Metadata())
	for name, value := range metadata {
		if text, ok := value.(string); ok {
			metadata[name] = display.Truncate(text, 500)
		}
	}
	output := Object{"status": "logged", "provenance_class": aer1.LoggedByAgent, "entry": Object{
		"entry_id": newID(), "sequence": 1, "tool_name": call.Name(), "metadata": metadata,
		"executor_identity": call.Arguments["executor_identity"],
		"external_executor": call.Arguments["external_executor"],
	}}
	record, _ := s.issue(call.Tool, aer1.LoggedByAgent, output)
	id := record["id"].(string)
	s.operations[key], s.records[receiptPath(key)] = operation{parameters(call), id}, s.records[receiptPath(id)]
	s.jobs[call.Arguments["_session_id"]] = append(s.jobs[call.Arguments["_session_id"]], output)
	return withLink(output, record)
}

// handover bundles copies of the job's entries under new ids, with a step of Zambo's own.
func (s *store) handover(call Call) Object {
	var rows, children []Object
	var steps []aer1.Step
	add := func(tool, class string, output Object) {
		record, payload := s.issue(tool, class, output)
		step := aer1.Step{ID: record["id"].(string), OutputHash: aer1.Hash(payload)}
		steps, children = append(steps, step), append(children, Object{"id": step.ID, "output_hash": step.OutputHash})
		rows = append(rows, Object{
			"id": step.ID, "tool": tool, "provenance_class": class, "output_hash": record["output_hash"],
			"canonical_bytes": string(payload), "canonical_bytes_base64": record["canonical_bytes"],
		})
	}
	for _, output := range s.jobs[call.Arguments["_session_id"]] {
		add("journal_log", aer1.LoggedByAgent, Object{"output": string(encode(output)), "redacted_projection": true})
	}
	add("prompt_shield", "EXECUTED BY ZAMBO", Object{"recommendation": "safe"})
	id := newID()
	bound := Object{"merkle_version": aer1.SeqOutputLeaves, "merkle_root": aer1.MerkleRoot(aer1.SeqOutputLeaves, steps),
		"steps_digest": aer1.StepsDigest(steps)}
	output, bundle := Object{"handover_id": id, "count": len(steps), "children": children},
		Object{"kind": "zambo_handover", "id": id, "steps": rows}
	maps.Copy(output, bound)
	maps.Copy(bundle, bound)
	closing, _ := s.issue("workflow_close", "EXECUTED BY ZAMBO", output)
	bundle["workflow_receipt"] = closing
	for _, name := range []string{"summary", "goal", "recipient", "next_steps"} {
		bundle[name] = call.Arguments[name]
	}
	s.records["/handover/"+id+".json"] = encode(bundle)
	s.public = append(s.public, string(encode(bundle)))
	own, _ := s.issue(call.Tool, "EXECUTED BY ZAMBO", Object{"status": "created"})
	return withLink(Object{"handover_id": id, "workflow_receipt_url": linkOrigin + "/run/" + closing["id"].(string)},
		own)
}
