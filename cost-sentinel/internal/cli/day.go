package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"hermes-tools/cost-sentinel/internal/message"
	"hermes-tools/cost-sentinel/internal/report"
	"hermes-tools/cost-sentinel/internal/sentinel"
)

func (a *app) newReset() *cobra.Command {
	write := func(w io.Writer, r report.Reset) {
		fmt.Fprintf(w, "Took today's %s of %s out of the totals; %s still shows them.\n",
			message.Count(r.Calls, "call"), message.Whose(r.Profile), a.program.Command("log --all"))
	}
	return &cobra.Command{
		Use: "reset", Short: "Take today's calls, in the current scope, out of every total", Args: noArgs,
		RunE: func(*cobra.Command, []string) error { return run(a, report.ResetToday, write) },
	}
}

func (a *app) newTimezone() *cobra.Command {
	return &cobra.Command{
		Use:     "timezone [ZONE]",
		Short:   "Show or set where the day ends; past calls move to their days there",
		Example: a.examples("timezone Asia/Kolkata"),
		Args:    cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return run(a, report.ReadZone, writeZone)
			}
			set := func(s *sentinel.Sentinel) (report.Zone, error) { return report.SetZone(s, args[0]) }
			return run(a, set, writeZone)
		},
	}
}

func writeZone(w io.Writer, z report.Zone) {
	fmt.Fprintf(w, "The day ends at midnight in %s, where today is %s.\n", z.Name, z.Today)
	writeReplaced(w, z.Replaced)
}
