package cli

import (
	"errors"
	"fmt"
	"runtime/debug"
	"slices"

	"github.com/spf13/cobra"

	"hermes-tools/zambo-receipts/internal/display"
	"hermes-tools/zambo-receipts/internal/receipt"
	"hermes-tools/zambo-receipts/internal/session"
)

func (a *app) newWrap() *cobra.Command {
	command := &cobra.Command{
		Use:   "wrap [SESSION]",
		Short: "Make a session's signed receipt",
		Long: `Makes the receipt of a session's calls so far. It keeps the last summary, goal and attachments until
you give others, and an empty value clears them. With nothing new, it gives the last receipt again.
Nothing is sent without --publish. A published page is public, so put no secret in the summary or goal.

--reveal puts the arguments and results of chosen calls into the --out file, and nowhere else. It takes
them from Hermes's history. "show" lists the calls with their numbers.`,
		Example: `  zambo-receipts wrap --summary "Q3 report" --attach report.pdf --out receipt.html
  zambo-receipts wrap --reveal 3,6-9,write_file --out receipt.html
  zambo-receipts wrap 20270102_0915 --publish`,
	}
	var o session.WrapOptions
	id, flags := a.sessionArgument(command), command.Flags()
	textFlag(command, &o.Summary, "summary", "what was done, as `TEXT`")
	textFlag(command, &o.Goal, "goal", "what it was for, as `TEXT`")
	flags.Func("attach", "bind a delivered `FILE` by its name and SHA-256 (repeatable)", func(path string) (err error) {
		o.Attachments, err = attach(o.Attachments, path)
		return err
	})
	flags.StringVar(&o.Out, "out", "", "also write the receipt to `FILE`, which ends in .html or .json")
	flags.StringSliceVar(&o.Reveal, "reveal", nil, "reveal a `LIST` of calls: numbers, ranges, tools' names or all")
	flags.BoolVar(&o.Force, "force", false, "reveal calls even if they seem to hold a credential")
	flags.BoolVar(&o.Publish, "publish", false, "publish the receipt's log_sha256, summary and goal on Zambo")
	flags.StringVar(&o.Earlier, "receipt", "", "give the earlier receipt whose log_sha256 starts with `DIGEST`")
	for _, other := range []string{"summary", "goal", "attach", "publish"} {
		command.MarkFlagsMutuallyExclusive("receipt", other)
	}
	command.RunE = a.inProfile(func(p *session.Profile, args []string) error {
		switch {
		case len(o.Reveal) == 0:
		case o.Out == "":
			return errors.New("--reveal needs --out, since revealed text goes only into the file that you name")
		case len(args) > 0 && len(args[0]) < 4: // So short an argument is the number of a call, and not a session's id.
			return errors.New("separate the calls of --reveal with commas, as in 7,8")
		}
		// Wrapping streams the calls through a tiny heap, which the collector would otherwise sweep all the time.
		debug.SetGCPercent(400)
		w, err := p.Wrap(*id, o)
		if err != nil {
			return err
		}
		return a.printPartial(w, w.Error, func(t *text) { t.wrapped(w, o.Attachments == nil) })
	})
	return command
}

// attach adds a file to the attachments, among which a name must stand for one file. An empty path adds nothing, but
// still makes a list, which then replaces the last receipt's.
func attach(list []receipt.Attachment, path string) ([]receipt.Attachment, error) {
	if path == "" {
		return append([]receipt.Attachment{}, list...), nil
	}
	file, err := hashFile(path)
	if err != nil || slices.Contains(list, file) {
		return list, err
	}
	if slices.ContainsFunc(list, func(other receipt.Attachment) bool { return other.Name == file.Name }) {
		return list, fmt.Errorf("two attachments are named %s; a receipt holds no folders, so rename one", file.Name)
	}
	return append(list, file), nil
}

func (t *text) wrapped(w *session.Wrapped, attachmentsAreKept bool) {
	t.line("signed a receipt of %s in session %s", display.Count(w.Calls, "call"), w.Session)
	t.field("summary", w.Summary)
	for _, file := range w.Receipt.Seal.Attachments {
		if attachmentsAreKept {
			file.Name += ", as it was when you attached it; give --attach again if it has changed"
		}
		t.field("attached", file.Name)
	}
	t.field("revealed", session.FormatCalls(w.Revealed))
	t.field("wrote", w.Out)
	t.receipt(w.ReceiptState)
	t.field("warning", w.Warnings...)
	t.line("")
	t.line("%s", w.Note)
}
