package sentinel

import (
	"slices"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/history"
	"hermes-tools/cost-sentinel/internal/ledger"
)

// ScopeProfile returns the profile whose spend counts against the shared limits, or "" for all.
func (s *Sentinel) ScopeProfile(b budget.Budget) string {
	if b.Scope == budget.EachProfile {
		return s.Home.Profile
	}
	return ""
}

// Balance returns a limit with the spend that counts against it for a request of a profile and a root session.
// AddHolds adds what is held.
func (s *Sentinel) Balance(tx *ledger.Tx, b budget.Budget, l budget.Limit, profile, session string) budget.Balance {
	balance := budget.Balance{Limit: l, Machine: s.Fleet.State().Machine}
	if l.Period == budget.Session || l.Profile != "" || b.Scope == budget.EachProfile {
		balance.Spender = profile
	}
	var spend ledger.Spend
	if l.Period == budget.Session {
		balance.Session, spend = session, tx.SessionSpend(session)
	} else {
		spend = tx.SpendSince(balance.Spender, l.Period.FirstDay(tx.Now))
	}
	balance.Spent, balance.Assumed = spend.Amount, spend.Assumed
	balance.Allowed = b.Allowances.Of(balance, tx.Now)
	return balance
}

// Balances returns the balances of the limits that apply to this profile. Session limits are left out if no root
// session is given.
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
		balance := &balances[i]
		forProfile, forSession := tx.Held(balance.Spender, balance.Session)
		switch {
		case balance.Period == budget.Session:
			balance.Held = forSession
		case balance.Spender == "":
			balance.Held = max(forProfile, allMachines)
		default:
			balance.Held = forProfile
		}
	}
}

// maxSessions bounds how many sessions are shown, resumed or warned of at once. A frequent cron job can bring
// thousands to their limit in a day.
const maxSessions = 50

// Reached returns the balance of each limit that is spent or that stops requests, for any profile of this machine and
// any session that is active today.
func (s *Sentinel) Reached(tx *ledger.Tx, b budget.Budget) (balances []budget.Balance) {
	for _, l := range b.Limits {
		switch {
		case l.Period == budget.Session:
			for _, session := range tx.SessionsAtLimit(l, maxSessions) {
				balances = append(balances, s.Balance(tx, b, l, session.Profile, session.ID))
			}
		case l.Profile != "" || b.Scope == budget.AllProfiles:
			balances = append(balances, s.Balance(tx, b, l, l.Profile, ""))
		default:
			for _, profile := range tx.Profiles() {
				balances = append(balances, s.Balance(tx, b, l, profile, ""))
			}
		}
	}
	AddHolds(tx, balances, s.Fleet.State().Held)
	ended := s.endedRuns(balances)
	return slices.DeleteFunc(balances, func(balance budget.Balance) bool {
		if b.Stops(balance) {
			return ended[balance.Session]
		}
		return !balance.Reached()
	})
}

// endedRuns tells which sessions a limit can no longer stop. A refusal ends a run of a cron job or of `hermes -z`, and
// the next run is a new session.
func (s *Sentinel) endedRuns(balances []budget.Balance) map[string]bool {
	ended := map[string]bool{}
	var others []string
	for _, balance := range balances {
		if budget.JobOf(balance.Session) != "" {
			ended[balance.Session] = balance.Held == 0
		} else if balance.Session != "" {
			others = append(others, balance.Session)
		}
	}
	if len(others) < maxSessions { // Otherwise they may have crowded out a chat that is being refused.
		for i, finished := range history.FinishedOneShots(s.Home, others) {
			ended[others[i]] = finished
		}
	}
	return ended
}
