// Package sentinel turns Hermes's events and the user's commands into entries in the ledger and
// answers at the gate.
package sentinel

import (
	"errors"
	"os"
	"strings"
	"time"
	_ "time/tzdata" // a container may have no zone files

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/ledger"
	"hermes-tools/shared/hermes"
)

// Name is the plugin's name in Hermes.
const Name = "cost-sentinel"

// Sentinel is one profile's view of the install's ledger.
type Sentinel struct {
	Home   hermes.Home
	Ledger *ledger.Ledger
	// Trouble is what is wrong but does not keep a command from working, such as a profile's copy of the ledger.
	Trouble error

	link       *link     // nil outside a fleet
	membership time.Time // the stamp that link goes with
	fleetErr   error     // why a command could not reach the fleet
}

func dataDir(home hermes.Home) string { return home.RootHome().DataDir(Name) }

func copyOf(home hermes.Home) ledger.Copy {
	return ledger.Copy{Profile: home.Profile, Dir: home.DataDir(Name)}
}

// open does as little as an event needs.
func open(home hermes.Home, now func() time.Time) (*Sentinel, error) {
	l, err := ledger.Open(ledger.Config{
		Dir: dataDir(home), Own: copyOf(home), Now: now,
		FirstZone: func() string { return installZone(home) },
		Copies: func() ([]ledger.Copy, error) {
			homes, err := home.Profiles()
			copies := []ledger.Copy{copyOf(home)}
			for _, other := range homes {
				if other.Profile != home.Profile {
					copies = append(copies, copyOf(other))
				}
			}
			return copies, err
		},
	})
	if err != nil {
		return nil, err
	}
	return &Sentinel{Home: home, Ledger: l}, nil
}

// Open opens the ledger for a command, with everything that was waiting taken in.
func Open(home hermes.Home, now func() time.Time) (*Sentinel, error) {
	s, err := open(home, now)
	if err != nil {
		return nil, err
	}
	s.Trouble = errors.Join(s.Ledger.Reconcile(), s.bookWaiting(), s.followMembership())
	var inStep bool
	if err := s.Ledger.View(func(tx *ledger.Tx) { inStep = s.modeInStep(tx) }); err != nil {
		s.Close()
		return nil, err
	}
	if !inStep {
		_ = s.Ledger.Update(s.alignMode) // a report can do without it, and a change tries again
	}
	s.sync()
	return s, nil
}

// Close ends the use of the ledger, for a process that is about to exit.
func (s *Sentinel) Close() {
	s.flush(s.link)
	s.link.close()
	s.Ledger.Leave()
}

// installZone returns Hermes's zone, else the machine's. Like Hermes, it passes over a bad name.
func installZone(home hermes.Home) string {
	root, _ := home.RootHome().Timezone()
	own, _ := home.Timezone()
	link, _ := os.Readlink("/etc/localtime")
	debian, _ := os.ReadFile("/etc/timezone")
	for _, name := range []string{root, own, os.Getenv("TZ"), link, string(debian)} {
		if _, tail, isPath := strings.Cut(name, "zoneinfo/"); isPath {
			name = tail
		}
		if name = strings.Trim(name, ": \n"); checkZone(name) == nil {
			return name
		}
	}
	return "UTC"
}

func checkZone(name string) error {
	if _, err := time.LoadLocation(name); err != nil || name == "" || strings.HasPrefix(strings.ToLower(name), "local") {
		return budget.Invalid("%q is not a time zone; write an IANA name, such as Europe/Berlin or UTC", name)
	}
	return nil
}

// ScopeProfile returns the profile whose spend counts under b, or "" for all.
func (s *Sentinel) ScopeProfile(b budget.Budget) string {
	if b.Scope == budget.Profile {
		return s.Home.Profile
	}
	return ""
}

// Standings returns each limit that is set, with its spend. The session limit is that of a root
// session, and is left out for none.
func (s *Sentinel) Standings(tx *ledger.Tx, b budget.Budget, session string) (standings []budget.Standing) {
	for _, period := range budget.Periods {
		limit, set := b.Limits[period]
		if !set || period == budget.Session && session == "" {
			continue
		}
		var spend ledger.Spend
		if period == budget.Session {
			spend = tx.SessionSpend(session)
		} else {
			spend = tx.SpendSince(s.ScopeProfile(b), firstDay(period, tx.Now))
		}
		standings = append(standings, budget.Standing{Period: period, Limit: limit, Spent: spend.Counted, Assumed: spend.Assumed})
	}
	return standings
}

// firstDay returns the day on which the current day or month began.
func firstDay(period budget.Period, now time.Time) string {
	if period == budget.Month {
		return budget.FirstOfMonth(now)
	}
	return budget.DayOf(now)
}
