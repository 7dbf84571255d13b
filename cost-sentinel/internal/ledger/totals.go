package ledger

import (
	"time"

	"hermes-tools/cost-sentinel/internal/budget"
)

// counted is what the roll-ups need of a call.
type counted struct {
	seconds                                     float64
	profile, model, provider, platform, session string
	class                                       budget.Class
	cost                                        budget.NanoUSD
	tokens                                      int64
}

// rollUp is changes to the totals that a transaction has yet to write.
type rollUp map[budget.Group]*budget.Total

// add counts a call in, or with a sign of -1 out of, its three totals.
func (r rollUp) add(c *counted, sign int64, zone *time.Location) {
	day := budget.DayOf(budget.Time(c.seconds).In(zone))
	for _, group := range []budget.Group{
		{Dimension: budget.ByModel, Name: c.model, Provider: c.provider},
		{Dimension: budget.ByPlatform, Name: c.platform},
		{Dimension: budget.BySession, Name: c.session},
	} {
		group.Day, group.Profile, group.Class = day, c.profile, c.class
		total := r[group]
		if total == nil {
			total = &budget.Total{Group: group}
			r[group] = total
		}
		total.Cost += budget.NanoUSD(sign) * c.cost
		total.Calls += sign
		total.Tokens += sign * c.tokens
	}
}

func (tx *Tx) count(c *budget.Call, sign int64) {
	if c.Kind != budget.Failed && !c.Void {
		tx.pending.add(&counted{
			c.Seconds, c.Profile, c.Model, c.Provider, c.Platform, c.RootSession, c.Cost.Class, c.Cost.Amount, c.Tokens.Total(),
		}, sign, tx.Now.Location())
	}
}

// countRows counts the rows that meet a condition in, or with a sign of -1 out of, the totals.
func (tx *Tx) countRows(sign int64, condition string, args ...any) {
	var c counted
	tx.each(`SELECT ts, profile, model, provider, platform, root_session, `+costAndClass+`, total_tokens
		FROM main.api_calls WHERE kind <> 'error' AND NOT void AND `+condition, args,
		[]any{&c.seconds, &c.profile, &c.model, &c.provider, &c.platform, &c.session, (*int64)(&c.cost), (*string)(&c.class), &c.tokens},
		func() { tx.pending.add(&c, sign, tx.Now.Location()) })
}

// countWritten runs a statement that brings new rows, each with a revision above :revision, and counts them.
func (tx *Tx) countWritten(statement string, args ...any) {
	base := tx.nextRevisions()
	if tx.exec(statement, append(args, base)...) > 0 {
		tx.countRows(+1, "revision > :revision", base)
	}
}

// rewrite changes the rows that meet a condition, and their totals. Any failure ends the whole
// transaction, so OR FAIL spares SQLite a journal of the one statement.
func (tx *Tx) rewrite(assignments, condition string, args ...any) {
	tx.countRows(-1, condition, args...)
	tx.countWritten("UPDATE OR FAIL main.api_calls SET "+assignments+", revision = :revision + id WHERE "+condition, args...)
}

const intoTotals = `INTO totals (dimension, day, machine, profile, name, provider, class, cost_nano_usd, calls, tokens)
	VALUES (?, ?, ?, ?, ?, ?, ?, ?8, ?9, ?10)`

func totalValues(t *budget.Total) []any {
	return []any{string(t.Dimension), t.Day, t.Machine, t.Profile, t.Name, t.Provider, string(t.Class), int64(t.Cost), t.Calls, t.Tokens}
}

func (tx *Tx) addTotal(t *budget.Total) {
	values := totalValues(t)
	tx.exec("INSERT "+intoTotals+` ON CONFLICT DO UPDATE
		SET cost_nano_usd = cost_nano_usd + ?8, calls = calls + ?9, tokens = tokens + ?10`, values...)
	if t.Calls < 0 {
		tx.exec(`DELETE FROM totals WHERE (dimension, day, machine, profile, name, provider, class) = (?, ?, ?, ?, ?, ?, ?)
			AND calls = 0`, values[:7]...)
	}
}

func (tx *Tx) saveRollUp() {
	for _, t := range tx.pending {
		tx.addTotal(t)
		if t.Dimension == budget.BySession && t.Name != "" {
			tx.exec(`INSERT INTO session_totals VALUES (?1, ?2, ?3, ?4, ?4 * ?5) ON CONFLICT DO UPDATE SET profile = max(profile, ?2),
				day = max(day, ?3), cost_nano_usd = cost_nano_usd + ?4, assumed_nano_usd = assumed_nano_usd + ?4 * ?5`,
				t.Name, t.Profile, t.Day, int64(t.Cost), t.Class == budget.Assumed)
		}
	}
	clear(tx.pending)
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
	return tx.spend(`SELECT coalesce(sum(cost_nano_usd), 0), coalesce(sum(cost_nano_usd * (class = 'assumed')), 0), coalesce(sum(calls), 0)
		FROM totals WHERE dimension = 'platform' AND `+inScopeSince, profile, day, tx.Today())
}

// SessionSpend returns what a root session has spent, on all days.
func (tx *Tx) SessionSpend(session string) Spend {
	return tx.spend("SELECT cost_nano_usd, assumed_nano_usd, 0 FROM session_totals WHERE id = ?", session)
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
		[]any{&t.Day, &t.Machine, &t.Profile, &t.Name, &t.Provider, (*string)(&t.Class), (*int64)(&t.Cost), &t.Calls, &t.Tokens},
		`SELECT day, machine, profile, name, provider, class, cost_nano_usd, calls, tokens
		FROM totals WHERE dimension = ? AND day BETWEEN ? AND ? AND calls > 0 ORDER BY day`, string(dimension), day, tx.Today())
}

// AssumedModels returns the named models with the most assumed spend, of the totals that SpendSince adds up.
func (tx *Tx) AssumedModels(profile, day string, limit int) []string {
	var model string
	return list(tx.statements, &model, []any{&model}, `SELECT name FROM totals WHERE dimension = 'model' AND class = 'assumed'
		AND name <> '' AND calls > 0 AND `+inScopeSince+` GROUP BY name ORDER BY sum(cost_nano_usd) DESC, name LIMIT ?4`, profile, day, tx.Today(), limit)
}

// StoreMachines stores other machines' totals as they now stand.
func (tx *Tx) StoreMachines(totals []budget.Total) {
	for _, t := range totals {
		tx.exec("REPLACE "+intoTotals, totalValues(&t)...)
	}
}

// ForgetMachines drops what StoreMachines stored.
func (tx *Tx) ForgetMachines() { tx.exec("DELETE FROM totals WHERE machine <> ''") }
