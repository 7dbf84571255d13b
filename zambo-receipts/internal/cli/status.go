package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"hermes-tools/shared/hermes"
	"hermes-tools/zambo-receipts/internal/display"
	"hermes-tools/zambo-receipts/internal/outbox"
	"hermes-tools/zambo-receipts/internal/session"
	"hermes-tools/zambo-receipts/internal/store"
)

// This file holds the commands that report on publishing: status and flush.

func (a *app) newStatus() *cobra.Command {
	command := &cobra.Command{
		Use:     "status [SESSION]",
		Short:   "Show a session's counts, receipt and link, and the outbox",
		Example: "  zambo-receipts status\n  zambo-receipts status 20270102_100932_bd592b --json",
	}
	id := a.sessionArgument(command)
	command.RunE = a.inProfile(func(p *session.Profile, _ []string) error {
		s, err := p.Status(*id)
		if err != nil {
			return err
		}
		return a.print(s, func(t *text) { t.status(s) })
	})
	return command
}

func (t *text) status(s *session.Status) {
	if s.Calls+s.Running == 0 {
		t.field("calls", s.Note)
	} else {
		t.field("session", s.Session)
		t.field("calls", describeCalls(s))
		t.receipt(s.ReceiptState)
	}
	if s.Link == "" && s.LastLink != "" {
		t.field("last link", string(s.LastLink)+" (another session)")
	} else if s.Link != "" && string(s.Link) != s.Receipt.Link {
		t.field("last link", string(s.Link)+" (an earlier receipt)")
	}
	t.outbox(s.State)
	if s.Backlog != nil {
		t.field("pending", s.Backlog.Lines()...)
	}
	t.field("damaged", s.Damaged...)
	t.field("plugin", describePlugin(s))
	if s.LastEvent == nil {
		t.field("last event", "none yet")
	} else {
		t.field("last event", display.Time(*s.LastEvent))
	}
	if s.Digest != "" || s.LastLink != "" {
		t.caveat()
	}
}

var bindingTexts = map[string]string{
	session.BindingConfirmed:   "confirmed: Zambo's public record holds this log_sha256, at ",
	session.BindingUnconfirmed: "unconfirmed: Zambo accepted this log_sha256, but its record has not been read back",
	session.BindingNotYet:      "not yet: Zambo has no record of this log_sha256",
}

func (t *text) receipt(state session.ReceiptState) {
	r := state.Receipt
	if state.Digest == "" {
		t.field("receipt", "none yet")
		return
	}
	t.field("receipt", string(state.File))
	t.field("log_sha256", r.Seal.Digest)
	t.field("link", cmp.Or(r.Link, session.WhyNoLink[r.Page]))
	if r.Shown != nil {
		t.field("page shows", fmt.Sprintf("%d of the receipt's %s", *r.Shown, display.Count(r.Seal.Calls, "call")))
	} else if r.Link != "" {
		t.field("page shows", "unknown: it has not been read back")
	}
	if r.Page != store.PageLocal {
		t.field("binding", bindingTexts[state.Binding]+r.BoundAt)
	}
	t.field("problem", r.Problem)
}

func describeCalls(s *session.Status) string {
	calls := fmt.Sprintf("%d recorded, %d sent live", s.Calls, s.Journaled)
	if s.Dropped > 0 {
		calls += fmt.Sprintf(", %d dropped from the outbox but kept in the log", s.Dropped)
	}
	if s.Digest != "" && s.Unwrapped > 0 {
		calls += fmt.Sprintf(", %d since the receipt", s.Unwrapped)
	}
	if s.Running > 0 {
		calls += fmt.Sprintf(", %d running", s.Running)
	}
	return calls
}

func describePlugin(s *session.Status) string {
	flag := hermes.ProfileFlag(s.Profile)
	switch install := fmt.Sprintf("run `%s%s install`", name, flag); s.Plugin {
	case "foreign":
		return fmt.Sprintf("not installed in profile %s, where another plugin has its name: %s", s.Profile, install)
	case "not installed":
		return fmt.Sprintf("not installed in profile %s: %s", s.Profile, install)
	case "not enabled":
		return fmt.Sprintf("not enabled in profile %s: run `hermes%s plugins enable %s`", s.Profile, flag, name)
	}
	return "enabled in profile " + s.Profile
}

func (a *app) newFlush() *cobra.Command {
	var background bool
	command := &cobra.Command{
		Use:   "flush",
		Short: "Send what is due to Zambo",
		Long: `Sends waiting commitments, pages and calls as far as the day's allowance goes. A commitment is the
entry that puts a receipt's log_sha256 on record. The hook does all this by itself after each turn.
Every idle session that still lacks a receipt gets a local one.`,
		Example: "  zambo-receipts flush",
		Args:    arguments(0, 0),
		RunE: func(command *cobra.Command, args []string) error {
			if background { // The hook has set HERMES_HOME.
				return a.inHome(func(home hermes.Home, _ []string) error { return session.Send(home) })(command, args)
			}
			return a.inProfile(a.flush)(command, args)
		},
	}
	command.Flags().BoolVar(&background, "background", false, "run as a hook's sender")
	_ = command.Flags().MarkHidden("background")
	return command
}

func (a *app) flush(p *session.Profile, _ []string) error {
	done, err := p.Flush()
	if err != nil {
		return err
	}
	return a.printPartial(done, done.Error, func(t *text) {
		t.field("sent", describeCounts(done.Counts))
		t.outbox(done.State)
	})
}

func (t *text) outbox(s outbox.State) {
	t.field("outbox", describeCounts(s.Waiting)+" waiting", s.Held, s.Problem)
}

func describeCounts(n outbox.Counts) string {
	parts := []string{
		display.Count(n.Calls, "call"), display.Count(n.Commitments, "commitment"), display.Count(n.Pages, "page"),
	}
	parts = slices.DeleteFunc(parts, func(part string) bool { return strings.HasPrefix(part, "0 ") })
	return cmp.Or(strings.Join(parts, ", "), "nothing")
}
