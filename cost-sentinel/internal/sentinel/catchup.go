package sentinel

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/history"
	"hermes-tools/cost-sentinel/internal/ledger"
)

const (
	// keyCursor, followed by a profile's name, is the setting that says how far its state.db has been read.
	keyCursor = "history:"
	// writeDelay is how long Hermes may take to commit a total after it has read the clock.
	writeDelay      = time.Minute
	sessionsPerStep = 200
)

// Progress is told how many of a profile's sessions a catch-up has been through.
type Progress func(profile string, done, total int)

// catchUp records the spend that Hermes has in its history, in any profile, and that the ledger lacks.
func (s *Sentinel) catchUp(progress Progress) (recorded bool, err error) {
	var settings map[string]string
	var importing bool
	err = s.Ledger.View(func(tx *ledger.Tx) { settings, importing = tx.Settings, tx.IsImporting() })
	if err != nil || importing { // Calls that are yet to be imported would count twice.
		return false, err
	}
	homes, err := profiles(s.Home)
	for _, home := range homes {
		cursor, stamp := history.ParseCursor(settings[keyCursor+home.Profile]), history.Stamp(home)
		if stamp == "" || stamp == cursor.Stamp {
			continue
		}
		cursor.Stamp = stamp
		pass := catchUpPass{Sentinel: s.inProfile(home), progress: progress}
		if problem := pass.run(cursor); problem != nil {
			err = errors.Join(err, fmt.Errorf("cannot catch up from %s: %w", history.Path(home), problem))
		}
		recorded = recorded || pass.recorded
	}
	return recorded, err
}

// catchUpPass is one pass over one profile's state.db.
type catchUpPass struct {
	*Sentinel
	progress Progress
	db       *history.DB
	readErr  error // readErr is kept apart from the transaction, whose errors are blamed on the ledger.

	// Each step reads these anew.
	resets    []budget.Reset
	lastCalls map[string][]budget.Call // lastCalls has those of each model.

	recorded bool
	ungated  []string // ungated lists root sessions with requests of today that no hook reported.
}

func (p *catchUpPass) run(cursor history.Cursor) (err error) {
	if p.db, err = history.Open(p.Home); p.db == nil {
		return err
	}
	defer p.db.Close()
	if cursor.Seconds == 0 {
		if err := p.logOriginalResets(); err != nil {
			return err
		}
	}
	ids, cursor, err := p.db.Changed(cursor, budget.Seconds(p.now().Add(-writeDelay)))
	if err != nil {
		return err
	}
	done := 0
	err = p.Ledger.InSteps(func(tx *ledger.Tx) bool {
		batch := ids[done:min(done+sessionsPerStep, len(ids))]
		p.step(tx, batch)
		if p.readErr != nil {
			return false
		}
		done += len(batch)
		if p.progress != nil {
			p.progress(p.Home.Profile, done, len(ids))
		}
		if done == len(ids) {
			tx.Set(keyCursor+p.Home.Profile, cursor.String())
		}
		return done < len(ids)
	})
	return cmp.Or(p.readErr, err, p.warnOfUngated(p.ungated))
}

// logOriginalResets puts on record the resets of the Python plugin, which deleted calls and left no other trace.
func (p *catchUpPass) logOriginalResets() error {
	deletions, err := copyOf(p.Home).Deletions()
	for _, d := range deletions {
		// The plugin may have been turned off after the reset, and what was spent then has to count.
		if last, found := p.db.NthReply(d.From, d.Rows); found {
			d.Until = min(d.Until, last+budget.ClockSlack)
		}
		if d.From < d.Until {
			err = cmp.Or(err, p.Ledger.Update(func(tx *ledger.Tx) { tx.LogPastReset(d.Reset) }))
		}
	}
	return err
}

