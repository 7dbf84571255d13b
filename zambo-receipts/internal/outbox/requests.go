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

// This file holds all that we put in a request's arguments, and finds it again in a public record.

const (
	executor       = "hermes-agent" // Zambo publishes the executor, so it must not be the caller id.
	commitmentTool = "session_log_digest"
)

// job is a session as Zambo knows it.
type job struct {
	publicID string
	// privateID groups the session's entries for its page. Whoever knows it can add entries, so it is not kept in the
	// database, which goes into a profile's export.
	privateID string
}

func newJob(session store.Session, secret string) job {
	derived := "hermes-" + aer1.Hash([]byte(secret + "\n" + session.JobID))[:32]
	return job{publicID: session.JobID, privateID: cmp.Or(session.ZamboID, derived)}
}

// operationKey is the same on every try to send an entry, so that Zambo stores the entry once. Whoever has the key can
// fetch the entry, so it is derived from the private id.
func (j job) operationKey(subject string) string {
	sum := sha256.Sum256([]byte(j.privateID + "\n" + subject))
	return aer1.UUID([16]byte(sum[:]))
}

func (j job) journalArgs(subject, tool string, metadata zambo.Args) zambo.Args {
	key := j.operationKey(subject)
	metadata["format"], metadata["log_id"] = receipt.Format, j.publicID
	return zambo.Args{
		"job_id": key, "inputs": zambo.Args{"operation": key}, "tool_name": tool,
		"executor_identity": executor, "external_executor": executor, "metadata": metadata,
	}
}

// callArgs discloses no more than was allowed when the call was recorded, and no more than is allowed now.
func (j job) callArgs(call store.Call, allowed store.Disclosure) zambo.Args {
	metadata := zambo.Args{
		"seq": call.Seq, "entry_digest": call.EntryDigest, "hermes_tool": call.Tool,
		"at": call.At.Format(aer1.TimeLayout), "status": call.Status, "duration_ms": call.DurationMS,
		"result_bytes": call.ResultBytes, "result_digest": call.ResultDigest, "arguments_digest": call.ArgumentsDigest,
		"by": call.By,
	}
	allowed = min(allowed, call.Send)
	if allowed >= store.SendPlainHash {
		metadata["result_sha256"] = hex.EncodeToString(call.Result.SHA256())
	}
	if allowed >= store.SendFull {
		metadata["result"] = call.Text
	}
	maps.DeleteFunc(metadata, func(_ string, value any) bool { return value == "" })
	return j.journalArgs(call.ID, call.Tool, metadata)
}

func (j job) commitmentArgs(seal receipt.Seal) zambo.Args {
	return j.journalArgs(seal.Digest, commitmentTool, zambo.Args{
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

// CommittedDigests returns the receipts' digests that are among a record's hashed journal entries.
func CommittedDigests(report *aer1.Report) (digests []string) {
	for _, entry := range report.Journal {
		digest := entry.Get("metadata", "log_sha256").Text()
		if digest != "" && entry.Get("tool_name").Text() == commitmentTool {
			digests = append(digests, digest)
		}
	}
	return digests
}

// countShownCalls counts the receipt's calls among a record's hashed journal entries.
func countShownCalls(report *aer1.Report, seal receipt.Seal) int {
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
