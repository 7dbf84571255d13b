package report

import (
	"cmp"
	"slices"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/price"
)

// Breakdowns lists what a report can be broken down by.
var Breakdowns = []string{"model", "provider", "job", "session", "day", "profile", "platform", "machine"}

// Key says what a Line covers. Only the fields of its breakdown are set, and those may be empty.
type Key struct {
	Day      *string `json:"day,omitzero"`
	Model    *string `json:"model,omitzero"`
	Provider *string `json:"provider,omitzero"`
	Job      *string `json:"job,omitzero"`
	Profile  *string `json:"profile,omitzero"`
	Machine  *string `json:"machine,omitzero"`
	Platform *string `json:"platform,omitzero"`
	Session  *string `json:"session_id,omitzero"`
}

// Line is one row of a breakdown.
type Line struct {
	Key
	ID           string          `json:"-"`             // ID is the day, the model or whatever else the line is of.
	Name         string          `json:"name,omitzero"` // Name is a session's title or a job's name.
	Cost         budget.NanoUSD  `json:"cost_usd"`
	Assumed      budget.NanoUSD  `json:"assumed_usd"`   // Assumed is a part of Cost.
	CaughtUp     budget.NanoUSD  `json:"caught_up_usd"` // CaughtUp is a part of Cost.
	Rows         int64           `json:"rows"`
	AssumedRows  int64           `json:"assumed_rows"`
	LocalRows    int64           `json:"local_rows"`
	UnpricedRows int64           `json:"unpriced_rows"`
	Tokens       int64           `json:"total_tokens"`
	Input        int64           `json:"input_tokens"`
	Output       int64           `json:"output_tokens"`
	CacheRead    int64           `json:"cache_read_tokens"`
	CacheWrite   int64           `json:"cache_write_tokens"`
	CacheSaved   *budget.NanoUSD `json:"cache_saved_usd,omitzero"` // CacheSaved is nil where the models are not known.
	Pricing      budget.Class    `json:"pricing"`                  // Pricing is the least sure class among the calls.
}

func (l *Line) add(t *budget.Total) {
	l.Cost += t.Cost
	l.CaughtUp += t.CaughtUp
	l.Rows += t.Calls
	l.Tokens += t.Tokens
	l.Input += t.Usage.Input
	l.Output += t.Usage.Output
	l.CacheRead += t.Usage.CacheRead
	l.CacheWrite += t.Usage.CacheWrite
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

// breakdown sums totals into a line for each model, each day or whatever else it is by.
type breakdown struct {
	by    string
	lines []*Line
	byID  map[string]*Line
}

func newBreakdown(by string) *breakdown { return &breakdown{by: by, byID: map[string]*Line{}} }

// add counts a total in its line, and returns that line.
func (b *breakdown) add(t *budget.Total) *Line {
	var key Key
	id, field := b.place(t, &key)
	unique := id
	if b.by == "model" {
		unique += "\x00" + t.Provider
		key.Provider = new(t.Provider)
	}
	line := b.byID[unique]
	if line == nil {
		line = &Line{ID: id}
		*field = &line.ID
		line.Key = key
		b.byID[unique], b.lines = line, append(b.lines, line)
	}
	line.add(t)
	return line
}

// place returns the id of a total's line, and the field of a key that is to hold it.
func (b *breakdown) place(t *budget.Total, key *Key) (id string, field **string) {
	switch b.by {
	case "model":
		return t.Name, &key.Model
	case "provider":
		return t.Provider, &key.Provider
	case "job":
		return t.Job, &key.Job
	case "session":
		return t.Name, &key.Session
	case "day":
		return t.Day, &key.Day
	case "profile":
		return t.Profile, &key.Profile
	case "platform":
		return t.Name, &key.Platform
	case "machine":
		return t.Machine, &key.Machine
	}
	return "", new(*string) // The line for the total has no key.
}

// sorted returns the lines with the dearest first, or for days the earliest.
func (b *breakdown) sorted() []*Line {
	slices.SortFunc(b.lines, func(x, y *Line) int {
		switch {
		case x.Cost != y.Cost && b.by != "day":
			return cmp.Compare(y.Cost, x.Cost)
		case x.ID != y.ID:
			return cmp.Compare(x.ID, y.ID)
		}
		return cmp.Compare(*x.Provider, *y.Provider)
	})
	return b.lines
}

// breakDown returns the sorted lines of some totals. For totals by model, saved has what caching saved in each.
func breakDown(by string, totals []budget.Total, saved []budget.NanoUSD) []*Line {
	b := newBreakdown(by)
	for i := range totals {
		if line := b.add(&totals[i]); saved != nil {
			if line.CacheSaved == nil {
				line.CacheSaved = new(budget.NanoUSD)
			}
			*line.CacheSaved += saved[i]
		}
	}
	return b.sorted()
}

// cacheSavings estimates for each total by model what its cached tokens would have cost more as plain input, at the
// model's price of today. It is negative where the writes cost more than the reads saved.
func cacheSavings(totals []budget.Total, ratesOf func(model, provider string) price.Rates) []budget.NanoUSD {
	saved := make([]budget.NanoUSD, len(totals))
	known := map[[2]string]price.Rates{}
	for i, t := range totals {
		if t.Cost == 0 || t.Usage.CacheRead+t.Usage.CacheWrite == 0 {
			continue
		}
		rates, found := known[[2]string{t.Name, t.Provider}]
		if !found {
			rates = ratesOf(t.Name, t.Provider)
			known[[2]string{t.Name, t.Provider}] = rates
		}
		plain := rates.Cost(budget.Tokens{Input: t.Usage.CacheRead + t.Usage.CacheWrite})
		cached := rates.Cost(budget.Tokens{CacheRead: t.Usage.CacheRead, CacheWrite: t.Usage.CacheWrite})
		saved[i] = budget.NanoUSD(plain - cached)
	}
	return saved
}
