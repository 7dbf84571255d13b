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
)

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

func (a *app) addCSVFlag(command *cobra.Command, usage string) {
	command.Flags().BoolVar(&a.csv, "csv", false, usage)
	command.PreRunE = func(*cobra.Command, []string) error {
		if a.csv && a.json {
			return budget.Invalid("give --json or --csv, not both")
		}
		return nil
	}
}

func newCSV(w io.Writer, heading string) *csv.Writer {
	out := csv.NewWriter(w)
	_ = out.Write(strings.Split(heading, ",")) // Error reports a failure.
	return out
}

// csvText keeps a spreadsheet from taking a name for a formula, and a terminal from obeying it.
func csvText(name string) string {
	name = budget.Printable(name)
	if start := strings.TrimSpace(name); start != "" && strings.Contains("=+-@", start[:1]) {
		return "'" + name
	}
	return name
}

func appendCounts(record []string, counts ...int64) []string {
	for _, count := range counts {
		record = append(record, strconv.FormatInt(count, 10))
	}
	return record
}

func decimalOrEmpty(amount *budget.NanoUSD) string {
	if amount == nil {
		return ""
	}
	return amount.Decimal()
}
