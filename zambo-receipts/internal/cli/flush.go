package cli

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"hermes-tools/shared/hermes"
	"hermes-tools/zambo-receipts/internal/outbox"
	"hermes-tools/zambo-receipts/internal/receipt"
	"hermes-tools/zambo-receipts/internal/session"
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
			if !background {
				return a.inProfile(a.flush)(nil, nil)
			}
			home, err := hermes.HookHome(a.profile)
			if err != nil {
				return err
			}
			return session.Send(home)
		},
	}
	command.Flags().BoolVar(&background, "background", false, "run as a hook's sender")
	_ = command.Flags().MarkHidden("background")
	return command
}

func (a *app) flush(p *session.Profile, _ []string) error {
	sent, failure := p.Flush()
	state, err := p.OutboxState(nil)
	if err != nil {
		return errors.Join(failure, err)
	}
	result := struct {
		Calls       int `json:"sent_calls"`
		Commitments int `json:"sent_commitments"`
		Pages       int `json:"sent_handovers"`
		outbox.State
		Error string `json:"error,omitzero"`
	}{sent.Calls, sent.Commitments, sent.Pages, state, ""}
	if failure != nil {
		result.Error, result.Problem = failure.Error(), ""
	}
	return a.finish(result, func(t *text) {
		t.field("sent", describeCounts(sent))
		t.outbox(result.State)
	}, result.Error)
}

func (t *text) outbox(s outbox.State) {
	t.field("outbox", describeCounts(s.Waiting)+" waiting", s.Held, s.Problem)
}

func describeCounts(n outbox.Counts) string {
	parts := []string{
		receipt.Count(n.Calls, "call"), receipt.Count(n.Commitments, "commitment"), receipt.Count(n.Pages, "page"),
	}
	if parts = slices.DeleteFunc(parts, func(part string) bool { return part[0] == '0' }); len(parts) == 0 {
		return "nothing"
	}
	return strings.Join(parts, ", ")
}
