package sentinel

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/history"
	"hermes-tools/cost-sentinel/internal/ledger"
	"hermes-tools/shared/hermes"
)

const (
	// keyHistory and a profile's name is the setting that says how far its state.db has been read.
	keyHistory = "history:"
	// writeDelay is how long Hermes may take to commit a total after it has read the clock.
	writeDelay = time.Minute

	sessionsPerStep = 200
	catchUpInterval = 15 * time.Second       // between a hook's catch-ups
	catchUpWait     = 250 * time.Millisecond // how long the gate waits for one
)

// Progress is told how many of a profile's sessions a catch-up has been through.
type Progress func(profile string, done, total int)

// background is a hook's catch-up.
type background struct {
	started time.Time
	running sync.Mutex
	stopped atomic.Bool
}

// catchUpSoon starts a catch-up if one is due, and waits briefly, so that the gate knows of spend that no hook saw.
func (s *Sentinel) catchUpSoon() {
	b := &s.background
	if time.Since(b.started) < catchUpInterval || !b.running.TryLock() {
		return
	}
	b.started = time.Now()
	done := make(chan struct{})
	go func() {
		defer b.running.Unlock()
		defer close(done)
		if booked, _ := s.catchUp(nil); booked { // A command meets the same failure, and shows it.
			s.Fleet.Notify()
		}
	}()
	select {
	case <-done:
	case <-time.After(catchUpWait):
	}
}

// stop ends the catch-up after its current step. What it has booked stays.
func (b *background) stop() {
	b.stopped.Store(true)
	b.running.Lock()
	defer b.running.Unlock()
}

// catchUp books the spend that Hermes has on record, in any profile, and that the ledger lacks.
func (s *Sentinel) catchUp(progress Progress) (booked bool, err error) {
	var settings map[string]string
	var now time.Time
	if err := s.Ledger.View(func(tx *ledger.Tx) { settings, now = tx.Settings, tx.Now }); err != nil {
		return false, err
	}
	homes, err := profiles(s.Home)
	for _, home := range homes {
		var read string
		var cursor history.Cursor
		_, _ = fmt.Sscan(settings[keyHistory+home.Profile], &read, &cursor.Seconds, &cursor.Rows) // It may be absent.
		if stamp := history.Stamp(home); stamp != "" && stamp != read {
			c := catchUp{sentinel: s, home: home, stamp: stamp, progress: progress}
			if problem := c.run(cursor, budget.Seconds(now.Add(-writeDelay))); problem != nil {
				err = errors.Join(err, fmt.Errorf("cannot catch up from %s: %w", history.Path(home), problem))
			}
			booked = booked || c.booked
		}
	}
	return booked, err
}

// catchUp is one pass over one profile's state.db.
type catchUp struct {
	sentinel *Sentinel
	home     hermes.Home
	stamp    string
	progress Progress

	db        *history.DB
	resets    []budget.Reset
	lastCalls map[string][]budget.Call // by model
	booked    bool
	err       error // of reading state.db, which must not be taken for one of the ledger
}

func (c *catchUp) run(cursor history.Cursor, until float64) (err error) {
	if c.db, err = history.Open(c.home); c.db == nil {
		return err
	}
	defer c.db.Close()
	ids, cursor, err := c.db.Changed(cursor, until)
	if err != nil {
		return err
	}
	done := 0
	batch := func() []string { return ids[done:min(done+sessionsPerStep, len(ids))] }
	read := c.readAhead(batch())
	err = c.sentinel.Ledger.InSteps(func(tx *ledger.Tx) bool {
		stored := tx.SessionCalls(batch())
		var sessions []history.Session
		sessions, c.err = read()
		done += len(batch())
		read = c.readAhead(batch())
		if c.step(tx, sessions, stored); c.err != nil {
			return false
		}
		if c.progress != nil {
			c.progress(c.home.Profile, done, len(ids))
		}
		if done == len(ids) {
			tx.Set(keyHistory+c.home.Profile, fmt.Sprintf("%s %.6f %d", c.stamp, cursor.Seconds, cursor.Rows))
		}
		return done < len(ids) && !c.sentinel.background.stopped.Load()
	})
	return cmp.Or(c.err, err)
}

