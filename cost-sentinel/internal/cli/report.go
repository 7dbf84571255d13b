package cli

import (
	"encoding/csv"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/report"
	"hermes-tools/cost-sentinel/internal/sentinel"
)

const (
	defaultDays = 7
	maxDays     = 36_500
)

func (a *app) withReport(options report.Options, show func(*sentinel.Sentinel, *report.Report) error) error {
	return a.with(func(s *sentinel.Sentinel) error {
		r, err := report.Build(s, options)
		if err != nil {
			return err
		}
		return show(s, r)
	})
}

func (a *app) newStatus() *cobra.Command {
	return &cobra.Command{
		Use: "status", Short: "Show today against the limits, and the week by model and by day", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return a.withReport(report.Options{Days: defaultDays}, func(_ *sentinel.Sentinel, r *report.Report) error {
				if a.json {
					return a.printJSON(r)
				}
				return writeStatus(a.Stdout, r, a.program)
			})
		},
	}
}

func (a *app) newReport() *cobra.Command {
	var options report.Options
	var asCSV bool
	command := &cobra.Command{
		Use:     "report",
		Short:   "Break down the spend of the last days, in the current scope",
		Example: a.examples("report --days 30 --by profile", "report --by session --csv"),
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) (err error) {
			options.By, err = oneOf("--by", options.By, report.Breakdowns...)
			switch {
			case err != nil:
				return err
			case options.Days < 1 || options.Days > maxDays:
				return budget.Invalid("--days takes 1 to %d, not %d", maxDays, options.Days)
			case asCSV && a.json:
				return budget.Invalid("give --json or --csv, not both")
			}
			return a.withReport(options, func(s *sentinel.Sentinel, r *report.Report) error {
				if !a.json {
					a.mentionTrouble(s)
				}
				if asCSV {
					return writeCSV(a.Stdout, options.By, r.By(options.By))
				}
				return a.print(r, func(w io.Writer) { writeBreakdown(w, r, options) })
			})
		},
	}
	flags := command.Flags()
	flags.IntVar(&options.Days, "days", defaultDays, "calendar days to cover, today included")
	flags.StringVar(&options.By, "by", "model", strings.Join(report.Breakdowns, ", "))
	flags.BoolVar(&options.Failed, "include-errors", false, "list failed calls among the recent ones")
	flags.BoolVar(&asCSV, "csv", false, "print CSV")
	return command
}

func newTable(w io.Writer, heading string) *tabwriter.Writer {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, heading)
	return table
}

// cell returns a name as text for a table.
func cell(name string) string {
	if name == "" {
		return "-"
	}
	return budget.Printable(name)
}

func writeBreakdown(w io.Writer, r *report.Report, options report.Options) {
	fmt.Fprintf(w, "%s to %s (%s), scope %s\n", budget.DaysBefore(budget.Time(r.GeneratedAt).In(r.Zone), r.WindowDays-1), r.Today, r.Timezone, r.Scope)
	table := newTable(w, strings.ToUpper(options.By)+"\tCOST\tCALLS\tTOKENS")
	var total report.Line
	for _, line := range r.By(options.By) {
		name := cell(line.Name)
		if line.Via != "" {
			name += " (" + cell(line.Via) + ")"
		}
		fmt.Fprintf(table, "%s\t%s\t%d\t%d%s\n", name, line.Cost, line.Rows, line.Tokens, doubts(line))
		total.Cost, total.Rows, total.Tokens = total.Cost+line.Cost, total.Rows+line.Rows, total.Tokens+line.Tokens
	}
	fmt.Fprintf(table, "total\t%s\t%d\t%d\n", total.Cost, total.Rows, total.Tokens)
	table.Flush()
	if options.Failed {
		fmt.Fprintln(w)
		writeCalls(w, r.Recent, r.Zone)
	}
}

// doubts says which of a line's calls have no known price.
func doubts(line report.Line) (text string) {
	if line.AssumedRows > 0 {
		text += "  " + line.Assumed.String() + " assumed"
	}
	if line.LocalRows > 0 {
		text += fmt.Sprint("  ", line.LocalRows, " local")
	}
	if line.UnpricedRows > 0 {
		text += fmt.Sprint("  ", line.UnpricedRows, " unpriced")
	}
	return text
}

func writeCSV(w io.Writer, by string, lines []report.Line) error {
	out := csv.NewWriter(w)
	write := func(name, provider string, figures ...string) {
		record := []string{name}
		if by == "model" {
			record = append(record, provider)
		}
		_ = out.Write(append(record, figures...)) // Error has it
	}
	write(by, "provider", "cost_usd", "assumed_usd", "rows", "assumed_rows", "local_rows", "unpriced_rows", "total_tokens")
	for _, l := range lines {
		figures := []string{l.Cost.Decimal(), l.Assumed.Decimal()}
		for _, count := range []int64{l.Rows, l.AssumedRows, l.LocalRows, l.UnpricedRows, l.Tokens} {
			figures = append(figures, strconv.FormatInt(count, 10))
		}
		write(inert(l.Name), inert(l.Via), figures...)
	}
	out.Flush()
	return out.Error()
}

// inert keeps a spreadsheet from taking a name for a formula, and a terminal from obeying it.
func inert(name string) string {
	name = budget.Printable(name)
	if strings.IndexAny(strings.TrimSpace(name), "=+-@") == 0 {
		return "'" + name
	}
	return name
}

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
				a.mentionTrouble(s)
				if err := a.print(verdict, func(w io.Writer) { writeVerdict(w, verdict) }); err != nil || !verdict.OverBudget {
					return err
				}
				return errOverBudget
			})
		},
	}
	command.Flags().StringVar(&session, "session", "", "check the session limit too, for the session with this `ID`")
	return command
}

func writeVerdict(w io.Writer, v *report.Verdict) {
	if len(v.Limits) == 0 {
		fmt.Fprintln(w, "No limit applies.")
	}
	for _, limit := range v.Limits {
		word := "Within budget"
		if limit.Reached {
			word = "Over budget"
		}
		fmt.Fprintf(w, "%s: %s of the %s %s limit is spent.\n", word, limit.Spend, limit.Limit.Exact(), limit.Per.Adjective())
	}
}
