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
	"hermes-tools/cost-sentinel/internal/message"
	"hermes-tools/cost-sentinel/internal/report"
	"hermes-tools/cost-sentinel/internal/sentinel"
	"hermes-tools/shared/hermes"
)

func (a *app) newSet() *cobra.Command {
	var per, profile string
	command := &cobra.Command{
		Use:     "set USD",
		Short:   "Set a limit that all profiles share, or with --for one profile's own; 0 removes it",
		Example: a.examples("set 5", "set 100 --per month", "set 0.50 --per session", "set 2 --for night"),
		Args:    needs(1, "set takes one amount, such as 5 or 5.50 (a shell drops $5 unless it is quoted)"),
		RunE: func(command *cobra.Command, args []string) error {
			period, err := oneOf("--per", per, budget.Periods...)
			amount, amountErr := budget.ParseUserUSD(args[0])
			if err := errors.Join(amountErr, err); err != nil {
				return err
			}
			limit := budget.Limit{Period: period, Profile: strings.ToLower(profile), Amount: amount}
			if command.Flags().Changed("for") {
				if err := checkProfile(limit); err != nil {
					return err
				}
			}
			return a.changeBudget(func(s *sentinel.Sentinel) (sentinel.Outcome, error) { return s.SetLimit(limit) })
		},
	}
	command.Flags().StringVar(&per, "per", "day", "what the limit covers: day, month or session")
	command.Flags().StringVar(&profile, "for", "", "limit this `PROFILE` alone, beside the shared limits")
	a.addDryRun(command)
	command.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		// The parser takes a negative amount for a flag.
		if amount := regexp.MustCompile(` in (-[$.\d]\S*)$`).FindStringSubmatch(err.Error()); amount != nil {
			_, err = budget.ParseUserUSD(strings.Replace(amount[1], "-$", "-", 1))
		}
		return err
	})
	return command
}

// checkProfile keeps a typing error from becoming a limit on nobody. A deleted profile's limit can still be removed.
func checkProfile(limit budget.Limit) error {
	if limit.Profile == "" {
		return budget.Invalid("--for takes a profile's name")
	}
	if _, err := hermes.FindHome(limit.Profile); err != nil && limit.Amount > 0 {
		return budget.Invalid("--for: %v", err)
	}
	return nil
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
	home, _ := a.home() // It was found a moment ago.
	if fileErr := sentinel.OverrideMode(home, mode); fileErr != nil {
		return errors.Join(err, fileErr)
	}
	a.complain(err)
	return a.print(struct {
		Mode    budget.Mode `json:"enforce"`
		Problem string      `json:"problem"`
	}{mode, err.Error()}, func(w io.Writer) {
		fmt.Fprintf(w, "Mode: %s, so no request is refused. ", mode)
		fmt.Fprintln(w, "Only the mode file was written; the ledger follows when it works again.")
	})
}

func (a *app) newResume() *cobra.Command {
	return &cobra.Command{
		Use:     "resume [USD|today]",
		Short:   "Allow USD more at each limit that is reached, or all until the day ends; alone, go to warn mode",
		Example: a.examples("resume 2", "resume today"),
		Args:    cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) (err error) {
			switch {
			case len(args) == 0:
				return a.setMode(budget.Warn)
			case strings.EqualFold(args[0], "today"):
				err = a.changeBudget((*sentinel.Sentinel).ResumeToday)
			default:
				err = a.allow(args[0])
			}
			if _, broken := errors.AsType[*ledger.Error](err); broken {
				return fmt.Errorf("%w\nthis needs the ledger; %s works without it", err, a.program.Command("warn"))
			}
			return err
		},
	}
}

func (a *app) allow(amount string) error {
	more, err := budget.ParseUserUSD(amount)
	if err != nil {
		return fmt.Errorf("resume takes an amount or today: %w", err)
	} else if more == 0 {
		return budget.Invalid("resume takes more than 0; %s ends an allowance", a.program.Command("block"))
	}
	return a.changeBudget(func(s *sentinel.Sentinel) (sentinel.Outcome, error) { return s.Allow(more) })
}

func (a *app) newScope() *cobra.Command {
	return a.addDryRun(&cobra.Command{
		Use:       "scope fleet|profile",
		Short:     "Hold all profiles together against the limits, or each by itself",
		Args:      needs(1, "scope takes fleet or profile"),
		ValidArgs: []string{string(budget.AllProfiles), string(budget.EachProfile)},
		RunE: func(_ *cobra.Command, args []string) error {
			scope, err := oneOf("scope", args[0], budget.AllProfiles, budget.EachProfile)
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

// changeBudget makes a change, and prints the budget and what the change replaced.
func (a *app) changeBudget(change func(*sentinel.Sentinel) (sentinel.Outcome, error)) error {
	if a.dryRun {
		return a.print(struct{}{}, func(io.Writer) {})
	}
	return a.with(func(s *sentinel.Sentinel) error {
		o, err := change(s)
		if err != nil {
			return err
		}
		result := report.NewOutcome(s.Home, o)
		return a.print(result, func(w io.Writer) {
			if len(result.Reached) == 0 {
				a.writeBudget(w, o.Budget)
			} else {
				more := budget.NanoUSD(o.Budget.Allowances.Last)
				fmt.Fprintf(w, "%s more may be spent, and then requests stop again.\n", more.Exact())
			}
			for _, limit := range result.Reached[:min(len(result.Reached), shownLines)] {
				fmt.Fprintln(w, limit)
			}
			if result.Replaced != "" {
				fmt.Fprintf(w, "This replaces %s.\n", result.Replaced)
			}
			for _, advice := range result.Advice {
				fmt.Fprintln(w, budget.Printable(advice))
			}
		})
	})
}

func (a *app) writeBudget(w io.Writer, b budget.Budget) {
	if len(b.Limits) == 0 {
		fmt.Fprintf(w, "No limit is set; %s sets one. Mode: %s.\n", a.program.Command("set USD"), b.Mode)
		return
	}
	var amounts []string
	for i, l := range b.Limits {
		amounts = append(amounts, l.Amount.Exact()+" a "+string(l.Period))
		if i+1 < len(b.Limits) && b.Limits[i+1].Profile == l.Profile {
			continue
		}
		fmt.Fprintf(w, "Limit: %s, for %s.\n", strings.Join(amounts, ", "), message.Whom(l, b.Scope))
		amounts = nil
	}
	fmt.Fprintf(w, "Mode: %s. %s\n", b.Mode, a.program.Effect(b))
}
