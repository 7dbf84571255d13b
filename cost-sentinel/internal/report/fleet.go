package report

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"time"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/fleet"
	"hermes-tools/cost-sentinel/internal/message"
	"hermes-tools/cost-sentinel/internal/sentinel"
)

// Fleet is the state of the link to the database that several machines share.
type Fleet struct {
	Machine      string `json:"machine"`
	Database     string `json:"database"`
	SyncedAt     int64  `json:"synced_at"`
	Stale        bool   `json:"stale"`
	StaleSeconds int64  `json:"stale_seconds"`
	Error        string `json:"error"`
}

// newFleet returns nil for a machine that has joined no fleet.
func newFleet(state fleet.State, now time.Time) *Fleet {
	if state.Machine == "" {
		return nil
	}
	f := &Fleet{Machine: state.Machine, Database: state.Database, SyncedAt: state.SyncedAt}
	if state.Err != nil {
		f.Stale, f.StaleSeconds, f.Error = true, max(0, now.Unix()-state.SyncedAt), state.Err.Error()
	}
	return f
}

// Problems returns what is wrong but did not keep a command from working, or nil.
func Problems(s *sentinel.Sentinel) error {
	state := s.Fleet.State()
	if state.Machine != "" && state.Err != nil {
		state.Err = fmt.Errorf("the shared database is out of reach, so other machines' spend is as last known "+
			"and they get changes later: %w", state.Err)
	}
	return errors.Join(s.Problems, state.Err)
}

// Hostname returns what this machine is called until it joins a fleet under a name.
func Hostname() string {
	name, _ := os.Hostname()
	return cmp.Or(name, "machine")
}

// Membership is the answer of `fleet join`.
type Membership struct {
	Joined     bool          `json:"joined"`
	Machine    string        `json:"machine"`
	Database   string        `json:"database"`
	TookBudget bool          `json:"took_budget"`
	TookZone   bool          `json:"-"`
	Timezone   string        `json:"timezone"`
	Budget     budget.Budget `json:"-"`
	Replaced   string        `json:"replaced"`
}

// Join makes this machine join a fleet, and returns what it took from the database.
func Join(s *sentinel.Sentinel, url, name string) (Membership, error) {
	joined, err := s.Fleet.Join(url, name)
	if err != nil {
		return Membership{}, err
	}
	zone, err := ReadZone(s)
	return Membership{
		Joined: true, Machine: s.Fleet.State().Machine, Database: s.Fleet.State().Database,
		TookBudget: joined.TookBudget, TookZone: joined.TookZone, Timezone: zone.Name,
		Budget: joined.Budget, Replaced: message.Replaced(joined.Before, joined.Budget),
	}, err
}

// Departure is the answer of `fleet leave`.
type Departure struct {
	Joined bool        `json:"joined"`
	Left   fleet.State `json:"-"` // Left is the state just before leaving.
}

// Leave makes this machine count by itself again.
func Leave(s *sentinel.Sentinel) (Departure, error) {
	d := Departure{Left: s.Fleet.State()}
	return d, s.Fleet.Leave()
}
