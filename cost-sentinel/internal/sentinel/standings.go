package sentinel

import (
	"cmp"
	"slices"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/ledger"
)

// ScopeProfile returns the profile whose spend counts against the shared limits, or "" for all.
func (s *Sentinel) ScopeProfile(b budget.Budget) string {
	if b.Scope == budget.Profile {
		return s.Home.Profile
	}
	return ""
}

// Standing returns a limit with what counts against it for a request of a profile and a root session. Holds are
// left out.
func (s *Sentinel) Standing(tx *ledger.Tx, b budget.Budget, l budget.Limit, profile, session string) budget.Standing {
	st := budget.Standing{Limit: l, Machine: s.Fleet.State().Machine}
	var spend ledger.Spend
	if l.Period == budget.Session {
		st.Spender, st.Session, spend = profile, session, tx.SessionSpend(session)
	} else {
		if l.Profile != "" || b.Scope == budget.Profile {
			st.Spender = profile
		}
		spend = tx.SpendSince(st.Spender, l.Period.FirstDay(tx.Now))
	}
	st.Spent, st.Assumed, st.Allowed = spend.Counted, spend.Assumed, b.Allowances.Of(st, tx.Now)
	return st
}

// Standings returns the limits that apply to this profile. Session limits are left out if no root session is given.
func (s *Sentinel) Standings(tx *ledger.Tx, b budget.Budget, session string) (standings []budget.Standing) {
	for _, l := range b.Limits {
		if (l.Profile == "" || l.Profile == s.Home.Profile) && (l.Period != budget.Session || session != "") {
			standings = append(standings, s.Standing(tx, b, l, s.Home.Profile, session))
		}
	}
	return standings
}

// AddHolds sets in each standing what is held against it. A limit on all profiles also sees what all machines hold.
func AddHolds(tx *ledger.Tx, standings []budget.Standing, allMachines budget.NanoUSD) {
	for i := range standings {
		st := &standings[i]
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

// TryGate does what the gate does before it answers, which leaves only the holds of living processes. It returns
// what would keep the gate from answering.
func (s *Sentinel) TryGate() error {
	if state := s.Fleet.State(); state.Machine == "" && state.Err != nil {
		return state.Err // The membership cannot be read.
	}
	return s.Ledger.Update((*ledger.Tx).DropDeadHolds)
}

// maxReachedSessions bounds the work, and the allowances, on a day when every run of a frequent job is at its limit.
const maxReachedSessions = 50

// Reached returns each limit that is spent or that stops requests, for any profile of this machine and any session
// that is active today. Those that stop requests come first.
func (s *Sentinel) Reached(tx *ledger.Tx, b budget.Budget) []budget.Standing {
	var all []budget.Standing
	for _, l := range b.Limits {
		switch {
		case l.Period == budget.Session:
			for _, session := range tx.SessionsNear(l, maxReachedSessions) {
				all = append(all, s.Standing(tx, b, l, session.Profile, session.ID))
			}
		case l.Profile != "" || b.Scope == budget.Fleet:
			all = append(all, s.Standing(tx, b, l, l.Profile, ""))
		default:
			for _, profile := range tx.Profiles() {
				all = append(all, s.Standing(tx, b, l, profile, ""))
			}
		}
	}
	AddHolds(tx, all, s.Fleet.State().Held)
	all = slices.DeleteFunc(all, func(st budget.Standing) bool { return !st.Reached() && !b.Stops(st) })
	urgency := func(st budget.Standing) (rank int) {
		if b.Stops(st) {
			rank += 2
		}
		if st.LimitsAllOf(s.Home.Profile) {
			rank++
		}
		return rank
	}
	slices.SortStableFunc(all, func(x, y budget.Standing) int { return cmp.Compare(urgency(y), urgency(x)) })
	return all
}
