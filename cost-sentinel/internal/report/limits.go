package report

import (
	"cmp"
	"slices"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/ledger"
	"hermes-tools/cost-sentinel/internal/sentinel"
)

// Budget is the shared limits and how all limits are enforced. A limit of 0 is none.
type Budget struct {
	DailyLimit   budget.NanoUSD `json:"daily_limit_usd"`
	MonthlyLimit budget.NanoUSD `json:"monthly_limit_usd"`
	SessionLimit budget.NanoUSD `json:"session_limit_usd"`
	Mode         budget.Mode    `json:"enforce"`
	Scope        budget.Scope   `json:"scope"`
	ResumedToday bool           `json:"resumed_today"`
}

// NewBudget returns b as it is shown.
func NewBudget(b budget.Budget) Budget {
	return Budget{
		DailyLimit: b.Amount(budget.Day, ""), MonthlyLimit: b.Amount(budget.Month, ""),
		SessionLimit: b.Amount(budget.Session, ""), Mode: b.Mode, Scope: b.Scope, ResumedToday: b.Resumed,
	}
}

// State is the budget in a word.
type State string

// The states.
const (
	NoLimit State = "no_limit"
	OK      State = "ok"
	Near    State = "near"    // Near means that 80% of a limit is spent.
	Paused  State = "paused"  // Paused means that `resume today` is in force. Only a Summary has it.
	Over    State = "over"    // Over means that a limit is reached, and requests go on.
	Blocked State = "blocked" // Blocked means that a limit is reached, and requests are refused.
)

// Limit is one limit that is set, with its spend.
type Limit struct {
	Per       budget.Period  `json:"per"`
	Limit     budget.NanoUSD `json:"limit_usd"`
	Spend     budget.NanoUSD `json:"spend_usd"`
	Assumed   budget.NanoUSD `json:"assumed_usd"`
	Remaining budget.NanoUSD `json:"remaining_usd"`
	Percent   int64          `json:"percent"`
	Reached   bool           `json:"reached"`
	Refusing  bool           `json:"refusing"`
	Held      budget.NanoUSD `json:"held_usd,omitzero"`
	Allowed   budget.NanoUSD `json:"allowed_usd,omitzero"`
	Own       bool           `json:"own,omitzero"` // Own is set for a limit on Profile alone.
	Profile   string         `json:"profile,omitzero"`
	Session   string         `json:"session_id,omitzero"`
	Name      string         `json:"name,omitzero"`

	Standing budget.Standing `json:"-"`
}

// NewLimits returns standings as they are shown.
func NewLimits(b budget.Budget, standings ...budget.Standing) (limits []Limit) {
	for _, st := range standings {
		limits = append(limits, Limit{
			Per: st.Period, Limit: st.Amount, Spend: st.Spent, Assumed: st.Assumed, Remaining: st.Remaining(),
			Percent: st.Percent(), Reached: st.Reached(), Refusing: b.Stops(st), Held: st.Held, Allowed: st.Allowed,
			Own: st.Profile != "", Profile: st.Spender, Session: st.Session, Standing: st,
		})
	}
	return limits
}

// Verdict says whether a limit is reached.
type Verdict struct {
	OverBudget bool    `json:"over_budget"`
	Limits     []Limit `json:"limits"`
}

// Check holds the day and the month against this profile's limits, and a session too if one is named.
func Check(s *sentinel.Sentinel, session string) (*Verdict, error) {
	v := &Verdict{}
	err := s.Ledger.View(func(tx *ledger.Tx) {
		b := tx.Budget()
		v.Limits = NewLimits(b, s.Standings(tx, b, tx.Root(session))...)
	})
	v.OverBudget = slices.ContainsFunc(v.Limits, func(l Limit) bool { return l.Reached })
	return v, err
}

// addLimits adds every limit, a session limit beside today's dearest session. The state is that of the daily and
// monthly limits of this profile alone.
func (r *Report) addLimits(s *sentinel.Sentinel, tx *ledger.Tx, b budget.Budget) {
	var standings []budget.Standing
	for _, l := range b.Limits {
		session := ledger.Session{Profile: cmp.Or(l.Profile, r.Profile)}
		if l.Period == budget.Session {
			session = cmp.Or(tx.DearestSession(cmp.Or(l.Profile, s.ScopeProfile(b))), session)
		}
		standings = append(standings, s.Standing(tx, b, l, session.Profile, session.ID))
	}
	sentinel.AddHolds(tx, standings, s.Fleet.State().Held)
	r.Limits, r.Reached = NewLimits(b, standings...), NewLimits(b, s.Reached(tx, b)...)

	var percent int64
	var blocked bool
	for _, st := range standings {
		if st.LimitsAllOf(r.Profile) {
			percent, blocked = max(percent, st.Percent()), blocked || b.Blocks() && st.Exhausted()
			if r.Remaining == nil || st.Remaining() < *r.Remaining {
				r.Remaining = new(st.Remaining())
			}
		}
	}
	r.OverBudget = percent >= 100
	switch {
	case len(r.Limits) == 0:
		r.State = NoLimit
	case blocked:
		r.State = Blocked
	case r.OverBudget:
		r.State = Over
	case percent >= 80:
		r.State = Near
	default:
		r.State = OK
	}
}

// RefusalCount is how often a cron job or another session was refused today.
type RefusalCount struct {
	Profile string `json:"profile"`
	Job     string `json:"job,omitzero"`
	Session string `json:"session_id"` // Session is a job's latest run.
	Name    string `json:"name,omitzero"`
	Count   int64  `json:"count"`
}

func (r *Report) addRefusals(tx *ledger.Tx) {
	places := map[[2]string]int{}
	for _, refused := range tx.RefusedToday() {
		job := budget.JobOf(refused.Session)
		key := [2]string{refused.Profile, cmp.Or(job, refused.Session)}
		if _, seen := places[key]; !seen {
			places[key] = len(r.Refusals)
			r.Refusals = append(r.Refusals, RefusalCount{Profile: refused.Profile, Job: job, Session: refused.Session})
		}
		r.Refusals[places[key]].Count += refused.Count
		r.RefusedToday += refused.Count
	}
	slices.SortStableFunc(r.Refusals, func(a, b RefusalCount) int { return cmp.Compare(b.Count, a.Count) })
}
