package cli

import (
	"errors"
	"strconv"
	"strings"

	"hermes-tools/zambo-receipts/internal/aer1"
	"hermes-tools/zambo-receipts/internal/outbox"
	"hermes-tools/zambo-receipts/internal/receipt"
	"hermes-tools/zambo-receipts/internal/redact"
	"hermes-tools/zambo-receipts/internal/zambo"
)

// verdict is the result of verify.
type verdict struct {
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
	Excerpt string `json:"payload,omitzero"`
	Note    string `json:"note"`
	Error   string `json:"error,omitzero"`

	headline string
}

const excerptLength = 2000

func (v *verdict) lookedUp(server zambo.Server, id string, report *aer1.Report, finding error) {
	v.Link = server.Link(id)
	if report.Kind == aer1.HandoverKind {
		v.Link = server.Origin() + "/handover/" + id
	}
	switch {
	case errors.Is(finding, zambo.ErrUnreachable):
		return // nobody knows whether there is a record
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
func (v *verdict) conclude(checked *receipt.Verified, finding error) {
	if v.Report = checked.Report; v.ID != "" && v.IDVerdict == "" {
		v.IDVerdict = "unverified"
	}
	if finding != nil {
		v.fail(finding)
		return
	}
	v.Verdict, v.Verified, v.Closing, v.Digest = "verified", true, checked.Closing, checked.Digest
	v.Binds, v.Excerpt = outbox.BoundDigests(&checked.Report), redact.Cut(string(checked.Payload), excerptLength)
	if checked.Report.Closing != "" && v.Binds == nil {
		v.Report.Note("no session log's digest is in this record's hashed bytes")
	}
	if v.headline = "verified: " + v.Kind; v.Refused {
		v.headline = "verified: the intact receipt of a refused call, which was not executed"
	}
	v.Note = strings.Join(append([]string{v.headline}, v.Notes...), "; ") + ". " + receipt.Caveat
}

func (v *verdict) fail(finding error) {
	v.Reason, v.NotChecked = finding.Error(), []string{"all that is not listed as checked"}
	var failure *aer1.Failure
	switch {
	case errors.Is(finding, zambo.ErrNotFound):
		v.Verdict, v.Error, v.headline = "absent", v.Reason, v.Reason
	case !errors.As(finding, &failure):
		v.Verdict, v.Error, v.headline = "not checked", v.Reason, v.Reason
	case failure.Malformed:
		v.Verdict, v.Entry, v.headline = "rejected: "+v.Reason, failure.Entry, "rejected as malformed: "+v.Reason
	default:
		v.Verdict, v.Entry, v.headline = "verification failed", failure.Entry, "verification failed: "+v.Reason
	}
	v.Note = v.headline
}

func (v *verdict) render(t *text) {
	if v.Error != "" {
		return
	}
	t.line("%s", v.headline)
	if !v.Verified {
		t.field("note", v.Notes...)
		return
	}
	t.field("id", v.ID)
	t.field("link", v.Link)
	if c := v.Closing; c != nil {
		t.field("calls", strconv.Itoa(c.Calls))
		t.field("summary", c.Summary)
		t.field("goal", c.Goal)
		t.field("issued", c.At)
		var files []string
		for _, file := range c.Attachments {
			files = append(files, file.SHA256+"  "+redact.Visible(file.Name, ""))
		}
		t.field("attached", files...)
		t.field("signer", c.Signer)
	}
	t.field("log_sha256", append(v.Binds, v.Digest)...)
	t.field("payload", v.Excerpt)
	t.field("checked", v.Checked...)
	t.field("not checked", v.NotChecked...)
	t.field("note", v.Notes...)
	t.caveat()
}
