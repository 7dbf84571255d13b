package cli

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/ledger"
	"hermes-tools/cost-sentinel/internal/report"
	"hermes-tools/cost-sentinel/internal/sentinel"
	"hermes-tools/shared/hermes"
)

func (a *app) newSet() *cobra.Command {
	var per string
	command := &cobra.Command{
		Use:     "set USD",
		Short:   "Set a limit; 0 removes it",
		Example: a.examples("set 5", "set 100 --per month", "set 0.50 --per session"),
		Args:    needs(1, "set takes one amount, such as 5 or 5.50 (a shell drops $5 unless it is quoted)"),
		RunE: func(_ *cobra.Command, args []string) error {
			period, err := oneOf("--per", per, budget.Periods...)
			limit, amountErr := budget.ParseTyped(args[0])
			if err := errors.Join(amountErr, err); err != nil {
				return err
			}
			return a.changeBudget(func(s *sentinel.Sentinel) (sentinel.Outcome, error) { return s.SetLimit(period, limit) })
		},
	}
	command.Flags().StringVar(&per, "per", "day", "what the limit covers: day, month or session")
	a.addDryRun(command)
	command.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		// The parser takes a negative amount for a flag.
		if amount := regexp.MustCompile(` in (-[$.\d]\S*)$`).FindStringSubmatch(err.Error()); amount != nil {
			_, err = budget.ParseTyped(strings.Replace(amount[1], "-$", "-", 1))
		}
		return err
	})
	return command
}

// needs is cobra.ExactArgs with a message that says what the arguments are.
func needs(count int, message string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) != count {
			return errors.New(message)
		}
		return nil
	}
}

func (a *app) newMode(mode budget.Mode, short string) *cobra.Command {
	return &cobra.Command{
		Use: string(mode), Short: short, Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return a.setMode(mode) },
	}
}

// setMode falls back on the mode file for warn and off, which are the way out when the ledger is broken.
func (a *app) setMode(mode budget.Mode) error {
	err := a.changeBudget(func(s *sentinel.Sentinel) (sentinel.Outcome, error) { return s.SetMode(mode) })
	if _, broken := errors.AsType[*ledger.Error](err); !broken || mode == budget.Block {
		return err
	}
	home, _ := hermes.FindHome(a.profile) // it was found a moment ago
	if fileErr := sentinel.OverrideMode(home, mode); fileErr != nil {
		return errors.Join(err, fileErr)
	}
	a.complain(err)
	return a.print(struct {
		Mode    budget.Mode `json:"enforce"`
		Problem string      `json:"problem"`
	}{mode, err.Error()}, func(w io.Writer) {
		fmt.Fprintf(w, "Mode: %s, so no request is refused. Only the mode file was written; the ledger follows when it works again.\n", mode)
	})
}

func (a *app) newResume() *cobra.Command {
	return &cobra.Command{
		Use:       "resume [today]",
		Short:     "Go back to warn mode; with today, let requests through only until the day ends",
		Example:   a.examples("resume today"),
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: []string{"today"},
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return a.setMode(budget.Warn)
			}
			if _, err := oneOf("resume", args[0], "today"); err != nil {
				return err
			}
			err := a.changeBudget((*sentinel.Sentinel).ResumeToday)
			if _, broken := errors.AsType[*ledger.Error](err); broken {
				return fmt.Errorf("%w\nonly the ledger can end a pause at midnight; `%s warn` works without it", err, a.program)
			}
			return err
		},
	}
}

func (a *app) newScope() *cobra.Command {
	return a.addDryRun(&cobra.Command{
		Use:       "scope fleet|profile",
		Short:     "Hold all profiles together against the limits, or each by itself",
		Args:      needs(1, "scope takes fleet or profile"),
		ValidArgs: []string{string(budget.Fleet), string(budget.Profile)},
		RunE: func(_ *cobra.Command, args []string) error {
			scope, err := oneOf("scope", args[0], budget.Fleet, budget.Profile)
			if err != nil {
				return err
			}
			return a.changeBudget(func(s *sentinel.Sentinel) (sentinel.Outcome, error) { return s.SetScope(scope) })
		},
	})
}

// addDryRun is for the pane's backend, which checks all the values of a request before it applies one.
func (a *app) addDryRun(command *cobra.Command) *cobra.Command {
	command.Flags().BoolVar(&a.dryRun, "dry-run", false, "check the arguments and change nothing")
	command.Flags().Lookup("dry-run").Hidden = true
	return command
}

// change makes a change and hands its outcome to show.
func (a *app) change(change func(*sentinel.Sentinel) (sentinel.Outcome, error), show func(*sentinel.Sentinel, sentinel.Outcome) error) error {
	return a.with(func(s *sentinel.Sentinel) error {
		outcome, err := change(s)
		if err != nil {
			return err
		}
		a.mentionTrouble(s)
		return show(s, outcome)
	})
}

// changeBudget makes a change and prints the budget.
func (a *app) changeBudget(change func(*sentinel.Sentinel) (sentinel.Outcome, error)) error {
	if a.dryRun {
		return a.print(struct{}{}, func(io.Writer) {})
	}
	return a.change(change, func(s *sentinel.Sentinel, o sentinel.Outcome) error {
		var uncovered []string
		for _, c := range report.Uncovered(s.Home) {
			uncovered = append(uncovered, c.Profile)
		}
		return a.print(struct {
			report.Budget
			Uncovered []string `json:"uncovered_profiles"`
		}{report.NewBudget(o.Budget), uncovered}, func(w io.Writer) {
			a.writeBudget(w, o.Budget)
			if len(uncovered) > 0 && len(o.Budget.Limits) > 0 {
				fmt.Fprintf(w, "Not covered: %s. The plugin is not installed and enabled there; see `%s status`.\n", strings.Join(uncovered, ", "), a.program)
			}
		})
	})
}

func (a *app) writeBudget(w io.Writer, b budget.Budget) {
	var limits []string
	for _, period := range budget.Periods {
		if limit, set := b.Limits[period]; set {
			limits = append(limits, limit.Exact()+" a "+string(period))
		}
	}
	whose := map[budget.Scope]string{budget.Fleet: "all profiles together", budget.Profile: "each profile by itself"}[b.Scope]
	if len(limits) == 0 {
		fmt.Fprintf(w, "No limit is set; `%s set USD` sets one. Scope: %s. Mode: %s.\n", a.program, b.Scope, b.Mode)
		return
	}
	fmt.Fprintf(w, "Limit: %s, for %s (scope %s).\nMode: %s. ", strings.Join(limits, ", "), whose, b.Scope, b.Mode)
	switch {
	case b.Blocks():
		fmt.Fprintln(w, "Requests are refused once a limit is reached.")
	case b.Resumed:
		fmt.Fprintln(w, "Requests go through until the day ends, and are then refused at a limit again.")
	case b.Mode == budget.Warn:
		fmt.Fprintf(w, "A limit will only warn; `%s block` makes it stop requests.\n", a.program)
	default:
		fmt.Fprintf(w, "A limit will neither warn nor stop requests; see `%[1]s warn` and `%[1]s block`.\n", a.program)
	}
}
