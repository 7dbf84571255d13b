package ledger

import "hermes-tools/cost-sentinel/internal/budget"

// After a change of zone the totals are counted anew, newest days first and some at a time, so that
// the gate never waits long. The setting keyRecount is the oldest day that is done.
const (
	keyRecount   = "recount_before"
	recountCalls = 20_000 // about how many calls one transaction counts

	beforeAllDays = "0001-01-01"
	afterAllDays  = "9999-12-31"
)

func (tx *Tx) startRecount() {
	tx.saveRollUp()
	// Only a session's last day depends on the zone, and only where that could be today.
	tx.exec("UPDATE session_totals SET day = '' WHERE day >= ?", budget.DaysBefore(tx.Now, 3))
	tx.Set(keyRecount, afterAllDays)
}

// Recounting reports whether some days' totals are still those of an earlier zone.
func (tx *Tx) Recounting() bool { return tx.Settings[keyRecount] != "" }

// Recount counts the newest of those days anew.
func (tx *Tx) Recount() {
	if !tx.Recounting() {
		return
	}
	tx.saveRollUp()
	from, until, zone := beforeAllDays, tx.Settings[keyRecount], tx.Now.Location()
	more := tx.one(`SELECT min(day, ?) FROM (SELECT day, sum(calls) OVER (ORDER BY day DESC) so_far FROM totals
		WHERE dimension = 'platform' AND machine = '' AND day < ?) WHERE so_far >= ? LIMIT 1`, []any{tx.Today(), until, recountCalls}, &from)
	tx.exec("DELETE FROM totals WHERE dimension IN ('model', 'platform', 'session') AND day >= ? AND day < ? AND machine = ''", from, until)
	tx.countRows(+1, ofProfile+" AND ts >= ?2 AND ts < ?3", "", budget.Seconds(budget.Start(from, zone)), budget.Seconds(budget.Start(until, zone)))
	for _, t := range tx.pending {
		tx.addTotal(t)
		if t.Dimension == budget.BySession {
			tx.exec("UPDATE session_totals SET day = ?1 WHERE id = ?2 AND day < ?1", t.Day, t.Name)
		}
	}
	clear(tx.pending)
	if !more {
		from = ""
	}
	tx.Set(keyRecount, from)
}
