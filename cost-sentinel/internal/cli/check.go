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
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return a.with(func(s *sentinel.Sentinel) error {
				verdict, err := report.Check(s, session)
				if err != nil {
					return err
				}
				if err := a.print(verdict, func(w io.Writer) { writeVerdict(w, verdict) }); err != nil {
					return err
				}
				if verdict.OverBudget {
					return errOverBudget
				}
				return nil
			})
		},
	}
	command.Flags().StringVar(&session, "session", "", "check the session limit too, for the session with this `ID`")
	return command
}

// writeVerdict leaves out the limits that still have room if another has none.
func writeVerdict(w io.Writer, v *report.Verdict) {
	if len(v.Limits) == 0 {
		fmt.Fprintln(w, "No limit applies.")
	}
	verdict := "Within budget"
	if v.OverBudget {
		verdict = "Over budget"
	}
	for _, l := range v.Limits {
		if l.Reached == v.OverBudget {
			fmt.Fprintf(w, "%s: %s\n", verdict, l)
		}
	}
}
