// Package cli is the command line. Each command parses its arguments, calls one use case and prints the result.
package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/ledger"
	"hermes-tools/cost-sentinel/internal/message"
	"hermes-tools/cost-sentinel/internal/report"
	"hermes-tools/cost-sentinel/internal/sentinel"
	"hermes-tools/shared/hermes"
)

// Env is what a run takes from its surroundings.
type Env struct {
	Version        string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Now            func() time.Time
}

// app is the state of one run.
type app struct {
	Env
	program   message.Program // program is what the user types before a subcommand: cost-sentinel, or /cost.
	profile   string
	json, csv bool
	parsed    bool // parsed is set once cobra has accepted the arguments, so that a later error is not one of usage.
	// showsProblems is set by a command whose result lists the problems that others leave to stderr.
	showsProblems bool
}

// These errors only choose the exit status. What there was to say has been printed.
var (
	errOverBudget = errors.New("over budget")
	errShown      = errors.New("failed")
)

// Run runs a command and returns its exit status.
func Run(env Env, args []string) int {
	a := &app{Env: env, program: message.Shell}
	root := a.newRoot()
	root.AddCommand(a.newInstall(), a.newFleet(), a.newAlert(), a.newDeliverAlert(), a.newHook(), a.newChat(),
		a.newRESTBudget())
	root.Version = env.Version
	root.PersistentFlags().StringVarP(&a.profile, "profile", "p", "",
		"the Hermes profile (default: $HERMES_HOME, else the active one)")
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print JSON")
	return a.execute(root, args)
}

// newRoot returns the root command with the subcommands that both a shell and a chat have.
func (a *app) newRoot() *cobra.Command {
	status := a.newStatus()
	root := &cobra.Command{
		Use:   sentinel.Name,
		Short: "Keep a budget for Hermes Agent's model calls",
		Long: "Keep a budget for Hermes Agent's model calls. With no command, show the status.\n\n" +
			"Exit status: 0 done, 2 a limit is reached (check), 1 anything else.",
		Example:          a.examples("set 5", "block", "report --days 30 --by profile"),
		Annotations:      map[string]string{cobra.CommandDisplayNameAnnotation: string(a.program)},
		RunE:             status.RunE,
		PersistentPreRun: func(*cobra.Command, []string) { a.parsed = true },
		SilenceErrors:    true,
		SilenceUsage:     true,
	}
	root.AddCommand(status, a.newCheck(), a.newReport(), a.newLog(), a.newSet(), a.newScope(), a.newResume(),
		a.newReset(), a.newPrice(), a.newTimezone(),
		a.newMode(budget.Block, "Refuse requests once a limit is reached"),
		a.newMode(budget.Warn, "Warn at 50, 80 and 100% of a limit, and refuse nothing"),
		a.newMode(budget.Off, "Neither warn nor refuse; calls are still recorded"))
	root.SetIn(a.Stdin)
	root.SetOut(a.Stdout)
	root.SetErr(a.Stderr)
	return root
}

// execute runs a command, reports its error and returns its exit status.
func (a *app) execute(root *cobra.Command, args []string) int {
	root.SetArgs(append([]string{}, args...)) // Given nil, cobra would take the process's arguments.
	command, err := root.ExecuteC()
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errOverBudget):
		return 2
	case errors.Is(err, errShown):
		return 1
	}
	// After a mistake in the arguments, cobra may not have come as far as --json.
	if a.json || !a.parsed && a.program == message.Shell && slices.Contains(args, "--json") {
		a.json = true
		_ = a.print(struct {
			Error string `json:"error"`
			Code  string `json:"code"`
		}{err.Error(), a.errorCode(err)}, nil)
	}
	a.warn(err.Error())
	if !a.parsed {
		fmt.Fprintf(a.Stderr, "see `%s --help`\n", command.CommandPath())
	}
	return 1
}

// errorCode tells a script what kind of failure err is.
func (a *app) errorCode(err error) string {
	if _, invalid := errors.AsType[*budget.InvalidError](err); invalid || !a.parsed {
		return "invalid"
	}
	if problem, ok := errors.AsType[*ledger.Error](err); ok {
		return string(problem.Cause)
	}
	return "failed"
}

// warn writes a message to stderr, after the tool's name. Any further lines of it are indented.
func (a *app) warn(text string) {
	prefix := sentinel.Name + ": "
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' }) {
		fmt.Fprintln(a.Stderr, prefix+budget.Printable(strings.TrimSpace(line)))
		prefix = "  "
	}
}

func (a *app) home() (hermes.Home, error) {
	home, err := hermes.FindHome(a.profile)
	if err != nil {
		return home, budget.Invalid("%v", err)
	}
	return home, nil
}

// run opens the ledger, calls a use case and prints its result, as JSON or with write.
func run[R any](a *app, useCase func(*sentinel.Sentinel) (R, error), write func(io.Writer, R)) error {
	home, err := a.home()
	if err != nil {
		return err
	}
	lastProgress := time.Now()
	s, err := sentinel.Open(home, a.Now, func(profile string, done, total int) {
		if time.Since(lastProgress) >= time.Second && a.program == message.Shell { // A chat gets only the answer.
			a.warn(fmt.Sprintf("reading Hermes's history of profile %s: %d of %d sessions", profile, done, total))
			lastProgress = time.Now()
		}
	})
	if err != nil {
		return err
	}
	defer s.Close()
	result, err := useCase(s)
	if err != nil {
		return err
	}
	err = a.print(result, func(w io.Writer) { write(w, result) })
	if problems := report.Problems(s); problems != nil && !a.showsProblems {
		a.warn(problems.Error())
	}
	return err
}

// print writes a result to stdout, as JSON or with write. It returns the first error of any write.
func (a *app) print(result any, write func(io.Writer)) error {
	w := bufio.NewWriterSize(a.Stdout, 64<<10)
	if !a.json {
		write(w)
		return w.Flush()
	}
	out := jsontext.NewEncoder(w, jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true),
		jsontext.AllowDuplicateNames(true)) // No name repeats, and looking for one takes time.
	return errors.Join(json.MarshalEncode(out, result), w.Flush())
}
