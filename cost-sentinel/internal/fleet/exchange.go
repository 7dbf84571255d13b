package fleet

import (
	"context"
	"reflect"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/ledger"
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

// result is what one exchange came to.
type result struct {
	held          budget.NanoUSD
	repriced      int64
	more, holding bool
	err           error
}

// exchange sends what is new here and stores what is new elsewhere. No ledger transaction is open while it waits.
func (f *Fleet) exchange() (r result) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	defer func() {
		f.state.Err = explain(r.err)
		f.failing.Store(r.err != nil)
	}()
	m, err := readMembership(f.path)
	if !reflect.DeepEqual(m, f.db.member) {
		f.db.close()
		f.db.member, f.state.Machine = m, m.Machine
	}
	if m.URL == "" {
		return result{err: err}
	}
	var req request
	question := f.question.Load() // A later snapshot has the hold by the time that the question is gone.
	if r.err = f.ledger.View(func(tx *ledger.Tx) { req = f.newRequest(tx, question) }); r.err != nil {
		return r
	}
	if f.db.conn == nil {
		req.Changes = nil // They may take long, which is allowed only once the database has answered.
	}
	var rep reply
	if r.repriced, r.err = f.db.reprice(f.ctx, req); r.err == nil {
		rep, r.err = f.db.exchange(f.ctx, req)
	}
	if r.err != nil {
		return r
	}
	r.held, r.holding = rep.Held, len(req.Holds) > 0
	f.held.Store(int64(r.held))
	r.err = f.ledger.Update(func(tx *ledger.Tx) {
		if now, _ := readMembership(f.path); !reflect.DeepEqual(now, m) {
			return // The machine has left or joined again meanwhile.
		}
		store(tx, req, rep)
		f.state.Machine, f.state.SyncedAt = rep.Machine, tx.Now.Unix()
		r.more = len(req.Calls) == batchCalls || rep.Pushed < req.To
		if !r.more && tx.HasJobs() { // A step rewrites calls, which then have to be sent.
			tx.Step()
			r.more = true
		}
		r.more = r.more || len(tx.Unsent()) > 0
	})
	return r
}

// newRequest reads calls and holds from one snapshot, so that a hold ends just when its call arrives.
func (f *Fleet) newRequest(tx *ledger.Tx, question *Question) request {
	f.state.SyncedAt = number(tx, keySynced)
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
	if question != nil {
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

// exchange takes one round trip and is one transaction. Repeating it does no harm.
func (db *database) exchange(ctx context.Context, req request) (rep reply, err error) {
	req.ID, req.Machine = db.member.ID, db.member.Machine
	text, err := json.Marshal(req)
	if err != nil {
		return rep, err
	}
	timeout := shortTimeout
	if len(req.Changes) > 0 {
		timeout = longTimeout
	}
	work := func(ctx context.Context) error {
		batch := &pgx.Batch{}
		batch.Queue(beginSQL)
		batch.Queue(limitsSQL)
		batch.Queue(lockSQL)
		batch.Queue("SELECT cost_sentinel.exchange($1)", string(text)).QueryRow(func(row pgx.Row) error {
			var answer []byte
			if err := row.Scan(&answer); err != nil {
				return err
			}
			return json.Unmarshal(answer, &rep, json.RejectUnknownMembers(true))
		})
		batch.Queue("COMMIT")
		return db.conn.SendBatch(ctx, batch).Close()
	}
	if err = db.do(ctx, timeout, work); hasCode(err, undefinedFunction) {
		if err = db.migrate(ctx); err == nil {
			err = db.do(ctx, timeout, work)
		}
	}
	return rep, err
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
