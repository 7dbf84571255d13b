package ledger

import (
	"errors"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/price"
)

// All work on many calls is done in steps of batchSize calls, and a transaction takes no new step after turnTime.
const (
	batchSize = 1000
	turnTime  = 50 * time.Millisecond
	// TurnPause lets a waiting gate in. For its first 128 ms, SQLite sleeps at most 25 ms between tries for a lock.
	TurnPause = 26 * time.Millisecond
	// followerPause is the pause while other work in steps is under way. If all went at full pace, they would fill each
	// other's pauses and shut the gate out.
	followerPause = time.Second
)

// InSteps calls step until it has no more to do. It commits and pauses every 50 ms, so that the gate has its turn.
// A step should take a few milliseconds, and leave in the ledger whatever says how far it has got.
func (l *Ledger) InSteps(step func(*Tx) (more bool)) error { return l.inSteps(l.Update, step) }

// inSteps is InSteps with a choice of how a transaction is run.
func (l *Ledger) inSteps(transact func(func(*Tx)) error, step func(*Tx) bool) error {
	leader := l.leaderLock()
	defer leader.Close()
	for {
		var more bool
		if err := transact(func(tx *Tx) { more = tx.takeTurn(step) }); err != nil || !more {
			return err
		}
		if l.interrupted.Load() {
			return errors.New("interrupted")
		}
		if leads, _ := leader.TryLock(); leads {
			time.Sleep(TurnPause)
		} else {
			time.Sleep(followerPause)
		}
	}
}

// leaderLock returns the lock of the work in steps that goes at full pace.
func (l *Ledger) leaderLock() *flock.Flock {
	return flock.New(filepath.Join(l.config.Dir, "steps.lock"))
}

// Interrupt makes all work in steps end with an error after its current transaction. What was done stays.
func (l *Ledger) Interrupt() { l.interrupted.Store(true) }

// takeTurn calls step at least once, and then for as long as the transaction may go on.
func (tx *Tx) takeTurn(step func(*Tx) bool) (more bool) {
	for step(tx) {
		if tx.err != nil || time.Since(tx.began) >= turnTime {
			return true
		}
	}
	return false
}

// A backfill applies a change to the calls that were stored before it, newest first. Backfills run in the order in
// which they were added. They are stored, so that any command can finish what an interrupted one has left.
type backfill struct {
	id         int64
	key, value string // These are as in a budget.Change, unless the key is keyRename or keyTotals.
	before     int64  // The calls with a smaller id, or for keyTotals an earlier time, are still to do.
}

// keyRename is the backfill that moves the calls of one profile to another. Its value is "FORMER/CURRENT".
const keyRename = "rename"

func (tx *Tx) addBackfill(key, value string) {
	tx.addedBackfill = true
	tx.exec(`INSERT INTO backfills (key, value, before)
		SELECT ?1, ?2, iif(?1 = ?3, ?4, id + 1) FROM main.api_calls ORDER BY id DESC LIMIT 1`,
		key, value, keyTotals, endOfTime)
}

// HasAddedBackfill reports whether the transaction has made a change that has to reach past calls.
func (tx *Tx) HasAddedBackfill() bool { return tx.addedBackfill }

// HasBackfills reports whether a change has yet to reach some of the calls.
func (tx *Tx) HasBackfills() bool { return tx.exists("SELECT 1 FROM backfills") }

// IsBackfilling reports whether there are backfills, and another process is at work.
func (l *Ledger) IsBackfilling() bool {
	var unfinished bool
	if l.View(func(tx *Tx) { unfinished = tx.HasBackfills() }) != nil || !unfinished {
		return false
	}
	leader := l.leaderLock()
	defer leader.Close()
	free, err := leader.TryLock()
	return !free && err == nil
}

// Backfill works on the backfills for as long as one transaction may, and returns how many calls it changed.
func (tx *Tx) Backfill() (changed int64) {
	tx.takeTurn(backfillStep(&changed))
	return changed
}

// FinishBackfills works until no backfill is left, and returns how many calls it changed.
func (l *Ledger) FinishBackfills() (changed int64, err error) {
	var unfinished bool
	var outdated string
	err = l.View(func(tx *Tx) { unfinished, outdated = tx.HasBackfills(), tx.firstOutdatedDay() })
	if err == nil && !unfinished && outdated != "" {
		unfinished, err = true, l.Update(func(tx *Tx) { tx.rebuildTotalsFrom(outdated) })
	}
	if err == nil && unfinished {
		err = l.InSteps(backfillStep(&changed))
	}
	return changed, err
}

// backfillStep returns the step that does the next batch of the oldest backfill, and counts the calls that change.
func backfillStep(changed *int64) func(*Tx) bool {
	return func(tx *Tx) bool {
		var b backfill
		if tx.one("SELECT * FROM backfills ORDER BY id LIMIT 1", nil, &b.id, &b.key, &b.value, &b.before) {
			*changed += tx.backfillBatch(b)
		}
		return tx.HasBackfills()
	}
}

func (tx *Tx) backfillBatch(b backfill) (changed int64) {
	const batch = "NOT INDEXED WHERE id BETWEEN ? AND ? AND event_id IS NOT NULL"
	first, last := b.before-batchSize, b.before-1
	switch b.key {
	case keyTotals:
		first = tx.rebuildLastDay(b.value, b.before)
	case budget.KeyReset:
		r := budget.ParseReset(b.value)
		calls := tx.calls(batch+" AND ts BETWEEN ? AND ? AND ? IN ('', profile)",
			first, last, r.From, r.Until, r.Profile)
		changed = tx.edit(calls, void)
		if len(calls) == 0 {
			first = tx.skipTo(first, "calls_by_time", "profile IN "+allProfiles+" AND ts BETWEEN ? AND ?",
				r.From, r.Until)
		}
	case keyRename:
		former, current, _ := strings.Cut(b.value, "/")
		calls := tx.calls(batch+" AND profile = ?", first, last, former)
		changed = tx.edit(calls, func(c *budget.Call) { c.Profile = current })
	default:
		r, _ := price.ParseChange(budget.Change{Key: b.key, Value: b.value})
		calls := tx.calls(batch+" AND (model = ?3 COLLATE NOCASE OR ?3 = '*' AND cost_status = 'assumed')",
			first, last, r.Model)
		changed = tx.edit(calls, func(c *budget.Call) { c.Cost = r.Cost(*c) })
		if len(calls) == 0 && r.Model != price.AnyModel {
			first = tx.skipTo(first, "calls_by_model",
				"model = ? COLLATE NOCASE AND kind <> 'error' AND (kind = 'history') IN (0, 1)", r.Model)
		}
	}
	tx.exec("UPDATE backfills SET before = ? WHERE id = ?", first, b.id)
	tx.exec("DELETE FROM backfills WHERE before <= 1")
	tx.flushTotals()
	return changed
}

// skipTo moves a backfill's place down to just above the next call that meets a condition, or to 0 if none does.
func (tx *Tx) skipTo(before int64, index, condition string, args ...any) (next int64) {
	tx.one("SELECT coalesce(max(id) + 1, 0) FROM main.api_calls INDEXED BY "+index+" WHERE "+condition+" AND id < ?",
		append(args, before), &next)
	return next
}
