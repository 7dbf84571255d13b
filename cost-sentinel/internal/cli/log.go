package cli

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/report"
	"hermes-tools/cost-sentinel/internal/sentinel"
)

const maxLogCalls = 100_000

func (a *app) newLog() *cobra.Command {
	var all bool
	var limit int
	command := &cobra.Command{
		Use:     "log",
		Short:   "List the latest calls in the current scope",
		Example: a.examples("log --all"),
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if limit < 1 || limit > maxLogCalls {
				return budget.Invalid("--limit takes 1 to %d, not %d", maxLogCalls, limit)
			}
			return a.with(func(s *sentinel.Sentinel) error {
				log, err := report.BuildLog(s, limit, all)
				if err != nil {
					return err
				}
				a.mentionTrouble(s)
				return a.print(log, func(w io.Writer) {
					writeCalls(w, log.Calls, log.Zone)
					writeChanges(w, log.Changes, log.Zone)
				})
			})
		},
	}
	command.Flags().BoolVar(&all, "all", false, "add failed calls, calls that were reset, and every change to the budget")
	command.Flags().IntVarP(&limit, "limit", "n", 20, "how many calls")
	return command
}

// whenAndWho returns the first two cells of a row.
func whenAndWho(seconds float64, zone *time.Location, profile, machine string) string {
	text := budget.Time(seconds).In(zone).Format(time.DateTime) + "\t" + cell(profile)
	if machine != "" {
		text += "@" + cell(machine)
	}
	return text
}

func writeCalls(w io.Writer, calls []report.Call, zone *time.Location) {
	if len(calls) == 0 {
		fmt.Fprintln(w, "No calls.")
		return
	}
	table := newTable(w, "TIME ("+zone.String()+")\tPROFILE\tMODEL\tPROVIDER\tIN\tOUT\tCACHED\tCOST")
	for _, c := range calls {
		outcome := c.Label
		if c.Kind == budget.Failed {
			outcome = "failed: " + budget.Printable(strings.TrimSpace(c.ErrorType+" "+c.ErrorMessage))
		} else if c.Reset {
			outcome += " (reset)"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%d\t%d\t%d\t%s\n", whenAndWho(c.Seconds, zone, c.Profile, c.Machine),
			cell(c.Model), cell(c.Provider), c.Input, c.Output, c.CacheRead, outcome)
	}
	table.Flush()
}

func writeChanges(w io.Writer, changes []report.Change, zone *time.Location) {
	if len(changes) == 0 {
		return
	}
	table := newTable(w, "\nTIME ("+zone.String()+")\tPROFILE\tCHANGE")
	for _, c := range changes {
		fmt.Fprintf(table, "%s\t%s\n", whenAndWho(c.Seconds, zone, c.Profile, c.Machine), cell(c.Command))
	}
	table.Flush()
}
