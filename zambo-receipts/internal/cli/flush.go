package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"hermes-tools/shared/hermes"
	"hermes-tools/zambo-receipts/internal/journal"
	"hermes-tools/zambo-receipts/internal/outbox"
	"hermes-tools/zambo-receipts/internal/receipt"
)

func (a *app) newFlush() *cobra.Command {
	var background bool
	command := &cobra.Command{
		Use:   "flush",
		Short: "Send what is due to Zambo",
		Long: `Sends waiting commitments, pages and calls as far as the day's allowance goes. The hook does this
by itself after each turn. Every idle session that still lacks a receipt gets its local one.`,
		Example: "  zambo-receipts flush",
		Args:    arguments(0, 0),
		RunE: func(*cobra.Command, []string) error {
			if background {
				return a.flushForHook()
			}
			return a.flush()
		},
	}
	command.Flags().BoolVar(&background, "background", false, "run as a hook's sender")
	_ = command.Flags().MarkHidden("background")
	return command
}

func (a *app) flushForHook() error {
	home, err := hermes.HookHome(a.profile)
	if err != nil {
		return err
	}
	p, err := loadProfile(home)
	if err != nil || !p.Publish {
		return err
	}
	return p.FlushInTurn()
}

func (a *app) flush() error {
	p, err := a.findProfile()
	if err != nil {
		return err
	}
	a.warnOf(p.TakeOver())
	a.warnOf(receipt.WrapIdle(context.Background(), p.Store, p.Now()))
	var sent outbox.Sent
	var failure error
	if p.Publish {
		sent, failure = p.Flush(nil)
	}
	state, err := p.readOutbox()
	if err != nil {
		return errors.Join(failure, err)
	}
	result := struct {
		Calls       int `json:"sent_calls"`
		Commitments int `json:"sent_commitments"`
		Handovers   int `json:"sent_handovers"`
		*outboxState
		Error string `json:"error,omitzero"`
	}{sent.Calls, sent.Commitments, sent.Handovers, state, ""}
	if failure != nil {
		result.Error, state.Problem = failure.Error(), ""
	}
	return a.finish(result, func(t *text) {
		t.field("sent", describe(sent.Calls, sent.Commitments, sent.Handovers))
		state.render(t)
	}, result.Error)
}

// outboxState is the outbox of the whole profile.
type outboxState struct {
	Pending   int    `json:"outbox_pending"`
	Allowance int    `json:"daily_allowance"`
	Used      int    `json:"used_today"`
	Held      string `json:"outbox_held,omitzero"`    // why what waits is not being sent
	Problem   string `json:"outbox_problem,omitzero"` // what went wrong in the last flush

	counts   outbox.Counts
	lastLink string
	damage   error // of any session that the counts leave out
}

func (p *profile) readOutbox() (*outboxState, error) {
	account, err := p.Account()
	if err != nil {
		return nil, err
	}
	counts, damage := p.Count()
	state := &outboxState{
		Pending: counts.Pending(), Allowance: p.Allowance(account), Used: account.Used,
		counts: counts, lastLink: account.LastLink, damage: damage,
	}
	switch {
	case !p.Publish:
		state.Held = "publish is false, so nothing is sent"
	case state.Pending == 0:
	case len(account.OverQuota) > 0:
		state.Held = fmt.Sprintf("Zambo's quota for %s is spent until 00:00 UTC", strings.Join(account.OverQuota, " and "))
	case counts.Calls > 0 && p.Live == journal.Nothing:
		state.Held = "auto_journal is false, so no single call is sent"
	case counts.Calls > 0 && !p.MayGoLive(account):
		state.Held = fmt.Sprintf("%d of today's %d journal entries are used, and the rest are kept for commitments", state.Used, state.Allowance)
	}
	if p.Publish {
		state.Problem = account.Problem
	}
	return state, nil
}

func (s *outboxState) render(t *text) {
	t.field("outbox", describe(s.counts.Calls, s.counts.Commitments, s.counts.Handovers)+" waiting", s.Held, s.Problem)
}

func describe(calls, commitments, pages int) string {
	parts := []string{receipt.Count(calls, "call"), receipt.Count(commitments, "commitment"), receipt.Count(pages, "page")}
	if parts = slices.DeleteFunc(parts, func(part string) bool { return part[0] == '0' }); len(parts) == 0 {
		return "nothing"
	}
	return strings.Join(parts, ", ")
}
