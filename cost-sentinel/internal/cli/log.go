package cli

import (
	"fmt"
	"io"
	"strconv"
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
	var session string
	command := &cobra.Command{
		Use:     "log",
		Short:   "List the latest calls in the current scope",
		Example: a.examples("log --all", "log --session 20261215_093012_ab12cd --csv"),
		Args:    noArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if limit < 1 || limit > maxLogCalls {
				return budget.Invalid("--limit takes 1 to %d, not %d", maxLogCalls, limit)
			}
			if session != "" && !command.Flags().Changed("limit") {
				limit = maxLogCalls
			}
			write := writeLog
			if a.csv {
				write = writeLogCSV
			}
			return run(a, func(s *sentinel.Sentinel) (*report.Log, error) {
				return report.BuildLog(s, session, limit, all)
			}, write)
		},
	}
	flags := command.Flags()
	flags.BoolVar(&all, "all", false, "add failed calls, calls that were reset, refusals and changes to the budget")
	flags.IntVarP(&limit, "limit", "n", 20, "how many calls; with --session, the default is all")
	flags.StringVar(&session, "session", "", "list only the session with this `ID`, and its subagents")
	a.addCSVFlag(command, "print CSV, without the changes")
	return command
}

func writeLog(w io.Writer, log *report.Log) {
	writeCalls(w, log.Calls, log.Zone)
	if len(log.Refusals) > 0 {
		table := newTable(w, "\n"+timeAndProfileHeading(log.Zone)+"\tSESSION\tREFUSED BECAUSE")
		for _, r := range log.Refusals {
			first := timeAndProfile(r.Seconds, log.Zone, r.Profile, "")
			fmt.Fprintf(table, "%s\t%s\t%s\n", first, cell(r.Session), cell(r.Text))
		}
		table.Flush()
	}
	if len(log.Changes) > 0 {
		table := newTable(w, "\n"+timeAndProfileHeading(log.Zone)+"\tCHANGE")
		for _, c := range log.Changes {
			fmt.Fprintf(table, "%s\t%s\n", timeAndProfile(c.Seconds, log.Zone, c.Profile, c.Machine), cell(c.Command))
		}
		table.Flush()
	}
}

func writeCalls(w io.Writer, calls []report.Call, zone *time.Location) {
	if len(calls) == 0 {
		fmt.Fprintln(w, "No calls.")
		return
	}
	table := newTable(w, timeAndProfileHeading(zone)+"\tMODEL\tPROVIDER\tIN\tOUT\tCACHE READ\tCACHE WRITE\tCOST")
	for _, c := range calls {
		outcome := c.Label
		switch {
		case c.Kind == budget.Failed:
			outcome = "failed: " + budget.Printable(errorText(c))
		case c.Reset:
			outcome += " (not counted)"
		case c.Kind == budget.History:
			outcome += " (from Hermes's history)"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%d\t%d\t%d\t%d\t%s\n", timeAndProfile(c.Seconds, zone, c.Profile, c.Machine),
			cell(c.Model), cell(c.Provider), c.Input, c.Output, c.CacheRead, c.CacheWrite, outcome)
	}
	table.Flush()
}

func timeAndProfileHeading(zone *time.Location) string {
	return "TIME (" + zone.String() + ")\tPROFILE"
}

// timeAndProfile returns the two cells with which every row of the log begins.
func timeAndProfile(seconds float64, zone *time.Location, profile, machine string) string {
	text := budget.Time(seconds).In(zone).Format(time.DateTime) + "\t" + cell(profile)
	if machine != "" {
		text += "@" + cell(machine)
	}
	return text
}

func errorText(c report.Call) string { return strings.TrimSpace(c.ErrorType + " " + c.ErrorMessage) }

// writeLogCSV writes the calls, and then the refusals as rows of the kind "refused".
func writeLogCSV(w io.Writer, log *report.Log) {
	calls := log.Calls
	for _, r := range log.Refusals {
		calls = append(calls, report.Call{
			Seconds: r.Seconds, Kind: "refused", Profile: r.Profile, Session: r.Session, Platform: r.Platform,
			Model: r.Model, ErrorMessage: r.Text,
		})
	}
	out := newCSV(w, "time,kind,machine,profile,session_id,platform,model,provider,cost_status,error,"+
		"input_tokens,output_tokens,cache_read_tokens,cache_write_tokens,cost_usd,reset")
	defer out.Flush()
	for _, c := range calls {
		out.texts(budget.Time(c.Seconds).In(log.Zone).Format(time.RFC3339))
		out.texts(c.Kind, c.Machine, c.Profile, c.Session, c.Platform, c.Model, c.Provider, c.Status, errorText(c))
		out.counts(c.Input, c.Output, c.CacheRead, c.CacheWrite)
		out.amounts(c.Cost)
		out.texts(strconv.FormatBool(c.Reset))
		out.endRow()
	}
}
