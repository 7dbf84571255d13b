// Package cli is the command line: it parses arguments, prints results and picks the exit status.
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

// app is one run.
type app struct {
	Env
	profile string
	json    bool
	csv     bool
	dryRun  bool
	program message.Program // program is what the user types before a subcommand: cost-sentinel, or /cost.
	running bool            // running is set once the arguments have been accepted.
}

// These errors only choose the exit status. What there was to say has been printed.
var (
	errOverBudget = errors.New("over budget")
	errShown      = errors.New("failed")
)

// Run runs a command and returns its exit status.
func Run(env Env, args []string) int {
	a := &app{Env: env, program: message.Shell}
	root := a.newRoot(a.newInstall(), a.newFleet(), a.newHook(), a.newChat(), a.newAlert(), a.newDeliverAlert())
	root.Version = env.Version
	root.PersistentFlags().StringVarP(&a.profile, "profile", "p", "",
		"the Hermes profile (default: $HERMES_HOME, else the active one)")
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print JSON")
	return a.execute(root, args)
}

// newRoot returns the commands that a shell and a chat share, with any others.
func (a *app) newRoot(others ...*cobra.Command) *cobra.Command {
	status := a.newStatus()
	root := &cobra.Command{
		Use:   sentinel.Name,
		Short: "Keep a budget for Hermes Agent's model calls",
		Long: "Keep a budget for Hermes Agent's model calls. With no command, show the status.\n\n" +
			"Exit status: 0 done, 2 a limit is reached (check), 1 anything else.",
		Example:          a.examples("set 5", "block", "report --days 30 --by profile"),
		Annotations:      map[string]string{cobra.CommandDisplayNameAnnotation: string(a.program)},
		RunE:             status.RunE,
		PersistentPreRun: func(*cobra.Command, []string) { a.running = true },
		SilenceErrors:    true,
		SilenceUsage:     true,
	}
	root.AddCommand(status, a.newReport(), a.newLog(), a.newCheck(), a.newSet(), a.newScope(), a.newResume(),
		a.newReset(), a.newPrice(), a.newTimezone(),
		a.newMode(budget.Block, "Refuse requests once a limit is reached"),
		a.newMode(budget.Warn, "Warn at 50, 80 and 100% of a limit, and refuse nothing"),
		a.newMode(budget.Off, "Neither warn nor refuse; calls are still recorded"))
	root.AddCommand(others...)
	root.SetIn(a.Stdin)
	root.SetOut(a.Stdout)
	root.SetErr(a.Stderr)
	return root
}

func (a *app) examples(commands ...string) string {
	prefix := "  " + string(a.program) + " "
	return prefix + strings.Join(commands, "\n"+prefix)
}

func (a *app) execute(root *cobra.Command, args []string) int {
	root.SetArgs(append([]string{}, args...)) // For nil, cobra would take the process's arguments.
	command, err := root.ExecuteC()
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errOverBudget):
		return 2
	case errors.Is(err, errShown):
		return 1
	case !a.running && root.PersistentFlags().Lookup("json") != nil:
		a.json = a.json || slices.Contains(args, "--json") // Parsing may have stopped short of it.
	}
	if a.json {
		_ = a.printJSON(struct {
			Error string `json:"error"`
			Code  string `json:"code"`
		}{err.Error(), a.code(err)})
	}
	a.complain(err)
	if !a.running {
		fmt.Fprintf(a.Stderr, "see `%s --help`\n", command.CommandPath())
	}
	return 1
}

// code tells a script what kind of failure err is.
func (a *app) code(err error) string {
	if _, invalid := errors.AsType[*budget.InvalidError](err); invalid || !a.running {
		return "invalid"
	}
	if problem, ok := errors.AsType[*ledger.Error](err); ok {
		return string(problem.Cause)
	}
	return "failed"
}

func (a *app) complain(err error) {
	for line := range strings.Lines(strings.TrimSpace(err.Error())) {
		if line = strings.TrimSpace(line); line != "" {
			fmt.Fprintf(a.Stderr, "%s: %s\n", sentinel.Name, budget.Printable(line))
		}
	}
}

func (a *app) home() (hermes.Home, error) {
	home, err := hermes.FindHome(a.profile)
	if err != nil {
		return home, budget.Invalid("%v", err)
	}
	return home, nil
}

// open runs work on the open ledger.
func (a *app) open(work func(*sentinel.Sentinel) error) error {
	home, err := a.home()
	if err != nil {
		return err
	}
	last := time.Now()
	s, err := sentinel.Open(home, a.Now, func(profile string, done, total int) {
		if time.Since(last) >= time.Second && a.program == message.Shell { // A chat gets only the answer.
			a.complain(fmt.Errorf("reading Hermes's history of profile %s: %d of %d sessions", profile, done, total))
			last = time.Now()
		}
	})
	if err != nil {
		return err
	}
	defer s.Close()
	return work(s)
}

// with is open, followed by a word on stderr about whatever is wrong but did not keep the command from working.
func (a *app) with(work func(*sentinel.Sentinel) error) error {
	return a.open(func(s *sentinel.Sentinel) error {
		err := work(s)
		trouble := errors.Join(s.Problems, unreachable(s))
		if trouble != nil && (err == nil || errors.Is(err, errOverBudget)) {
			a.complain(trouble)
		}
		return err
	})
}

// print writes a result as JSON or as text.
func (a *app) print(result any, text func(w io.Writer)) error {
	if a.json {
		return a.printJSON(result)
	}
	w := bufio.NewWriter(a.Stdout)
	text(w)
	return w.Flush()
}

func (a *app) printJSON(result any) error {
	out := jsontext.NewEncoder(a.Stdout, jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true),
		jsontext.AllowDuplicateNames(true))
	return json.MarshalEncode(out, result, json.Deterministic(true))
}

// needs is cobra.ExactArgs with a message that says what the arguments are.
func needs(count int, complaint string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) != count {
			return errors.New(complaint)
		}
		return nil
	}
}

// addDateFlag adds a flag that takes a day as YYYY-MM-DD.
func addDateFlag(command *cobra.Command, day *string, name, usage string) {
	command.Flags().Func(name, usage, func(text string) error {
		if _, err := time.Parse(time.DateOnly, text); err != nil {
			return errors.New("write a date such as 2026-12-15")
		}
		*day = text
		return nil
	})
}

// oneOf returns the choice that a word names, in any case.
func oneOf[T ~string](what, word string, choices ...T) (T, error) {
	names := make([]string, len(choices))
	for i, choice := range choices {
		if names[i] = string(choice); strings.EqualFold(word, names[i]) {
			return choice, nil
		}
	}
	last := len(names) - 1
	choice := strings.TrimPrefix(strings.Join(names[:last], ", ")+" or "+names[last], " or ")
	return "", budget.Invalid("%s takes %s, not %q", what, choice, word)
}
