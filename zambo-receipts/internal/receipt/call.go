package receipt

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"hermes-tools/zambo-receipts/internal/aer1"
	"hermes-tools/zambo-receipts/internal/rawjson"
)

// These say who made a call.
const (
	ByAgent    = "agent"
	BySubagent = "subagent"
	ByReview   = "review" // ByReview is Hermes's background review, which is not part of the client's work.
)

// These are the statuses that are not failures. Any other word that Hermes reports counts as one.
const (
	StatusOK         = "ok"
	StatusUnfinished = "unfinished" // StatusUnfinished is a call that began, and whose end was never reported.
	StatusUnknown    = "unknown"    // StatusUnknown is a call whose outcome Hermes does not report.
)

// IsStatus reports whether text can be a status. A status is public, so it must be a word and not a tool's message.
func IsStatus(text string) bool {
	return text != "" && len(text) <= 20 && strings.Trim(text, "abcdefghijklmnopqrstuvwxyz_") == ""
}

// Call is what a receipt says of one tool call.
type Call struct {
	Seq         int       `json:"-"`
	ID          string    `json:"-"`
	Tool        string    `json:"tool"`
	At          time.Time `json:"at"`
	Status      string    `json:"status"`
	By          string    `json:"by,omitzero"` // By is empty in calls that release 0.1.0 recorded.
	DurationMS  *int64    `json:"duration_ms"`
	ResultBytes int64     `json:"result_bytes"`
	// The digests are salted. A call has none of its result if no result was reported, and none of its arguments if the
	// Python plugin recorded it.
	ResultDigest    string `json:"result_digest,omitzero"`
	ArgumentsDigest string `json:"arguments_digest,omitzero"`
}

// Calls yields a session's calls in order. It must be possible to range over it more than once.
type Calls = iter.Seq2[Call, error]

// Digest returns the digest of the call's entry in the chain, where prev is that of the entry before.
func (c Call) Digest(jobID, signer, prev string) string {
	return c.entry(jobID, signer, prev).Digest()
}

func (c Call) entry(jobID, signer, prev string) *aer1.Entry {
	return aer1.NewEntry(c.Seq, c.ID, jobID, c.Tool, prev, c.appendPayload(make([]byte, 0, 512), signer))
}

// appendPayload appends the call's hashed bytes. They are canonical JSON, so the members are in sorted order.
// It runs for every call that is signed or verified, which is why it uses no encoder.
func (c Call) appendPayload(b []byte, signer string) []byte {
	b = appendStringOrNull(append(b, `{"arguments_digest":`...), c.ArgumentsDigest)
	b = append(c.At.UTC().AppendFormat(append(b, `,"at":"`...), aer1.TimeLayout), '"')
	if c.By != "" {
		b = rawjson.AppendString(append(b, `,"by":`...), c.By)
	}
	b = append(b, `,"duration_ms":`...)
	if c.DurationMS != nil {
		b = strconv.AppendInt(b, *c.DurationMS, 10)
	} else {
		b = append(b, "null"...)
	}
	b = strconv.AppendInt(append(b, `,"format":"`+Format+`","result_bytes":`...), c.ResultBytes, 10)
	b = appendStringOrNull(append(b, `,"result_digest":`...), c.ResultDigest)
	b = rawjson.AppendString(append(b, `,"signer":`...), signer)
	b = rawjson.AppendString(append(b, `,"status":`...), c.Status)
	b = rawjson.AppendString(append(b, `,"tool":`...), c.Tool)
	return append(b, '}')
}

func appendStringOrNull(b []byte, text string) []byte {
	if text == "" {
		return append(b, "null"...)
	}
	return rawjson.AppendString(b, text)
}

// ParseCall reads a call's hashed bytes, and refuses any that we would not have written. Seq and ID are not in them.
// Only one spelling is allowed, so it cuts out each value where appendPayload puts it, and then writes the payload
// again to see that it was right. A JSON decoder would make verifying a receipt a quarter slower.
func ParseCall(payload []byte) (c Call, signer string, err error) {
	rest := payload
	cut := func(before string) (value []byte) {
		after, found := bytes.CutPrefix(rest, []byte(before))
		if end := bytes.IndexByte(after, ','); found && end >= 0 {
			value, rest = after[:end], after[end:]
		}
		return value
	}
	text := func(before string) string { return rawjson.Value(cut(before)).Text() }
	c.ArgumentsDigest = text(`{"arguments_digest":`)
	c.At, _ = time.Parse(time.RFC3339, text(`,"at":`))
	c.By = text(`,"by":`)
	if ms, err := strconv.ParseInt(string(cut(`,"duration_ms":`)), 10, 64); err == nil {
		c.DurationMS = &ms
	}
	cut(`,"format":`)
	c.ResultBytes, _ = strconv.ParseInt(string(cut(`,"result_bytes":`)), 10, 64)
	c.ResultDigest, signer, c.Status = text(`,"result_digest":`), text(`,"signer":`), text(`,"status":`)
	// The tool comes last, and is the only value that may hold a comma.
	c.Tool = rawjson.Value(bytes.TrimSuffix(bytes.TrimPrefix(rest, []byte(`,"tool":`)), []byte("}"))).Text()
	if !bytes.Equal(c.appendPayload(make([]byte, 0, 512), signer), payload) {
		return c, "", explainDecodeError(json.Unmarshal(payload, new(Call)))
	}
	return c, signer, c.validate()
}

var errNotCanonical = errors.New("its payload is not the canonical JSON of exactly the members that " + Format + " has")

// explainDecodeError names the member that could not be decoded, if there is one.
func explainDecodeError(err error) error {
	if wrong, ok := errors.AsType[*json.SemanticError](err); ok && wrong.JSONPointer != "" {
		return fmt.Errorf("its member %.40q has a value of the wrong kind", wrong.JSONPointer.LastToken())
	}
	return errNotCanonical
}

func (c Call) validate() error {
	mayLackResult := c.Status == StatusUnfinished || c.Status == StatusUnknown
	switch {
	case c.Tool == "":
		return errors.New("it names no tool")
	case !IsStatus(c.Status):
		return errors.New("its status is not a lower-case word")
	case c.By != "" && c.By != ByAgent && c.By != BySubagent && c.By != ByReview:
		return errors.New("it is not by the agent, a subagent or a review")
	case c.ResultBytes < 0 || c.DurationMS != nil && *c.DurationMS < 0:
		return errors.New("its duration_ms or result_bytes is negative")
	case !aer1.IsHash(c.ResultDigest) && (c.ResultDigest != "" || c.ResultBytes != 0 || !mayLackResult):
		return errors.New("its result_digest is not a digest")
	case !aer1.IsHash(c.ArgumentsDigest) && c.ArgumentsDigest != "":
		return errors.New("its arguments_digest is not a digest")
	}
	return nil
}

// ArgumentsText returns the bytes that are hashed of a call's arguments.
func ArgumentsText(arguments []byte) []byte { return rawjson.Value(arguments).Canonical() }

// ResultText returns the bytes that are hashed of a call's result.
func ResultText(result rawjson.Value) []byte {
	if result.IsString() {
		return result.Bytes()
	}
	return result.Dumps()
}

// SaltedDigest returns the public digest of a text. Its plain SHA-256 stays private, since anyone could test guesses
// against that.
func SaltedDigest(salt, plain []byte) string {
	sum := sha256.Sum256(slices.Concat(salt, plain))
	return hex.EncodeToString(sum[:])
}
