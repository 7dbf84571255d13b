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
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"hermes-tools/tallyseal/internal/contract"
)

// errNotPassed ends a command that has printed a result other than a pass.
var errNotPassed = errors.New("the report did not pass")

// A printedError is one that the command has already put in its JSON.
type printedError struct{ error }

// options are the flags of every command.
type options struct {
	settings contract.Location
	json     bool
}

// Run runs one command and returns its exit status.
func Run(version string, args []string) int {
	o := &options{}
	root := &cobra.Command{
		Use:   "tallyseal",
		Short: "Check a CSV report against a pinned source, and seal it",
		Long: `tallyseal recomputes every group's row count and sums from a pinned CSV source,
compares them with a report, and publishes the report only if all of them match.

Exit status: 0 done or passed; 2 the report failed or the check was blocked; 1 anything else.`,
		Example: `  tallyseal pin march --group-by 'month(Date),Currency' --sum Gross,Fee > contract.yaml
  tallyseal check --contract contract.yaml
  tallyseal seal --contract contract.yaml --out sealed.csv`,
		Version:       version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.PersistentFlags().StringVarP(&o.settings.Profile, "profile", "p", "", "use the Hermes profile `NAME`")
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
	case errors.Is(err, errNotPassed):
		return 2
	}
	fmt.Fprintln(os.Stderr, "tallyseal:", err)
	if !running {
		fmt.Fprintf(os.Stderr, "tallyseal: hint: see %s --help\n", cmd.CommandPath())
	}
	// A bad flag stops the parsing of those after it, so --json is also looked for among the arguments.
	if _, printed := errors.AsType[printedError](err); !printed && (o.json || slices.Contains(args, "--json")) {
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
			_, _ = escaped.WriteRune(r) // Flush returns the error.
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

// harmlessLine shows the start of a row. Quotes are part of CSV, so they alone are no reason to escape it.
func harmlessLine(line string) string {
	line = fmt.Sprintf("%.200s", line)
	if !utf8.ValidString(line) || strings.ContainsFunc(line, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return strconv.Quote(line)
	}
	return line
}

func joinWith[T any](cells []T, write func(T) string) string {
	written := make([]string, len(cells))
	for i, cell := range cells {
		written[i] = write(cell)
	}
	return strings.Join(written, ", ")
}
