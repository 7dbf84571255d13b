package ledger

import (
	"github.com/go-json-experiment/json"

	"hermes-tools/cost-sentinel/internal/budget"
)

// SessionCalls returns the calls of some sessions in all profiles, by session. Those that were reset are among them.
func (tx *Tx) SessionCalls(sessions []string) map[string][]budget.Call {
	var stored []string
	for _, session := range sessions {
		stored = append(stored, budget.Truncate(session, budget.MaxName))
	}
	ids, _ := json.Marshal(stored)
	calls := map[string][]budget.Call{}
	for _, c := range tx.calls("WHERE session_id IN (SELECT value FROM json_each(?))", string(ids)) {
		calls[c.Session] = append(calls[c.Session], c)
	}
	return calls
}

// HasSessionlessCalls reports whether any call names no session.
func (tx *Tx) HasSessionlessCalls() bool {
	return tx.exists("SELECT 1 FROM main.api_calls WHERE session_id = ''")
}

// SessionlessCalls returns a profile's side calls that name no session, as those made between turns do.
func (tx *Tx) SessionlessCalls(profile string, from, until float64) []budget.Call {
	return tx.calls(`INDEXED BY calls_by_session
		WHERE session_id = '' AND ts BETWEEN ? AND ? AND kind = 'aux' AND profile = ? ORDER BY ts`,
		from-budget.ClockSlack, until+budget.ClockSlack, profile)
}

// replaceHistory takes a reported call out of the row that was caught up for it before the report came.
// Such a row has in api_request_id the time up to which Hermes's history was compared.
func (tx *Tx) replaceHistory(c *budget.Call) {
	if c.Kind == budget.History || !c.HasUsage() {
		return
	}
	which, key := "session_id = ?1 AND CAST(api_request_id AS REAL) >= ?2 - ?3", c.Session
	if c.Session == "" {
		which, key = "profile = ?1 AND ts BETWEEN ?2 - ?3 AND ?2 + ?3", c.Profile
	}
	which = "WHERE kind = 'history' AND " + which
	if !tx.exists("SELECT 1 FROM main.api_calls "+which, key, c.Seconds, budget.ClockSlack) {
		return // This is the usual case, and much quicker to find out than by reading calls.
	}
	const likeliestFirst = " ORDER BY model <> ?4, ts < ?2 - ?3, abs(ts - ?2)"
	for _, row := range tx.calls(which+likeliestFirst, key, c.Seconds, budget.ClockSlack, c.Model) {
		if row.IsSide() != c.IsSide() || row.CallCount == 0 {
			continue
		}
		if row.Void { // A reset has already taken this call out of the totals.
			tx.edit(tx.calls("WHERE event_id = ?", c.EventID), func(c *budget.Call) { c.Void = true })
		}
		tx.edit([]budget.Call{row}, func(row *budget.Call) {
			left := row.Usage().Without(c.Usage())
			row.CallCount, row.Tokens, row.Cost.Amount = left.Calls, left.Tokens, left.Amount
			row.Void = row.Void || left.Empty()
		})
		return
	}
}
