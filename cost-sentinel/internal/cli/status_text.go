package cli

import (
	"bufio"
	"fmt"
	"io"
	"time"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/report"
)

// writeStatus shows a report to a person. Program is what they type before a subcommand.
func writeStatus(out io.Writer, r *report.Report, program string) error {
	w := bufio.NewWriter(out)
	fmt.Fprintf(w, "%s (%s): %s spent today in scope %s, mode %s, %s\n", r.Today, r.Timezone, r.Spend, r.Scope, r.Mode, r.State)
	for _, limit := range r.Limits {
		fmt.Fprintf(w, "%s limit: %s of %s (%d%%)\n", limit.Per.Adjective(), limit.Spend, limit.Limit.Exact(), limit.Percent)
	}
	fmt.Fprintf(w, "projected: %s today, %s this month\n", r.ProjectedDay, r.ProjectedMonth)
	for _, line := range r.ByModel {
		fmt.Fprintf(w, "%s %s, %s%s\n", cell(line.Name), line.Cost, callCount(line.Rows), doubts(line))
		if line.Pricing != budget.Priced {
			fmt.Fprintf(w, "  %s price %s --input USD --output USD\n", program, budget.Word(line.Name))
		}
	}
	for _, line := range r.Days {
		fmt.Fprintf(w, "%s %s, %s, %d tokens\n", line.Name, line.Cost, callCount(line.Rows), line.Tokens)
	}
	for _, c := range r.Profiles {
		last := "never"
		if c.LastEvent != nil {
			last = budget.Time(*c.LastEvent).In(r.Zone).Format(time.DateTime)
		}
		fmt.Fprintf(w, "profile %s: installed %t, enabled %t, last event %s\n", c.Profile, c.Installed, c.Enabled, last)
	}
	for _, problem := range r.Problems {
		fmt.Fprintln(w, budget.Printable(problem))
	}
	return w.Flush()
}
