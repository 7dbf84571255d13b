package session

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"hermes-tools/shared/hermes"
	"hermes-tools/zambo-receipts/internal/receipt"
	"hermes-tools/zambo-receipts/internal/store"
)

// noSession is the name under which calls without a session are kept.
const noSession = "default"

func (p *Profile) handler() hermes.Handler[event] {
	return hermes.Handler[event]{
		Pending: p.Home.PendingDir(Plugin),
		Parse:   func(raw []byte) (*event, error) { return p.parse(raw, time.Now()) },
		Apply: func(e *event, _ bool) (hermes.Reply, error) {
			notice, err := p.apply(e)
			return hermes.Reply{Notice: notice}, err
		},
	}
}

// apply stores an event, and may return a notice for the user.
func (p *Profile) apply(e *event) (notice string, err error) {
	var session store.Session
	var wrap bool
	err = p.Store.Update(func() (err error) {
		for _, alias := range e.Aliases {
			if err := p.Store.Link(alias); err != nil {
				return err
			}
		}
		var subagent bool
		if session, subagent, err = p.Store.Resolve(cmp.Or(e.Session, noSession)); err != nil {
			return err
		}
		switch e.Hook {
		case callStarts, callEnds:
			return p.record(e, session, subagent)
		case turnStarts, turnEnds:
			err = p.closeStarts(func(s store.Start) bool {
				return s.Session == session.ID && (s.Task == e.Task || isAbandoned(s))
			})
			if err == nil && e.Hook == turnEnds {
				err = p.Store.UnlinkTask(e.Task)
			}
		case sessionEnds: // It may be sent again after the session has been resumed.
			var seen bool
			if seen, err = p.Store.Seen(session, e.ID); err == nil && !seen && !subagent && session.ID != 0 {
				wrap = p.AutoWrap
				// The review and subagents may outlive the session's end, and then report their own.
				err = p.closeStarts(func(s store.Start) bool {
					return s.Session == session.ID && (s.By == receipt.ByAgent || isAbandoned(s))
				})
			}
		}
		return errors.Join(err, p.Store.SetMeta("last_event", time.Now()))
	})
	if err != nil || !wrap {
		return "", err
	}
	notice, err = p.wrapEnded(session.ID)
	if errors.Is(err, store.ErrBrokenChain) { // Trying again would only hold up the other sessions.
		notice, err = fmt.Sprintf("%s: %v", Plugin, err), nil
	}
	if err != nil {
		return "", err
	}
	return notice, p.Store.MarkSeen(session, e.ID)
}

// record stores the start or the end of a call, unless it has been reported before.
func (p *Profile) record(e *event, session store.Session, subagent bool) error {
	if session.ID == 0 {
		if err := p.Store.Create(&session); err != nil {
			return err
		}
	} else if seen, err := p.Store.Seen(session, e.ID); err != nil || seen {
		return err
	}
	if err := p.Store.MarkSeen(session, e.ID); err != nil {
		return err
	}
	call := e.Call
	if subagent && call.By == receipt.ByAgent {
		call.By = receipt.BySubagent
	}
	publishable := e.Public && call.By != receipt.ByReview
	if e.Hook == callStarts {
		return p.Store.AddStart(store.Start{
			Call: call, Session: session.ID, Key: e.Key, Task: e.Task, Process: e.Process, Publishable: publishable,
		})
	}
	err := p.Store.EndStart(session, e.Key)
	if err == nil && call.Tool == "execute_code" { // The script's own calls are over too, and stand before it.
		err = p.closeStarts(func(s store.Start) bool {
			return s.Session == session.ID && s.Task == e.Task && s.Status == receipt.StatusUnknown
		})
		if err == nil {
			session, err = p.Store.Session(session.ID)
		}
	}
	if err != nil {
		return err
	}
	return p.append(session, call, publishable)
}

func (p *Profile) append(session store.Session, call store.Call, publishable bool) error {
	call.ID, call.Signer = store.NewUUID(), p.signer
	return p.Store.Append(&session, call, publishable, time.Now())
}
