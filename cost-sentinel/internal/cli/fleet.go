package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/ledger"
	"hermes-tools/cost-sentinel/internal/report"
	"hermes-tools/cost-sentinel/internal/sentinel"
)

// unreachable returns why the other machines have not heard of this command, or nil.
func unreachable(s *sentinel.Sentinel) error {
	state := s.Fleet.State()
	if state.Machine == "" || state.Err == nil {
		return state.Err // The file that names the database may be damaged.
	}
	return fmt.Errorf("the shared database is out of reach, so other machines' spend is as last known "+
		"and they get changes later: %w", state.Err)
}

// No message of these commands quotes an argument, which may hold a password.
func (a *app) newFleet() *cobra.Command {
	var name string
	join := &cobra.Command{
		Use:     "join URL",
		Short:   "Share the budget and its totals with every machine that joined the same PostgreSQL database",
		Example: a.examples("fleet join postgres://hermes@db.example.org/budget"),
		Args:    needs(1, "fleet join takes one URL, such as postgres://USER@HOST/DATABASE"),
		RunE: func(_ *cobra.Command, args []string) error {
			name = strings.TrimSpace(name)
			if name == "" || budget.Printable(budget.Truncate(name, budget.MaxName)) != name {
				return budget.Invalid("--name takes 1 to %d printable characters", budget.MaxName)
			}
			return a.with(func(s *sentinel.Sentinel) error { return a.join(s, args[0], name) })
		},
	}
	join.Flags().StringVar(&name, "name", report.Hostname(),
		"what reports call this machine; it keeps the name that it first joined with")
	leave := &cobra.Command{
		Use: "leave", Short: "Count by this machine alone again", Args: needs(0, "fleet leave takes no argument"),
		RunE: func(*cobra.Command, []string) error { return a.with(a.leave) },
	}
	fleet := &cobra.Command{
		Use: "fleet", Short: "Keep one budget across machines", Args: needs(0, "fleet takes join URL, or leave"),
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	fleet.AddCommand(join, leave)
	return fleet
}

type membership struct {
	Joined     bool   `json:"joined"`
	Machine    string `json:"machine,omitzero"`
	Database   string `json:"database,omitzero"`
	TookBudget *bool  `json:"took_budget,omitzero"`
	Timezone   string `json:"timezone,omitzero"`
}

func (a *app) join(s *sentinel.Sentinel, url, name string) error {
	joined, err := s.Fleet.Join(url, name)
	if err != nil {
		return err
	}
	var b budget.Budget
	state := s.Fleet.State()
	result := membership{Joined: true, Machine: state.Machine, Database: state.Database, TookBudget: &joined.TookBudget}
	err = s.Ledger.View(func(tx *ledger.Tx) { b, result.Timezone = tx.Budget(), tx.Now.Location().String() })
	if err != nil {
		return err
	}
	return a.print(result, func(w io.Writer) {
		fmt.Fprintf(w, "Joined %s as %s.\n%s: %s.\n%s.\n", result.Database, result.Machine,
			adopted("time zone", joined.TookZone), result.Timezone, adopted("budget", joined.TookBudget))
		a.writeBudget(w, b)
	})
}

func adopted(what string, fromDatabase bool) string {
	if fromDatabase {
		return "Took the database's " + what
	}
	return "The database had no " + what + ", so it now has this machine's"
}

func (a *app) leave(s *sentinel.Sentinel) error {
	left := s.Fleet.State()
	if err := s.Fleet.Leave(); err != nil {
		return err
	}
	return a.print(membership{}, func(w io.Writer) {
		if left.Machine == "" {
			fmt.Fprintln(w, "This machine shares its budget with no other.")
			return
		}
		fmt.Fprintf(w, "Left %s. The budget stays as it is, and now counts this machine's calls alone.\n",
			left.Database)
		if left.Err != nil {
			fmt.Fprintln(w, "The database was out of reach; calls that it lacks get there if this machine joins again.")
		}
	})
}
