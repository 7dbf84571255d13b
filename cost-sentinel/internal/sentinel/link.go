package sentinel

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/fleet"
	"hermes-tools/cost-sentinel/internal/ledger"
	"hermes-tools/cost-sentinel/internal/price"
	"hermes-tools/shared/hermes"
)

// How far the ledger and the fleet's database have got with each other.
const (
	keyPushed = "fleet_pushed"
	keyPulled = "fleet_pulled"
	keySynced = "fleet_synced_at"
)

const (
	exchangeTimeout = 3 * time.Second
	changeTimeout   = 5 * time.Minute // a new zone recounts every call
)

// link is the connection of an install that has joined a fleet.
type link struct {
	stamp time.Time // of the membership

	turn      chan struct{} // holds a token while the next two are in use
	client    fleet.Client
	reachable bool // at the last exchange

	asking            atomic.Pointer[event] // the request that the gate is deciding
	scheduled, closed atomic.Bool

	refused  bool // the last request was
	recorded bool // this process has stored an event
}

func membershipPath(home hermes.Home) string { return filepath.Join(dataDir(home), "postgres.json") }

// membershipStamp changes with every join and leave, and is zero for an install that never joined.
func membershipStamp(home hermes.Home) time.Time {
	info, err := os.Stat(membershipPath(home))
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// followMembership links to the fleet that the install is now in, if any.
func (s *Sentinel) followMembership() error {
	stamp := membershipStamp(s.Home)
	if stamp.Equal(s.membership) {
		return nil
	}
	m, err := fleet.ReadMembership(membershipPath(s.Home))
	if err != nil {
		return err
	}
	s.link.close()
	s.link, s.membership = nil, stamp
	if m.URL != "" {
		s.link = &link{stamp: stamp, turn: make(chan struct{}, 1), client: fleet.Client{Membership: m}}
	}
	return nil
}

func number(tx *ledger.Tx, key string) int64 {
	n, _ := strconv.ParseInt(tx.Settings[key], 10, 64) // absent is 0
	return n
}

func setNumber(tx *ledger.Tx, key string, n int64) { tx.Set(key, strconv.FormatInt(n, 10)) }

// exchanged is the result of one exchange.
type exchanged struct {
	holds    []budget.Hold
	more     bool  // there is news left to send
	repriced int64 // other machines' calls
	err      error
}

// exchange sends this machine's news and stores the other machines'. The caller has the turn.
func (s *Sentinel) exchange(l *link) (result exchanged) {
	var news fleet.News
	asking := l.asking.Load() // before the snapshot, which has the hold once this no longer does
	if result.err = s.Ledger.View(func(tx *ledger.Tx) { news = gatherNews(tx, asking) }); result.err != nil {
		return result
	}
	timeout := exchangeTimeout
	if !l.reachable {
		news.Changes = nil // they get their long wait once the database has shown that it is there
	} else if len(news.Changes) > 0 {
		timeout = changeTimeout
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	var reply fleet.Reply
	if result.repriced, result.err = repriceElsewhere(ctx, &l.client, news.Changes); result.err == nil {
		reply, result.err = l.client.Exchange(ctx, news)
	}
	l.reachable = result.err == nil
	if !l.reachable {
		return result
	}
	result.holds = reply.Holds
	result.err = s.Ledger.Update(func(tx *ledger.Tx) {
		if !membershipStamp(s.Home).Equal(l.stamp) {
			return // the install has left meanwhile
		}
		s.storeReply(tx, news, reply)
		changed, behind := len(reply.Changes) > 0, len(news.Calls) >= fleet.BatchCalls || reply.Pushed < news.To
		backlog := tx.HasJobs()
		if changed || backlog && !behind {
			tx.Step()
		}
		// A change or a step may have rewritten calls. Those booked meanwhile are their own process's to send.
		result.more = changed || backlog || behind || len(tx.Unsent()) > 0
	})
	return result
}

// gatherNews reads calls and holds from one snapshot, so that a hold ends just when its call arrives.
func gatherNews(tx *ledger.Tx, asking *event) fleet.News {
	news := fleet.News{From: number(tx, keyPushed), KnownBefore: number(tx, keyPulled), Changes: tx.Unsent(), Holds: tx.OwnHolds()}
	news.Calls, news.To = tx.WrittenAfter(news.From, fleet.BatchCalls)
	if asking != nil {
		hold, free := holdFor(tx, asking)
		news.Holds = append(slices.DeleteFunc(news.Holds, func(h budget.Hold) bool { return h.ID == hold.ID }), hold)
		if !free {
			news.Asking = string(asking.Extra.Model)
		}
	}
	return news
}

func repriceElsewhere(ctx context.Context, client *fleet.Client, changes []budget.Change) (repriced int64, err error) {
	for _, c := range changes {
		if r, isPrice := price.ParseChange(c); isPrice && err == nil {
			var calls int64
			calls, err = client.Reprice(ctx, r.Model, r.Cost)
			repriced += calls
		}
	}
	return repriced, err
}

func (s *Sentinel) storeReply(tx *ledger.Tx, news fleet.News, reply fleet.Reply) {
	for _, c := range news.Changes {
		tx.Sent(c)
	}
	setNumber(tx, keyPushed, reply.Pushed)
	setNumber(tx, keySynced, tx.Now.Unix())
	if reply.Revision <= number(tx, keyPulled) {
		return // nothing new, or another process was quicker
	}
	var joined float64
	if number(tx, keyPulled) == 0 { // a new ledger is told of changes from before that too
		joined = reply.Joined
	}
	setNumber(tx, keyPulled, reply.Revision)
	tx.StoreMachines(reply.Totals)
	for _, c := range reply.Changes {
		// Our own settings are applied again, since the database's order is the one that all machines share.
		if first := tx.Note(c, false); c.Key != budget.KeyReset || first && resetsAllSince(c, joined) {
			tx.Apply(c)
		}
	}
}

// sync exchanges until there is no news left, for a command. Its result is in Fleet.
func (s *Sentinel) sync() (repriced int64) {
	for more := s.link != nil; more; {
		result := s.exchange(s.link)
		more, repriced, s.fleetErr = result.more, repriced+result.repriced, result.err
	}
	return repriced
}

// FleetState is how an install stands with its fleet's database.
type FleetState struct {
	Machine, Database string
	SyncedAt          int64 // Unix seconds
	Err               error // why this command could not reach it
}

// Fleet returns nil for an install that has not joined.
func (s *Sentinel) Fleet(tx *ledger.Tx) *FleetState {
	if s.link == nil {
		return nil
	}
	return &FleetState{s.link.client.Machine, s.link.client.Database(), number(tx, keySynced), s.fleetErr}
}

// Unreached says why other machines have not heard of this command, or is nil.
func (s *Sentinel) Unreached() error {
	if s.fleetErr == nil {
		return nil
	}
	return errors.New("the fleet's database is out of reach, so other machines' spend is as last known and they get changes later: " + s.fleetErr.Error())
}

// Elsewhere asks the fleet's database for what no machine keeps a copy of. Where there is none to
// ask, or it fails, the answer is empty, and Fleet and Unreached tell of the failure.
func Elsewhere[T any](s *Sentinel, ask func(context.Context, *fleet.Client) ([]T, error)) (answer []T) {
	if s.link != nil && s.fleetErr == nil {
		ctx, cancel := context.WithTimeout(context.Background(), exchangeTimeout)
		defer cancel()
		answer, s.fleetErr = ask(ctx, &s.link.client)
	}
	return answer
}
