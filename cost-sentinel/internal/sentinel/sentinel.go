// Package sentinel turns Hermes's events and the user's commands into entries in the ledger, and answers at the gate.
package sentinel

import (
	"errors"
	"slices"
	"time"

	"hermes-tools/cost-sentinel/internal/fleet"
	"hermes-tools/cost-sentinel/internal/ledger"
	"hermes-tools/shared/hermes"
)

// Name is the plugin's name in Hermes.
const Name = "cost-sentinel"

// These say how long to wait for a lock. A hook has two seconds to name the cause of a failure, and its catch-up may
// be waiting for the same lock ahead of it.
const (
	hookBusyTimeout    = 900 * time.Millisecond
	commandBusyTimeout = 3 * time.Second
)

// Sentinel is one profile's view of the install's ledger.
type Sentinel struct {
	Home   hermes.Home
	Ledger *ledger.Ledger
	Fleet  *fleet.Fleet
	// Problems is what is wrong but does not keep a command from working, such as a damaged copy of the ledger.
	Problems error

	now func() time.Time
}

// dataDir returns the folder of the ledger, which all profiles share.
func dataDir(home hermes.Home) string { return home.RootHome().DataDir(Name) }

func copyOf(home hermes.Home) ledger.Copy {
	return ledger.Copy{Profile: home.Profile, Dir: home.DataDir(Name)}
}

// profiles returns the homes that share a ledger, the given one first.
func profiles(home hermes.Home) ([]hermes.Home, error) {
	homes, err := home.Profiles()
	others := slices.DeleteFunc(homes, func(h hermes.Home) bool { return h.Profile == home.Profile })
	return append([]hermes.Home{home}, others...), err
}

// open opens the ledger without bringing it up to date, which is all that it takes to record a call.
func open(home hermes.Home, now func() time.Time, busyTimeout time.Duration) (*Sentinel, error) {
	l, err := ledger.Open(ledger.Config{
		Dir: dataDir(home), Own: copyOf(home), Now: now, BusyTimeout: busyTimeout,
		FirstZone: func() string { return installZone(home, now()) },
		Copies: func() (copies []ledger.Copy, err error) {
			homes, err := profiles(home)
			for _, h := range homes {
				copies = append(copies, copyOf(h))
			}
			return copies, err
		},
	})
	if err != nil {
		return nil, err
	}
	return &Sentinel{Home: home, Ledger: l, Fleet: fleet.New(dataDir(home), l), now: now}, nil
}

// Open opens the ledger for a command, and brings it up to date from every source. progress may be nil.
func Open(home hermes.Home, now func() time.Time, progress Progress) (*Sentinel, error) {
	s, err := open(home, now, commandBusyTimeout)
	if err != nil {
		return nil, err
	}
	syncErr, pendingErr := s.Ledger.Sync(0), s.takeIn()
	backfillErr := errors.New("a change is still being applied to past calls, so these figures may yet change")
	if !s.Ledger.IsBackfilling() {
		_, backfillErr = s.Ledger.FinishBackfills()
	}
	s.Fleet.Sync() // This may bring a reset, which the catch-up has to know of.
	recorded, catchUpErr := s.catchUp(progress)
	if recorded {
		s.Fleet.Sync()
	}
	s.Problems = errors.Join(syncErr, pendingErr, backfillErr, catchUpErr)
	return s, nil
}

// inProfile returns another profile's view of the same open ledger. It must not be closed.
func (s *Sentinel) inProfile(home hermes.Home) *Sentinel {
	return &Sentinel{Home: home, Ledger: s.Ledger, Fleet: s.Fleet, now: s.now}
}

// Close ends this process's holds and closes the ledger.
func (s *Sentinel) Close() {
	s.Fleet.Close()
	s.Ledger.Close()
}
