package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/report"
	"hermes-tools/cost-sentinel/internal/sentinel"
)

func (a *app) newFleet() *cobra.Command {
	fleet := &cobra.Command{
		Use: "fleet", Short: "Keep one budget across machines", Args: takes(0, "join URL, or leave"),
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	fleet.AddCommand(a.newJoin(), &cobra.Command{
		Use: "leave", Short: "Count by this machine alone again", Args: noArgs,
		RunE: func(*cobra.Command, []string) error { return run(a, report.Leave, writeDeparture) },
	})
	return fleet
}

func (a *app) newJoin() *cobra.Command {
	var name string
	command := &cobra.Command{
		Use:     "join URL",
		Short:   "Share the budget and its totals with every machine that joined the same PostgreSQL database",
		Example: a.examples("fleet join postgres://hermes@db.example.org/budget"),
		Args:    takes(1, "one URL, such as postgres://USER@HOST/DATABASE"),
		RunE: func(_ *cobra.Command, args []string) error {
			name = strings.TrimSpace(name)
			if name == "" || budget.Printable(budget.Truncate(name, budget.MaxName)) != name {
				return budget.Invalid("--name takes 1 to %d printable characters", budget.MaxName)
			}
			join := func(s *sentinel.Sentinel) (report.Membership, error) { return report.Join(s, args[0], name) }
			return run(a, join, func(w io.Writer, m report.Membership) { a.writeMembership(w, m, name) })
		},
	}
	command.Flags().StringVar(&name, "name", report.Hostname(),
		"what reports call this machine; it keeps the name that it first joined with")
	return command
}

func (a *app) writeMembership(w io.Writer, m report.Membership, wantedName string) {
	source := func(what string, took bool) string {
		if took {
			return "Took the database's " + what
		}
		return "The database had no " + what + ", so it now has this machine's"
	}
	fmt.Fprintf(w, "Joined %s as %s.\n", m.Database, m.Machine)
	if m.Machine != wantedName {
		fmt.Fprintln(w, "A machine keeps the name that it first joined with, and no two have the same.")
	}
	fmt.Fprintf(w, "%s: %s.\n%s.\n", source("time zone", m.TookZone), m.Timezone, source("budget", m.TookBudget))
	a.writeBudget(w, m.Budget)
	writeReplaced(w, m.Replaced)
}

func writeDeparture(w io.Writer, d report.Departure) {
	if d.Left.Machine == "" {
		fmt.Fprintln(w, "This machine shares its budget with no other.")
		return
	}
	fmt.Fprintf(w, "Left %s. The budget stays as it is, and now counts this machine's calls alone.\n", d.Left.Database)
	if d.Left.Err != nil {
		fmt.Fprintln(w, "The database was out of reach; calls that it lacks get there if this machine joins again.")
	}
}
