package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/ledger"
	"hermes-tools/cost-sentinel/internal/message"
	"hermes-tools/cost-sentinel/internal/report"
	"hermes-tools/cost-sentinel/internal/sentinel"
	"hermes-tools/shared/hermes"
)

// change is a change to the budget that has been parsed, and is ready to be made. The commands and the REST route
// share the functions below, which return one.
type change func(*sentinel.Sentinel) (sentinel.Outcome, error)

func setLimit(period budget.Period, profile, usd string) (change, error) {
	amount, err := budget.ParseUserUSD(usd)
	limit := budget.Limit{Period: period, Profile: profile, Amount: amount}
	if profile != "" && amount > 0 { // The limit of a profile that was deleted can still be removed.
		if _, err := hermes.FindHome(profile); err != nil {
			return nil, budget.Invalid("--for: %v", err)
		}
	}
	return func(s *sentinel.Sentinel) (sentinel.Outcome, error) { return s.SetLimit(limit) }, err
}

func setScope(word string) (change, error) {
	scope, err := oneOf("scope", word, budget.AllProfiles, budget.EachProfile)
	return func(s *sentinel.Sentinel) (sentinel.Outcome, error) { return s.SetScope(scope) }, err
}

func setMode(mode budget.Mode) change {
	return func(s *sentinel.Sentinel) (sentinel.Outcome, error) { return s.SetMode(mode) }
}

func (a *app) allow(usd string) (change, error) {
	more, err := budget.ParseUserUSD(usd)
	if err != nil {
		return nil, fmt.Errorf("resume takes an amount or today: %w", err)
	}
	if more == 0 {
		return nil, budget.Invalid("resume takes more than 0; %s ends an allowance", a.program.Command("block"))
	}
	return func(s *sentinel.Sentinel) (sentinel.Outcome, error) { return s.Allow(more) }, nil
}

func (a *app) newSet() *cobra.Command {
	var per, profile string
	command := &cobra.Command{
		Use:     "set USD",
		Short:   "Set a limit that all profiles share, or with --for one profile's own; 0 removes it",
		Example: a.examples("set 5", "set 100 --per month", "set 0.50 --per session", "set 2 --for night"),
		Args:    takes(1, "one amount, such as 5 or 5.50 (a shell drops $5 unless it is quoted)"),
		RunE: func(command *cobra.Command, args []string) error {
			period, err := oneOf("--per", per, budget.Periods...)
			if err != nil {
				return err
			}
			if profile == "" && command.Flags().Changed("for") {
				return budget.Invalid("--for takes a profile's name")
			}
			return a.changeBudget(setLimit(period, strings.ToLower(profile), args[0]))
		},
	}
	command.Flags().StringVar(&per, "per", "day", "what the limit covers: day, month or session")
	command.Flags().StringVar(&profile, "for", "", "limit this `PROFILE` alone, beside the shared limits")
	command.SetFlagErrorFunc(explainNegativeAmount)
	return command
}

func (a *app) newScope() *cobra.Command {
	return &cobra.Command{
		Use:       "scope fleet|profile",
		Short:     "Apply the shared limits to the sum of all profiles (fleet), or to each profile by itself",
		Args:      takes(1, "fleet or profile"),
		ValidArgs: []string{string(budget.AllProfiles), string(budget.EachProfile)},
		RunE:      func(_ *cobra.Command, args []string) error { return a.changeBudget(setScope(args[0])) },
	}
}

func (a *app) newMode(mode budget.Mode, short string) *cobra.Command {
	return &cobra.Command{
		Use: string(mode), Short: short, Args: noArgs,
		RunE: func(*cobra.Command, []string) error { return a.changeMode(mode) },
	}
}

