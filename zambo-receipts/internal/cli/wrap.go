package cli

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"hermes-tools/zambo-receipts/internal/receipt"
	"hermes-tools/zambo-receipts/internal/session"
)

type wrapOptions struct {
	session.WrapOptions
	session session.Ref
	attach  []string
}

func (a *app) newWrap() *cobra.Command {
	var o wrapOptions
	command := &cobra.Command{
		Use:   "wrap",
		Short: "Make a session's signed receipt",
		Long: `Makes the receipt of a session's calls so far. It keeps the last summary, goal and attachments until
you give others, and with nothing new it gives the last receipt again. Nothing is sent without
--publish; a published page is public, so put no secret in the summary or goal.

--reveal puts the arguments and results of chosen calls into the --out file, and nowhere else. It takes
them from Hermes's history. "show" lists the calls with their numbers.`,
		Example: `  zambo-receipts wrap --summary "Q3 report" --attach report.pdf --out receipt.html
  zambo-receipts wrap --reveal 3,6-9,write_file --out receipt.html
  zambo-receipts wrap --session 20270102_0915 --publish`,
		Args: arguments(0, 0),
		RunE: a.inProfile(func(p *session.Profile, _ []string) error { return a.wrap(p, o) }),
	}
	sessionFlags(command, &o.session)
	flags := command.Flags()
	flags.StringVar(&o.Summary, "summary", "", "what was done, as `TEXT`")
	flags.StringVar(&o.Goal, "goal", "", "what it was for, as `TEXT`")
	flags.StringArrayVar(&o.attach, "attach", nil, "bind a delivered `FILE` by its name and SHA-256 (repeatable)")
	flags.StringVar(&o.Out, "out", "", "also write the receipt to `FILE`, which ends in .html or .json")
	flags.StringSliceVar(&o.Reveal, "reveal", nil, "reveal a `LIST` of calls: numbers, ranges, tools' names or all")
	flags.BoolVar(&o.Force, "force", false, "reveal calls even if they seem to hold a credential")
	flags.BoolVar(&o.Publish, "publish", false, "publish the log's digest, the summary and the goal on Zambo")
	flags.StringVar(&o.Earlier, "receipt", "", "give the earlier receipt whose log_sha256 starts with `DIGEST`")
	for _, other := range []string{"summary", "goal", "attach", "publish"} {
		command.MarkFlagsMutuallyExclusive("receipt", other)
	}
	return command
}

func (a *app) wrap(p *session.Profile, o wrapOptions) error {
	if err := cmp.Or(checkOut(o.Out), checkReveal(o)); err != nil {
		return err
	}
	var err error
	if o.Attachments, err = attachments(o.attach); err != nil {
		return err
	}
	w, err := p.Wrap(o.session, o.WrapOptions)
	if err != nil {
		return err
	}
	return a.finish(w, func(t *text) {
		t.line("signed a receipt of %s in session %s", receipt.Count(w.Calls, "call"), w.Session)
		t.field("summary", w.Summary)
		for _, file := range w.Receipt.Seal.Attachments {
			t.field("attached", file.Name)
		}
		t.field("revealed", session.SpellCalls(w.Revealed))
		t.field("wrote", w.Out)
		t.receipt(w.ReceiptState)
		t.field("warning", w.Warnings...)
		t.line("")
		t.line("%s", w.Note)
	}, w.Error)
}

// checkReveal leaves revealing to a person, by refusing it in the agent's own terminal.
func checkReveal(o wrapOptions) error {
	switch {
	case len(o.Reveal) == 0:
		return nil
	case o.Out == "":
		return errors.New("--reveal needs --out, since revealed text goes only into the file that you name")
	case ownSession().Own != "" || o.session.Own != "":
		return errors.New("only a person reveals calls: run this in your own shell, not through Hermes")
	}
	return nil
}
