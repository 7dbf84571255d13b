package cli

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/message"
	"hermes-tools/cost-sentinel/internal/report"
	"hermes-tools/cost-sentinel/internal/sentinel"
)

const (
	defaultDays     = 7
	maxDays         = 36_500
	sessionsInTable = 50
	maxNameColumns  = 60
)

func (a *app) newReport() *cobra.Command {
	var o report.Options
	command := &cobra.Command{
		Use:     "report",
		Short:   "Break down the spend of a period, in the current scope",
		Example: a.examples("report --month last --by provider", "report --since 2026-12-15 --by job --csv"),
		Args:    noArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := a.completeOptions(&o, command.Flags().Changed); err != nil {
				return err
			}
			write := writeReport
			if a.csv {
				write = writeReportCSV
			}
			return run(a, func(s *sentinel.Sentinel) (*report.Report, error) { return report.Build(s, o) },
				func(w io.Writer, r *report.Report) { write(w, r, o) })
		},
	}
	flags := command.Flags()
	flags.IntVar(&o.Days, "days", defaultDays, "calendar days to cover, the last day included")
	flags.StringVar(&o.Month, "month", "", "cover a `MONTH` such as 2026-12, or last")
	addDateFlag(command, &o.Since, "since", "the first `DATE` to cover, such as 2026-12-15")
	addDateFlag(command, &o.Until, "until", "the last `DATE` to cover (default: today)")
	flags.StringVar(&o.By, "by", "model", "what to break down by: "+strings.Join(report.Dimensions, ", "))
	flags.IntVarP(&o.Limit, "limit", "n", 0, "how many lines; 0 is all (default: all, but 50 sessions in a table)")
	flags.BoolVar(&o.Failed, "include-errors", false, "list failed calls among the recent ones")
	a.addCSVFlag(command, "print CSV")
	return command
}

// completeOptions refuses the flags of `report` that are wrong, and fills in what they leave open.
func (a *app) completeOptions(o *report.Options, given func(flag string) bool) (err error) {
	o.By, err = oneOf("--by", o.By, report.Dimensions...)
	_, monthErr := time.Parse("2006-01", o.Month)
	switch {
	case err != nil:
		return err
	case o.Days < 1 || o.Days > maxDays:
		return budget.Invalid("--days takes 1 to %d, not %d", maxDays, o.Days)
	case o.Limit < 0:
		return budget.Invalid("--limit takes 0 or more, not %d", o.Limit)
	case given("month") && (given("since") || given("until") || given("days")):
		return budget.Invalid("--month is a whole period; leave out --since, --until and --days")
	case given("since") && given("days"):
		return budget.Invalid("give --since or --days, not both")
	case given("month") && o.Month != report.LastMonth && monthErr != nil:
		return budget.Invalid("--month takes a month such as 2026-12, or last, not %q", o.Month)
	}
	if given("until") && !given("days") {
		o.Days = 0 // The period begins with the first call.
	}
	if o.By == "session" && !a.csv && !a.json && !given("limit") {
		o.Limit = sessionsInTable
	}
	// Titles are for the owner alone. A chat may have many readers, and the model's tool cannot ask for sessions.
	o.Program, o.Titles = a.program, o.By == "session" && a.program == message.Shell
	return nil
}

func writeReport(w io.Writer, r *report.Report, o report.Options) {
	fmt.Fprintf(w, "%s to %s (%s), %s\n", r.Since, r.Until, r.Timezone, describeScope(r))
	lines := r.By(o.By)
	heading := strings.ToUpper(o.By) + "\tCOST\tCALLS\tINPUT\tOUTPUT\tCACHE READ\tCACHE WRITE"
	hasSavings := len(lines) > 0 && lines[0].CacheSaved != nil
	if hasSavings {
		heading += "\tCACHE SAVED"
	}
	table := newTable(w, heading+"\tOF WHICH")
	writeLine := func(label string, l *report.Line) {
		fmt.Fprintf(table, "%s\t%s\t%d\t%d\t%d\t%d\t%d",
			label, l.Cost, l.Calls, l.Input, l.Output, l.CacheRead, l.CacheWrite)
		if hasSavings {
			fmt.Fprintf(table, "\t%s", l.CacheSaved)
		}
		fmt.Fprintf(table, "\t%s\n", remarks(l))
	}
	otherCost, otherCalls := r.Total.Cost, r.Total.Calls
	for _, line := range lines {
		writeLine(label(line), line)
		otherCost -= line.Cost
		otherCalls -= line.Calls
	}
	if len(lines) == o.Limit && otherCalls > 0 {
		dashes := strings.Repeat("\t-", strings.Count(heading, "\t")-1)
		fmt.Fprintf(table, "others (-n 0 lists all)\t%s\t%d%s\n", otherCost, otherCalls, dashes)
	}
	writeLine("total", r.Total)
	table.Flush()
	if o.Failed {
		fmt.Fprintln(w)
		writeCalls(w, r.Recent, r.Now.Location())
	}
}

// describeScope says whose spend a report has.
func describeScope(r *report.Report) string {
	switch {
	case r.Scope == budget.EachProfile:
		return message.Whose(r.Profile)
	case r.Fleet != nil:
		return "all profiles and machines"
	}
	return "all profiles"
}

// label returns what people are shown of a line's subject.
func label(line *report.Line) string {
	switch {
	case line.Job != nil && line.ID == "":
		return "(not a cron job)"
	case line.Name != "":
		return cell(line.ID) + " (" + cell(budget.Truncate(line.Name, maxNameColumns)) + ")"
	case line.Model != nil && *line.Provider != "":
		return cell(line.ID) + " (" + cell(*line.Provider) + ")"
	}
	return cell(line.ID)
}

// remarks says which of a line's calls have no known price, or were not seen as they happened.
func remarks(line *report.Line) string {
	var parts []string
	if line.AssumedCalls > 0 {
		parts = append(parts, fmt.Sprintf("%s assumed", line.Assumed))
	}
	if line.LocalCalls > 0 {
		parts = append(parts, fmt.Sprintf("%d local", line.LocalCalls))
	}
	if line.UnpricedCalls > 0 {
		parts = append(parts, fmt.Sprintf("%d unpriced", line.UnpricedCalls))
	}
	if line.CaughtUp > 0 {
		parts = append(parts, fmt.Sprintf("%s from Hermes's history", line.CaughtUp))
	}
	return cell(strings.Join(parts, ", "))
}

func writeReportCSV(w io.Writer, r *report.Report, o report.Options) {
	heading := "cost_usd,assumed_usd,rows,assumed_rows,local_rows,unpriced_rows,total_tokens," +
		"input_tokens,output_tokens,cache_read_tokens,cache_write_tokens,cache_saved_usd,caught_up_usd,since,until"
	hasProvider, hasName := o.By == "model", o.By == "session" || o.By == "job"
	if hasProvider {
		heading = "provider," + heading
	}
	if hasName {
		heading += ",name"
	}
	out := newCSV(w, o.By+","+heading)
	defer out.Flush()
	for _, l := range r.By(o.By) {
		out.texts(l.ID)
		if hasProvider {
			out.texts(*l.Provider)
		}
		out.amounts(&l.Cost, &l.Assumed)
		out.counts(l.Calls, l.AssumedCalls, l.LocalCalls, l.UnpricedCalls)
		out.counts(l.Tokens, l.Input, l.Output, l.CacheRead, l.CacheWrite)
		out.amounts(l.CacheSaved, &l.CaughtUp)
		out.texts(r.Since, r.Until)
		if hasName {
			out.texts(l.Name)
		}
		out.endRow()
	}
}
