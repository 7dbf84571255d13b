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
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			switch {
			case limit < 1 || limit > maxLogCalls:
				return budget.Invalid("--limit takes 1 to %d, not %d", maxLogCalls, limit)
			case session != "" && !command.Flags().Changed("limit"):
				limit = maxLogCalls
			}
			return a.with(func(s *sentinel.Sentinel) error {
				log, err := report.BuildLog(s, session, limit, all)
				if err != nil {
					return err
				}
				if a.csv {
					return writeLogCSV(a.Stdout, log)
				}
				return a.print(log, func(w io.Writer) { writeLog(w, log) })
			})
		},
	}
	flags := command.Flags()
	flags.BoolVar(&all, "all", false, "add failed calls, calls that were reset, refusals and changes to the budget")
	flags.IntVarP(&limit, "limit", "n", 20, "how many calls; with --session, the default is all")
	flags.StringVar(&session, "session", "", "list only the session with this `ID`, and its subagents")
	a.addCSVFlag(command, "print CSV, without the changes")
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
		} else if c.Kind == budget.History {
			outcome += " (from Hermes's history)"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%d\t%d\t%d\t%s\n", whenAndWho(c.Seconds, zone, c.Profile, c.Machine),
			cell(c.Model), cell(c.Provider), c.Input, c.Output, c.CacheRead, outcome)
	}
	table.Flush()
}

func writeLog(w io.Writer, log *report.Log) {
	writeCalls(w, log.Calls, log.Zone)
	heading := "\nTIME (" + log.Zone.String() + ")\tPROFILE\t"
	if len(log.Refusals) > 0 {
		table := newTable(w, heading+"SESSION\tREFUSED BECAUSE")
		for _, r := range log.Refusals {
			fmt.Fprintf(table, "%s\t%s\t%s\n",
				whenAndWho(r.Seconds, log.Zone, r.Profile, ""), cell(r.Session), cell(r.Text))
		}
		table.Flush()
	}
	if len(log.Changes) > 0 {
		table := newTable(w, heading+"CHANGE")
		for _, c := range log.Changes {
			fmt.Fprintf(table, "%s\t%s\n", whenAndWho(c.Seconds, log.Zone, c.Profile, c.Machine), cell(c.Command))
		}
		table.Flush()
	}
}

// writeLogCSV writes the refusals after the calls, as rows of the kind "refused".
func writeLogCSV(w io.Writer, log *report.Log) error {
	calls := log.Calls
	for _, r := range log.Refusals {
		calls = append(calls, report.Call{
			Seconds: r.Seconds, Kind: "refused", Profile: r.Profile, Session: r.Session, Platform: r.Platform,
			Model: r.Model, ErrorMessage: r.Text,
		})
	}
	out := newCSV(w, "time,kind,machine,profile,session_id,platform,model,provider,cost_status,error,"+
		"input_tokens,output_tokens,cache_read_tokens,cache_write_tokens,cost_usd,reset")
	for _, c := range calls {
		record := []string{budget.Time(c.Seconds).In(log.Zone).Format(time.RFC3339)}
		problem := strings.TrimSpace(c.ErrorType + " " + c.ErrorMessage)
		texts := []string{c.Kind, c.Machine, c.Profile, c.Session, c.Platform, c.Model, c.Provider, c.Status, problem}
		for _, text := range texts {
			record = append(record, csvText(text))
		}
		record = appendCounts(record, c.Input, c.Output, c.CacheRead, c.CacheWrite)
		_ = out.Write(append(record, decimalOrEmpty(c.Cost), strconv.FormatBool(c.Reset))) // Error reports it.
	}
	out.Flush()
	return out.Error()
}
