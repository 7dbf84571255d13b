package cli

import (
	"strings"
	"time"

	"github.com/spf13/cobra"

	"hermes-tools/zambo-receipts/internal/display"
	"hermes-tools/zambo-receipts/internal/session"
)

func (a *app) newShow() *cobra.Command {
	command := &cobra.Command{
		Use:   "show [SESSION]",
		Short: "Show one session's calls and receipts",
		Long: `Shows the calls of a session, by default the latest, each with its command or path if Hermes's history
still has it. Use their numbers with "wrap --reveal". With --json each call also comes with its plain
digests and their salts, which are private.`,
		Example: "  zambo-receipts show\n  zambo-receipts show 20270102_1009 --json",
	}
	ref := sessionArgument(command)
	command.RunE = a.inProfile(func(p *session.Profile, _ []string) error {
		shown, err := p.Show(*ref)
		if err != nil {
			return err
		}
		return a.print(shown, func(t *text) { t.shown(shown) })
	})
	return command
}

func (t *text) shown(s *session.Shown) {
	t.line("session %s, %s", s.Session, display.Count(len(s.Calls), "call"))
	const row = "%6v  %-19s  %-10s  %-8s  %10s  %9s  %s"
	t.line(row, "#", "TIME", "STATUS", "BY", "TOOK", "RESULT", "TOOL")
	for _, c := range s.Calls {
		toolAndSubject := strings.TrimSuffix(c.Tool+"  "+display.OneLine(c.Subject, 100), "  ")
		t.line(row, c.Seq, c.At.Local().Format(time.DateTime), c.Status, c.By,
			display.Millis(c.DurationMS), display.Size(c.ResultBytes), toolAndSubject)
	}
	for _, r := range s.Receipts {
		at, _ := time.Parse(time.RFC3339, r.At) // We wrote it.
		t.line("receipt %.12s of %s, signed %s %s", r.Digest, display.Count(r.Calls, "call"), display.Time(at), r.Link)
	}
}
