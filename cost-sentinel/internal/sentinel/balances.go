package sentinel

import (
	"cmp"
	"slices"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/ledger"
)

// ScopeProfile returns the profile whose spend counts against the shared limits, or "" for all.
func (s *Sentinel) ScopeProfile(b budget.Budget) string {
	if b.Scope == budget.EachProfile {
		return s.Home.Profile
	}
	return ""
}

// Balance returns a limit with what counts against it for a request of a profile and a root session. Holds are
// left out.
func (s *Sentinel) Balance(tx *ledger.Tx, b budget.Budget, l budget.Limit, profile, session string) budget.Balance {
	st := budget.Balance{Limit: l, Machine: s.Fleet.State().Machine}
	var spend ledger.Spend
	if l.Period == budget.Session {
		st.Spender, st.Session, spend = profile, session, tx.SessionSpend(session)
	} else {
		if l.Profile != "" || b.Scope == budget.EachProfile {
			st.Spender = profile
		}
		spend = tx.SpendSince(st.Spender, l.Period.FirstDay(tx.Now))
	}
	st.Spent, st.Assumed, st.Allowed = spend.Counted, spend.Assumed, b.Allowances.Of(st, tx.Now)
	return st
}

// Balances returns the limits that apply to this profile. Session limits are left out if no root session is given.
func (s *Sentinel) Balances(tx *ledger.Tx, b budget.Budget, session string) (balances []budget.Balance) {
	for _, l := range b.Limits {
		if (l.Profile == "" || l.Profile == s.Home.Profile) && (l.Period != budget.Session || session != "") {
			balances = append(balances, s.Balance(tx, b, l, s.Home.Profile, session))
		}
	}
	return balances
}

// AddHolds sets in each balance what is held against it. A limit on all profiles also sees what all machines hold.
func AddHolds(tx *ledger.Tx, balances []budget.Balance, allMachines budget.NanoUSD) {
	for i := range balances {
		st := &balances[i]
		inProfile, inSession := tx.Held(st.Spender, st.Session)
		switch {
		case st.Period == budget.Session:
			st.Held = inSession
		case st.Spender == "":
			st.Held = max(inProfile, allMachines)
		default:
			st.Held = inProfile
		}
	}
}

// CheckGate does what the gate does before it answers, which leaves only the holds of living processes. It returns
// what would keep the gate from answering.
func (s *Sentinel) CheckGate() error {
	if state := s.Fleet.State(); state.Machine == "" && state.Err != nil {
		return state.Err // The membership cannot be read.
	}
	return s.Ledger.Update((*ledger.Tx).DropDeadHolds)
}

// maxReachedSessions bounds the work, and the allowances, on a day when every run of a frequent job is at its limit.
const maxReachedSessions = 50

// Reached returns each limit that is spent or that stops requests, for any profile of this machine and any session
// that is active today. Those that stop requests come first.
func (s *Sentinel) Reached(tx *ledger.Tx, b budget.Budget) []budget.Balance {
	var all []budget.Balance
	for _, l := range b.Limits {
		switch {
		case l.Period == budget.Session:
			for _, session := range tx.SessionsAtLimit(l, maxReachedSessions) {
				all = append(all, s.Balance(tx, b, l, session.Profile, session.ID))
			}
		case l.Profile != "" || b.Scope == budget.AllProfiles:
			all = append(all, s.Balance(tx, b, l, l.Profile, ""))
		default:
			for _, profile := range tx.Profiles() {
				all = append(all, s.Balance(tx, b, l, profile, ""))
			}
		}
	}
	AddHolds(tx, all, s.Fleet.State().Held)
	all = slices.DeleteFunc(all, func(st budget.Balance) bool { return !st.Reached() && !b.Stops(st) })
	urgency := func(st budget.Balance) (rank int) {
		if b.Stops(st) {
			rank += 2
		}
		if st.LimitsAllOf(s.Home.Profile) {
			rank++
		}
		return rank
	}
	slices.SortStableFunc(all, func(x, y budget.Balance) int { return cmp.Compare(urgency(y), urgency(x)) })
	return all
}
