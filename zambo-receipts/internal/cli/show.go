package cli

import (
	"strings"
	"time"

	"github.com/spf13/cobra"

	"hermes-tools/zambo-receipts/internal/receipt"
	"hermes-tools/zambo-receipts/internal/redact"
	"hermes-tools/zambo-receipts/internal/session"
)

func (a *app) newShow() *cobra.Command {
	return &cobra.Command{
		Use:   "show [SESSION]",
		Short: "Show one session's calls and receipts",
		Long: `Shows the calls of a session, by default the latest, each with its command or path if Hermes's history
still has it. Use their numbers with "wrap --reveal". With --json each call also comes with its plain
digests and their salts, which are private.`,
		Example: "  zambo-receipts show\n  zambo-receipts show 20270102_1009 --json",
		Args:    arguments(0, 1),
		RunE:    a.inProfile(a.show),
	}
}

func (a *app) show(p *session.Profile, args []string) error {
	ref := ownSession()
	if len(args) > 0 {
		ref = session.Typed(args[0])
	}
	shown, err := p.Show(ref)
	if err != nil {
		return err
	}
	return a.print(shown, func(t *text) {
		t.line("session %s, %s", shown.Session, receipt.Count(len(shown.Calls), "call"))
		const row = "%6v  %-19s  %-10s  %-8s  %10s  %9s  %s"
		t.line(row, "#", "TIME", "STATUS", "BY", "TOOK", "RESULT", "TOOL")
		for _, c := range shown.Calls {
			t.line(row, c.Seq, c.At.Local().Format(time.DateTime), c.Status, c.By,
				receipt.Took(c.DurationMS), receipt.Size(c.ResultBytes), toolAndSubject(c))
		}
		for _, r := range shown.Receipts {
			t.line("receipt %.12s of %s, signed %s %s", r.Digest, receipt.Count(r.Calls, "call"), r.At, r.Link)
		}
	})
}

// toolAndSubject keeps a call to one short line.
func toolAndSubject(call session.ShownCall) string {
	subject := strings.Join(strings.Fields(call.Subject), " ")
	if start := redact.Cut(subject, 100); start != subject {
		subject = start + "…"
	}
	return strings.TrimSuffix(call.Tool+"  "+subject, "  ")
}
