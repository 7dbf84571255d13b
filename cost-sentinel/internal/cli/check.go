package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"hermes-tools/cost-sentinel/internal/report"
	"hermes-tools/cost-sentinel/internal/sentinel"
)

func (a *app) newCheck() *cobra.Command {
	var session string
	command := &cobra.Command{
		Use:     "check",
		Short:   "Exit 2 if a limit is reached, whatever the mode",
		Example: a.examples("check && ./nightly-job"),
		Args:    noArgs,
		RunE: func(*cobra.Command, []string) error {
			var overBudget bool
			err := run(a, func(s *sentinel.Sentinel) (report.Verdict, error) {
				verdict, err := report.Check(s, session)
				overBudget = verdict.OverBudget
				return verdict, err
			}, writeVerdict)
			if err == nil && overBudget {
				return errOverBudget
			}
			return err
		},
	}
	command.Flags().StringVar(&session, "session", "", "check the session limit too, for the session with this `ID`")
	return command
}

// writeVerdict lists the limits that are reached or, if none is, all of them.
func writeVerdict(w io.Writer, v report.Verdict) {
	if len(v.Limits) == 0 {
		fmt.Fprintln(w, "No limit applies. A session limit is checked only with --session.")
	}
	for _, l := range v.Limits {
		if l.Reached {
			fmt.Fprintln(w, "Over budget:", l)
		} else if !v.OverBudget {
			fmt.Fprintln(w, "Within budget:", l)
		}
	}
}
