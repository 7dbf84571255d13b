package cli

import (
	"errors"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"hermes-tools/shared/hermes"
	"hermes-tools/zambo-receipts/internal/display"
	"hermes-tools/zambo-receipts/internal/receipt"
	"hermes-tools/zambo-receipts/internal/session"
	"hermes-tools/zambo-receipts/internal/verify"
	"hermes-tools/zambo-receipts/internal/zambo"
)

func (a *app) newVerify() *cobra.Command {
	var request verify.Request
	command := &cobra.Command{
		Use:   "verify FILE|ID|LINK [--key KEY]... [--file FILE]...",
		Short: "Recompute a receipt, and list what could not be checked",
		Long: `Checks one of our receipts (.json or .html) and prints the calls that it reveals. It also checks any
AER-1 receipt, timeline, commitment or workflow receipt, or a saved Zambo reply or handover. "-" reads
standard input. An id or link is fetched from the origin of api_url, whatever host the link names.

Exit status: 0 verified; 2 malformed or does not verify; 1 not found, unreachable or anything else.`,
		Example: `  zambo-receipts verify receipt.html --file report.pdf
  zambo-receipts verify receipt.json --key zambo-receipts+1a2b3c4d+AbCd...
  zambo-receipts verify https://zambo.dev/run/2e9ebf1f-5743-48de-a34b-5b3584c4c102`,
		Args: arguments(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			request.Subject = args[0]
			return a.verify(request, (*text).verdict)
		},
	}
	flags := command.Flags()
	keyFlag(command, &request.Keys, "require this public `KEY` as the signer (repeat it to accept several)")
	flags.Func("file", "check a delivered `FILE` against the attachments (repeatable)", func(path string) error {
		file, err := hashFile(path)
		request.Files = append(request.Files, file)
		return err
	})
	flags.BoolVar(&request.IDOnly, "id-only", false, "never read a file")
	_ = flags.MarkHidden("id-only")
	return command
}

// verify checks a record and prints the verdict. It calls render only if there was a record to judge.
func (a *app) verify(request verify.Request, render func(*text, *verify.Verdict)) error {
	request.Stdin, request.Server = a.in, a.server
	v := request.Check()
	err := a.printPartial(v, v.Error, func(t *text) {
		if v.Error == "" {
			render(t, v)
		}
	})
	if err == nil && !v.Verified {
		return notVerified
	}
	return err
}

// server returns the server from which the profile may fetch records.
func (a *app) server() (zambo.Server, error) {
	home, err := hermes.FindHome(a.profile)
	if err != nil {
		return zambo.Server{}, err
	}
	settings, err := session.LoadSettings(home)
	if err == nil && !settings.MaySend {
		err = errors.New("publish is false, so nothing is fetched; save the record as a file and verify that")
	}
	return settings.Server, err
}

func (t *text) verdict(v *verify.Verdict) {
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
			files = append(files, file.SHA256+"  "+display.Escape(file.Name, ""))
		}
		t.field("attached", files...)
		t.field("signer", c.Signer)
	}
	t.field("log_sha256", append(v.Binds, v.Digest)...)
	t.field("payload", v.Excerpt)
	t.field("checked", v.Checked...)
	t.field("not checked", v.NotChecked...)
	t.field("note", v.Notes...)
	for _, texts := range v.Revealed {
		t.revealed(v.Call(texts.Seq), texts)
	}
	t.caveat()
}

// revealed prints a revealed call. It indents every line, so that no text can pass for part of the verdict.
func (t *text) revealed(call receipt.Call, texts receipt.Revealed) {
	t.line("")
	if call.By == "" || call.By == receipt.ByAgent {
		t.line("call %d: %s, %s", call.Seq, call.Tool, call.Status)
	} else {
		t.line("call %d: %s, %s, by a %s", call.Seq, call.Tool, call.Status, call.By)
	}
	layout := texts.Layout(call.Tool)
	for _, part := range append(layout.Main, layout.Other...) {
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
