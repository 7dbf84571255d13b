package ledger

import "hermes-tools/cost-sentinel/internal/budget"

// ofProfile keeps the calls of one profile, or for an empty name all, in a way that calls_by_time serves.
const ofProfile = "profile IN (SELECT ?1 UNION SELECT name FROM profiles WHERE ?1 = '')"

// Recent returns the latest calls that a filter keeps, newest first.
func (tx *Tx) Recent(f budget.Filter) []budget.Call {
	return tx.calls(`INDEXED BY calls_by_time WHERE `+ofProfile+` AND ts >= ?2 AND (?3 OR kind <> 'error') AND (?4 OR NOT void)
		ORDER BY ts DESC LIMIT ?5`, f.Profile, f.Since, f.Failed, f.Void, f.Limit)
}

// DearestSession returns the root session, of those with a call today, that has spent the most.
func (tx *Tx) DearestSession(profile string) (session string) {
	tx.one("SELECT id FROM session_totals WHERE day = ? AND cost_nano_usd > 0 AND ? IN ('', profile) ORDER BY cost_nano_usd DESC LIMIT 1",
		[]any{tx.Today(), profile}, &session)
	return session
}

// Totals returns the roll-ups in one dimension from a day until today, oldest first.
func (tx *Tx) Totals(dimension budget.Dimension, day string) []budget.Total {
	tx.saveRollUp()
	t := budget.Total{Group: budget.Group{Dimension: dimension}}
	return list(tx.statements, &t,
		totalFields(&t), `SELECT `+totalColumns+`
		FROM totals WHERE dimension = ? AND day BETWEEN ? AND ? AND calls > 0 ORDER BY day`, string(dimension), day, tx.Today())
}

// AssumedModels returns the named models with the most assumed spend, of the totals that SpendSince adds up.
func (tx *Tx) AssumedModels(profile, day string, limit int) []string {
	var model string
	return list(tx.statements, &model, []any{&model}, `SELECT name FROM totals WHERE dimension = 'model' AND class = 'assumed'
		AND name <> '' AND calls > 0 AND `+inScopeSince+` GROUP BY name ORDER BY sum(cost_nano_usd) DESC, name LIMIT ?4`, profile, day, tx.Today(), limit)
}
