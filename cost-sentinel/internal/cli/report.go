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
	defaultDays = 7
	maxDays     = 36_500
	tableLines  = 50
)

func (a *app) newReport() *cobra.Command {
	var o report.Options
	command := &cobra.Command{
		Use:     "report",
		Short:   "Break down the spend of a period, in the current scope",
		Example: a.examples("report --month last --by provider", "report --since 2026-12-15 --by job --csv"),
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := a.checkReport(&o, command.Flags().Changed); err != nil {
				return err
			}
			open := a.open
			if a.csv { // Only a CSV has no place of its own for problems.
				open = a.with
			}
			return open(func(s *sentinel.Sentinel) error {
				r, err := report.Build(s, o)
				if err != nil {
					return err
				} else if a.csv {
					return writeReportCSV(a.Stdout, r, o.By)
				}
				return a.print(r, func(w io.Writer) { writeReport(w, r, o) })
			})
		},
	}
	flags := command.Flags()
	flags.IntVar(&o.Days, "days", defaultDays, "calendar days to cover, the last day included")
	flags.StringVar(&o.Month, "month", "", "cover a `MONTH` such as 2026-12, or last")
	addDateFlag(command, &o.Since, "since", "the first `DATE` to cover, such as 2026-12-15")
	addDateFlag(command, &o.Until, "until", "the last `DATE` to cover (default: today)")
	flags.StringVar(&o.By, "by", "model", strings.Join(report.Dimensions(), ", "))
	flags.IntVarP(&o.Limit, "limit", "n", 0, "how many lines; 0 is all (default: all, but 50 sessions in a table)")
	flags.BoolVar(&o.Failed, "include-errors", false, "list failed calls among the recent ones")
	a.addCSVFlag(command, "print CSV")
	return command
}

// checkReport refuses flags that are wrong, and fills in what they leave open.
func (a *app) checkReport(o *report.Options, given func(flag string) bool) (err error) {
	o.By, err = oneOf("--by", o.By, report.Dimensions()...)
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
		o.Days = 0
	}
	if o.By == "session" && !a.csv && !a.json && !given("limit") {
		o.Limit = tableLines
	}
	// The model's tool cannot ask for sessions, and a chat may have many readers.
	o.Program, o.Titles = a.program, o.By == "session" && a.program == message.Shell
	return nil
}

// label returns what a line is of, for people.
func label(by string, line *report.Line) string {
	switch {
	case by == "job" && line.ID == "":
		return "(not a cron job)"
	case line.Name != "":
		return cell(line.ID) + " (" + cell(budget.Truncate(line.Name, 60)) + ")"
	case line.Provider != nil && *line.Provider != "":
		return cell(line.ID) + " (" + cell(*line.Provider) + ")"
	}
	return cell(line.ID)
}

func writeReport(w io.Writer, r *report.Report, options report.Options) {
	fmt.Fprintf(w, "%s to %s (%s), %s\n", r.Since, r.Until, r.Timezone, whoseSpend(r))
	const figures = "\tCOST\tCALLS\tINPUT\tOUTPUT\tCACHE READ\tCACHE WRITE\tCACHE SAVED"
	table := newTable(w, strings.ToUpper(options.By)+figures)
	write := func(label string, l *report.Line) {
		saved := "-"
		if l.CacheSaved != nil {
			saved = l.CacheSaved.String()
		}
		fmt.Fprintf(table, "%s\t%s\t%d\t%d\t%d\t%d\t%d\t%s%s\n",
			label, l.Cost, l.Rows, l.Input, l.Output, l.CacheRead, l.CacheWrite, saved, remarks(l))
	}
	lines, cost, calls := r.By(options.By), r.Total.Cost, r.Total.Rows
	for _, line := range lines {
		write(label(options.By, line), line)
		cost, calls = cost-line.Cost, calls-line.Rows
	}
	if len(lines) == options.Limit && calls > 0 {
		fmt.Fprintf(table, "others (-n 0 lists all)\t%s\t%d\t-\t-\t-\t-\t-\n", cost, calls)
	}
	write("total", r.Total)
	table.Flush()
	if options.Failed {
		fmt.Fprintln(w)
		writeCalls(w, r.Recent, r.Zone)
	}
	for _, warning := range r.Summary.Warnings {
		fmt.Fprintf(w, "\n%s\n", budget.Printable(warning))
	}
}

// whoseSpend says what the report's scope takes in.
func whoseSpend(r *report.Report) string {
	switch {
	case r.Scope == budget.EachProfile:
		return "profile " + r.Profile
	case r.Fleet != nil:
		return "all profiles and machines"
	}
	return "all profiles"
}

// remarks says which of a line's calls have no known price, or were not seen as they happened.
func remarks(line *report.Line) (text string) {
	if line.AssumedRows > 0 {
		text += "  " + line.Assumed.String() + " assumed"
	}
	if line.LocalRows > 0 {
		text += fmt.Sprint("  ", line.LocalRows, " local")
	}
	if line.UnpricedRows > 0 {
		text += fmt.Sprint("  ", line.UnpricedRows, " unpriced")
	}
	if line.CaughtUp > 0 {
		text += "  " + line.CaughtUp.String() + " from Hermes's history"
	}
	return text
}

func writeReportCSV(w io.Writer, r *report.Report, by string) error {
	first, last := []string{by}, []string{"since", "until"}
	named := by == "session" || by == "job"
	if by == "model" {
		first = append(first, "provider")
	} else if named {
		last = append(last, "name")
	}
	out := newCSV(w, strings.Join(first, ",")+",cost_usd,assumed_usd,rows,assumed_rows,local_rows,unpriced_rows,"+
		"total_tokens,input_tokens,output_tokens,cache_read_tokens,cache_write_tokens,cache_saved_usd,caught_up_usd,"+
		strings.Join(last, ","))
	var record []string
	for _, l := range r.By(by) {
		record = append(record[:0], csvText(l.ID))
		if by == "model" {
			record = append(record, csvText(*l.Provider))
		}
		record = append(record, l.Cost.Decimal(), l.Assumed.Decimal())
		record = appendCounts(record, l.Rows, l.AssumedRows, l.LocalRows, l.UnpricedRows)
		record = appendCounts(record, l.Tokens, l.Input, l.Output, l.CacheRead, l.CacheWrite)
		record = append(record, decimalOrEmpty(l.CacheSaved), l.CaughtUp.Decimal(), r.Since, r.Until)
		if named {
			record = append(record, csvText(l.Name))
		}
		_ = out.Write(record) // Error reports a failure.
	}
	out.Flush()
	return out.Error()
}
