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
	program message.Program // what the user types before a subcommand: cost-sentinel, or /cost
	dryRun  bool
	running bool // the arguments have been accepted
}

// errOverBudget is the answer no. What there was to say has been printed.
var errOverBudget = errors.New("over budget")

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
	root.SetArgs(append([]string{}, args...)) // for nil, cobra would take the process's
	command, err := root.ExecuteC()
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errOverBudget):
		return 2
	case errors.Is(err, errShown):
		return 1
	case !a.running && root.PersistentFlags().Lookup("json") != nil:
		a.json = a.json || slices.Contains(args, "--json") // parsing may have stopped short of it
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

// mentionTrouble tells of what is wrong but did not keep a command from working.
func (a *app) mentionTrouble(s *sentinel.Sentinel) {
	if err := errors.Join(s.Trouble, unreachable(s)); err != nil {
		a.complain(err)
	}
}

// with runs work on the open ledger.
func (a *app) with(work func(*sentinel.Sentinel) error) error {
	home, err := hermes.FindHome(a.profile)
	if err != nil {
		return budget.Invalid("%v", err)
	}
	s, err := sentinel.Open(home, a.Now, a.newProgress())
	if err != nil {
		return err
	}
	defer s.Close()
	return work(s)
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
	return json.MarshalEncode(out, result)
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
