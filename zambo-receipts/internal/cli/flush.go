package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"hermes-tools/shared/hermes"
	"hermes-tools/zambo-receipts/internal/display"
	"hermes-tools/zambo-receipts/internal/outbox"
	"hermes-tools/zambo-receipts/internal/session"
)

func (a *app) newFlush() *cobra.Command {
	var background bool
	command := &cobra.Command{
		Use:   "flush",
		Short: "Send what is due to Zambo",
		Long: `Sends waiting commitments, pages and calls as far as the day's allowance goes. A commitment is the
entry that puts a receipt's log_sha256 on record. The hook does all this by itself after each turn.
Every idle session that still lacks a receipt gets a local one.`,
		Example: "  zambo-receipts flush",
		Args:    arguments(0, 0),
		RunE: func(command *cobra.Command, args []string) error {
			if background { // The hook has set HERMES_HOME.
				return a.inHome(func(home hermes.Home, _ []string) error { return session.Send(home) })(command, args)
			}
			return a.inProfile(a.flush)(command, args)
		},
	}
	command.Flags().BoolVar(&background, "background", false, "run as a hook's sender")
	_ = command.Flags().MarkHidden("background")
	return command
}

func (a *app) flush(p *session.Profile, _ []string) error {
	done, err := p.Flush()
	if err != nil {
		return err
	}
	return a.printPartial(done, done.Error, func(t *text) {
		t.field("sent", describeCounts(done.Counts))
		t.outbox(done.State)
	})
}

func (t *text) outbox(s outbox.State) {
	t.field("outbox", describeCounts(s.Waiting)+" waiting", s.Held, s.Problem)
}

func describeCounts(n outbox.Counts) string {
	parts := []string{
		display.Count(n.Calls, "call"), display.Count(n.Commitments, "commitment"), display.Count(n.Pages, "page"),
	}
	parts = slices.DeleteFunc(parts, func(part string) bool { return strings.HasPrefix(part, "0 ") })
	return cmp.Or(strings.Join(parts, ", "), "nothing")
}
