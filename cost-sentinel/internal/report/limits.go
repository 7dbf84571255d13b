package report

import (
	"slices"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/ledger"
	"hermes-tools/cost-sentinel/internal/sentinel"
)

// Verdict says whether a limit is reached.
type Verdict struct {
	OverBudget bool    `json:"over_budget"`
	Limits     []Limit `json:"limits"`
}

// Check holds the day and the month against their limits, and a session too if one is named.
func Check(s *sentinel.Sentinel, session string) (*Verdict, error) {
	v := &Verdict{}
	err := s.Ledger.View(func(tx *ledger.Tx) { v.Limits = limits(s, tx, tx.Budget(), tx.Root(session)) })
	v.OverBudget = slices.ContainsFunc(v.Limits, func(l Limit) bool { return l.Reached })
	return v, err
}

func limits(s *sentinel.Sentinel, tx *ledger.Tx, b budget.Budget, session string) (limits []Limit) {
	for _, st := range s.Standings(tx, b, session) {
		limit := Limit{Per: st.Period, Limit: st.Limit, Spend: st.Spent, Remaining: st.Remaining(), Percent: st.Percent(), Reached: st.Reached()}
		if st.Period == budget.Session {
			limit.Session = session
		}
		limits = append(limits, limit)
	}
	return limits
}

func (r *Report) addLimits(s *sentinel.Sentinel, tx *ledger.Tx, b budget.Budget) {
	var session string
	if r.SessionLimit > 0 {
		session = tx.DearestSession(s.ScopeProfile(b))
	}
	r.Limits = limits(s, tx, b, session)
	if r.SessionLimit > 0 && session == "" {
		r.Limits = append(r.Limits, Limit{Per: budget.Session, Limit: r.SessionLimit, Remaining: r.SessionLimit})
	}
	var percent int64
	for _, limit := range r.Limits {
		if limit.Per == budget.Session {
			continue
		}
		percent = max(percent, limit.Percent)
		if r.Remaining == nil || limit.Remaining < *r.Remaining {
			r.Remaining = new(limit.Remaining)
		}
	}
	r.OverBudget = percent >= 100
	switch {
	case len(r.Limits) == 0:
		r.State = NoLimit
	case r.OverBudget && b.Blocks():
		r.State = Blocked
	case r.OverBudget:
		r.State = Over
	case percent >= 80:
		r.State = Near
	default:
		r.State = OK
	}
}