func (a *app) newResume() *cobra.Command {
	command := &cobra.Command{
		Use:   "resume [USD|today]",
		Short: "Let requests go on after a limit is reached",
		Long: "Let requests go on after a limit is reached. With an amount, that much more may be spent at each\n" +
			"limit that is reached. With today, nothing is refused until the day ends. With neither, the mode\n" +
			"becomes warn.",
		Example: a.examples("resume 2", "resume today"),
		Args:    cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) (err error) {
			switch {
			case len(args) == 0:
				return a.changeMode(budget.Warn)
			case strings.EqualFold(args[0], "today"):
				err = a.changeBudget((*sentinel.Sentinel).ResumeToday, nil)
			default:
				err = a.changeBudget(a.allow(args[0]))
			}
			if isLedgerError(err) {
				return fmt.Errorf("%w\nthis needs the ledger; %s works without it", err, a.program.Command("warn"))
			}
			return err
		},
	}
	command.SetFlagErrorFunc(explainNegativeAmount)
	return command
}

// changeBudget makes a change and prints its outcome, unless there was an error in parsing it.
func (a *app) changeBudget(apply change, parseErr error) error {
	if parseErr != nil {
		return parseErr
	}
	return run(a, func(s *sentinel.Sentinel) (report.BudgetChange, error) {
		outcome, err := apply(s)
		return report.NewBudgetChange(s.Home, outcome), err
	}, a.writeBudgetChange)
}

func (a *app) changeMode(mode budget.Mode) error {
	return a.overrideMode(mode, a.changeBudget(setMode(mode), nil))
}

// overrideMode is the way out of block mode when the ledger is broken. If err says that the ledger could not take the
// mode warn or off, it writes that to the mode file instead. Otherwise it returns err.
func (a *app) overrideMode(mode budget.Mode, err error) error {
	if !isLedgerError(err) || mode != budget.Warn && mode != budget.Off {
		return err
	}
	home, _ := a.home() // It was found a moment ago.
	if fileErr := sentinel.OverrideMode(home, mode); fileErr != nil {
		return errors.Join(err, fileErr)
	}
	a.warn(err.Error())
	return a.print(struct {
		Mode    budget.Mode `json:"enforce"`
		Problem string      `json:"problem"`
	}{mode, err.Error()}, func(w io.Writer) {
		fmt.Fprintf(w, "Mode: %s, so no request is refused. ", mode)
		fmt.Fprintln(w, "Only the mode file was written; the ledger follows when it works again.")
	})
}

func isLedgerError(err error) bool {
	_, is := errors.AsType[*ledger.Error](err)
	return is
}

func (a *app) writeBudgetChange(w io.Writer, c report.BudgetChange) {
	if len(c.Reached) == 0 {
		a.writeBudget(w, c.Rules)
	} else {
		more := budget.NanoUSD(c.Rules.Allowances.Last)
		fmt.Fprintf(w, "%s more may be spent at each limit below, and then requests stop again.\n", more.Exact())
	}
	for _, limit := range c.Reached[:min(len(c.Reached), maxListed)] {
		fmt.Fprintln(w, limit)
	}
	if more := len(c.Reached) - maxListed; more > 0 {
		fmt.Fprintf(w, "And %d more like this.\n", more)
	}
	writeReplaced(w, c.Replaced)
	for _, advice := range c.Advice {
		fmt.Fprintln(w, budget.Printable(advice))
	}
}

// writeBudget writes a line for the shared limits, one for each profile that has its own, and one for the mode.
func (a *app) writeBudget(w io.Writer, b budget.Budget) {
	if len(b.Limits) == 0 {
		fmt.Fprintf(w, "No limit is set; %s sets one. Mode: %s.\n", a.program.Command("set USD"), b.Mode)
		return
	}
	var limits []string
	for i, l := range b.Limits {
		limits = append(limits, message.Limit(l))
		if i == len(b.Limits)-1 || b.Limits[i+1].Profile != l.Profile {
			fmt.Fprintf(w, "Limit: %s, for %s.\n", strings.Join(limits, ", "), message.Covers(l.Profile, b.Scope))
			limits = nil
		}
	}
	fmt.Fprintf(w, "Mode: %s. %s\n", b.Mode, a.program.Effect(b))
}

func writeReplaced(w io.Writer, replaced string) {
	if replaced != "" {
		fmt.Fprintf(w, "This replaces %s.\n", replaced)
	}
}
