package report

import (
	"errors"
	"slices"
	"strings"

	"hermes-tools/cost-sentinel/internal/message"
	"hermes-tools/cost-sentinel/internal/sentinel"
	"hermes-tools/shared/hermes"
)

// Coverage says whether a profile's requests pass the gate, and whether all its events are in the ledger.
type Coverage struct {
	Profile   string         `json:"profile"`
	Covered   bool           `json:"covered"` // Covered means installed and enabled.
	Installed bool           `json:"installed"`
	Enabled   bool           `json:"enabled"`
	Original  bool           `json:"original"` // Original is set if the Python plugin is there instead.
	LastEvent *float64       `json:"last_event_at"`
	Pending   hermes.Backlog `json:"pending"`
}

func coverage(home hermes.Home) (profiles []Coverage, err error) {
	homes, err := home.Profiles()
	if !slices.Contains(homes, home) {
		homes = append(homes, home)
	}
	for _, h := range homes {
		state, problem := h.PluginState(sentinel.Name)
		err = errors.Join(err, problem)
		profiles = append(profiles, Coverage{
			Profile: h.Profile, Covered: state.Installed && state.Enabled, Installed: state.Installed,
			Enabled: state.Enabled, Original: state.Foreign, Pending: hermes.ReadBacklog(h.PendingDir(sentinel.Name)),
		})
	}
	return profiles, err
}

func (r *Report) addCoverage(s *sentinel.Sentinel, lastEvents map[string]float64) {
	var err error
	r.Profiles, err = coverage(s.Home)
	for i, c := range r.Profiles {
		if seconds, heard := lastEvents[c.Profile]; heard {
			r.Profiles[i].LastEvent = &seconds
		}
	}
	if problems := errors.Join(r.gateErr, s.Problems, err); problems != nil {
		r.Problems = slices.Compact(strings.Split(problems.Error(), "\n"))
	}
}

// Advice says what a profile that is not gated lacks.
func (c Coverage) Advice() string {
	var steps []string
	if !c.Installed {
		steps = append(steps, message.Shell.Command("-p", c.Profile, "install"))
	}
	if !c.Enabled {
		steps = append(steps, "`hermes -p "+c.Profile+" plugins enable "+sentinel.Name+"`")
	}
	text := "Profile " + c.Profile + " is counted but not gated"
	switch {
	case c.Original:
		text += ", since it still has the Python plugin"
	case c.Installed:
		text += ": only enabling is left"
	}
	return text + ". In a shell, run " + strings.Join(steps, " and ") + "."
}
