package cli

import (
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
)

const listed = 20

func (a *app) newList() *cobra.Command {
	var all bool
	command := &cobra.Command{
		Use:     "list",
		Short:   "List past sessions, newest first",
		Example: "  zambo-receipts list\n  zambo-receipts list --all --json",
		Args:    arguments(0, 0),
		RunE:    func(*cobra.Command, []string) error { return a.list(all) },
	}
	command.Flags().BoolVar(&all, "all", false, fmt.Sprintf("list every session, not the latest %d", listed))
	return command
}

type listRow struct {
	Session  string    `json:"session"`
	LastCall time.Time `json:"last_call"`
	Calls    int       `json:"calls"`
	Link     *string   `json:"receipt_url"`
	receiptState
}

func (a *app) list(all bool) error {
	p, err := a.openProfile()
	if err != nil {
		return err
	}
	sessions, err := p.Store.NewestFirst()
	if err != nil {
		return err
	}
	total := len(sessions)
	if !all {
		sessions = sessions[:min(total, listed)]
	}
	var rows []listRow
	for _, session := range sessions {
		if s, err := readSession(session); err != nil {
			a.warn(err.Error())
		} else if s.last.Seq > 0 {
			rows = append(rows, listRow{s.header.Session, s.last.At(), s.last.Seq, orNull(s.lastPage().Link), s.receipt()})
		}
	}
	result := struct {
		Sessions []listRow `json:"sessions"`
		Total    int       `json:"total"`
	}{rows, total}
	return a.print(result, func(t *text) {
		if total == 0 {
			t.line("no sessions are recorded yet")
			return
		}
		t.line("%-24s  %-19s  %6s  %s", "SESSION", "LAST CALL (UTC)", "CALLS", "RECEIPT")
		for _, row := range rows {
			t.line("%-24s  %s  %6d  %s", row.Session, row.LastCall.Format(time.DateTime), row.Calls, row.describe())
		}
		if total > len(sessions) {
			t.line("and %d more; --all lists them", total-len(sessions))
		}
		if slices.ContainsFunc(rows, func(row listRow) bool { return row.wrapped != nil }) {
			t.caveat()
		}
	})
}

func (r listRow) describe() string {
	described := r.Page
	if r.publication.Link != "" {
		described = r.publication.Link
	}
	if r.wrapped != nil && r.wrapped.Calls < r.Calls {
		described += fmt.Sprintf(" (the first %d)", r.wrapped.Calls)
	}
	return described
}
