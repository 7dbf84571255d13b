package outbox

import (
	"crypto/sha256"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"hermes-tools/zambo-receipts/internal/aer1"
	"hermes-tools/zambo-receipts/internal/journal"
	"hermes-tools/zambo-receipts/internal/rawjson"
	"hermes-tools/zambo-receipts/internal/zambo"
)

// This file holds all that we put in a request's arguments, and how it is found again in a record.

const (
	executor       = "hermes-agent" // public, so it is not the caller id
	commitmentTool = "session_log_digest"
)

// operationKey is the same on every try, so that Zambo stores an entry once. Whoever has it can
// fetch the entry, so it comes from the session's secret.
func operationKey(log journal.Header, subject string) string {
	sum := sha256.Sum256([]byte(log.Secret + "\n" + subject))
	return aer1.UUID([16]byte(sum[:]))
}

func journalArgs(key string, tool rawjson.Value, metadata rawjson.Object) zambo.Args {
	metadata["format"] = rawjson.String(journal.Format)
	return zambo.Args{
		"job_id": key, "inputs": zambo.Args{"operation": key}, "tool_name": tool.Text(),
		"executor_identity": executor, "external_executor": executor, "metadata": jsontext.Value(metadata.Value()),
	}
}

// callArgs discloses no more than was allowed when the call was recorded, and no more than is allowed now.
func callArgs(log journal.Header, call journal.Record, allowed journal.Disclosure) zambo.Args {
	payload, private := call.Payload.Object(), call.Private.Object()
	metadata := rawjson.Object{
		"log_id": rawjson.String(log.JobID), "seq": rawjson.Int(call.Seq),
		"entry_digest": rawjson.String(call.Digest), "hermes_tool": payload["tool"],
	}
	for _, name := range []string{"at", "status", "duration_ms", "result_bytes", "result_digest", "arguments_digest"} {
		metadata[name] = payload[name]
	}
	allowed = min(allowed, journal.Disclosure(slices.Index(journal.Disclosures, private["send"].Text())))
	if allowed >= journal.PlainHash {
		metadata["result_sha256"] = private["result"].Get("sha256")
	}
	if allowed >= journal.Full {
		metadata["result"] = private["text"]
	}
	return journalArgs(operationKey(log, call.ID), payload["tool"], metadata)
}

func commitmentArgs(log journal.Header, c Commitment) zambo.Args {
	return journalArgs(operationKey(log, c.Digest), rawjson.String(commitmentTool), rawjson.Object{
		"log_sha256": rawjson.String(c.Digest), "log_id": rawjson.String(c.JobID), "calls": rawjson.Int(c.Calls),
		"entry_count": rawjson.Int(c.Calls + 1), "published_at": rawjson.String(c.At), "signer": rawjson.String(c.Signer),
	})
}

func handoverArgs(p Publication) zambo.Args {
	return zambo.Args{
		"summary": p.Summary, "goal": p.Goal, "recipient": "whoever checks this work",
		"next_steps": "Ask the sender for the receipt file and check it with zambo-receipts verify. " +
			"Its log must have the digest sha256:" + p.Digest,
	}
}

// BoundDigests returns the log digests among a record's hashed journal entries.
func BoundDigests(report *aer1.Report) (digests []string) {
	for _, entry := range report.Journal {
		if digest := entry.Get("metadata", "log_sha256").Text(); digest != "" && entry.Get("tool_name").Text() == commitmentTool {
			digests = append(digests, digest)
		}
	}
	return digests
}

// shownCalls counts the commitment's calls among a record's hashed journal entries.
func shownCalls(report *aer1.Report, c Commitment) int {
	shown := map[float64]bool{}
	for _, entry := range report.Journal {
		metadata := entry.Get("metadata")
		if seq, ok := metadata.Get("seq").Number(); ok && seq <= float64(c.Calls) && metadata.Get("log_id").Text() == c.JobID {
			shown[seq] = true
		}
	}
	return len(shown)
}
