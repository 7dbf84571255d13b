package report

import (
	"cmp"
	"slices"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/ledger"
	"hermes-tools/cost-sentinel/internal/price"
	"hermes-tools/cost-sentinel/internal/sentinel"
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

// newKey returns the key of a total's line. It points into the total.
func newKey(by string, t *budget.Total) Key {
	switch by {
	case "model":
		return Key{Model: &t.Name, Provider: &t.Provider}
	case "provider":
		return Key{Provider: &t.Provider}
	case "job":
		return Key{Job: &t.Job}
	case "session":
		return Key{Session: &t.Name}
	case "day":
		return Key{Day: &t.Day}
	case "profile":
		return Key{Profile: &t.Profile}
	case "platform":
		return Key{Platform: &t.Name}
	}
	return Key{Machine: &t.Machine}
}

// ID returns the day, the model or whatever else the key names.
func (k *Key) ID() string {
	return *cmp.Or(k.Session, k.Day, k.Model, k.Provider, k.Job, k.Profile, k.Machine, k.Platform)
}

// Line is one row of a breakdown.
type Line struct {
	Key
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

// add counts a total in the line. Only a total by model tells what caching saved, so saved is nil for the others.
func (l *Line) add(t *budget.Total, saved savings) {
	if saved != nil {
		l.CacheSaved = cmp.Or(l.CacheSaved, new(budget.NanoUSD))
		*l.CacheSaved += saved(t)
	}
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

// breakDown sums totals into lines. The most expensive comes first, or for days the earliest.
func breakDown(by string, totals []budget.Total, saved savings) []*Line {
	lines, index := []*Line{}, make(map[string]*Line, len(totals))
	for i := range totals {
		key := newKey(by, &totals[i])
		id := key.ID()
		if by == "model" {
			id += "\x00" + *key.Provider
		}
		line := index[id]
		if line == nil {
			line = &Line{Key: key}
			index[id], lines = line, append(lines, line)
		}
		line.add(&totals[i], saved)
	}
	slices.SortFunc(lines, func(x, y *Line) int {
		if x.Cost != y.Cost && by != "day" {
			return cmp.Compare(y.Cost, x.Cost)
		} else if order := cmp.Compare(x.ID(), y.ID()); order != 0 {
			return order
		}
		return cmp.Compare(*x.Provider, *y.Provider)
	})
	return lines
}

// savings estimates how much more a model's cached tokens would have cost as plain input, at its price of today. The
// result is negative where the writes cost more than the reads saved.
type savings func(*budget.Total) budget.NanoUSD

func newSavings(tx *ledger.Tx) savings {
	known := map[[2]string]price.Rates{}
	return func(t *budget.Total) budget.NanoUSD {
		cached := budget.Tokens{CacheRead: t.Usage.CacheRead, CacheWrite: t.Usage.CacheWrite}
		if t.Cost == 0 || cached.Total() == 0 {
			return 0
		}
		model := [2]string{t.Name, t.Provider}
		if _, found := known[model]; !found {
			known[model] = sentinel.QuoteOf(tx, t.Name, t.Provider).Price.Rates
		}
		return budget.NanoUSD(known[model].Cost(budget.Tokens{Input: cached.Total()}) - known[model].Cost(cached))
	}
}
