package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"hermes-tools/zambo-receipts/internal/disk"
	"hermes-tools/zambo-receipts/internal/journal"
	"hermes-tools/zambo-receipts/internal/outbox"
	"hermes-tools/zambo-receipts/internal/receipt"
)

type wrapOptions struct {
	session            sessionFlag
	summary, goal, out string
	attach             []string
	publish            bool
}

func (a *app) newWrap() *cobra.Command {
	var o wrapOptions
	command := &cobra.Command{
		Use:   "wrap",
		Short: "Make a session's signed receipt",
		Long: `Makes the receipt of a session's calls so far. With no new calls and nothing new to say, it gives
the last receipt again. Nothing is sent without --publish; a published page is public, so put no
secret in the summary or goal.`,
		Example: `  zambo-receipts wrap --summary "Q3 report" --attach report.pdf --out receipt.html
  zambo-receipts wrap --publish`,
		Args: arguments(0, 0),
		RunE: func(*cobra.Command, []string) error { return a.wrap(o) },
	}
	o.session.add(command)
	flags := command.Flags()
	flags.StringVar(&o.summary, "summary", "", "what was done, as `TEXT`")
	flags.StringVar(&o.goal, "goal", "", "what it was for, as `TEXT`")
	flags.StringArrayVar(&o.attach, "attach", nil, "bind a delivered `FILE` by its name and SHA-256 (repeatable)")
	flags.StringVar(&o.out, "out", "", "also write the receipt to `FILE`, which ends in .html or .json")
	flags.BoolVar(&o.publish, "publish", false, "publish the log's digest, the summary and the goal on Zambo")
	return command
}

type wrapResult struct {
	PageID    *string `json:"receipt_id"`
	Link      *string `json:"url"`
	Calls     int     `json:"calls"`
	Journaled int     `json:"journaled_live"`
	receiptState
	Out   string `json:"out,omitzero"`
	Note  string `json:"note"`
	Error string `json:"error,omitzero"`
}

func (a *app) wrap(o wrapOptions) error {
	if err := checkOut(o.out); err != nil {
		return err
	}
	p, target, err := a.openSession(o.session)
	if err != nil {
		return err
	}
	request, err := o.request(target)
	if err != nil {
		return err
	}
	wrapped, err := receipt.Wrap(target.Session, request, p.Now())
	if errors.Is(err, receipt.ErrNoCalls) {
		return errNoCalls
	} else if err != nil {
		return err
	}
	// The local files come first, and are written again if publishing gives them a link.
	result, err := deliver(target.Session, wrapped, o.out)
	if err == nil && o.publish && p.Publish {
		result, err = p.publish(target.Session, wrapped, request, o.out)
	}
	if err != nil {
		return err
	}
	var unsent string
	if o.publish && !p.Publish {
		unsent = "publish is false, so the receipt was made locally and nothing was sent."
	}
	result.Note = strings.TrimSpace(unsent + " " + receipt.Caveat)
	return a.finish(result, func(t *text) {
		t.line("signed a receipt of %s in session %s", receipt.Count(result.Calls, "call"), target.ID)
		t.field("wrote", result.Out)
		result.render(t)
		t.field("note", unsent)
		t.caveat()
	}, result.Error)
}

func (o wrapOptions) request(target journal.Target) (r receipt.Request, err error) {
	if r.Summary, err = receipt.Clean(o.summary, target.ID, o.session.id); err != nil {
		return r, err
	}
	if r.Goal, err = receipt.Clean(o.goal, target.ID, o.session.id); err != nil {
		return r, err
	}
	for _, path := range o.attach {
		file, err := attach(path)
		if err != nil {
			return r, err
		}
		if i := slices.IndexFunc(r.Attachments, func(a receipt.Attachment) bool { return a.Name == file.Name }); i < 0 {
			r.Attachments = append(r.Attachments, file)
		} else if r.Attachments[i] != file {
			return r, hinted{fmt.Errorf("two attachments are named %s", file.Name), "a receipt holds no folders, so rename one"}
		}
	}
	return r, nil
}

func isPage(path string) bool {
	return slices.Contains([]string{".html", ".htm"}, strings.ToLower(filepath.Ext(path)))
}

// checkOut lets a receipt replace only another receipt.
func checkOut(path string) error {
	if path == "" {
		return nil
	}
	if !isPage(path) && !strings.EqualFold(filepath.Ext(path), ".json") {
		return fmt.Errorf("--out %s must end in .html or .json", path)
	}
	if _, err := os.Stat(filepath.Dir(path)); err != nil {
		return fmt.Errorf("--out %s: %w", path, err)
	}
	if info, err := os.Lstat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > 0 && !isReceipt(path)) {
		return hinted{fmt.Errorf("%s exists and is not a receipt", path), "pick another name for --out"}
	}
	return nil
}

// publish reports a page that could not be made in the result, since the receipt itself stands.
func (p *profile) publish(session journal.Session, wrapped *receipt.Wrapped, request receipt.Request, out string) (*wrapResult, error) {
	_, failure := p.queue(session, wrapped, request, true)
	if failure == nil {
		_, failure = p.Flush(&session)
	}
	result, err := deliver(session, wrapped, out)
	if err != nil || result.Link != nil {
		return result, err
	}
	reason := cmp.Or(result.Problem, "Zambo's quota is spent until 00:00 UTC")
	if failure != nil {
		reason = failure.Error()
	}
	result.Error = fmt.Sprintf("the receipt is signed and saved, but is %s (%s)", pageTexts[result.publication.Page], reason)
	return result, nil
}

// deliver describes a receipt as it now stands, and writes it to out unless that is empty.
func deliver(session journal.Session, wrapped *receipt.Wrapped, out string) (*wrapResult, error) {
	progress, err := outbox.Load(session)
	if err != nil {
		return nil, err
	}
	state := (&sessionState{session: session, wrapped: wrapped, progress: progress}).receipt()
	public := state.publication
	result := &wrapResult{
		PageID: orNull(public.PageID), Link: orNull(public.Link), Calls: wrapped.Calls, Journaled: progress.Sent,
		receiptState: state, Out: out,
	}
	if out == "" {
		return result, nil
	}
	return result, export(session.Store, state, out)
}

// export writes a stored receipt in the form that out's name asks for.
func export(store journal.Store, state receiptState, out string) error {
	content, err := os.ReadFile(*state.File)
	if err != nil {
		return err
	}
	return disk.Replace(out, 0o644, func(file io.Writer) error {
		if !isPage(out) {
			_, err := file.Write(content)
			return err
		}
		key, err := store.Key()
		if err != nil {
			return err
		}
		stored, err := receipt.Verify(content)
		if err != nil || stored.Seal == nil {
			return fmt.Errorf("the stored receipt is damaged: %w", err)
		}
		link := cmp.Or(state.publication.BoundAt, state.publication.Link)
		return stored.Seal.WritePage(file, stored.Calls, receipt.Key(key), receipt.PageOptions{FileName: filepath.Base(out), Link: link})
	})
}

func isReceipt(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, receipt.SniffLength)) // What cannot be read is not a receipt.
	return receipt.IsReceipt(start)
}
