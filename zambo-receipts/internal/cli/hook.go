package cli

import (
	"github.com/spf13/cobra"

	"hermes-tools/shared/hermes"
	"hermes-tools/zambo-receipts/internal/session"
)

func (a *app) newHook() *cobra.Command {
	return &cobra.Command{
		Use:   "hook",
		Short: "Record Hermes's events from standard input",
		Long: `Reads events in the shape that Hermes gives a shell hook, and answers each with one line of JSON
once it is stored. Sending happens in another process. The exit status is always 0.`,
		Example: "  zambo-receipts hook < examples/session.jsonl",
		Args:    arguments(0, 0),
		Run: func(*cobra.Command, []string) {
			if home, err := hermes.HookHome(a.profile); err != nil {
				hermes.ServeError(a.in, a.out, err)
			} else {
				session.Serve(home, a.in, a.out)
			}
		},
	}
}
