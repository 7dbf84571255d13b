package ledger

import (
	"strings"
	"time"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/price"
)

const (
	batchCalls = 1000
	stepTime   = 50 * time.Millisecond
	// stepPause lets a waiting gate in. For its first 128 ms, SQLite sleeps at most 25 ms between tries for a lock.
	stepPause = 26 * time.Millisecond
)

// InSteps calls step until it has no more to do. It commits and pauses every 50 ms, so that the gate has its turn.
// A step should take a few milliseconds, and leave in the ledger whatever says how far it has got.
func (l *Ledger) InSteps(step func(*Tx) (more bool)) error { return inSteps(l.Update, step) }

func inSteps(update func(func(*Tx)) error, step func(*Tx) bool) error {
	for more := true; ; time.Sleep(stepPause) {
		if err := update(func(tx *Tx) { more = tx.repeat(step) }); err != nil || !more {
			return err
		}
	}
}

// repeat calls step at least once, and then for as long as the transaction may go on.
func (tx *Tx) repeat(step func(*Tx) bool) (more bool) {
	for more = step(tx); more && tx.err == nil && time.Since(tx.began) < stepTime; {
		more = step(tx)
	}
	return more
}

// A job takes a change to the calls that were stored before it, newest first. Jobs run in the order that they
// were added. They are stored, so any command finishes what an interrupted one has left.
type job struct {
	id         int64
	key, value string // as in a budget.Change, unless the key is keyRename or keyRecount
	before     int64  // the calls with a smaller id, or for a recount an earlier time, are still to do
}

// keyRename is the job that moves the calls of one profile to another. Its value is "FORMER/CURRENT".
const keyRename = "rename"

func (tx *Tx) addJob(key, value string) {
	tx.exec("INSERT INTO jobs (key, value, before) SELECT ?, ?, id + 1 FROM main.api_calls ORDER BY id DESC LIMIT 1",
		key, value)
}

// HasJobs reports whether a change has yet to reach some of the calls.
func (tx *Tx) HasJobs() bool { return tx.exists("SELECT 1 FROM jobs") }

// Step works on the jobs for as long as one transaction should, and returns how many calls it changed.
func (tx *Tx) Step() (changed int64) {
	tx.repeat(jobStep(&changed))
	return changed
}

// FinishJobs works until no job is left, and returns how many calls it changed.
func (l *Ledger) FinishJobs() (changed int64, err error) {
	var unfinished bool
	var outdated string
	err = l.View(func(tx *Tx) { unfinished, outdated = tx.HasJobs(), tx.firstOutdatedDay() })
	if err == nil && !unfinished && outdated != "" {
		unfinished, err = true, l.Update(func(tx *Tx) { tx.addRecount(outdated) })
	}
	if err == nil && unfinished {
		err = l.InSteps(jobStep(&changed))
	}
	return changed, err
}

func jobStep(changed *int64) func(*Tx) bool {
	return func(tx *Tx) bool {
		var j job
		if tx.one("SELECT * FROM jobs ORDER BY id LIMIT 1", nil, &j.id, &j.key, &j.value, &j.before) {
			*changed += tx.runBatch(j)
		}
		return tx.HasJobs()
	}
}

func (tx *Tx) runBatch(j job) (changed int64) {
	const batch = "NOT INDEXED WHERE id BETWEEN ? AND ? AND event_id IS NOT NULL"
	first, last := j.before-batchCalls, j.before-1
	switch j.key {
	case keyRecount:
		first = tx.recountDay(j.value, j.before)
	case budget.KeyReset:
		r := budget.ParseReset(j.value)
		calls := tx.calls(batch+" AND ts BETWEEN ? AND ? AND ? IN ('', profile)",
			first, last, r.From, r.Until, r.Profile)
		changed = tx.edit(calls, func(c *budget.Call) { c.Void = c.Kind != budget.Failed })
	case keyRename:
		former, current, _ := strings.Cut(j.value, "/")
		calls := tx.calls(batch+" AND profile = ?", first, last, former)
		changed = tx.edit(calls, func(c *budget.Call) { c.Profile = current })
	default:
		r, _ := price.ParseChange(budget.Change{Key: j.key, Value: j.value})
		calls := tx.calls(batch+" AND (model = ?3 COLLATE NOCASE OR ?3 = '*' AND cost_status = 'assumed')",
			first, last, r.Model)
		changed = tx.edit(calls, func(c *budget.Call) { c.Cost = r.Cost(*c) })
	}
	tx.exec("UPDATE jobs SET before = ? WHERE id = ?", first, j.id)
	tx.exec("DELETE FROM jobs WHERE before <= ?", 1)
	tx.saveRollUp()
	return changed
}
