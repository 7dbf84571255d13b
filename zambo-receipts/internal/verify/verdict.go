package verify

import (
	"errors"
	"strings"

	"hermes-tools/zambo-receipts/internal/aer1"
	"hermes-tools/zambo-receipts/internal/display"
	"hermes-tools/zambo-receipts/internal/outbox"
	"hermes-tools/zambo-receipts/internal/receipt"
	"hermes-tools/zambo-receipts/internal/zambo"
)

// Verdict is the result of a check, with the outcome in the words that AER-1 gives to it.
type Verdict struct {
	Verdict  string `json:"verdict"`
	Verified bool   `json:"verified"`
	Headline string `json:"-"` // Headline is the verdict as one line for a person.
	Reason   string `json:"reason,omitzero"`
	Entry    int    `json:"entry,omitzero"`
	receipt.Result
	IDVerdict string `json:"id_verdict,omitzero"`
	Found     *bool  `json:"record_found,omitzero"`
	Link      string `json:"url,omitzero"`

	// What a record says of itself is given only if it has passed.
	*receipt.Closing
	Digest  string   `json:"log_sha256,omitzero"`
	Binds   []string `json:"binds_log_sha256,omitzero"`
	Excerpt string   `json:"payload,omitzero"`

	Sentence string `json:"note"`           // Sentence is the headline, the notes and the caveat together.
	Error    string `json:"error,omitzero"` // Error is set if there was no record to judge.
}

const excerptLength = 2000

func (v *Verdict) pass() {
	v.Verdict, v.Verified, v.Headline = "verified", true, "verified: "+v.Kind
	if v.Refused {
		v.Headline = "verified: the intact receipt of a refused call, which was not executed"
	}
	v.Digest, v.Binds = v.FinalDigest, outbox.CommittedDigests(&v.Report)
	v.Excerpt = display.Truncate(string(v.Payload), excerptLength)
	if v.Seal != nil {
		v.Closing = &v.Seal.Closing
	}
	for i := range v.Revealed { // The salts have done their job, and would only be noise.
		v.Revealed[i].ArgumentsSalt, v.Revealed[i].ResultSalt = "", ""
	}
	if v.ClosingID != "" && v.Binds == nil {
		v.Note("no session log's digest is in this record's hashed bytes")
	}
	v.Sentence = strings.Join(append([]string{v.Headline}, v.Notes...), "; ") + ". " + receipt.Caveat
}

func (v *Verdict) fail(err error) {
	v.Reason, v.NotChecked, v.Revealed = err.Error(), []string{"all that is not listed as checked"}, nil
	switch failure, isFailure := errors.AsType[*aer1.Failure](err); {
	case errors.Is(err, zambo.ErrNotFound):
		v.Verdict, v.Error, v.Headline = "absent", v.Reason, v.Reason
	case !isFailure:
		v.Verdict, v.Error, v.Headline = "not checked", v.Reason, v.Reason
	case failure.Malformed:
		v.Verdict, v.Entry, v.Headline = "rejected: "+v.Reason, failure.Entry, "rejected as malformed: "+v.Reason
	default:
		v.Verdict, v.Entry, v.Headline = "verification failed", failure.Entry, "verification failed: "+v.Reason
	}
	v.Sentence = v.Headline
}
