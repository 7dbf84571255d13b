package fleet

import (
	"cmp"
	"reflect"
	"strconv"

	"github.com/go-json-experiment/json"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/ledger"
)

// These settings say how far the ledger and the database agree.
const (
	keyPushed   = "fleet_pushed"   // The database has the calls up to this revision of the ledger.
	keyRevision = "fleet_revision" // The ledger has the totals up to this revision of the database.
	keyChecksum = "fleet_checksum" // This is the checksum of the log of changes that the ledger has.
	keySynced   = "fleet_synced_at"
)

// batchCalls is how many calls one exchange writes, so that other machines' gates wait little for the lock.
const batchCalls = 500

// request is what a machine leaves in the database. exchange.sql reads it as JSON.
type request struct {
	ID, Machine string
	Calls       []row // Calls has all that the ledger wrote after its revision From, up to To.
	From, To    int64
	Repriced    []row // Repriced has other machines' calls, each with a new cost.
	Changes     []change

	Holder       string
	Holds        []hold // Holds has all of this process's holds.
	Asking       string // Asking is the id of the hold that the gate is deciding on.
	LeaseSeconds float64
	RecentCalls  int

	// These are from the last reply that was stored.
	Revision int64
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
	Pushed   int64    // Pushed is where the next request's calls have to start.
	Void     []string // Void has the ids of the request's calls that the database does not count.
	Revision int64
	Totals   []budget.Total // Totals has other machines' totals that have changed, except those by session.
	Checksum string
	Log      []budget.Change // Log has every change in order, if the request's checksum differs.
	Held     budget.NanoUSD  // Held is on all machines, without the hold that is being asked for.
}

// exchange sends what is new here and stores what is new elsewhere. It reports whether more is left to send,
// and how many calls of other machines it repriced. No ledger transaction is open while it waits.
func (f *Fleet) exchange() (more bool, repriced int64) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	m, err := readMembership(f.path)
	state := State{Machine: m.Machine}
	defer func() {
		state.Database, state.Err = f.db.address, explain(err)
		f.state.Store(&state)
	}()
	if !reflect.DeepEqual(m, f.db.member) {
		f.db.close()
		f.db.member, f.db.address = m, m.address()
	}
	if m.URL == "" || f.db.ctx.Err() != nil {
		return false, 0
	}
	var req request
	question := f.question.Load() // It is read first, so that the snapshot has its hold if the question is gone.
	err = f.ledger.View(func(tx *ledger.Tx) { req, state.SyncedAt = f.newRequest(tx, question), number(tx, keySynced) })
	if err != nil {
		return false, 0
	}
	if f.db.conn == nil {
		req.Changes = nil // They get a long timeout, which is risked only once the database has answered.
	}
	if repriced, err = f.db.reprice(req); err != nil {
		return false, 0
	}
	rep, err := f.db.exchange(req)
	if err != nil {
		return false, 0
	}
	state.Held, state.hasHolds = rep.Held, len(req.Holds) > 0
	leftToAnother := f.ledger.IsBackfilling()
	err = f.ledger.Update(func(tx *ledger.Tx) {
		if now, _ := readMembership(f.path); !reflect.DeepEqual(now, m) {
			return // The machine has left or joined again meanwhile.
		}
		store(tx, req, rep)
		state.SyncedAt = tx.Now.Unix()
		more = len(req.Calls) == batchCalls || rep.Pushed < req.To || len(tx.UnsentChanges()) > 0
		if !more && !leftToAnother && tx.HasBackfills() {
			tx.Backfill()
			more, state.pause = true, ledger.TurnPause // A backfill rewrites calls, which then have to be sent.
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
	for _, c := range tx.UnsentChanges() {
		req.Changes = append(req.Changes, newChange(c))
	}
	if question != nil && *question != nil {
		h, model := (*question)(tx)
		req.Asking, req.Holds = h.ID, []hold{{h.ID, int64(h.Amount), model}}
	}
	if !f.closing.Load() {
		for _, h := range tx.OwnHolds() {
			req.Holds = append(req.Holds, hold{ID: h.ID, Amount: int64(h.Amount)})
		}
	}
	return req
}

// exchange sends a request and returns the reply, in one transaction. Repeating it does no harm.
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
			tx.ForgetRemoteTotals()
		}
		tx.StoreRemoteTotals(rep.Totals)
		setNumber(tx, keyRevision, rep.Revision)
	}
	for _, id := range rep.Void {
		tx.Void(id)
	}
	if rep.Checksum != req.Checksum {
		tx.Set(keyChecksum, rep.Checksum)
		applyLog(tx, rep)
	}
}

func number(tx *ledger.Tx, key string) int64 {
	n, _ := strconv.ParseInt(tx.Settings[key], 10, 64) // An absent setting is 0.
	return n
}

func setNumber(tx *ledger.Tx, key string, n int64) { tx.Set(key, strconv.FormatInt(n, 10)) }
