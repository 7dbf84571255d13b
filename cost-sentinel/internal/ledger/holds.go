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

// A process that holds money shows that it is alive by a lock on a file in holders/, which the system lets go
// however the process ends. Unlike a process id, that also works between containers.

func (l *Ledger) holderFile(id int64) *flock.Flock {
	return flock.New(filepath.Join(l.config.Dir, "holders", strconv.FormatInt(id, 10)))
}

func removeLock(lock *flock.Flock) {
	os.Remove(lock.Path())
	lock.Close()
}

// DropDeadHolds ends the holds of every process that is gone, and those that have run out. The write lock
// keeps it from meeting a holder's file that is made but not yet locked.
func (tx *Tx) DropDeadHolds() {
	var alive []string
	files, _ := os.ReadDir(filepath.Dir(tx.ledger.holderLock.Path()))
	for _, file := range files {
		id, _ := strconv.ParseInt(file.Name(), 10, 64)
		lock := tx.ledger.holderFile(id)
		if free, _ := lock.TryLock(); free {
			removeLock(lock)
		} else {
			alive = append(alive, strconv.FormatInt(id, 10))
		}
	}
	tx.exec("DELETE FROM holds WHERE expires <= ? OR holder NOT IN ("+strings.Join(alive, ",")+")",
		budget.Seconds(tx.Now))
}

// Held returns what is set aside on this machine: for a profile or with "" for all, and for a root session.
func (tx *Tx) Held(profile, session string) (inScope, inSession budget.NanoUSD) {
	tx.one(`SELECT coalesce(sum(amount_nano_usd * (?1 IN ('', profile))), 0),
		coalesce(sum(amount_nano_usd * (session = ?2)), 0) FROM holds WHERE expires > ?3`,
		[]any{profile, session, budget.Seconds(tx.Now)}, (*int64)(&inScope), (*int64)(&inSession))
	return inScope, inSession
}

// OwnHolds returns this process's requests in flight.
func (tx *Tx) OwnHolds() []budget.Hold {
	var h budget.Hold
	return list(tx.statements, &h, []any{&h.ID, (*int64)(&h.Amount)},
		"SELECT id, amount_nano_usd FROM holds WHERE holder = ? AND expires > ?",
		tx.ledger.holder, budget.Seconds(tx.Now))
}

// Hold sets money aside until Settle or Release, the end of this process, or budget.MaxHold.
func (tx *Tx) Hold(h budget.Hold, request, profile, session string) {
	if lock := tx.ledger.holderLock; !lock.Locked() && tx.err == nil {
		tx.DropDeadHolds()
		tx.Fail(errors.Join(os.MkdirAll(filepath.Dir(lock.Path()), 0o700), lock.Lock()))
	}
	tx.exec("REPLACE INTO holds VALUES (?, ?, ?, ?, ?, ?, ?)",
		h.ID, request, tx.ledger.holder, profile, session, int64(h.Amount),
		budget.Seconds(tx.Now.Add(budget.MaxHold)))
}

// Settle ends a hold, if there is one.
func (tx *Tx) Settle(id string) { tx.exec("DELETE FROM holds WHERE id = ?", id) }

// Release ends a hold and remembers it, in case a report comes after all.
func (tx *Tx) Release(id string) {
	tx.remember("SELECT id, request, amount_nano_usd FROM holds WHERE id = ?", id)
	tx.Settle(id)
}

// Refuse remembers that a request was refused.
func (tx *Tx) Refuse(id, request string) { tx.remember("VALUES (?, ?, NULL)", id, request) }

func (tx *Tx) remember(row string, args ...any) {
	tx.exec("REPLACE INTO unreported "+row, args...)
	tx.exec("DELETE FROM unreported WHERE rowid < (SELECT max(rowid) FROM unreported) - ?", 1000)
}

// HoldsOf returns the ids of this process's holds whose request starts with a text.
func (tx *Tx) HoldsOf(prefix string) []string {
	var id string
	return list(tx.statements, &id, []any{&id},
		"SELECT id FROM holds WHERE holder = ?1 AND substr(request, 1, length(?2)) = ?2", tx.ledger.holder, prefix)
}

// Question returns the id of the question whose request ends in a text, or "". One in flight goes first,
// then one that was booked just before the given time, then the last that ended without a call.
// A request with no id, whose text ends in a space, matches no call.
// The ids that cost-sentinel itself gives to calls have a colon, and name no question.
func (tx *Tx) Question(request, profile string, seconds float64) (id string) {
	tx.one(`SELECT coalesce((SELECT id FROM holds WHERE substr(request, -length(?1)) = ?1 ORDER BY expires DESC),
		(SELECT event_id FROM main.api_calls INDEXED BY calls_by_time
			WHERE ?1 NOT LIKE '% ' AND profile = ?2 AND ts BETWEEN ?3 - 60 AND ?3 + 60 AND event_id NOT LIKE '%:%'
			AND substr(session_id || ' ' || api_request_id, -length(?1)) = ?1 ORDER BY ts DESC),
		(SELECT id FROM unreported WHERE substr(request, -length(?1)) = ?1 ORDER BY rowid DESC), '')`,
		[]any{request, profile, seconds}, &id)
	return id
}

// Answer is what the gate said to a question.
type Answer struct {
	ID      string
	Held    budget.NanoUSD
	Refused bool
	Ended   bool // it was refused, or released without a call
}

// Answer looks up a question that is in flight, or was lately released or refused.
func (tx *Tx) Answer(id string) Answer {
	a := Answer{ID: id}
	tx.one(`SELECT coalesce(amount_nano_usd, 0), amount_nano_usd IS NULL, ended FROM
		(SELECT amount_nano_usd, false AS ended FROM holds WHERE id = ?1
		UNION ALL SELECT amount_nano_usd, true FROM unreported WHERE id = ?1 LIMIT 1)`,
		[]any{id}, (*int64)(&a.Held), &a.Refused, &a.Ended)
	return a
}
