package ledger

import "hermes-tools/cost-sentinel/internal/budget"

// count counts calls in, or with a sign of -1 out of, their totals.
func (tx *Tx) count(sign int64, calls ...budget.Call) {
	for i := range calls {
		if c := &calls[i]; c.Kind != budget.Failed && !c.Void {
			for _, total := range tx.totalsOf(c, budget.DayOf(budget.Time(c.Seconds).In(tx.Now.Location()))) {
				total.Add(sign, c.Kind, c.Usage())
			}
		}
	}
}

// totalsOf returns the unwritten changes to the three totals in which a call counts.
func (tx *Tx) totalsOf(c *budget.Call, day string) (totals [3]*budget.Total) {
	for i, group := range []budget.Group{
		{Dimension: budget.ByModel, Name: c.Model, Provider: c.Provider, Job: budget.JobOf(c.RootSession)},
		{Dimension: budget.ByPlatform, Name: c.Platform},
		{Dimension: budget.BySession, Name: c.RootSession},
	} {
		group.Day, group.Profile, group.Class = day, c.Profile, c.Cost.Class
		if totals[i] = tx.rollUp[group]; totals[i] == nil {
			totals[i] = &budget.Total{Group: group}
			tx.rollUp[group] = totals[i]
		}
	}
	return totals
}

const (
	totalKey     = "dimension, day, machine, profile, name, provider, class, job"
	totalColumns = totalKey + `, cost_nano_usd, calls,
		input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, caught_up_nano_usd`
	intoTotals = "INTO totals (" + totalColumns + `, tokens)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?11 + ?12 + ?13 + ?14)`
)

// totalFields returns pointers to the fields of t, in the order of totalColumns.
func totalFields(t *budget.Total) []any {
	return []any{
		(*string)(&t.Dimension), &t.Day, &t.Machine, &t.Profile, &t.Name, &t.Provider, (*string)(&t.Class), &t.Job,
		(*int64)(&t.Amount), &t.Calls,
		&t.Tokens.Input, &t.Tokens.Output, &t.Tokens.CacheRead, &t.Tokens.CacheWrite, (*int64)(&t.CaughtUp),
	}
}

func (tx *Tx) saveRollUp() {
	for _, t := range tx.rollUp {
		if *t == (budget.Total{Group: t.Group}) {
			continue // A call has changed in nothing that is counted.
		}
		values := totalFields(t)
		tx.exec("INSERT "+intoTotals+` ON CONFLICT DO UPDATE
			SET cost_nano_usd = cost_nano_usd + ?9, calls = calls + ?10, tokens = tokens + excluded.tokens,
			input_tokens = input_tokens + ?11, output_tokens = output_tokens + ?12,
			cache_read_tokens = cache_read_tokens + ?13, cache_write_tokens = cache_write_tokens + ?14,
			caught_up_nano_usd = caught_up_nano_usd + ?15`, values...)
		profile, day := t.Profile, t.Day
		if t.Calls < 0 {
			tx.exec("DELETE FROM totals WHERE ("+totalKey+") = (?, ?, ?, ?, ?, ?, ?, ?) AND calls = 0", values[:8]...)
			profile, day = "", "" // Calls that leave say nothing of where the session is now.
		}
		if t.Dimension == budget.BySession && t.Name != "" {
			tx.exec(`INSERT INTO session_totals VALUES (?1, ?2, ?3, ?4, ?4 * ?5) ON CONFLICT DO UPDATE
				SET profile = iif(?2 = '', profile, ?2), day = max(day, ?3),
				cost_nano_usd = cost_nano_usd + ?4, assumed_nano_usd = assumed_nano_usd + ?4 * ?5`,
				t.Name, profile, day, int64(t.Amount), t.Class == budget.Assumed)
		}
	}
	clear(tx.rollUp)
}

// Spend is the sum of some totals.
type Spend struct {
	Counted, Assumed budget.NanoUSD
	Calls            int64 // not kept for a session
}

func (tx *Tx) spend(query string, args ...any) (s Spend) {
	tx.saveRollUp()
	tx.one(query, args, (*int64)(&s.Counted), (*int64)(&s.Assumed), &s.Calls)
	return s
}

const inScopeSince = "day BETWEEN ?2 AND ?3 AND (?1 = '' OR machine = '' AND profile = ?1)"

// SpendSince returns what a profile of this machine, or with "" the whole fleet, has spent from a day until today.
func (tx *Tx) SpendSince(profile, day string) Spend {
	return tx.spend(`SELECT coalesce(sum(cost_nano_usd), 0), coalesce(sum(cost_nano_usd * (class = 'assumed')), 0),
		coalesce(sum(calls), 0) FROM totals WHERE dimension = 'platform' AND `+inScopeSince, profile, day, tx.Today())
}

// SessionSpend returns what a root session has spent, on all days.
func (tx *Tx) SessionSpend(session string) Spend {
	return tx.spend("SELECT cost_nano_usd, assumed_nano_usd, 0 FROM session_totals WHERE id = ?", session)
}

// StoreMachines stores other machines' totals as they now stand.
func (tx *Tx) StoreMachines(totals []budget.Total) {
	for _, t := range totals {
		tx.exec("REPLACE "+intoTotals, totalFields(&t)...)
	}
}

// ForgetMachines drops what StoreMachines stored.
func (tx *Tx) ForgetMachines() { tx.exec("DELETE FROM totals WHERE machine <> ''") }
