package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/ledger"
	"hermes-tools/cost-sentinel/internal/message"
	"hermes-tools/cost-sentinel/internal/sentinel"
)

func (a *app) newReset() *cobra.Command {
	return &cobra.Command{
		Use:   "reset",
		Short: "Take today's calls, in the current scope, out of every total",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return a.with(func(s *sentinel.Sentinel) error {
				o, err := s.Reset()
				if err != nil {
					return err
				}
				whose := "all profiles"
				if o.Budget.Scope == budget.EachProfile {
					whose = "profile " + s.Home.Profile
				}
				return a.print(struct {
					Calls int64        `json:"reset_calls"`
					Scope budget.Scope `json:"scope"`
				}{o.Calls, o.Budget.Scope}, func(w io.Writer) {
					fmt.Fprintf(w, "Took today's %s of %s out of the totals; %s still shows them.\n",
						message.Count(o.Calls, "call"), whose, a.program.Command("log --all"))
				})
			})
		},
	}
}

func (a *app) newTimezone() *cobra.Command {
	return &cobra.Command{
		Use:     "timezone [ZONE]",
		Short:   "Show or set where the day ends; past calls move to their days there",
		Example: a.examples("timezone Asia/Kolkata"),
		Args:    cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			return a.with(func(s *sentinel.Sentinel) (err error) {
				var o sentinel.Outcome
				if len(args) > 0 {
					if o, err = s.SetZone(args[0]); err != nil {
						return err
					}
				}
				return a.showZone(s, o.Replaced.Value)
			})
		},
	}
}

func (a *app) showZone(s *sentinel.Sentinel, replaced string) error {
	var result struct {
		Zone  string `json:"timezone"`
		Today string `json:"today"`
	}
	err := s.Ledger.View(func(tx *ledger.Tx) { result.Zone, result.Today = tx.Now.Location().String(), tx.Today() })
	if err != nil {
		return err
	}
	return a.print(result, func(w io.Writer) {
		fmt.Fprintf(w, "The day ends at midnight in %s, where today is %s.\n", result.Zone, result.Today)
		if replaced != "" && replaced != result.Zone {
			fmt.Fprintf(w, "This replaces %s.\n", replaced)
		}
	})
}
