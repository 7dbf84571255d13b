package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"hermes-tools/zambo-receipts/internal/display"
	"hermes-tools/zambo-receipts/internal/session"
	"hermes-tools/zambo-receipts/internal/store"
)

// This file holds the commands for past sessions: list, show and forget.

const listLimit = 20

func (a *app) newList() *cobra.Command {
	var all bool
	var filter store.Filter
	command := &cobra.Command{
		Use:     "list [WORD]",
		Short:   "List past sessions, newest first",
		Long:    "Lists sessions with their public pages. WORD is looked for in titles, folders and summaries.",
		Example: "  zambo-receipts list\n  zambo-receipts list acme --since 2027-01-01",
		RunE: a.inProfile(func(p *session.Profile, words []string) error {
			filter.Word = strings.Join(words, " ")
			if !all {
				filter.Limit = listLimit
			}
			listing, err := p.List(filter, a.json) // Only the JSON names the receipts' files.
			if err != nil {
				return err
			}
			return a.print(listing, func(t *text) { t.listing(listing, filter) })
		}),
	}
	command.Flags().BoolVar(&all, "all", false, fmt.Sprintf("list every session, not the latest %d", listLimit))
	dateFlag(command, &filter.Since, "since", "list only sessions with a call on `DATE` or later")
	return command
}

func (t *text) listing(l session.Listing, filter store.Filter) {
	if l.Note != "" {
		t.line("%s", l.Note)
	} else if l.Total == 0 && filter.Word == "" && filter.Since.IsZero() {
		t.line("no sessions are recorded yet")
		return
	}
	if l.Total == 0 {
		t.line("no sessions match")
		return
	}
	const row = "%-*s  %-16s  %6v  %-9s  %s"
	width := 24
	for _, s := range l.Sessions {
		width = max(width, min(len(s.Session), 40))
	}
	t.line(row, width, "SESSION", "LAST CALL", "CALLS", "RECEIPT", "TITLE")
	for _, s := range l.Sessions {
		title := display.OneLine(cmp.Or(s.Title, s.Summary), 60)
		if s.Folder != "" {
			title = strings.TrimSpace(title + "  (" + s.Folder + ")")
		}
		line := fmt.Sprintf(row, width, s.Session, display.Time(s.LastCall), s.Calls, s.Page, title)
		t.line("%s", strings.TrimRight(line, " "))
		if s.Digest != "" && s.Unwrapped > 0 {
			t.line("  it has had %s since its receipt", display.Count(s.Unwrapped, "call"))
		}
		for _, link := range s.Pages {
			t.line("  %s", link)
		}
	}
	if l.Total > len(l.Sessions) {
		t.line("and %d more; --all lists them", l.Total-len(l.Sessions))
	}
}

func (a *app) newShow() *cobra.Command {
	command := &cobra.Command{
		Use:   "show [SESSION]",
		Short: "Show one session's calls and receipts",
		Long: `Shows the calls of a session, by default the latest, each with its command or path if Hermes's history
still has it. Use their numbers with "wrap --reveal". With --json each call also comes with its plain
digests and their salts, which are private.`,
		Example: "  zambo-receipts show\n  zambo-receipts show 20270102_1009 --json",
	}
	id := a.sessionArgument(command)
	command.RunE = a.inProfile(func(p *session.Profile, _ []string) error {
		shown, err := p.Show(*id)
		if err != nil {
			return err
		}
		return a.print(shown, func(t *text) { t.shown(shown) })
	})
	return command
}

func (t *text) shown(s *session.Shown) {
	t.line("session %s, %s", s.Session, display.Count(len(s.Calls), "call"))
	const row = "%6v  %-19s  %-10s  %-8s  %10s  %9s  %s"
	t.line(row, "#", "TIME", "STATUS", "BY", "TOOK", "RESULT", "TOOL")
	for _, c := range s.Calls {
		toolAndSubject := strings.TrimSuffix(c.Tool+"  "+display.OneLine(c.Subject, 100), "  ")
		t.line(row, c.Seq, c.At.Local().Format(time.DateTime), c.Status, c.By,
			display.Millis(c.DurationMS), display.Size(c.ResultBytes), toolAndSubject)
	}
	for _, r := range s.Receipts {
		at, _ := time.Parse(time.RFC3339, r.At) // We wrote it.
		t.line("receipt %.12s of %s, signed %s %s", r.Digest, display.Count(r.Calls, "call"), display.Time(at), r.Link)
	}
}

func (a *app) newForget() *cobra.Command {
	var before time.Time
	command := &cobra.Command{
		Use:   "forget SESSION | --before DATE",
		Short: "Delete all that is stored of some sessions",
		Long: `Deletes the sessions' calls, salts, receipts and links for good, with whatever of them waits to be sent.
Receipts that you have handed out still verify. Published pages stay public, and are listed one last time.`,
		Example: "  zambo-receipts forget 20270102_091502\n  zambo-receipts forget --before 2026-01-01",
		Args:    arguments(0, 1),
		RunE:    a.inProfile(func(p *session.Profile, args []string) error { return a.forget(p, args, before) }),
	}
	dateFlag(command, &before, "before", "forget every session whose last call was before `DATE`")
	return command
}

func (a *app) forget(p *session.Profile, args []string, before time.Time) (err error) {
	var done session.Forgotten
	switch {
	case len(args) == 1 && before.IsZero() && strings.TrimSpace(args[0]) != "":
		done, err = p.Forget(args[0])
	case len(args) == 0 && !before.IsZero():
		done, err = p.ForgetBefore(before)
	default:
		err = errors.New("name either a session or a date with --before")
	}
	if err != nil {
		return err
	}
	return a.printPartial(done, done.Error, func(t *text) {
		if len(done.Sessions) == 1 {
			t.line("forgot session %s", done.Sessions[0])
		} else {
			t.line("forgot %s", display.Count(len(done.Sessions), "session"))
		}
		t.field("still public", done.Pages...)
		if done.Entries > 0 {
			t.field("still public", fmt.Sprintf("the journal entries of %s", display.Count(done.Entries, "call")))
		}
	})
}
