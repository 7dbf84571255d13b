package ledger

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/gofrs/flock"

	"hermes-tools/cost-sentinel/internal/budget"
)

// A process that holds money shows that it is alive by a lock on a file in holders/. The system drops the lock
// however the process ends. Unlike a process id, that also works between containers.
//
// A hold has the id of the question that the gate admitted. Beside it stands the request, which is the session's id,
// a space and Hermes's api_request_id. That is used only to match a report without an event_id to its question.

func (l *Ledger) lockOf(holder int64) *flock.Flock {
	return flock.New(filepath.Join(l.config.Dir, "holders", strconv.FormatInt(holder, 10)))
}

func removeLock(lock *flock.Flock) {
	os.Remove(lock.Path())
	lock.Close()
}

// DropDeadHolds ends the holds that have run out, and those of every process that is gone. Under the write lock,
// it cannot meet a holder's file that is made but not yet locked.
func (tx *Tx) DropDeadHolds() {
	var alive []string
	files, _ := os.ReadDir(filepath.Dir(tx.ledger.holderLock.Path()))
	for _, file := range files {
		holder, _ := strconv.ParseInt(file.Name(), 10, 64)
		lock := tx.ledger.lockOf(holder)
		if free, _ := lock.TryLock(); free {
			removeLock(lock)
		} else {
			alive = append(alive, strconv.FormatInt(holder, 10))
		}
	}
	tx.exec("DELETE FROM holds WHERE expires <= ? OR holder NOT IN ("+strings.Join(alive, ",")+")",
		budget.Seconds(tx.Now))
}

// Held returns what is set aside on this machine for a profile, or with "" for all, and what for a root session.
func (tx *Tx) Held(profile, session string) (forProfile, forSession budget.NanoUSD) {
	tx.one(`SELECT coalesce(sum(amount_nano_usd * (?1 IN ('', profile))), 0),
		coalesce(sum(amount_nano_usd * (session = ?2)), 0) FROM holds WHERE expires > ?3`,
		[]any{profile, session, budget.Seconds(tx.Now)}, (*int64)(&forProfile), (*int64)(&forSession))
	return forProfile, forSession
}

// OwnHolds returns what this process has set aside.
func (tx *Tx) OwnHolds() []budget.Hold {
	var h budget.Hold
	return list(tx.statements, &h, []any{&h.ID, (*int64)(&h.Amount)},
		"SELECT id, amount_nano_usd FROM holds WHERE holder = ? AND expires > ?",
		tx.ledger.holder, budget.Seconds(tx.Now))
}

// OwnQuestions returns the ids of this process's requests in flight whose name has a prefix.
func (tx *Tx) OwnQuestions(prefix string) []string {
	var id string
	return list(tx.statements, &id, []any{&id},
		"SELECT id FROM holds WHERE holder = ?1 AND substr(request, 1, length(?2)) = ?2", tx.ledger.holder, prefix)
}

// Hold sets money aside until EndHold or ReleaseHold is called, this process ends, or budget.MaxHold has passed.
func (tx *Tx) Hold(h budget.Hold, request, profile, session string) {
	if lock := tx.ledger.holderLock; !lock.Locked() && tx.err == nil {
		tx.DropDeadHolds()
		tx.Fail(errors.Join(os.MkdirAll(filepath.Dir(lock.Path()), 0o700), lock.Lock()))
	}
	tx.exec("REPLACE INTO holds VALUES (?, ?, ?, ?, ?, ?, ?)",
		h.ID, request, tx.ledger.holder, profile, session, int64(h.Amount), budget.Seconds(tx.Now.Add(budget.MaxHold)))
}

// EndHold ends a hold, if there is one.
func (tx *Tx) EndHold(id string) { tx.exec("DELETE FROM holds WHERE id = ?", id) }

// ReleaseHold ends the hold of a request that made no call, and remembers it in case a report comes after all.
func (tx *Tx) ReleaseHold(id string) {
	tx.remember("SELECT id, request, amount_nano_usd FROM holds WHERE id = ?", id)
	tx.EndHold(id)
}

// RememberRefused remembers that the gate refused a question, since Hermes goes on to report the refusal as a call.
func (tx *Tx) RememberRefused(id, request string) { tx.remember("VALUES (?, ?, NULL)", id, request) }

func (tx *Tx) remember(row string, args ...any) {
	const kept = 1000
	tx.exec("REPLACE INTO unreported "+row, args...)
	tx.exec("DELETE FROM unreported WHERE rowid < (SELECT max(rowid) FROM unreported) - ?", kept)
}

// FindQuestion returns the id of the question whose request has a suffix, or "". A request in flight goes first,
// then one whose call was recorded within a minute of the given time, and then the last that ended without a call.
//
// A request without an api_request_id, which ends in a space, matches no recorded call. Nor does a call whose id has a
// colon, since cost-sentinel made that id up and no question has it.
func (tx *Tx) FindQuestion(suffix, profile string, seconds float64) (id string) {
	tx.one(`SELECT coalesce((SELECT id FROM holds WHERE substr(request, -length(?1)) = ?1 ORDER BY expires DESC),
		(SELECT event_id FROM main.api_calls INDEXED BY calls_by_time
			WHERE ?1 NOT LIKE '% ' AND profile = ?2 AND ts BETWEEN ?3 - 60 AND ?3 + 60 AND event_id NOT LIKE '%:%'
			AND substr(session_id || ' ' || api_request_id, -length(?1)) = ?1 ORDER BY ts DESC),
		(SELECT id FROM unreported WHERE substr(request, -length(?1)) = ?1 ORDER BY rowid DESC), '')`,
		[]any{suffix, profile, seconds}, &id)
	return id
}

// Answer is what the gate said to a question.
type Answer struct {
	ID      string
	Held    budget.NanoUSD
	Refused bool
	Ended   bool // Ended is set if the request was refused, or was released without a call.
}

// Answer looks up a question whose request is in flight, or was lately released or refused.
func (tx *Tx) Answer(id string) Answer {
	a := Answer{ID: id}
	tx.one(`SELECT coalesce(amount_nano_usd, 0), amount_nano_usd IS NULL, ended FROM
		(SELECT amount_nano_usd, false AS ended FROM holds WHERE id = ?1
		UNION ALL SELECT amount_nano_usd, true FROM unreported WHERE id = ?1 LIMIT 1)`,
		[]any{id}, (*int64)(&a.Held), &a.Refused, &a.Ended)
	return a
}