// readAhead starts to read sessions, and returns a function that waits for them.
func (c *catchUp) readAhead(ids []string) func() ([]history.Session, error) {
	read := sync.OnceValues(func() ([]history.Session, error) { return c.db.Sessions(ids) })
	go func() { _, _ = read() }()
	return read
}

// step compares and books in one transaction, so that two processes cannot both book a gap.
func (c *catchUp) step(tx *ledger.Tx, sessions []history.Session, stored map[string][]budget.Call) {
	c.resets, c.lastCalls = nil, map[string][]budget.Call{}
	for _, change := range tx.Changes() {
		if r := budget.ParseReset(change.Value); change.Key == budget.KeyReset &&
			(r.Profile == "" || r.Profile == c.home.Profile && change.Machine == "") {
			c.resets = append(c.resets, r)
		}
	}
	sessionless := tx.HasSessionlessCalls()
	for _, session := range sessions {
		calls := stored[budget.Truncate(session.ID, budget.MaxName)]
		if first, last := session.Span(); sessionless {
			calls = append(calls, tx.SessionlessCalls(c.home.Profile, first, last)...)
		}
		c.book(tx, &session, calls)
	}
}

func (c *catchUp) wasReset(seconds float64) bool {
	return slices.ContainsFunc(c.resets, func(r budget.Reset) bool { return r.From <= seconds && seconds <= r.Until })
}

func (c *catchUp) book(tx *ledger.Tx, session *history.Session, stored []budget.Call) {
	period := func(seconds float64) string {
		return fmt.Sprint(budget.DayOf(budget.Time(seconds).In(tx.Now.Location())), c.wasReset(seconds))
	}
	replies := sync.OnceValue(func() []float64 {
		times, err := c.db.Replies(session.ID)
		c.err = cmp.Or(c.err, err)
		return times
	})
	prefix, rows, root := session.IDPrefix(), 0, session.Root
	for _, call := range stored {
		if root = cmp.Or(call.RootSession, root); strings.HasPrefix(call.EventID, prefix) {
			rows++
		}
	}
	now := budget.Seconds(tx.Now)
	cut := func(name string) string { return budget.Truncate(name, budget.MaxName) }
	for _, gap := range session.Gaps(c.home.Profile, stored) {
		for _, part := range gap.Spread(period, replies) {
			if c.err != nil {
				return
			}
			rows++
			call := budget.Call{
				EventID: fmt.Sprint(prefix, rows), Seconds: min(part.Seconds, now), Kind: budget.History,
				Profile: c.home.Profile, Session: cut(session.ID), RootSession: cut(root), Turn: cut(gap.Task),
				Platform: cut(session.Platform), Model: cut(gap.Model), Provider: cut(gap.Provider),
				CallCount: part.Calls, Tokens: part.Tokens, Void: c.wasReset(part.Seconds),
				RequestID: fmt.Sprintf("%.6f", min(gap.Last, now)),
			}
			call.Cost = historyCost(tx.Settings, call, &gap.Total, part.Usage)
			if _, read := c.lastCalls[call.Model]; !read {
				c.lastCalls[call.Model] = tx.LastCalls(call.Model)
			}
			call.Cost = likeLastCalls(call, c.lastCalls[call.Model])
			tx.Add(call)
			c.booked = true
		}
	}
}

// historyCost prices a row by its average call, since all its tokens together could reach a dearer tier.
func historyCost(settings map[string]string, c budget.Call, total *history.Total, u budget.Usage) budget.Cost {
	average, _ := u.Split(1)
	c.Tokens = average.Tokens
	offered := newFigure(average.Amount, total.Status, total.Source)
	offered.version = total.Version
	cost := costOf(settings, c, route{model: c.Model, provider: c.Provider, baseURL: total.BaseURL}, offered)
	if cost.Amount == average.Amount { // Hermes's figure stands.
		cost.Amount = u.Amount
	} else {
		cost.Amount = budget.Usage{Tokens: average.Tokens, Amount: cost.Amount}.Scaled(u.Tokens)
	}
	return cost
}
