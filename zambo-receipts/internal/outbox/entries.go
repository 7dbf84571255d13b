package outbox

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"maps"

	"hermes-tools/zambo-receipts/internal/aer1"
	"hermes-tools/zambo-receipts/internal/receipt"
	"hermes-tools/zambo-receipts/internal/store"
	"hermes-tools/zambo-receipts/internal/zambo"
)

// This file holds all that we put in a request's arguments, and how it is found again in a record.

const (
	executor       = "hermes-agent" // This is public, so it is not the caller id.
	commitmentTool = "session_log_digest"
)

// operationKey is the same on every try, so that Zambo stores an entry once. Whoever has it can
// fetch the entry, so it comes from the session's secret.
func operationKey(session store.Session, subject string) string {
	sum := sha256.Sum256([]byte(session.Secret + "\n" + subject))
	return aer1.UUID([16]byte(sum[:]))
}

func journalArgs(session store.Session, subject, tool string, metadata zambo.Args) zambo.Args {
	key := operationKey(session, subject)
	metadata["format"], metadata["log_id"] = receipt.Format, session.JobID
	return zambo.Args{
		"job_id": key, "inputs": zambo.Args{"operation": key}, "tool_name": tool,
		"executor_identity": executor, "external_executor": executor, "metadata": metadata,
	}
}

// callArgs discloses no more than was allowed when the call was recorded, and no more than is allowed now.
func callArgs(session store.Session, call store.Call, allowed store.Disclosure) zambo.Args {
	metadata := zambo.Args{
		"seq": call.Seq, "entry_digest": call.EntryDigest, "hermes_tool": call.Tool,
		"at": call.At.Format(aer1.TimeLayout), "status": call.Status, "duration_ms": call.DurationMS,
		"result_bytes": call.ResultBytes, "result_digest": call.ResultDigest, "arguments_digest": call.ArgumentsDigest,
		"by": call.By,
	}
	if allowed = min(allowed, call.Send); allowed >= store.PlainHash {
		metadata["result_sha256"] = hex.EncodeToString(call.Result.SHA256())
	}
	if allowed >= store.Full {
		metadata["result"] = call.Text
	}
	maps.DeleteFunc(metadata, func(_ string, value any) bool { return value == "" })
	return journalArgs(session, call.ID, call.Tool, metadata)
}

func commitmentArgs(session store.Session, seal receipt.Seal) zambo.Args {
	return journalArgs(session, seal.Digest, commitmentTool, zambo.Args{
		"log_sha256": seal.Digest, "calls": seal.Calls, "entry_count": seal.Calls + 1,
		"published_at": seal.At, "signer": seal.Signer,
	})
}

func handoverArgs(r *store.Receipt) zambo.Args {
	return zambo.Args{
		"summary": r.Summary, "goal": cmp.Or(r.Goal, receipt.FillerGoal), "recipient": "whoever checks this work",
		"next_steps": "Ask the sender for the receipt file and check it with zambo-receipts verify. " +
			"Its log must have the digest sha256:" + r.Seal.Digest,
	}
}

// BoundDigests returns the log digests among a record's hashed journal entries.
func BoundDigests(report *aer1.Report) (digests []string) {
	for _, entry := range report.Journal {
		digest := entry.Get("metadata", "log_sha256").Text()
		if digest != "" && entry.Get("tool_name").Text() == commitmentTool {
			digests = append(digests, digest)
		}
	}
	return digests
}

// shownCalls counts the receipt's calls among a record's hashed journal entries.
func shownCalls(report *aer1.Report, seal receipt.Seal) int {
	shown := map[float64]bool{}
	for _, entry := range report.Journal {
		metadata := entry.Get("metadata")
		seq, ok := metadata.Get("seq").Number()
		if ok && seq <= float64(seal.Calls) && metadata.Get("log_id").Text() == seal.JobID {
			shown[seq] = true
		}
	}
	return len(shown)
}
