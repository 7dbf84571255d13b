package report

import (
	"cmp"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/ledger"
	"hermes-tools/cost-sentinel/internal/price"
	"hermes-tools/cost-sentinel/internal/sentinel"
)

// dimension is what a breakdown is by.
type dimension struct {
	list, key string // These are the JSON keys of the breakdown, and of the id in each of its lines.
	id        func(*budget.Total) string
}

var dimensions = map[string]dimension{
	"model":    {"by_model", "model", func(t *budget.Total) string { return t.Name }},
	"provider": {"by_provider", "provider", func(t *budget.Total) string { return t.Provider }},
	"job":      {"by_job", "job", func(t *budget.Total) string { return t.Job }},
	"session":  {"by_session", "session_id", func(t *budget.Total) string { return t.Name }},
	"day":      {"days", "day", func(t *budget.Total) string { return t.Day }},
	"profile":  {"by_profile", "profile", func(t *budget.Total) string { return t.Profile }},
	"platform": {"by_platform", "platform", func(t *budget.Total) string { return t.Name }},
	"machine":  {"by_machine", "machine", func(t *budget.Total) string { return t.Machine }},
}

// Dimensions lists what a report can be broken down by.
func Dimensions() []string { return slices.Sorted(maps.Keys(dimensions)) }

// Line is one row of a breakdown.
type Line struct {
	// ID is the day, the model or whatever else the line is of. Key is a JSON object with ID as its only member.
	ID  string         `json:"-"`
	Key jsontext.Value `json:",embed"` //nolint:staticcheck // The linter does not know this option.

	Provider     *string         `json:"provider,omitzero"` // Provider is set in a line by model.
	Name         string          `json:"name,omitzero"`     // Name is a session's title or a job's name.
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
	l.Cost += t.Amount
	l.CaughtUp += t.CaughtUp
	l.Rows += t.Calls
	l.Tokens += t.Tokens.Total()
	l.Input += t.Tokens.Input
	l.Output += t.Tokens.Output
	l.CacheRead += t.Tokens.CacheRead
	l.CacheWrite += t.Tokens.CacheWrite
	switch t.Class {
	case budget.Assumed:
		l.Assumed += t.Amount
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

// By returns the lines of a breakdown, if the report has it.
func (r *Report) By(name string) []*Line { return r.Breakdowns[dimensions[name].list] }

// addBreakdown sums totals into lines. The most expensive comes first, or for days the earliest.
func (r *Report) addBreakdown(by string, totals []budget.Total, saved savings) {
	d, lines, index := dimensions[by], []*Line{}, make(map[string]*Line, len(totals))
	for i := range totals {
		t := &totals[i]
		unique, provider := d.id(t), (*string)(nil)
		if by == "model" {
			unique, provider = unique+"\x00"+t.Provider, &t.Provider
		}
		line := index[unique]
		if line == nil {
			key, _ := jsontext.AppendQuote([]byte(`{"`+d.key+`":`), d.id(t)) // It mends invalid UTF-8.
			line = &Line{ID: d.id(t), Key: append(key, '}'), Provider: provider}
			index[unique], lines = line, append(lines, line)
		}
		line.add(t, saved)
	}
	slices.SortFunc(lines, func(x, y *Line) int {
		switch {
		case x.Cost != y.Cost && by != "day":
			return cmp.Compare(y.Cost, x.Cost)
		case x.ID != y.ID:
			return cmp.Compare(x.ID, y.ID)
		}
		return cmp.Compare(*x.Provider, *y.Provider)
	})
	r.Breakdowns[d.list] = lines
}

// savings estimates how much more a model's cached tokens would have cost as plain input, at its price of today. The
// result is negative where the writes cost more than the reads saved.
type savings func(*budget.Total) budget.NanoUSD

func newSavings(tx *ledger.Tx) savings {
	known := map[[2]string]price.Rates{}
	return func(t *budget.Total) budget.NanoUSD {
		cached := budget.Tokens{CacheRead: t.Tokens.CacheRead, CacheWrite: t.Tokens.CacheWrite}
		if t.Amount == 0 || cached.Total() == 0 {
			return 0
		}
		model := [2]string{t.Name, t.Provider}
		if _, found := known[model]; !found {
			known[model] = sentinel.QuoteOf(tx, t.Name, t.Provider).Price.Rates
		}
		return known[model].Cost(budget.Tokens{Input: cached.Total()}) - known[model].Cost(cached)
	}
}
