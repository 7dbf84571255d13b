package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"hermes-tools/zambo-receipts/internal/aer1"
	"hermes-tools/zambo-receipts/internal/disk"
	"hermes-tools/zambo-receipts/internal/outbox"
	"hermes-tools/zambo-receipts/internal/receipt"
	"hermes-tools/zambo-receipts/internal/redact"
	"hermes-tools/zambo-receipts/internal/zambo"
)

type verifyOptions struct {
	subject string
	key     string
	files   []string
	idOnly  bool // the subject comes from a chat or a model, and must never be taken for a path
}

func (a *app) newVerify() *cobra.Command {
	var o verifyOptions
	command := &cobra.Command{
		Use:   "verify FILE|ID|LINK",
		Short: "Recompute a receipt, and list what could not be checked",
		Long: `Checks one of our receipts (.json or .html), any AER-1 receipt, timeline, commitment or workflow
receipt, or a saved Zambo reply or handover. "-" reads standard input. An id or link is fetched from
the origin of api_url, whatever host the link names.

Exit status: 0 verified; 2 malformed or does not verify; 1 not found, unreachable or anything else.`,
		Example: `  zambo-receipts verify receipt.html --file report.pdf
  zambo-receipts verify receipt.json --key zambo-receipts+1a2b3c4d+AbCd...
  zambo-receipts verify https://zambo.dev/run/2e9ebf1f-5743-48de-a34b-5b3584c4c102`,
		Args: arguments(1, 1),
		RunE: func(command *cobra.Command, args []string) error {
			o.subject, o.key = args[0], strings.TrimSpace(o.key)
			if command.Flags().Changed("key") { // an unset shell variable must not turn the demand off
				if err := receipt.CheckKey(o.key); err != nil {
					return hinted{fmt.Errorf("--key: %w", err), fmt.Sprintf("the sender gets it from `%s key`", name)}
				}
			}
			return a.verify(o)
		},
	}
	flags := command.Flags()
	flags.StringVar(&o.key, "key", "", "demand that the receipt is signed by this public `KEY`")
	flags.StringArrayVar(&o.files, "file", nil, "check a delivered `FILE` against the attachments (repeatable)")
	flags.BoolVar(&o.idOnly, "id-only", false, "never read a file")
	_ = flags.MarkHidden("id-only")
	return command
}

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

	status exit
}

const excerptLength = 2000

func (a *app) verify(o verifyOptions) error {
	var files []receipt.Attachment
	for _, path := range o.files {
		file, err := receipt.Attach(path)
		if err != nil {
			return err
		}
		files = append(files, file)
	}
	ref, isRef := zambo.ParseRef(o.subject)
	var result verdict
	var checked *receipt.Verified
	var finding error
	switch {
	case o.idOnly && !isRef:
		return errors.New("that is not a receipt id or link")
	case o.idOnly || isRecord(o.subject) && !disk.Exists(o.subject):
		p, err := a.findProfile()
		if err != nil {
			return err
		} else if !p.Publish {
			return hinted{errors.New("publish is false, so nothing is fetched"), "save the record as a file and verify that"}
		}
		var report *aer1.Report
		report, finding = p.Server.Lookup(ref)
		checked = &receipt.Verified{Report: *report}
		result.lookedUp(p.Server, ref.ID, report, finding)
		checked.ID = ref.ID
	default:
		data, err := a.read(o.subject)
		if finding = err; errors.As(err, new(*aer1.Failure)) {
			checked = new(receipt.Verified)
		} else if err != nil {
			return err
		} else {
			checked, finding = receipt.Verify(data)
		}
	}
	if finding == nil {
		finding = checked.Demand(o.key, files)
	}
	result.conclude(checked, finding)
	if err := a.print(result, result.render); err != nil || result.status == 0 {
		return err
	}
	return result.status
}

// isRecord reports whether text is plainly a link or an id, and not some word or file name.
func isRecord(text string) bool {
	ref, ok := zambo.ParseRef(text)
	return ok && (ref.Host != "" || aer1.IsUUID(ref.ID))
}

