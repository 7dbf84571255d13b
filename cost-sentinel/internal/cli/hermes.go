package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"hermes-tools/cost-sentinel/internal/sentinel"
	"hermes-tools/cost-sentinel/plugin"
	"hermes-tools/shared/hermes"
)

func (a *app) newInstall() *cobra.Command {
	var all bool
	command := &cobra.Command{
		Use:     "install",
		Short:   "Write the Hermes plugin into a profile, and take over the Python plugin's ledgers",
		Args:    noArgs,
		Example: a.examples("install --all-profiles"),
		RunE: func(*cobra.Command, []string) error {
			// Opening the ledger migrates it, which is best done now, while no request waits at the gate.
			return run(a, func(s *sentinel.Sentinel) (hermes.Installed, error) {
				return s.Home.Install(sentinel.Name, a.Version, plugin.Files(), all)
			}, func(w io.Writer, installed hermes.Installed) { fmt.Fprint(w, installed) })
		},
	}
	command.Flags().BoolVar(&all, "all-profiles", false, "install in every profile")
	return command
}

func (a *app) newHook() *cobra.Command {
	return &cobra.Command{
		Use:     "hook",
		Short:   "Answer Hermes's events: JSON objects on stdin, a line for each on stdout",
		Args:    noArgs,
		Example: a.examples("hook < event.json"),
		Run: func(*cobra.Command, []string) {
			home, err := hermes.HookHome(a.profile)
			if err != nil {
				hermes.ServeError(a.Stdin, a.Stdout, err)
				return
			}
			sentinel.NewHook(home, a.Now).Serve(a.Stdin, a.Stdout)
		},
	}
}
