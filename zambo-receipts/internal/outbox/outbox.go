// Package outbox decides what goes to Zambo and when. The log is the truth: all that is kept here
// is how far sending has got.
package outbox

import (
	"errors"
	"slices"
	"time"

	"hermes-tools/zambo-receipts/internal/disk"
	"hermes-tools/zambo-receipts/internal/journal"
	"hermes-tools/zambo-receipts/internal/zambo"
)

// Calls past these bounds, and handovers past the age, fall out of the outbox. A commitment never does.
const (
	MaxCalls = 500
	MaxAge   = 7 * 24 * time.Hour
)

// Outbox is one profile's sending.
type Outbox struct {
	Store      journal.Store
	Server     zambo.Server
	Live       journal.Disclosure // the most that may be sent of a single call
	DailyCalls *int               // overrides the allowance that was learnt
	Now        func() time.Time
}

// Progress is how far the sending of one session has got.
type Progress struct {
	disk.Versioned
	Done         int           `json:"done"` // of the queued calls, those sent, refused or dropped
	Sent         int           `json:"sent"`
	Publications []Publication `json:"publications"`
}

const progressFile = "sent.json"

// Load returns the session's progress.
func Load(session journal.Session) (p Progress, err error) {
	err = disk.Load(session.Path(progressFile), &p)
	return p, err
}

// update changes the session's progress, and keeps it marked for as long as a publication is unfinished.
func update(session journal.Session, change func(*Progress)) error {
	unlock, err := session.Lock()
	if err != nil {
		return err
	}
	defer unlock()
	p, err := Load(session)
	if err != nil {
		return err
	}
	change(&p)
	if !slices.ContainsFunc(p.Publications, Publication.unfinished) {
		if err := disk.Save(session.Path(progressFile), &p); err != nil {
			return err
		}
		return session.Unmark(journal.Unpublished)
	}
	if err := session.Mark(journal.Unpublished); err != nil {
		return err
	}
	return disk.Save(session.Path(progressFile), &p)
}

// backlog is the calls of one session that wait to be sent.
type backlog struct {
	session journal.Session
	header  journal.Header
	last    journal.Record
	done    int              // as stored
	calls   []journal.Record // those still within the bounds, oldest first
}

// settled counts the queued calls that no longer wait.
func (b *backlog) settled() int { return b.last.Queued - len(b.calls) }

func (o *Outbox) readBacklog(session journal.Session) (*backlog, error) {
	p, err := Load(session)
	if err != nil {
		return nil, err
	}
	log, err := session.Open()
	if err != nil {
		return nil, err
	}
	defer log.Close()
	b := &backlog{session: session, header: log.Header, last: log.Last, done: p.Done}
	err = log.Backward(func(call journal.Record) bool {
		if call.Queued <= p.Done || len(b.calls) == MaxCalls || o.Now().Sub(call.At()) > MaxAge {
			return false
		}
		if call.Private.Get("send") != nil {
			b.calls = append(b.calls, call)
		}
		return true
	})
	slices.Reverse(b.calls)
	return b, err
}

// backlogs returns the newest MaxCalls waiting calls, by session, the session that has waited longest first.
// A damaged session is reported and holds up no other.
func (o *Outbox) backlogs() ([]*backlog, error) {
	sessions, damage := o.Store.Sessions(journal.Unsent)
	type waiting struct {
		at time.Time
		in *backlog
	}
	var all []waiting
	var backlogs []*backlog
	for _, session := range sessions {
		b, err := o.readBacklog(session)
		if damage = errors.Join(damage, err); err != nil {
			continue
		}
		for _, call := range b.calls {
			all = append(all, waiting{call.At(), b})
		}
		backlogs = append(backlogs, b)
	}
	slices.SortStableFunc(all, func(a, b waiting) int { return a.at.Compare(b.at) })
	for _, oldest := range all[:max(len(all)-MaxCalls, 0)] {
		oldest.in.calls = oldest.in.calls[1:]
	}
	slices.SortStableFunc(backlogs, func(a, b *backlog) int { return a.since().Compare(b.since()) })
	return backlogs, damage
}

func (b *backlog) since() time.Time {
	if len(b.calls) == 0 {
		return time.Time{}
	}
	return b.calls[0].At()
}

// Counts is the state of the outbox.
type Counts struct {
	Calls, Commitments, Handovers int // waiting, in all sessions

	waiting map[journal.Session]int
}

// Pending counts all that waits.
func (c Counts) Pending() int { return c.Calls + c.Commitments + c.Handovers }

// Dropped counts the session's queued calls that fell out of the outbox or that Zambo refused.
func (c Counts) Dropped(session journal.Session, last journal.Record, p Progress) int {
	return max(last.Queued-p.Sent-c.waiting[session], 0)
}

// Count returns what waits. The error is that of any damaged session, which is left out.
func (o *Outbox) Count() (Counts, error) {
	counts := Counts{waiting: map[journal.Session]int{}}
	backlogs, damage := o.backlogs()
	for _, b := range backlogs {
		counts.Calls += len(b.calls)
		counts.waiting[b.session] = len(b.calls)
	}
	publications, err := o.publications()
	for _, p := range publications {
		if !p.Committed {
			counts.Commitments++
		}
		if p.Page == Waiting && !o.expired(p.Publication) {
			counts.Handovers++
		}
	}
	return counts, errors.Join(damage, err)
}

// HasWork reports, without reading any session, whether a flush might have something to do.
func (o *Outbox) HasWork() bool {
	unsent, _ := o.Store.Sessions(journal.Unsent) // the flush reports what is wrong
	unpublished, _ := o.Store.Sessions(journal.Unpublished)
	return len(unsent)+len(unpublished) > 0
}
