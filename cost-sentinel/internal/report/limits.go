package report

import (
	"cmp"
	"errors"
	"slices"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/ledger"
	"hermes-tools/cost-sentinel/internal/message"
	"hermes-tools/cost-sentinel/internal/sentinel"
	"hermes-tools/shared/hermes"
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

func newBudget(b budget.Budget) Budget {
	return Budget{
		DailyLimit: b.Amount(budget.Day, ""), MonthlyLimit: b.Amount(budget.Month, ""),
		SessionLimit: b.Amount(budget.Session, ""), Mode: b.Mode, Scope: b.Scope, ResumedToday: b.Resumed,
	}
}

// Outcome is the budget after a change to it.
type Outcome struct {
	Budget
	ProfileLimits []budget.Limit `json:"profile_limits"`
	Replaced      string         `json:"replaced"`
	Reached       []Limit        `json:"reached,omitzero"` // Reached has the limits that `resume USD` applied to.
	Uncovered     []string       `json:"uncovered_profiles"`
	Advice        []string       `json:"-"` // Advice says how to make the limits hold in the uncovered profiles.
}

// NewOutcome returns o as it is shown.
func NewOutcome(home hermes.Home, o sentinel.Outcome) Outcome {
	shown := Outcome{
		Budget: newBudget(o.Budget), Replaced: message.Replaced(o.Before, o.Budget),
		Reached: newLimits(o.Budget, o.Allowed),
	}
	for _, l := range o.Budget.Limits {
		if l.Profile != "" {
			shown.ProfileLimits = append(shown.ProfileLimits, l)
		}
	}
	profiles, _ := coverage(home) // A profile whose config cannot be read counts as not covered.
	for _, c := range profiles {
		if !c.Covered {
			shown.Uncovered = append(shown.Uncovered, c.Profile)
		}
		if !c.Covered && len(o.Budget.Limits) > 0 {
			shown.Advice = append(shown.Advice, c.Advice())
		}
	}
	return shown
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

// Limit is a balance as it is shown, with what follows from it.
type Limit struct {
	budget.Balance
	Remaining budget.NanoUSD `json:"remaining_usd"`
	Percent   int64          `json:"percent"`
	Reached   bool           `json:"reached"`
	Refusing  bool           `json:"refusing"`
	Own       bool           `json:"own,omitzero"`  // Own is set for a limit on one profile alone.
	Name      string         `json:"name,omitzero"` // Name is the session's title, or its job's name.
}

func newLimits(b budget.Budget, balances []budget.Balance) (limits []Limit) {
	for _, s := range balances {
		limits = append(limits, Limit{
			Balance: s, Remaining: max(0, s.Amount-s.Spent), Percent: s.Percent(), Reached: s.Reached(),
			Refusing: b.Stops(s), Own: s.Profile != "",
		})
	}
	return limits
}

// String returns a sentence on how much of the limit is spent, and by whom.
func (l Limit) String() string { return message.Spending(l.Balance, message.Run(l.Session, l.Name)) }

// Verdict says whether a limit is reached.
type Verdict struct {
	OverBudget bool    `json:"over_budget"`
	Limits     []Limit `json:"limits"`
}

// Check holds the day and the month against this profile's limits, and a session too if one is named. It fails
// rather than say "within budget" of a ledger that lacks some calls.
func Check(s *sentinel.Sentinel, session string) (*Verdict, error) {
	v := &Verdict{}
	err := s.Ledger.View(func(tx *ledger.Tx) {
		b := tx.Budget()
		v.Limits = newLimits(b, s.Balances(tx, b, tx.Root(session)))
	})
	v.OverBudget = slices.ContainsFunc(v.Limits, func(l Limit) bool { return l.Reached })
	if err != nil || v.OverBudget || len(v.Limits) == 0 {
		return v, err
	}
	profiles, _ := coverage(s.Home)
	if slices.ContainsFunc(profiles, func(c Coverage) bool { return c.Pending.Waiting > 0 }) {
		return nil, errors.Join(errors.New("the budget cannot be checked while events wait to be stored"), s.Problems)
	}
	return v, nil
}

// addLimits adds every limit. A session limit stands beside today's most expensive session.
func (r *Report) addLimits(s *sentinel.Sentinel, tx *ledger.Tx, b budget.Budget) {
	var balances []budget.Balance
	for _, l := range b.Limits {
		session := ledger.Session{Profile: cmp.Or(l.Profile, r.Profile)}
		if l.Period == budget.Session {
			session = cmp.Or(tx.TopSession(cmp.Or(l.Profile, s.ScopeProfile(b))), session)
		}
		balances = append(balances, s.Balance(tx, b, l, session.Profile, session.ID))
	}
	sentinel.AddHolds(tx, balances, s.Fleet.State().Held)
	r.Limits, r.Reached = newLimits(b, balances), newLimits(b, s.Reached(tx, b))
}

// addState judges by the daily and monthly limits of this profile alone. It returns the fullest of them.
func (r *Report) addState(b budget.Budget) (fullest Limit) {
	var blocked bool
	for _, l := range r.Limits {
		if !l.LimitsAllOf(r.Profile) {
			continue
		}
		blocked = blocked || b.Blocks() && l.Exhausted()
		if l.Percent > fullest.Percent {
			fullest = l
		}
		if r.Remaining == nil || l.Remaining < *r.Remaining {
			r.Remaining = &l.Remaining
		}
	}
	r.OverBudget = fullest.Reached
	switch {
	case len(r.Limits) == 0:
		r.State = NoLimit
	case blocked:
		r.State = Blocked
	case r.OverBudget:
		r.State = Over
	case fullest.Percent >= 80:
		r.State = Near
	default:
		r.State = OK
	}
	return fullest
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
