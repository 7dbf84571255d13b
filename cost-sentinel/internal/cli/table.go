package cli

import (
	"encoding/csv"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"

	"hermes-tools/cost-sentinel/internal/budget"
)

// newTable starts a table whose cells are separated by tabs. The caller has to flush it.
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

// csvWriter writes a CSV cell by cell. It leaves errors to the writer below it, which has to keep the first one, as a
// bufio.Writer does. The caller has to flush it.
type csvWriter struct {
	*csv.Writer
	record []string
}

func newCSV(w io.Writer, heading string) *csvWriter {
	out := &csvWriter{Writer: csv.NewWriter(w), record: strings.Split(heading, ",")}
	out.endRow()
	return out
}

func (c *csvWriter) endRow() {
	_ = c.Write(c.record)
	c.record = c.record[:0]
}

// texts adds cells that a spreadsheet will not take for formulas, and that a terminal will not obey.
func (c *csvWriter) texts(texts ...string) {
	for _, text := range texts {
		text = budget.Printable(text)
		if start := strings.TrimSpace(text); start != "" && strings.Contains("=+-@", start[:1]) {
			text = "'" + text
		}
		c.record = append(c.record, text)
	}
}

func (c *csvWriter) counts(counts ...int64) {
	for _, count := range counts {
		c.record = append(c.record, strconv.FormatInt(count, 10))
	}
}

// amounts adds exact dollars, or for nil an empty cell.
func (c *csvWriter) amounts(amounts ...*budget.NanoUSD) {
	for _, amount := range amounts {
		var text string
		if amount != nil {
			text = amount.Decimal()
		}
		c.record = append(c.record, text)
	}
}