// step compares and records in one transaction, so that two processes cannot both record what is missing.
func (p *catchUpPass) step(tx *ledger.Tx, batch []string) {
	var sessions []history.Session
	sessions, p.readErr = p.db.Sessions(batch)
	p.resets, p.lastCalls = nil, map[string][]budget.Call{}
	for _, change := range tx.Changes() {
		r := budget.ParseReset(change.Value)
		if change.Key == budget.KeyReset && (r.Profile == "" || r.Profile == p.Home.Profile && change.Machine == "") {
			p.resets = append(p.resets, r)
		}
	}
	var ids []string
	for _, session := range sessions {
		ids = append(ids, truncate(session.ID))
	}
	stored, hasSessionless := tx.SessionCalls(ids), tx.HasSessionlessCalls()
	for i, session := range sessions {
		calls := stored[ids[i]]
		if hasSessionless {
			first, last := session.Span()
			calls = append(calls, tx.SessionlessCalls(p.Home.Profile, first, last)...)
		}
		p.recordMissing(tx, &session, calls)
	}
}

func (p *catchUpPass) wasReset(seconds float64) bool {
	return slices.ContainsFunc(p.resets, func(r budget.Reset) bool { return r.From <= seconds && seconds <= r.Until })
}

// recordMissing records what a session has spent beyond its stored calls, in a row for each model, task and day.
func (p *catchUpPass) recordMissing(tx *ledger.Tx, session *history.Session, stored []budget.Call) {
	// A reset splits a day, since the calls before it must not count.
	period := func(seconds float64) string { return fmt.Sprint(tx.DayOf(seconds), p.wasReset(seconds)) }
	replies := sync.OnceValue(func() []float64 {
		times, err := p.db.Replies(session.ID)
		p.readErr = cmp.Or(p.readErr, err)
		return times
	})
	prefix, rows, root := session.IDPrefix(), 0, truncate(session.Root)
	for _, c := range stored {
		root = cmp.Or(c.RootSession, root)
		if strings.HasPrefix(c.EventID, prefix) {
			rows++
		}
	}
	now := budget.Seconds(tx.Now)
	for _, gap := range session.Gaps(p.Home.Profile, stored) {
		for _, part := range gap.Spread(period, replies) {
			if p.readErr != nil {
				return
			}
			rows++
			p.add(tx, &gap.Total, part.Usage, budget.Call{
				EventID: fmt.Sprint(prefix, rows), Seconds: min(part.Seconds, now), Kind: budget.History,
				Profile: p.Home.Profile, Session: truncate(session.ID), RootSession: root, Turn: truncate(gap.Task),
				Platform: truncate(session.Platform), Model: truncate(gap.Model), Provider: truncate(gap.Provider),
				CallCount: part.Calls, Tokens: part.Tokens, Void: p.wasReset(part.Seconds),
				RequestID: fmt.Sprintf("%.6f", min(gap.Last, now)),
			})
		}
	}
}

// add prices and stores the row c, which stands for the part u of one of Hermes's totals.
func (p *catchUpPass) add(tx *ledger.Tx, total *history.Total, u budget.Usage, c budget.Call) {
	c.Cost = costOfMany(tx.Settings, c, total, u)
	if _, known := p.lastCalls[c.Model]; !known {
		p.lastCalls[c.Model] = tx.LastCalls(c.Model)
	}
	c.Cost = guessFromLastCalls(c, p.lastCalls[c.Model])
	tx.Add(c)
	p.recorded = true
	if !c.IsSide() && !c.Void && tx.DayOf(c.Seconds) == tx.Today() && len(p.ungated) < maxSessions {
		p.ungated = append(p.ungated, c.RootSession)
	}
}

// costOfMany prices a row by its average call, since all its tokens together could reach a more expensive tier.
func costOfMany(settings map[string]string, c budget.Call, total *history.Total, u budget.Usage) budget.Cost {
	average, _ := u.Split(1)
	c.Tokens = average.Tokens
	cost := costOf(settings, c, route{model: c.Model, provider: c.Provider, baseURL: total.BaseURL}, reportedCost{
		Cost:    budget.Cost{Amount: average.Amount, Class: budget.Priced, Status: total.Status, Source: total.Source},
		version: total.Version,
	})
	if cost.Amount == average.Amount { // Hermes's cost stands, and needs no rounding.
		cost.Amount = u.Amount
	} else {
		cost.Amount = budget.Usage{Tokens: average.Tokens, Amount: cost.Amount}.Scaled(u.Tokens)
	}
	return cost
}
