package report

import (
	"cmp"
	"slices"

	"hermes-tools/cost-sentinel/internal/budget"
)

// Key says what a Line covers. Only the fields of its breakdown are set, and those may be empty.
type Key struct {
	Day      *string `json:"day,omitzero"`
	Model    *string `json:"model,omitzero"`
	Provider *string `json:"provider,omitzero"`
	Profile  *string `json:"profile,omitzero"`
	Machine  *string `json:"machine,omitzero"`
	Platform *string `json:"platform,omitzero"`
	Session  *string `json:"session_id,omitzero"`
}

// Line is one row of a breakdown.
type Line struct {
	Key
	Name         string         `json:"-"` // the day, model, profile, machine, platform or session
	Via          string         `json:"-"` // a model's provider
	Cost         budget.NanoUSD `json:"cost_usd"`
	Assumed      budget.NanoUSD `json:"assumed_usd"` // a part of Cost
	Rows         int64          `json:"rows"`
	AssumedRows  int64          `json:"assumed_rows"`
	LocalRows    int64          `json:"local_rows"`
	UnpricedRows int64          `json:"unpriced_rows"`
	Tokens       int64          `json:"total_tokens"`
	Pricing      budget.Class   `json:"pricing"` // the least sure class among its calls
}

func (l *Line) add(t budget.Total) {
	l.Cost += t.Cost
	l.Rows += t.Calls
	l.Tokens += t.Tokens
	switch t.Class {
	case budget.Assumed:
		l.Assumed += t.Cost
		l.AssumedRows += t.Calls
	case budget.Local:
		l.LocalRows += t.Calls
	case budget.Unpriced:
		l.UnpricedRows += t.Calls
	}
	switch {
	case l.AssumedRows > 0:
		l.Pricing = budget.Assumed
	case l.UnpricedRows > 0:
		l.Pricing = budget.Unpriced
	case l.LocalRows > 0:
		l.Pricing = budget.Local
	default:
		l.Pricing = budget.Priced
	}
}

// priced returns the cost and number of the calls whose price is known, and the number of the others.
func (l *Line) priced() (cost budget.NanoUSD, known, unknown int64) {
	unknown = l.AssumedRows + l.UnpricedRows
	return l.Cost - l.Assumed, l.Rows - unknown, unknown
}

// grouping is one way to break totals down.
type grouping struct {
	name func(*budget.Total) (name, via string)
	key  func(*Line) Key
}

func totalName(t *budget.Total) (string, string) { return t.Name, t.Provider }

var (
	byModel    = grouping{totalName, func(l *Line) Key { return Key{Model: &l.Name, Provider: &l.Via} }}
	byPlatform = grouping{totalName, func(l *Line) Key { return Key{Platform: &l.Name} }}
	bySession  = grouping{totalName, func(l *Line) Key { return Key{Session: &l.Name} }}
	byDay      = grouping{func(t *budget.Total) (string, string) { return t.Day, "" }, func(l *Line) Key { return Key{Day: &l.Name} }}
	byProfile  = grouping{func(t *budget.Total) (string, string) { return t.Profile, "" }, func(l *Line) Key { return Key{Profile: &l.Name} }}
)

func byMachine(own string) grouping {
	return grouping{func(t *budget.Total) (string, string) { return cmp.Or(t.Machine, own), "" }, func(l *Line) Key { return Key{Machine: &l.Name} }}
}

func (r *Report) addBreakdowns(totals []budget.Total) {
	r.ByModel, r.ByProfile, r.Days = breakDown(totals, byModel), breakDown(totals, byProfile), breakDown(totals, byDay)
	slices.SortFunc(r.Days, func(a, b Line) int { return cmp.Compare(a.Name, b.Name) })
}

// breakDown returns a line for each name, dearest first.
func breakDown(totals []budget.Total, by grouping) []Line {
	places := map[[2]string]*Line{}
	var order []*Line
	for i := range totals {
		name, via := by.name(&totals[i])
		line := places[[2]string{name, via}]
		if line == nil {
			line = &Line{Name: name, Via: via}
			line.Key = by.key(line)
			places[[2]string{name, via}], order = line, append(order, line)
		}
		line.add(totals[i])
	}
	slices.SortFunc(order, func(a, b *Line) int {
		if a.Cost != b.Cost {
			return cmp.Compare(b.Cost, a.Cost)
		}
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Via, b.Via))
	})
	lines := make([]Line, len(order))
	for i, line := range order {
		lines[i] = *line
	}
	return lines
}

// Breakdowns lists what Report.By takes.
var Breakdowns = []string{"model", "day", "profile", "session", "platform", "machine"}

// By returns the breakdown that Options.By asked for.
func (r *Report) By(name string) []Line {
	return map[string][]Line{
		"model": r.ByModel, "day": r.Days, "profile": r.ByProfile, "session": r.BySession, "platform": r.ByPlatform, "machine": r.ByMachine,
	}[name]
}