// read returns a file's bytes, or a *aer1.Failure if there are too many.
func (a *app) read(path string) ([]byte, error) {
	tooLarge := aer1.Malformed("it is larger than %d MiB", receipt.MaxBytes>>20)
	source := a.in
	if path != "-" {
		info, err := os.Stat(path)
		switch {
		case err != nil:
			return nil, fmt.Errorf("cannot read %s: %w", path, errors.Unwrap(err))
		case info.Size() > receipt.MaxBytes:
			return nil, tooLarge
		case info.Mode().IsRegular():
			return os.ReadFile(path)
		}
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		source = file
	}
	data, err := io.ReadAll(io.LimitReader(source, receipt.MaxBytes+1))
	if len(data) > receipt.MaxBytes {
		return nil, tooLarge
	}
	return data, err
}

func (v *verdict) lookedUp(server zambo.Server, id string, report *aer1.Report, finding error) {
	v.Link, v.Found = server.Link(id), new(report.Kind != "")
	if report.Kind == aer1.HandoverKind {
		v.Link = server.Origin() + "/handover/" + id
	}
	if v.IDVerdict = "matched"; report.ID == "" {
		v.IDVerdict = "absent"
	} else if report.ID != id {
		v.IDVerdict = "mismatched"
	}
	if errors.Is(finding, zambo.ErrUnreachable) {
		v.Found, v.IDVerdict = nil, "" // nobody knows
	}
}

// conclude puts a finding in AER-1's words. What a failed record says of itself is not shown.
func (v *verdict) conclude(checked *receipt.Verified, finding error) {
	v.Report = checked.Report
	if v.ID != "" && v.Link == "" {
		v.IDVerdict = "unverified"
	}
	var failure *aer1.Failure
	switch {
	case finding == nil:
		v.Verdict, v.Verified, v.Closing, v.Digest = "verified", true, checked.Closing, checked.Digest
		v.Binds, v.Excerpt = outbox.BoundDigests(&checked.Report), redact.Cut(string(checked.Payload), excerptLength)
		v.Note = strings.Join(append([]string{v.headline()}, v.Notes...), "; ") + ". " + receipt.Caveat
		return
	case !errors.As(finding, &failure):
		v.Verdict, v.Error, v.status = "not checked", finding.Error(), failed
		if errors.Is(finding, zambo.ErrNotFound) {
			v.Verdict = "absent"
		}
	case failure.Malformed:
		v.Verdict, v.Entry, v.status = "rejected: "+finding.Error(), failure.Entry, notVerified
	default:
		v.Verdict, v.Entry, v.status = "verification failed", failure.Entry, notVerified
	}
	v.Reason, v.NotChecked = finding.Error(), []string{"all that comes after this point"}
	v.Note = v.headline()
}

func (v *verdict) headline() string {
	switch {
	case v.Verified && v.Refused:
		return "verified: the intact receipt of a refused call, which was not executed"
	case v.Verified:
		return "verified: " + v.Kind
	case v.Error != "":
		return v.Error
	case strings.HasPrefix(v.Verdict, "rejected"):
		return "rejected as malformed: " + v.Reason
	}
	return "verification failed: " + v.Reason
}

func (v *verdict) render(t *text) {
	t.line("%s", v.headline())
	if v.Verified {
		t.field("id", v.ID)
		t.field("link", v.Link)
	}
	if c := v.Closing; c != nil {
		t.field("calls", strconv.Itoa(c.Calls))
		t.field("summary", c.Summary)
		t.field("goal", c.Goal)
		t.field("issued", c.At)
		for _, file := range c.Attachments {
			t.field("attached", file.SHA256+"  "+redact.Visible(file.Name, ""))
		}
		t.field("signer", c.Signer)
	}
	t.field("log_sha256", cmp.Or(v.Digest, strings.Join(v.Binds, "\n")))
	t.field("payload", v.Excerpt)
	t.field("checked", v.Checked...)
	if v.Verified {
		t.field("not checked", v.NotChecked...)
	}
	t.field("note", v.Notes...)
	if v.Verified {
		t.caveat()
	}
}
