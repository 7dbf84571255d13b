package report

import (
	"errors"
	"slices"

	"hermes-tools/cost-sentinel/internal/sentinel"
	"hermes-tools/shared/hermes"
)

// Coverage says whether the budget reaches a profile.
type Coverage struct {
	Profile   string   `json:"profile"`
	Covered   bool     `json:"covered"` // installed and enabled
	Installed bool     `json:"installed"`
	Enabled   bool     `json:"enabled"`
	Original  bool     `json:"original"` // the Python plugin is there instead
	LastEvent *float64 `json:"last_event_at"`
}

// Uncovered returns the profiles in which the plugin is not both installed and enabled.
func Uncovered(home hermes.Home) []Coverage {
	profiles, _ := coverage(home, nil) // one whose config cannot be read is listed
	return slices.DeleteFunc(profiles, func(c Coverage) bool { return c.Covered })
}

func coverage(home hermes.Home, lastEvents map[string]float64) (profiles []Coverage, err error) {
	homes, err := home.Profiles()
	if !slices.Contains(homes, home) {
		homes = append(homes, home)
	}
	for _, h := range homes {
		state, problem := h.PluginState(sentinel.Name)
		err = errors.Join(err, problem)
		c := Coverage{Profile: h.Profile, Covered: state.Installed && state.Enabled, Installed: state.Installed, Enabled: state.Enabled, Original: state.Foreign}
		if seconds, heard := lastEvents[h.Profile]; heard {
			c.LastEvent = &seconds
		}
		profiles = append(profiles, c)
	}
	return profiles, err
}
