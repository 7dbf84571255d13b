package session

import (
	"cmp"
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
		Apply:   func(e *event, _ bool) (hermes.Reply, error) { return p.apply(e) },
	}
}

// apply stores an event. It is tried again only if the database is unavailable, or it would hold up all later ones.
func (p *Profile) apply(e *event) (reply hermes.Reply, err error) {
	var ended store.Session
	err = p.Store.Update(func() (err error) {
		ended, err = p.storeEvent(e)
		return err
	})
	if err == nil && ended.ID != 0 && p.AutoWrap {
		if reply.Notice, err = p.wrapEnded(ended.ID); err != nil && !store.IsUnavailable(err) {
			reply.Notice, err = fmt.Sprintf("%s: %v", Plugin, err), nil
		}
		if err == nil {
			err = p.Store.MarkSeen(ended, e.ID)
		}
	}
	if err != nil && !store.IsUnavailable(err) {
		err = hermes.Unstorable(err)
	}
	return reply, err
}

// storeEvent returns the session that the event ends, if any. It needs a transaction.
func (p *Profile) storeEvent(e *event) (ended store.Session, err error) {
	for _, alias := range e.Aliases {
		if err := p.Store.Link(alias); err != nil {
			return ended, err
		}
	}
	session, subagent, err := p.Store.Resolve(cmp.Or(e.Session, noSession))
	if err != nil {
		return ended, err
	}
	switch e.Hook {
	case callStarts, callEnds:
		return ended, p.record(e, session, subagent)
	case turnStarts, turnEnds:
		err = p.closeStarts(func(s store.Start) bool {
			return s.Session == session.ID && (s.Task == e.Task || isAbandoned(s))
		})
		if err == nil && e.Hook == turnEnds {
			err = p.Store.UnlinkTask(e.Task)
		}
	case sessionEnds: // It may be sent again after the session has been resumed.
		var seen bool
		if seen, err = p.Store.Seen(session, e.ID); err == nil && !seen && !subagent {
			ended = session
			// The review and subagents may outlive the session's end, and then report their own.
			err = p.closeStarts(func(s store.Start) bool {
				return s.Session == session.ID && (s.By == receipt.ByAgent || isAbandoned(s))
			})
		}
	}
	if err != nil {
		return ended, err
	}
	return ended, p.Store.SetMeta("last_event", time.Now())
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
