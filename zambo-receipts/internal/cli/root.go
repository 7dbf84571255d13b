// Package cli is the command line. Each command parses its arguments, calls one use case and prints the result.
package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"hermes-tools/shared/hermes"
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
	own      string // own is the id of the session from which the command comes, or "" if it comes from a person.
}

// exitStatus is the error of a run whose result has already been printed.
type exitStatus int

const (
	failed      exitStatus = 1
	notVerified exitStatus = 2
)

func (e exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

// Main runs the program and returns its exit status.
func Main(version string, args []string, in io.Reader, out, errOut io.Writer) int {
	a := &app{version: version, in: in, out: out, err: errOut, own: os.Getenv("HERMES_SESSION_ID")}
	root := a.newRoot()
	root.SetArgs(args)
	err := root.Execute()
	if status, ok := errors.AsType[exitStatus](err); ok || err == nil {
		return int(status)
	}
	hinted, _ := errors.AsType[session.Hinted](err)
	if a.json || slices.Contains(args, "--json") { // A mistake in usage can stop the parsing before that flag.
		_ = a.printJSON(struct {
			Error string `json:"error"`
			Hint  string `json:"hint,omitzero"`
		}{err.Error(), hinted.Hint})
	}
	a.warn(err.Error())
	if hinted.Hint != "" {
		a.warn("hint: " + hinted.Hint)
	}
	return int(failed)
}

func (a *app) newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   name,
		Short: "Signed, checkable receipts for Hermes Agent sessions",
		Long: `Records the tool calls of each Hermes session, and signs them into a receipt that anyone can check.
A receipt shows a call's arguments and result only if you reveal them. What goes to Zambo is public.

Exit status: 0 done or verified, 2 not verified, 1 anything else.`,
		Example: `  zambo-receipts install
  zambo-receipts checker --out checker.html
  zambo-receipts show
  zambo-receipts wrap --summary "Fixed the login bug" --reveal 6 --out receipt.html`,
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

// runFunc is the type of a cobra command's RunE.
type runFunc = func(*cobra.Command, []string) error

// inHome returns a runFunc that finds the profile's home and calls run.
func (a *app) inHome(run func(home hermes.Home, args []string) error) runFunc {
	return func(_ *cobra.Command, args []string) error {
		home, err := hermes.FindHome(a.profile)
		if err != nil {
			return err
		}
		return run(home, args)
	}
}

// inProfile returns a runFunc that opens the profile, calls run, and prints the profile's warnings.
func (a *app) inProfile(run func(p *session.Profile, args []string) error) runFunc {
	return a.inHome(func(home hermes.Home, args []string) error {
		p, err := session.Open(home, a.own)
		if err != nil {
			return err
		}
		defer p.Close()
		err = run(p, args)
		for _, warning := range p.Warnings {
			a.warn(warning.Error())
		}
		return err
	})
}
