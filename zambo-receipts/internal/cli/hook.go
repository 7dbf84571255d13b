package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"hermes-tools/shared/hermes"
	"hermes-tools/zambo-receipts/internal/journal"
	"hermes-tools/zambo-receipts/internal/receipt"
)

func (a *app) newHook() *cobra.Command {
	return &cobra.Command{
		Use:   "hook",
		Short: "Record Hermes's events from standard input",
		Long: `Reads events in the shape that Hermes gives a shell hook, and answers each with one line of JSON
once it is stored. Sending happens in another process. The exit status is always 0.`,
		Example: "  zambo-receipts hook < examples/session.jsonl",
		Args:    arguments(0, 0),
		Run:     func(*cobra.Command, []string) { a.runHook() },
	}
}

// recorder handles the events of one run of hook.
type recorder struct {
	*profile
	chores    *chores
	signer    string
	takenOver bool
	notice    string // not yet delivered
}

func (a *app) runHook() {
	home, err := hermes.HookHome(a.profile)
	if err != nil {
		hermes.ServeHook(a.in, a.out, func([]byte) hermes.Reply { return hermes.Failed(err, true) })
		return
	}
	r := new(recorder)
	if r.profile, err = loadProfile(home); err != nil {
		r.notice = fmt.Sprintf("%s records calls but sends nothing until this is mended: %v", name, err)
		a.warn(err.Error())
	}
	r.chores = a.startChores(r.profile)
	defer r.chores.finish()
	hermes.ServeHook(a.in, a.out, r.handle)
}

func (r *recorder) handle(object []byte) hermes.Reply {
	event, err := journal.ParseEvent(object)
	if err != nil {
		return hermes.Failed(err, false)
	}
	if !r.takenOver { // first, so that old calls stand before new ones
		r.takenOver = true
		if err := r.TakeOver(); err != nil {
			r.notice = cmp.Or(r.notice, fmt.Sprintf("%s: %v", name, err))
		}
	}
	if err := r.store(event); err != nil {
		// A call is worth waiting for any repair. A finalize that fails for damage in its own session
		// would only hold up the calls of the others.
		return hermes.Failed(err, event.Name != "on_session_finalize" || errors.As(err, new(syscall.Errno)))
	}
	reply := hermes.Reply{Notice: r.notice}
	r.notice = ""
	return reply
}

// ownTools would make every receipt stale by the call that asked for it.
var ownTools = []string{"zambo_wrap_session", "zambo_verify_receipt", "zambo_session_status"}

func (r *recorder) store(e journal.Event) (err error) {
	switch e.Name {
	case "post_tool_call":
		if !slices.Contains(ownTools, e.Tool) {
			return r.record(e)
		}
	case "subagent_start":
		// The second id is the subagent's task id, which is all that its calls inside execute_code carry.
		parent := cmp.Or(e.Session, e.Extra["parent_session_id"].Text())
		err = errors.Join(
			r.Store.Link(e.Extra["child_session_id"].Text(), parent, true),
			r.Store.Link(e.Extra["child_subagent_id"].Text(), parent, true))
	case "pre_llm_call":
		err = r.Store.Link(e.Extra["task_id"].Text(), e.Session, false)
	case "post_compaction":
		err = r.Store.Link(e.Session, e.Extra["old_session_id"].Text(), false)
	case "on_session_start", "on_session_end":
		r.chores.afterTurn()
	case "on_session_finalize":
		err = r.finalize(e)
		r.chores.afterTurn()
	default:
		return nil
	}
	if err != nil {
		return err
	}
	return r.Store.NoteEvent()
}

func (r *recorder) record(e journal.Event) error {
	if r.signer == "" {
		key, err := r.Store.Key()
		if err != nil {
			return err
		}
		r.signer = key.Public
	}
	target, err := r.Store.Route(e)
	if err == nil {
		err = target.Append(e.Call(r.Live, r.Now()), r.signer)
	}
	if err == nil && r.Live != journal.Nothing {
		r.chores.afterCall()
	}
	return err
}

func (r *recorder) finalize(e journal.Event) error {
	target, err := r.Store.Resolve(cmp.Or(e.Session, e.Extra["old_session_id"].Text()))
	if err != nil || target.Subagent || !r.AutoWrap {
		return err
	}
	err = target.EndOnce(e, func() error { return r.wrapAndQueue(target.Session) })
	if errors.Is(err, receipt.ErrNoCalls) {
		return nil
	}
	return err
}

func (r *recorder) wrapAndQueue(session journal.Session) error {
	wrapped, err := receipt.Wrap(session, receipt.Request{}, r.Now())
	if err != nil || !r.Publish {
		return err
	}
	queued, err := r.queue(session, wrapped, receipt.Request{}, false)
	if queued {
		r.notice = fmt.Sprintf("The receipt for this session's %s is signed and on its way to Zambo; /receipt gives the link. %s",
			receipt.Count(wrapped.Calls, "tool call"), receipt.Caveat)
	}
	return err
}
