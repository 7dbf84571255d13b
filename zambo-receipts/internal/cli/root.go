// Package cli is the command line: it alone prints, and picks the exit status.
package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"hermes-tools/zambo-receipts/internal/session"
)

const name = session.Plugin

// app is one run of the program.
type app struct {
	version  string
	in       io.Reader
	out, err io.Writer
	profile  string
	json     bool
}

// exit ends a run whose result has been printed.
type exit int

const (
	failed      exit = 1
	notVerified exit = 2
)

func (e exit) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

// hinted is an error with a next step.
type hinted struct {
	error
	hint string
}

// Main runs the program and returns its exit status.
func Main(version string, args []string, in io.Reader, out, errOut io.Writer) int {
	a := &app{version: version, in: in, out: out, err: errOut}
	root := a.newRoot()
	root.SetArgs(args)
	err := root.Execute()
	var status exit
	if err == nil || errors.As(err, &status) {
		return int(status)
	}
	var advice hinted
	errors.As(err, &advice)
	switch {
	case errors.Is(err, session.ErrNoCalls), errors.Is(err, session.ErrNoSession):
		advice.hint = fmt.Sprintf("`%s list` shows the sessions, and `%[1]s status` whether the plugin is on", name)
	case errors.Is(err, session.ErrAmbiguous):
		advice.hint = "give enough of a session's id to tell it from the others, as in `wrap --session ID`"
	}
	if a.json || slices.Contains(args, "--json") { // A mistake in usage can come before the flag is read.
		a.json = true
		_ = a.print(struct {
			Error string `json:"error"`
			Hint  string `json:"hint,omitzero"`
		}{err.Error(), advice.hint}, nil)
	}
	a.warn(err.Error())
	if advice.hint != "" {
		a.warn("hint: " + advice.hint)
	}
	return int(failed)
}

func (a *app) newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   name,
		Short: "Signed, checkable receipts for Hermes Agent sessions",
		Long: `Records each tool call of a Hermes session in a private log, and makes of it a signed
receipt that anyone can check. Publishing to Zambo is public; the log itself never leaves.

Exit status: 0 done or verified, 2 not verified, 1 anything else.`,
		Example: `  zambo-receipts install
  zambo-receipts wrap --summary "Fixed the login bug" --out receipt.html
  zambo-receipts verify receipt.html`,
		Version: a.version, SilenceErrors: true, SilenceUsage: true,
	}
	root.SetIn(a.in)
	root.SetOut(a.out)
	root.SetErr(a.err)
	root.SetFlagErrorFunc(usageError)
	root.PersistentFlags().StringVarP(&a.profile, "profile", "p", "",
		"the Hermes profile (default: $HERMES_HOME, else the active one)")
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print the result as JSON")
	root.AddCommand(a.newStatus(), a.newList(), a.newShow(), a.newWrap(), a.newVerify(), a.newFlush(), a.newForget(),
		a.newKey(), a.newChecker(), a.newInstall(), a.newHook(), a.newChat())
	return root
}

func usageError(command *cobra.Command, err error) error {
	return hinted{err, fmt.Sprintf("see `%s --help`", command.CommandPath())}
}

// arguments accepts between least and most positional arguments.
func arguments(least, most int) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return usageError(command, fmt.Errorf("wrong number of arguments; usage: %s", command.UseLine()))
		}
		return nil
	}
}
