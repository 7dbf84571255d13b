package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/ledger"
	"hermes-tools/cost-sentinel/internal/sentinel"
)

func (a *app) newReset() *cobra.Command {
	return &cobra.Command{
		Use:   "reset",
		Short: "Take today's calls, in the current scope, out of every total",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return a.change((*sentinel.Sentinel).Reset, func(s *sentinel.Sentinel, o sentinel.Outcome) error {
				whose := "all profiles"
				if o.Budget.Scope == budget.Profile {
					whose = "profile " + s.Home.Profile
				}
				return a.print(struct {
					Calls int64        `json:"reset_calls"`
					Scope budget.Scope `json:"scope"`
				}{o.Calls, o.Budget.Scope}, func(w io.Writer) {
					fmt.Fprintf(w, "Took today's %s of %s out of the totals; `%s log --all` still shows them.\n", callCount(o.Calls), whose, a.program)
				})
			})
		},
	}
}

func callCount(n int64) string {
	if n == 1 {
		return "1 call"
	}
	return fmt.Sprint(n, " calls")
}

func (a *app) newTimezone() *cobra.Command {
	return &cobra.Command{
		Use:     "timezone [ZONE]",
		Short:   "Show or set where the day ends; past calls move to their days there",
		Example: a.examples("timezone Asia/Kolkata"),
		Args:    cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return a.with(a.showZone)
			}
			return a.change(func(s *sentinel.Sentinel) (sentinel.Outcome, error) { return s.SetZone(args[0]) },
				func(s *sentinel.Sentinel, _ sentinel.Outcome) error { return a.showZone(s) })
		},
	}
}

func (a *app) showZone(s *sentinel.Sentinel) error {
	var result struct {
		Zone  string `json:"timezone"`
		Today string `json:"today"`
	}
	if err := s.Ledger.View(func(tx *ledger.Tx) { result.Zone, result.Today = tx.Now.Location().String(), tx.Today() }); err != nil {
		return err
	}
	return a.print(result, func(w io.Writer) {
		fmt.Fprintf(w, "The day ends at midnight in %s, where today is %s.\n", result.Zone, result.Today)
	})
}
