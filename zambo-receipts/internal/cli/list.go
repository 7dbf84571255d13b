package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"hermes-tools/zambo-receipts/internal/receipt"
	"hermes-tools/zambo-receipts/internal/redact"
	"hermes-tools/zambo-receipts/internal/session"
	"hermes-tools/zambo-receipts/internal/store"
)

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
			if filter.Word = strings.Join(words, " "); !all {
				filter.Limit = listLimit
			}
			return a.list(p, filter)
		}),
	}
	command.Flags().BoolVar(&all, "all", false, fmt.Sprintf("list every session, not the latest %d", listLimit))
	dateFlag(command, &filter.Since, "since", "list only sessions with a call on `DATE` or later")
	return command
}

func (a *app) list(p *session.Profile, filter store.Filter) error {
	rows, total, err := p.List(filter, a.json)
	if err != nil {
		return err
	}
	return a.print(map[string]any{"sessions": rows, "total": total}, func(t *text) {
		if total == 0 && filter.Word == "" && filter.Since.IsZero() {
			t.line("no sessions are recorded yet")
			return
		} else if total == 0 {
			t.line("no sessions match")
			return
		}
		const format = "%-24s  %-16s  %6v  %-9s  %s"
		t.line(format, "SESSION", "LAST CALL", "CALLS", "RECEIPT", "TITLE")
		for _, row := range rows {
			title := redact.Cut(strings.Join(strings.Fields(cmp.Or(row.Title, row.Summary)), " "), 60)
			if row.Folder != "" {
				title = strings.TrimSpace(title + "  (" + row.Folder + ")")
			}
			t.line("%s", strings.TrimRight(fmt.Sprintf(format,
				row.Session, row.LastCall.Local().Format("2006-01-02 15:04"), row.Calls, row.Page, title), " "))
			if signed := row.Receipt.Seal.Calls; signed > 0 && signed < row.Calls {
				t.line("  its receipt holds the first %s", receipt.Count(signed, "call"))
			}
			for _, link := range row.Pages {
				t.line("  %s", link)
			}
		}
		if total > len(rows) {
			t.line("and %d more; --all lists them", total-len(rows))
		}
	})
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
	return a.finish(done, func(t *text) {
		if len(done.Sessions) == 1 {
			t.line("forgot session %s", done.Sessions[0])
		} else {
			t.line("forgot %s", receipt.Count(len(done.Sessions), "session"))
		}
		t.field("still public", done.Pages...)
		if done.Entries > 0 {
			t.field("still public", fmt.Sprintf("the journal entries of %s", receipt.Count(done.Entries, "call")))
		}
	}, done.Error)
}
