package cli

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"hermes-tools/zambo-receipts/internal/journal"
	"hermes-tools/zambo-receipts/internal/receipt"
)

func (a *app) newShow() *cobra.Command {
	return &cobra.Command{
		Use:   "show [SESSION]",
		Short: "Show one session's calls",
		Long: `Shows the calls of a session, by default the latest. With --json each comes with its plain digests
and their salts, which are private: hand over one pair to open one value.`,
		Example: "  zambo-receipts show\n  zambo-receipts show 20270102_100932_bd592b --json",
		Args:    arguments(0, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			var session sessionFlag
			if len(args) > 0 {
				session = sessionFlag{args[0], true}
			}
			return a.show(session)
		},
	}
}

func (a *app) show(flag sessionFlag) error {
	_, target, err := a.openSession(flag)
	if err != nil {
		return err
	}
	log, err := target.Open()
	if err != nil {
		return err
	}
	defer log.Close()
	calls, err := log.Records()
	if err != nil {
		return err
	}
	if len(calls) == 0 {
		return errNoCalls
	}
	result := struct {
		Session string      `json:"session"`
		JobID   string      `json:"job_id"`
		Calls   []shownCall `json:"calls"`
	}{target.ID, log.JobID, make([]shownCall, len(calls))}
	for i, call := range calls {
		result.Calls[i] = shownCall{
			Seq: call.Seq, Payload: journal.ReadPayload(call.Payload),
			Result: jsontext.Value(call.Private.Get("result")), Arguments: jsontext.Value(call.Private.Get("arguments")),
		}
	}
	return a.print(result, func(t *text) {
		t.line("session %s, %s", target.ID, receipt.Count(len(calls), "call"))
		const row = "%6v  %-19s  %-9s  %10s  %9s  %s"
		t.line(row, "#", "TIME (UTC)", "STATUS", "TOOK", "RESULT", "TOOL")
		for _, call := range result.Calls {
			t.line(row, call.Seq, call.At.Format(time.DateTime), call.Status, receipt.Took(call.MS), receipt.Size(call.Bytes), call.Tool)
		}
	})
}

// shownCall is a call's public payload, with what opens its digests.
type shownCall struct {
	Seq int `json:"seq"`
	journal.Payload
	Result    jsontext.Value `json:"result"`
	Arguments jsontext.Value `json:"arguments"`
}

var errNoCalls = hinted{receipt.ErrNoCalls, "`" + name + " list` shows the sessions, and `" + name + " status` whether the plugin is on"}
