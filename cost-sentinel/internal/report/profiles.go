package report

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"hermes-tools/cost-sentinel/internal/ledger"
	"hermes-tools/cost-sentinel/internal/message"
	"hermes-tools/cost-sentinel/internal/sentinel"
	"hermes-tools/shared/hermes"
)

// Profile says whether a profile's requests pass through the gate, and whether all its events are in the ledger.
type Profile struct {
	Name      string         `json:"profile"`
	Gated     bool           `json:"covered"` // Gated is set if the plugin is both installed and enabled.
	Installed bool           `json:"installed"`
	Enabled   bool           `json:"enabled"`
	Original  bool           `json:"original"` // Original is set if the Python plugin is installed instead.
	LastEvent *float64       `json:"last_event_at"`
	Pending   hermes.Backlog `json:"pending"`
}

// profiles returns every profile of an install. One whose config cannot be read is among them, as not gated.
func profiles(home hermes.Home) (all []Profile, err error) {
	homes, err := home.Profiles()
	if !slices.Contains(homes, home) {
		homes = append(homes, home)
	}
	for _, h := range homes {
		state, stateErr := h.PluginState(sentinel.Name)
		err = errors.Join(err, stateErr)
		all = append(all, Profile{
			Name: h.Profile, Gated: state.Installed && state.Enabled, Installed: state.Installed,
			Enabled: state.Enabled, Original: state.Foreign, Pending: hermes.ReadBacklog(h.PendingDir(sentinel.Name)),
		})
	}
	return all, err
}

func (r *Report) addLastEvents(tx *ledger.Tx) {
	lastEvents := tx.LastEvents()
	for i, p := range r.Profiles {
		if seconds, found := lastEvents[p.Name]; found {
			r.Profiles[i].LastEvent = &seconds
		}
	}
}

// bypassesGate reports whether a profile has neither the plugin nor, to judge by today's events, a shell hook.
func (r *Report) bypassesGate(tx *ledger.Tx, profile string) bool {
	return slices.ContainsFunc(r.Profiles, func(p Profile) bool {
		return p.Name == profile && !p.Gated && (p.LastEvent == nil || tx.DayOf(*p.LastEvent) != tx.Today())
	})
}

// checkLimitedProfiles names the limits whose profile was renamed or deleted. In a fleet, it may be another machine's.
func (r *Report) checkLimitedProfiles() (err error) {
	for _, l := range r.Rules.Limits {
		exists := slices.ContainsFunc(r.Profiles, func(p Profile) bool { return p.Name == l.Profile })
		if l.Profile != "" && !exists && r.Fleet == nil {
			remove := message.Shell.Command("set 0 --per", string(l.Period), "--for", l.Profile)
			err = errors.Join(err, fmt.Errorf("profile %s has a limit but no longer exists; %s removes the limit",
				l.Profile, remove))
		}
	}
	return err
}

// Advice says how to put a profile that is not gated behind the gate.
func (p Profile) Advice() string {
	var steps []string
	if !p.Installed {
		steps = append(steps, message.Shell.Command("-p", p.Name, "install"))
	}
	if !p.Enabled {
		steps = append(steps, "`hermes -p "+p.Name+" plugins enable "+sentinel.Name+"`")
	}
	text := "Profile " + p.Name + " is counted but not gated"
	switch {
	case p.Original:
		text += ", since it still has the Python plugin"
	case p.Installed:
		text += ": only enabling is left"
	}
	return text + ". In a shell, run " + strings.Join(steps, " and ") + "."
}
