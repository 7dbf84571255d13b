package ledger

import "hermes-tools/cost-sentinel/internal/budget"

// count adds calls to their totals or, with a sign of -1, takes them out. flushTotals stores the result.
func (tx *Tx) count(sign int64, calls ...budget.Call) {
	for i := range calls {
		if c := &calls[i]; c.Kind != budget.Failed && !c.Void {
			tx.unflushed.add(sign, c, tx.DayOf(c.Seconds), c.Usage())
		}
	}
}

// totalsByGroup is totals in memory.
type totalsByGroup map[budget.Group]*budget.Total

// add adds a usage to the three totals in which calls like c count.
func (totals totalsByGroup) add(sign int64, c *budget.Call, day string, u budget.Usage) {
	for _, group := range []budget.Group{
		{Dimension: budget.ByModel, Name: c.Model, Provider: c.Provider, Job: budget.JobOf(c.RootSession)},
		{Dimension: budget.ByPlatform, Name: c.Platform},
		{Dimension: budget.BySession, Name: c.RootSession},
	} {
		group.Day, group.Profile, group.Class = day, c.Profile, c.Cost.Class
		total := totals[group]
		if total == nil {
			total = &budget.Total{Group: group}
			totals[group] = total
		}
		total.Add(sign, c.Kind, u)
	}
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

func (tx *Tx) replaceTotal(t *budget.Total) { tx.exec("REPLACE "+intoTotals, totalFields(t)...) }

// flushTotals adds to the stored totals what the transaction has counted so far. Whatever reads them calls it first.
func (tx *Tx) flushTotals() {
	for _, t := range tx.unflushed {
		if *t == (budget.Total{Group: t.Group}) {
			continue // A call has changed, but in nothing that is counted.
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
			profile, day = "", "" // Calls that are taken out say nothing of where and when the session last ran.
		}
		if t.Dimension == budget.BySession && t.Name != "" {
			tx.exec(`INSERT INTO session_totals VALUES (?1, ?2, ?3, ?4, ?4 * ?5) ON CONFLICT DO UPDATE
				SET profile = iif(?2 = '', profile, ?2), day = max(day, ?3),
				cost_nano_usd = cost_nano_usd + ?4, assumed_nano_usd = assumed_nano_usd + ?4 * ?5`,
				t.Name, profile, day, int64(t.Amount), t.Class == budget.Assumed)
		}
	}
	clear(tx.unflushed)
}

// Spend is the sum of some totals.
type Spend struct {
	Amount  budget.NanoUSD
	Assumed budget.NanoUSD // Assumed is the part of Amount that is a guess.
	Calls   int64          // Calls is 0 for a session.
}

func (tx *Tx) spend(query string, args ...any) (s Spend) {
	tx.flushTotals()
	tx.one(query, args, (*int64)(&s.Amount), (*int64)(&s.Assumed), &s.Calls)
	return s
}

// inScopeSince selects the totals of the profile ?1 of this machine, or with "" all totals, from day ?2 to day ?3.
const inScopeSince = "day BETWEEN ?2 AND ?3 AND (?1 = '' OR machine = '' AND profile = ?1)"

// SpendSince returns what a profile of this machine has spent from a day until today. With "" it returns the spend
// of all profiles and machines.
func (tx *Tx) SpendSince(profile, day string) Spend {
	return tx.spend(`SELECT coalesce(sum(cost_nano_usd), 0), coalesce(sum(cost_nano_usd * (class = 'assumed')), 0),
		coalesce(sum(calls), 0) FROM totals WHERE dimension = 'platform' AND `+inScopeSince, profile, day, tx.Today())
}

// SessionSpend returns what a root session has spent, on all days.
func (tx *Tx) SessionSpend(session string) Spend {
	return tx.spend("SELECT cost_nano_usd, assumed_nano_usd, 0 FROM session_totals WHERE id = ?", session)
}

// StoreRemoteTotals stores the current values of other machines' totals.
func (tx *Tx) StoreRemoteTotals(totals []budget.Total) {
	for _, t := range totals {
		tx.replaceTotal(&t)
	}
}

// ForgetRemoteTotals deletes what StoreRemoteTotals stored.
func (tx *Tx) ForgetRemoteTotals() { tx.exec("DELETE FROM totals WHERE machine <> ''") }
