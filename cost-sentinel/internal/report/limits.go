package report

import (
	"cmp"
	"errors"
	"slices"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/ledger"
	"hermes-tools/cost-sentinel/internal/message"
	"hermes-tools/cost-sentinel/internal/sentinel"
)

// Budget has the limits that all profiles share, and how all limits are enforced. A limit of 0 is none.
type Budget struct {
	DailyLimit   budget.NanoUSD `json:"daily_limit_usd"`
	MonthlyLimit budget.NanoUSD `json:"monthly_limit_usd"`
	SessionLimit budget.NanoUSD `json:"session_limit_usd"`
	Mode         budget.Mode    `json:"enforce"`
	Scope        budget.Scope   `json:"scope"`
	ResumedToday bool           `json:"resumed_today"`
	Rules        budget.Budget  `json:"-"` // Rules is the whole budget, from which the other fields are taken.
}

func newBudget(b budget.Budget) Budget {
	return Budget{
		DailyLimit: b.Amount(budget.Day, ""), MonthlyLimit: b.Amount(budget.Month, ""),
		SessionLimit: b.Amount(budget.Session, ""), Mode: b.Mode, Scope: b.Scope, ResumedToday: b.Resumed, Rules: b,
	}
}

// ReadBudget returns the budget that is in force.
func ReadBudget(s *sentinel.Sentinel) (b Budget, err error) {
	err = s.Ledger.View(func(tx *ledger.Tx) { b = newBudget(tx.Budget()) })
	return b, err
}

// Limit is the balance of one limit, with what follows from it.
type Limit struct {
	budget.Balance
	Remaining budget.NanoUSD `json:"remaining_usd"`
	Percent   int64          `json:"percent"`
	Reached   bool           `json:"reached"`
	Refusing  bool           `json:"refusing"`
	Own       bool           `json:"own,omitzero"`  // Own is set for a limit on one profile alone.
	Name      string         `json:"name,omitzero"` // Name is the session's title, or its cron job's name.
}

func newLimits(rules budget.Budget, balances []budget.Balance) (limits []Limit) {
	for _, b := range balances {
		limits = append(limits, Limit{
			Balance: b, Remaining: max(0, b.Amount-b.Spent), Percent: b.Percent(), Reached: b.Reached(),
			Refusing: rules.Stops(b), Own: b.Profile != "",
		})
	}
	return limits
}

// String returns a sentence on how much of the limit is spent, and by whom.
func (l Limit) String() string { return message.Spending(l.Balance, message.Run(l.Session, l.Name)) }

// addLimits adds every limit that is set, and those that are reached, the most urgent first. A session limit is shown
// with the spend of today's most expensive session.
func (r *Report) addLimits(s *sentinel.Sentinel, tx *ledger.Tx) {
	var balances []budget.Balance
	for _, l := range r.Rules.Limits {
		session := ledger.Session{Profile: cmp.Or(l.Profile, r.Profile)}
		if l.Period == budget.Session {
			session = cmp.Or(tx.TopSession(cmp.Or(l.Profile, s.ScopeProfile(r.Rules))), session)
		}
		balances = append(balances, s.Balance(tx, r.Rules, l, session.Profile, session.ID))
	}
	sentinel.AddHolds(tx, balances, s.Fleet.State().Held)
	r.Limits, r.Reached = newLimits(r.Rules, balances), newLimits(r.Rules, s.Reached(tx, r.Rules))
	for _, limits := range [][]Limit{r.Limits, r.Reached} {
		for i, l := range limits {
			limits[i].Refusing = l.Refusing && !r.bypassesGate(tx, l.Spender)
		}
	}
	urgency := func(l Limit) (rank int) {
		if l.Refusing {
			rank += 2
		}
		if l.LimitsAllOf(r.Profile) {
			rank++
		}
		return rank
	}
	slices.SortStableFunc(r.Reached, func(a, b Limit) int { return cmp.Compare(urgency(b), urgency(a)) })
}

// Verdict is the answer of `check`.
type Verdict struct {
	OverBudget bool    `json:"over_budget"`
	Limits     []Limit `json:"limits"`
}

// Check compares the day and the month with this profile's limits, and a session too if one is named. While events
// wait to be stored, it fails rather than say that the spend is within budget.
func Check(s *sentinel.Sentinel, session string) (v Verdict, err error) {
	err = s.Ledger.View(func(tx *ledger.Tx) {
		v.Limits = newLimits(tx.Budget(), s.Balances(tx, tx.Budget(), tx.Root(session)))
	})
	v.OverBudget = slices.ContainsFunc(v.Limits, func(l Limit) bool { return l.Reached })
	if err != nil || v.OverBudget || len(v.Limits) == 0 {
		return v, err
	}
	all, _ := profiles(s.Home)
	if slices.ContainsFunc(all, func(p Profile) bool { return p.Pending.Waiting > 0 }) {
		return v, errors.Join(errors.New("the budget cannot be checked while events wait to be stored"), s.Problems)
	}
	return v, nil
}

// RefusalCount says how often a cron job, or a session that is not a job's, was refused today.
type RefusalCount struct {
	Profile string `json:"profile"`
	Job     string `json:"job,omitzero"`
	Session string `json:"session_id"` // Session is, for a job, its latest run.
	Name    string `json:"name,omitzero"`
	Count   int64  `json:"count"`
}

func (r *Report) addRefusals(tx *ledger.Tx) {
	indexes := map[[2]string]int{}
	for _, refused := range tx.RefusedToday() {
		job := budget.JobOf(refused.Session)
		key := [2]string{refused.Profile, cmp.Or(job, refused.Session)}
		if _, seen := indexes[key]; !seen {
			indexes[key] = len(r.Refusals)
			r.Refusals = append(r.Refusals, RefusalCount{Profile: refused.Profile, Job: job, Session: refused.Session})
		}
		r.Refusals[indexes[key]].Count += refused.Count
		r.RefusedToday += refused.Count
	}
	slices.SortStableFunc(r.Refusals, func(a, b RefusalCount) int { return cmp.Compare(b.Count, a.Count) })
}
