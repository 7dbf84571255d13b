// Package cli is the command line: it runs the steps in order, prints, and picks the exit status.
package cli

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

// errNo ends a command whose answer, already printed, is no.
var errNo = errors.New("the answer is no")

// options are the flags of every command.
type options struct {
	profile string
	json    bool
}

// Run runs one command and returns its exit status.
func Run(version string, args []string) int {
	o := &options{}
	root := &cobra.Command{
		Use:   "tallyseal",
		Short: "Check a CSV report against a pinned source, and seal it",
		Long: `tallyseal recomputes every group's row count and total from a pinned source.csv,
compares them with report.csv, and publishes the report only if all of them match.

Exit status: 0 done or passed; 2 the report failed or the check was blocked; 1 anything else.`,
		Example: `  tallyseal pin job --group-by team --amount-column amount_minor > contract.yaml
  tallyseal check --contract contract.yaml
  tallyseal seal --contract contract.yaml --out sealed.csv`,
		Version:       version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.PersistentFlags().StringVarP(&o.profile, "profile", "p", "", "use the Hermes profile `NAME`")
	root.PersistentFlags().BoolVar(&o.json, "json", false, "print JSON")
	root.AddCommand(newCheckCommand(o), newSealCommand(o), newPinCommand(o), newInstallCommand(o, version))
	root.SetArgs(args)

	running := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		running = err == nil
		return err
	}
	cmd, err := root.ExecuteC()
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errNo):
		return 2
	}
	fmt.Fprintln(os.Stderr, "tallyseal:", err)
	if !running {
		fmt.Fprintf(os.Stderr, "tallyseal: hint: see %s --help\n", cmd.CommandPath())
	}
	if o.json || slices.Contains(args, "--json") { // a bad flag stops the parsing of those after it
		_ = printJSON(map[string]string{"error": err.Error()})
	}
	return 1
}

// printJSON escapes all that cannot be seen, where encoding/json would pass some controls to a terminal.
func printJSON(value any) error {
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	escaped := bufio.NewWriter(os.Stdout)
	for _, r := range encoded.String() {
		if r == '\n' || unicode.IsPrint(r) {
			_, _ = escaped.WriteRune(r) // Flush has the error
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(escaped, `\u%04x`, unit)
		}
	}
	return escaped.Flush()
}

func printText(text string) error {
	_, err := os.Stdout.WriteString(text)
	return err
}

func isTerminal(stream *os.File) bool { return term.IsTerminal(int(stream.Fd())) }

// harmless returns a cell as it is if all of it can be seen, and else in quotes with escapes.
func harmless(cell string) string {
	quoted := strconv.Quote(cell)
	if cell == "" || cell != strings.TrimSpace(cell) || len(quoted) != len(cell)+2 {
		return quoted
	}
	return cell
}

func harmlessList(cells []string) string { return joinWith(cells, harmless) }

func joinWith(cells []string, write func(string) string) string {
	written := make([]string, len(cells))
	for i, cell := range cells {
		written[i] = write(cell)
	}
	return strings.Join(written, ", ")
}
