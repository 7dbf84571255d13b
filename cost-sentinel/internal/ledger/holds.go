package ledger

import (
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"

	"github.com/gofrs/flock"

	"hermes-tools/cost-sentinel/internal/budget"
)

// holder shows that a process is alive: it keeps a lock on a file of its own, which the system
// lets go however the process ends. Unlike a process id, that also holds between containers.
type holder struct {
	id   int64
	lock *flock.Flock
}

func (l *Ledger) holderPath(id int64) string {
	return filepath.Join(l.config.Dir, "holders", strconv.FormatInt(id, 10))
}

func (h *holder) release() {
	if h != nil {
		os.Remove(h.lock.Path())
		h.lock.Close()
	}
}

func (l *Ledger) holderID() int64 {
	if l.holder == nil {
		return 0
	}
	return l.holder.id
}

// holder returns the id under which this process holds money. Its first call also clears away
// what dead processes left.
func (tx *Tx) holder() int64 {
	l := tx.ledger
	if l.holder != nil || tx.err != nil {
		return l.holderID()
	}
	id := 1 + rand.Int64N(1<<62)
	lock := flock.New(l.holderPath(id))
	tx.Fail(os.MkdirAll(filepath.Dir(lock.Path()), 0o700))
	files, _ := os.ReadDir(filepath.Dir(lock.Path()))
	for _, file := range files {
		other, _ := strconv.ParseInt(file.Name(), 10, 64)
		tx.dropIfDead(other)
	}
	tx.DropDeadHolds()
	if tx.Fail(lock.Lock()); tx.err == nil {
		l.holder = &holder{id: id, lock: lock}
	}
	return l.holderID()
}

// dropIfDead ends the holds of a process that is gone. The write lock keeps it from meeting a
// holder's file that is made but not yet locked.
func (tx *Tx) dropIfDead(id int64) {
	lock := flock.New(tx.ledger.holderPath(id))
	if free, err := lock.TryLock(); free || errors.Is(err, fs.ErrNotExist) {
		(&holder{lock: lock}).release()
		tx.exec("DELETE FROM holds WHERE holder = ?", id)
	}
}

// DropDeadHolds ends the holds of every process that is gone, and those that have run out.
func (tx *Tx) DropDeadHolds() {
	tx.exec("DELETE FROM holds WHERE expires <= ?", budget.Seconds(tx.Now))
	var id int64
	const others = "SELECT DISTINCT holder FROM holds WHERE holder <> ?"
	for _, id := range list(tx.statements, &id, []any{&id}, others, tx.ledger.holderID()) {
		tx.dropIfDead(id)
	}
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
		tx.ledger.holderID(), budget.Seconds(tx.Now))
}

// Hold sets money aside until Settle or Release, the end of this process, or budget.MaxHold.
func (tx *Tx) Hold(h budget.Hold, request, profile, session string) {
	tx.exec("REPLACE INTO holds VALUES (?, ?, ?, ?, ?, ?, ?)",
		h.ID, request, tx.holder(), profile, session, int64(h.Amount), budget.Seconds(tx.Now.Add(budget.MaxHold)))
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
		"SELECT id FROM holds WHERE holder = ?1 AND substr(request, 1, length(?2)) = ?2", tx.ledger.holderID(), prefix)
}

// Question returns the id of the question whose request ends in a text, or "". One in flight goes first,
// then one that was booked just before the given time, then the last that ended without a call.
// A request with no id, whose text ends in a space, matches no call.
// The ids that cost-sentinel itself gives to calls have a colon, and name no question.
func (tx *Tx) Question(request, profile string, seconds float64) (id string) {
	tx.one(`SELECT coalesce((SELECT id FROM holds WHERE substr(request, -length(?1)) = ?1 ORDER BY expires DESC),
		(SELECT event_id FROM main.api_calls INDEXED BY calls_by_time
			WHERE ?1 NOT LIKE '% ' AND profile = ?2 AND ts > ?3 - 60 AND event_id NOT LIKE '%:%'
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
