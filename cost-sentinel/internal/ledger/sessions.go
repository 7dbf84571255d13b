package ledger

import (
	"math"

	"github.com/go-json-experiment/json"

	"hermes-tools/cost-sentinel/internal/budget"
)

// Root returns the session that a session's spend counts for.
func (tx *Tx) Root(session string) string {
	root := session
	tx.one("SELECT root FROM sessions WHERE id = ?", []any{session}, &root)
	return root
}

// Link makes a session's spend count for the root of another, along with what it has spent already.
func (tx *Tx) Link(session, parent string) {
	root := tx.Root(parent)
	if session == "" || parent == "" || root == session {
		return
	}
	added := tx.exec("INSERT OR IGNORE INTO sessions VALUES (?, ?)", session, root) > 0
	if added && tx.exists("SELECT 1 FROM session_totals WHERE id = ?", session) {
		calls := tx.Recent(budget.Filter{Session: session, Failed: true, Void: true, Limit: math.MaxInt})
		tx.exec("UPDATE sessions SET root = ? WHERE root = ?", root, session)
		tx.edit(calls, func(c *budget.Call) { c.RootSession = root })
	}
}

// SessionCalls returns the calls of some sessions in all profiles, by session. Void calls are among them.
func (tx *Tx) SessionCalls(sessions []string) map[string][]budget.Call {
	ids, _ := json.Marshal(sessions)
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

// SessionlessCalls returns a profile's side calls that name no session, as those that are made between turns do.
func (tx *Tx) SessionlessCalls(profile string, from, until float64) []budget.Call {
	return tx.calls(`INDEXED BY calls_by_session
		WHERE session_id = '' AND ts BETWEEN ? AND ? AND kind = 'aux' AND profile = ? ORDER BY ts`,
		from-budget.ClockSlack, until+budget.ClockSlack, profile)
}

// replaceCaughtUp takes a call that a hook has just reported out of the row that stood for it, if the call was found
// in Hermes's history first. Such a row has in api_request_id the time up to which that history was read.
func (tx *Tx) replaceCaughtUp(c *budget.Call) {
	if c.Kind == budget.History || !c.HasUsage() {
		return
	}
	rows, key := "WHERE kind = 'history' AND session_id = ?1 AND CAST(api_request_id AS REAL) >= ?2 - ?3", c.Session
	if c.Session == "" {
		rows, key = "WHERE kind = 'history' AND profile = ?1 AND ts BETWEEN ?2 - ?3 AND ?2 + ?3", c.Profile
	}
	if !tx.exists("SELECT 1 FROM main.api_calls "+rows, key, c.Seconds, budget.ClockSlack) {
		return // This is the usual case, and much quicker to find out than by reading calls.
	}
	const likeliestFirst = " ORDER BY model <> ?4, ts < ?2 - ?3, abs(ts - ?2)"
	for _, row := range tx.calls(rows+likeliestFirst, key, c.Seconds, budget.ClockSlack, c.Model) {
		if row.IsSide() != c.IsSide() || row.CallCount == 0 {
			continue
		}
		if row.Void {
			tx.Void(c.EventID)
		}
		tx.edit([]budget.Call{row}, func(row *budget.Call) {
			left := row.Usage().Without(c.Usage())
			row.CallCount, row.Tokens, row.Cost.Amount = left.Calls, left.Tokens, left.Amount
			row.Void = row.Void || left.Empty()
		})
		return
	}
}
