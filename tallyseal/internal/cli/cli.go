// Package cli is the command line: it parses the flags, calls package job, prints, and picks the exit status.
package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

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

	usageIsValid := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		usageIsValid = err == nil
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
	if !usageIsValid {
		fmt.Fprintf(os.Stderr, "tallyseal: hint: see %s --help\n", cmd.CommandPath())
	}
	// A bad flag stops the parsing of those after it, so --json is also looked for among the arguments.
	if _, printed := errors.AsType[printedError](err); !printed && (o.json || slices.Contains(args, "--json")) {
		_ = printJSON(map[string]string{"error": err.Error()})
	}
	return 1
}
