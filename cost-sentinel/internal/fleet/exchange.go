package fleet

import (
	"cmp"
	"reflect"
	"strconv"

	"github.com/go-json-experiment/json"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/ledger"
	"hermes-tools/cost-sentinel/internal/price"
)

// These settings say how far the ledger and the database have got with each other.
const (
	keyPushed   = "fleet_pushed"
	keyRevision = "fleet_revision"
	keyChecksum = "fleet_checksum"
	keySynced   = "fleet_synced_at"
)

// batchCalls is how many calls one exchange writes, so that other machines' gates wait little for the lock.
const batchCalls = 500

// request is what a machine leaves in the database. exchange.sql reads it as JSON.
type request struct {
	ID, Machine string
	Calls       []row // all that the ledger wrote after its revision From, up to To
	From, To    int64
	Repriced    []row // other machines' calls, each with a new cost
	Changes     []change

	Holder       string
	Holds        []hold // all of this process's
	Asking       string // the id of the hold that the gate is deciding on
	LeaseSeconds float64
	RecentCalls  int

	Revision int64 // of the last reply that was stored
	Checksum string
}

type hold struct {
	ID     string
	Amount int64
	Model  string `json:",omitzero"`
}

// reply is what the database then holds.
type reply struct {
	Machine  string
	Joined   float64
	Pushed   int64 // where the next request's calls have to start
	Revision int64
	Totals   []budget.Total // other machines' that changed after the request's revision, except those by session
	Checksum string
	Log      []ledger.SharedChange // every change in order, if the request's checksum differs
	Held     budget.NanoUSD        // on all machines, without the hold that is being asked for
}

// exchange sends what is new here and stores what is new elsewhere. It reports whether more is left to send,
// and how many calls of other machines it repriced. No ledger transaction is open while it waits.
func (f *Fleet) exchange() (more bool, repriced int64) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	m, err := readMembership(f.path)
	state := State{Machine: m.Machine, Database: f.State().Database}
	defer func() {
		state.Err = explain(err)
		f.state.Store(&state)
	}()
	if !reflect.DeepEqual(m, f.db.member) {
		f.db.close()
		f.db.member, state.Database = m, m.address()
	}
	if m.URL == "" || f.db.ctx.Err() != nil {
		return false, 0
	}
	var req request
	question := f.question.Load() // A later snapshot has the hold by the time that the question is gone.
	err = f.ledger.View(func(tx *ledger.Tx) { req, state.SyncedAt = f.newRequest(tx, question), number(tx, keySynced) })
	if f.db.conn == nil {
		req.Changes = nil // They may take long, which is allowed only once the database has answered.
	}
	for _, c := range req.Changes {
		if r, isPrice := price.ParseChange(c.Change); isPrice && c.Revision == 0 && err == nil {
			var calls int64
			calls, err = f.db.reprice(req, r)
			repriced += calls
		}
	}
	var rep reply
	if err == nil {
		rep, err = f.db.exchange(req)
	}
	if err != nil {
		return false, 0
	}
	state.Held, state.holding = rep.Held, len(req.Holds) > 0
	err = f.ledger.Update(func(tx *ledger.Tx) {
		if now, _ := readMembership(f.path); !reflect.DeepEqual(now, m) {
			return // The machine has left or joined again meanwhile.
		}
		store(tx, req, rep)
		state.SyncedAt = tx.Now.Unix()
		more = len(req.Calls) == batchCalls || rep.Pushed < req.To || len(tx.Unsent()) > 0
		if !more && tx.HasJobs() {
			tx.Step()
			more = true // A step rewrites calls, which then have to be sent.
		}
	})
	return more && err == nil, repriced
}

// newRequest reads calls and holds from one snapshot, so that a hold ends just when its call arrives.
func (f *Fleet) newRequest(tx *ledger.Tx, question *Question) request {
	req := request{
		From: number(tx, keyPushed), Revision: number(tx, keyRevision), Checksum: tx.Settings[keyChecksum],
		Holder: f.holder, LeaseSeconds: holdLease.Seconds(), RecentCalls: budget.RecentCalls,
	}
	var calls []budget.Call
	calls, req.To = tx.WrittenAfter(req.From, batchCalls)
	for _, c := range calls {
		req.Calls = append(req.Calls, newRow(c))
	}
	for _, c := range tx.Unsent() {
		req.Changes = append(req.Changes, newChange(c))
	}
	if question != nil && *question != nil {
		h, model := (*question)(tx)
		req.Asking, req.Holds = h.ID, []hold{{h.ID, int64(h.Amount), model}}
	}
	for _, h := range tx.OwnHolds() {
		if !f.closing.Load() {
			req.Holds = append(req.Holds, hold{ID: h.ID, Amount: int64(h.Amount)})
		}
	}
	return req
}

// exchange is one transaction. Repeating it does no harm.
func (db *database) exchange(req request) (reply, error) {
	req.ID, req.Machine = db.member.ID, db.member.Machine
	text, err := json.Marshal(req)
	if err != nil {
		return reply{}, err
	}
	timeout := shortTimeout
	if len(req.Changes) > 0 {
		timeout = longTimeout
	}
	const call = "CALL cost_sentinel.exchange($1, NULL)"
	replies, err := query[reply](db, timeout, call, string(text))
	// A schema that is gone may be about to be restored, so only a join, which has no holder, makes a new one.
	if hasCode(err, undefinedFunction) || hasCode(err, undefinedSchema) && req.Holder == "" {
		failure := db.migrate() // It also fails if another machine was quicker.
		if replies, err = query[reply](db, timeout, call, string(text)); err != nil {
			err = cmp.Or(failure, err)
		}
	}
	if err != nil {
		return reply{}, err
	}
	return replies[0], nil
}

// store takes a reply into the ledger.
func store(tx *ledger.Tx, req request, rep reply) {
	setNumber(tx, keyPushed, rep.Pushed)
	setNumber(tx, keySynced, tx.Now.Unix())
	if known := number(tx, keyRevision); rep.Revision > known { // Otherwise another process was quicker.
		if known == 0 {
			tx.ForgetMachines()
		}
		tx.StoreMachines(rep.Totals)
		setNumber(tx, keyRevision, rep.Revision)
	}
	if rep.Checksum != req.Checksum {
		tx.Set(keyChecksum, rep.Checksum)
		follow(tx, rep)
	}
}

func number(tx *ledger.Tx, key string) int64 {
	n, _ := strconv.ParseInt(tx.Settings[key], 10, 64) // An absent setting is 0.
	return n
}

func setNumber(tx *ledger.Tx, key string, n int64) { tx.Set(key, strconv.FormatInt(n, 10)) }
