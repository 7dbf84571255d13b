package verify

import (
	"errors"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"hermes-tools/zambo-receipts/internal/aer1"
	"hermes-tools/zambo-receipts/internal/outbox"
	"hermes-tools/zambo-receipts/internal/receipt"
	"hermes-tools/zambo-receipts/internal/redact"
	"hermes-tools/zambo-receipts/internal/zambo"
)

// Verdict is what was found of a record.
type Verdict struct {
	Verdict  string `json:"verdict"`
	Verified bool   `json:"verified"`
	Reason   string `json:"reason,omitzero"`
	Entry    int    `json:"entry,omitzero"`
	aer1.Report
	IDVerdict string   `json:"id_verdict,omitzero"`
	Found     *bool    `json:"record_found,omitzero"`
	Link      string   `json:"url,omitzero"`
	Digest    string   `json:"log_sha256,omitzero"`
	Binds     []string `json:"binds_log_sha256,omitzero"`
	*receipt.Closing
	Revealed []revealedCall `json:"revealed,omitzero"`
	Excerpt  string         `json:"payload,omitzero"`
	Note     string         `json:"note"`
	Error    string         `json:"error,omitzero"`

	Headline string           `json:"-"`
	Details  []receipt.Detail `json:"-"`
}

type revealedCall struct {
	Seq       int            `json:"seq"`
	Arguments jsontext.Value `json:"arguments"`
	Result    *string        `json:"result"`
}

const excerptLength = 2000

func (v *Verdict) lookedUp(server zambo.Server, id string, report *aer1.Report, finding error) {
	v.Link = server.Link(id)
	if report.Kind == aer1.HandoverKind {
		v.Link = server.Origin() + "/handover/" + id
	}
	switch {
	case errors.Is(finding, zambo.ErrUnreachable):
		return // Nobody knows whether there is a record.
	case report.ID == id:
		v.IDVerdict = "matched"
	case report.ID == "":
		v.IDVerdict = "absent"
	default:
		v.IDVerdict = "mismatched"
	}
	v.Found = new(report.ID == id)
}

// conclude puts a finding in AER-1's words. What a failed record says of itself is not shown.
func (v *Verdict) conclude(checked *receipt.Verified, finding error) {
	if v.Report = checked.Report; v.ID != "" && v.IDVerdict == "" {
		v.IDVerdict = "unverified"
	}
	if finding != nil {
		v.fail(finding)
		return
	}
	v.Verdict, v.Verified, v.Digest = "verified", true, checked.Digest
	if checked.Seal != nil {
		v.Closing, v.Revealed, v.Details = &checked.Seal.Closing, []revealedCall{}, checked.Details
	}
	for _, r := range checked.Revealed {
		v.Revealed = append(v.Revealed, revealedCall{r.Seq, r.Arguments, r.Result})
	}
	v.Binds, v.Excerpt = outbox.BoundDigests(&checked.Report), redact.Cut(string(checked.Payload), excerptLength)
	if checked.Closing != "" && v.Binds == nil {
		v.Report.Note("no session log's digest is in this record's hashed bytes")
	}
	if v.Headline = "verified: " + v.Kind; v.Refused {
		v.Headline = "verified: the intact receipt of a refused call, which was not executed"
	}
	v.Note = strings.Join(append([]string{v.Headline}, v.Notes...), "; ") + ". " + receipt.Caveat
}

func (v *Verdict) fail(finding error) {
	v.Reason, v.NotChecked = finding.Error(), []string{"all that is not listed as checked"}
	var failure *aer1.Failure
	switch {
	case errors.Is(finding, zambo.ErrNotFound):
		v.Verdict, v.Error, v.Headline = "absent", v.Reason, v.Reason
	case !errors.As(finding, &failure):
		v.Verdict, v.Error, v.Headline = "not checked", v.Reason, v.Reason
	case failure.Malformed:
		v.Verdict, v.Entry, v.Headline = "rejected: "+v.Reason, failure.Entry, "rejected as malformed: "+v.Reason
	default:
		v.Verdict, v.Entry, v.Headline = "verification failed", failure.Entry, "verification failed: "+v.Reason
	}
	v.Note = v.Headline
}
