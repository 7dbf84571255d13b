package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"hermes-tools/zambo-receipts/internal/receipt"
	"hermes-tools/zambo-receipts/internal/redact"
	"hermes-tools/zambo-receipts/internal/verify"
	"hermes-tools/zambo-receipts/internal/zambo"
)

func (a *app) newVerify() *cobra.Command {
	var request verify.Request
	var paths []string
	command := &cobra.Command{
		Use:   "verify FILE|ID|LINK",
		Short: "Recompute a receipt, and list what could not be checked",
		Long: `Checks one of our receipts (.json or .html) and prints the calls that it reveals. It also checks any
AER-1 receipt, timeline, commitment or workflow receipt, or a saved Zambo reply or handover. "-" reads
standard input. An id or link is fetched from the origin of api_url, whatever host the link names.

Exit status: 0 verified; 2 malformed or does not verify; 1 not found, unreachable or anything else.`,
		Example: `  zambo-receipts verify receipt.html --file report.pdf
  zambo-receipts verify receipt.json --key zambo-receipts+1a2b3c4d+AbCd...
  zambo-receipts verify https://zambo.dev/run/2e9ebf1f-5743-48de-a34b-5b3584c4c102`,
		Args: arguments(1, 1),
		RunE: func(_ *cobra.Command, args []string) (err error) {
			request.Subject = args[0]
			request.Files, err = hashFiles(paths)
			if err = cmp.Or(checkKeys(request.Keys), err); err != nil {
				return err
			}
			return a.verify(request)
		},
	}
	flags := command.Flags()
	flags.StringArrayVar(&request.Keys, "key", nil,
		"demand this public `KEY` as the signer (repeat it to accept several)")
	flags.StringArrayVar(&paths, "file", nil, "check a delivered `FILE` against the attachments (repeatable)")
	flags.BoolVar(&request.IDOnly, "id-only", false, "never read a file")
	_ = flags.MarkHidden("id-only")
	return command
}

// checkKeys trims the values of --key. It refuses an empty one, so that an unset shell variable turns no demand off.
func checkKeys(keys []string) error {
	for i := range keys {
		keys[i] = strings.TrimSpace(keys[i])
		if err := receipt.CheckKey(keys[i]); err != nil {
			return hinted{fmt.Errorf("--key: %w", err), fmt.Sprintf("the sender gets it from `%s key`", name)}
		}
	}
	return nil
}

func (a *app) verify(request verify.Request) error {
	request.Stdin = a.in
	request.Server = func() (zambo.Server, error) {
		_, settings, err := a.settings()
		if err == nil && !settings.Publish {
			err = errors.New("publish is false, so nothing is fetched; save the record as a file and verify that")
		}
		return settings.Server, err
	}
	result := request.Check()
	if err := a.finish(result, func(t *text) { t.verdict(result) }, result.Error); err != nil || result.Verified {
		return err
	}
	return notVerified
}

func (t *text) verdict(v *verify.Verdict) {
	if v.Error != "" {
		return
	}
	t.line("%s", v.Headline)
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
	for _, call := range v.Details {
		t.revealed(call)
	}
	t.caveat()
}

// revealed indents every line, so that no revealed text can pass for part of the verdict.
func (t *text) revealed(call receipt.Detail) {
	t.line("")
	if call.By == "" || call.By == receipt.ByAgent {
		t.line("call %d: %s, %s", call.Seq, call.Tool, call.Status)
	} else {
		t.line("call %d: %s, %s, by a %s", call.Seq, call.Tool, call.Status, call.By)
	}
	for _, part := range call.Parts {
		if part.Kind == "fact" {
			t.line("  %s: %s", part.Label, part.Text)
			continue
		}
		t.line("  %s:", part.Label)
		for line := range strings.SplitSeq(part.Text, "\n") {
			t.line("    | %s", strings.ReplaceAll(line, "\t", "    "))
		}
	}
}
