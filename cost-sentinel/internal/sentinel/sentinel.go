// Package sentinel turns Hermes's events and the user's commands into entries in the ledger and
// answers at the gate.
package sentinel

import (
	"errors"
	"os"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // A container may have no zone files.

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/fleet"
	"hermes-tools/cost-sentinel/internal/ledger"
	"hermes-tools/shared/hermes"
)

// Name is the plugin's name in Hermes.
const Name = "cost-sentinel"

// How long to wait for a lock. A hook has two seconds in all to answer.
const (
	hookBusyTimeout    = time.Second
	commandBusyTimeout = 3 * time.Second
)

// Sentinel is one profile's view of the install's ledger.
type Sentinel struct {
	Home   hermes.Home
	Ledger *ledger.Ledger
	Fleet  *fleet.Fleet
	// Problems is what is wrong but does not keep a command from working, such as a profile's copy of the ledger.
	Problems error

	background background
	now        func() time.Time
}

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

// open does as little as an event needs.
func open(home hermes.Home, now func() time.Time, busyTimeout time.Duration) (*Sentinel, error) {
	l, err := ledger.Open(ledger.Config{
		Dir: dataDir(home), Own: copyOf(home), Now: now, BusyTimeout: busyTimeout,
		FirstZone: func() string { return installZone(home, now()) },
		Copies: func() ([]ledger.Copy, error) {
			homes, err := profiles(home)
			var copies []ledger.Copy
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

// Open opens the ledger for a command, with everything that was waiting taken in.
func Open(home hermes.Home, now func() time.Time, progress Progress) (*Sentinel, error) {
	s, err := open(home, now, commandBusyTimeout)
	if err != nil {
		return nil, err
	}
	s.Problems = errors.Join(s.Ledger.Sync(), s.takeIn())
	_, err = s.Ledger.FinishJobs()
	s.Problems = errors.Join(s.Problems, err)
	s.Fleet.Sync()
	booked, err := s.catchUp(progress) // This follows the exchange, which may have brought a reset.
	if s.Problems = errors.Join(s.Problems, err); booked {
		s.Fleet.Sync()
	}
	return s, nil
}

// Close ends the use of the ledger, for a process that is about to exit.
func (s *Sentinel) Close() {
	s.background.stop()
	s.Fleet.Close()
	s.Ledger.Close()
}

// unnamedZone is the machine's zone where nothing gives its name, as when a container uses the host's file.
const unnamedZone = "Local"

// installZone returns Hermes's zone, else the machine's. Like Hermes, it passes over a bad name.
func installZone(home hermes.Home, now time.Time) string {
	for _, h := range []hermes.Home{home.RootHome(), home} {
		if name, _ := h.Timezone(); checkZone(name) == nil {
			return name
		}
	}
	link, _ := os.Readlink("/etc/localtime")
	debian, _ := os.ReadFile("/etc/timezone")
	for _, name := range []string{os.Getenv("TZ"), link, string(debian), "UTC"} {
		if _, tail, isPath := strings.Cut(name, "zoneinfo/"); isPath {
			name = tail
		}
		name = strings.Trim(name, ": \n")
		zone, _ := time.LoadLocation(name)
		if checkZone(name) == nil && now.In(zone).Format(time.RFC1123Z) == now.Local().Format(time.RFC1123Z) {
			return name
		}
	}
	return unnamedZone
}

func checkZone(name string) error {
	_, err := time.LoadLocation(name)
	if err != nil || name == "" || strings.HasPrefix(strings.ToLower(name), "local") {
		return budget.Invalid("%q is not a time zone; write an IANA name, such as Europe/Berlin or UTC", name)
	}
	return nil
}
