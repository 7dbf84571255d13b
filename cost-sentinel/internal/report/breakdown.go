package report

import (
	"cmp"
	"slices"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/ledger"
	"hermes-tools/cost-sentinel/internal/price"
	"hermes-tools/cost-sentinel/internal/sentinel"
)

// Dimensions lists what a report can be broken down by.
var Dimensions = []string{"day", "job", "machine", "model", "platform", "profile", "provider", "session"}

// Breakdowns has a period's spend by each of the Dimensions. A breakdown that was not made is nil.
type Breakdowns struct {
	ByDay      []*Line `json:"days"`
	ByJob      []*Line `json:"by_job,omitzero"`
	ByMachine  []*Line `json:"by_machine,omitzero"`
	ByModel    []*Line `json:"by_model"`
	ByPlatform []*Line `json:"by_platform,omitzero"`
	ByProfile  []*Line `json:"by_profile"`
	ByProvider []*Line `json:"by_provider,omitzero"`
	BySession  []*Line `json:"by_session,omitzero"`
}

// By returns the breakdown by one of the Dimensions.
func (b *Breakdowns) By(dimension string) []*Line { return *b.field(dimension) }

func (b *Breakdowns) field(dimension string) *[]*Line {
	return map[string]*[]*Line{
		"day": &b.ByDay, "job": &b.ByJob, "machine": &b.ByMachine, "model": &b.ByModel,
		"platform": &b.ByPlatform, "profile": &b.ByProfile, "provider": &b.ByProvider, "session": &b.BySession,
	}[dimension]
}

// Subject says whose spend a line sums up. JSON gives the ID under a key that depends on the dimension, even when it is
// empty, so one of the pointers repeats it. A line by model has Provider as well.
type Subject struct {
	ID       string  `json:"-"`
	Day      *string `json:"day,omitzero"`
	Job      *string `json:"job,omitzero"`
	Machine  *string `json:"machine,omitzero"`
	Model    *string `json:"model,omitzero"`
	Platform *string `json:"platform,omitzero"`
	Profile  *string `json:"profile,omitzero"`
	Provider *string `json:"provider,omitzero"`
	Session  *string `json:"session_id,omitzero"`
}

func subjectOf(dimension string, t *budget.Total) Subject {
	switch dimension {
	case "day":
		return Subject{ID: t.Day, Day: &t.Day}
	case "job":
		return Subject{ID: t.Job, Job: &t.Job}
	case "machine":
		return Subject{ID: t.Machine, Machine: &t.Machine}
	case "model":
		return Subject{ID: t.Name, Model: &t.Name, Provider: &t.Provider}
	case "platform":
		return Subject{ID: t.Name, Platform: &t.Name}
	case "profile":
		return Subject{ID: t.Profile, Profile: &t.Profile}
	case "provider":
		return Subject{ID: t.Provider, Provider: &t.Provider}
	}
	return Subject{ID: t.Name, Session: &t.Name}
}

// key tells the lines of a breakdown apart, and orders those that cost the same.
func (s *Subject) key() string {
	if s.Model != nil {
		return s.ID + "\x00" + *s.Provider
	}
	return s.ID
}

// Line is one row of a breakdown.
type Line struct {
	Subject
	Name          string          `json:"name,omitzero"` // Name is a session's title or a job's name.
	Cost          budget.NanoUSD  `json:"cost_usd"`
	Assumed       budget.NanoUSD  `json:"assumed_usd"`   // Assumed is a part of Cost.
	CaughtUp      budget.NanoUSD  `json:"caught_up_usd"` // CaughtUp is the part of Cost found in Hermes's history.
	Calls         int64           `json:"rows"`
	AssumedCalls  int64           `json:"assumed_rows"`
	LocalCalls    int64           `json:"local_rows"`
	UnpricedCalls int64           `json:"unpriced_rows"`
	Tokens        int64           `json:"total_tokens"`
	Input         int64           `json:"input_tokens"`
	Output        int64           `json:"output_tokens"`
	CacheRead     int64           `json:"cache_read_tokens"`
	CacheWrite    int64           `json:"cache_write_tokens"`
	CacheSaved    *budget.NanoUSD `json:"cache_saved_usd,omitzero"` // CacheSaved is nil by session and platform.
	Pricing       budget.Class    `json:"pricing"`                  // Pricing is its calls' least certain class.
}

// certainty lists the classes from the least certain to the most.
var certainty = []budget.Class{budget.Assumed, budget.Unpriced, budget.Local, budget.Priced, ""}

// add counts a total in the line. Only a total by model tells what caching saved, so saved is nil for the others.
func (l *Line) add(t *budget.Total, saved cacheSavings) {
	l.Cost += t.Amount
	l.CaughtUp += t.CaughtUp
	l.Calls += t.Calls
	l.Tokens += t.Tokens.Total()
	l.Input += t.Tokens.Input
	l.Output += t.Tokens.Output
	l.CacheRead += t.Tokens.CacheRead
	l.CacheWrite += t.Tokens.CacheWrite
	switch t.Class {
	case budget.Assumed:
		l.Assumed += t.Amount
		l.AssumedCalls += t.Calls
	case budget.Local:
		l.LocalCalls += t.Calls
	case budget.Unpriced:
		l.UnpricedCalls += t.Calls
	}
	if slices.Index(certainty, t.Class) < slices.Index(certainty, l.Pricing) {
		l.Pricing = t.Class
	}
	if saved != nil {
		l.CacheSaved = cmp.Or(l.CacheSaved, new(budget.NanoUSD))
		*l.CacheSaved += saved(t)
	}
}

// addBreakdowns adds the period's total, the breakdowns that every report has, and the one that was asked for unless
// it is by session. The machine is this one's name in the fleet, or empty if it has joined none.
func (r *Report) addBreakdowns(tx *ledger.Tx, profile, machine, asked string) {
	totals, saved := tx.Totals(budget.ByModel, profile, r.Since, r.Until), newCacheSavings(tx)
	thisMachine := cmp.Or(machine, Hostname())
	r.Total = &Line{CacheSaved: new(budget.NanoUSD), Pricing: budget.Priced}
	r.Since = cmp.Or(r.Since, r.Until) // A period without a first day begins with the first call.
	for i, t := range totals {
		totals[i].Machine = cmp.Or(t.Machine, thisMachine)
		r.Since = min(r.Since, t.Day)
		r.Total.add(&t, saved)
	}
	r.WindowDays = daysFrom(r.Since, r.Until)

	r.ByDay = breakDown("day", totals, saved)
	r.ByModel = breakDown("model", totals, saved)
	r.ByProfile = breakDown("profile", totals, saved)
	if asked == "job" || slices.ContainsFunc(totals, func(t budget.Total) bool { return t.Job != "" }) {
		r.ByJob = breakDown("job", totals, saved)
	}
	if asked == "machine" || machine != "" {
		r.ByMachine = breakDown("machine", totals, saved)
	}
	switch asked {
	case "provider":
		r.ByProvider = breakDown("provider", totals, saved)
	case "platform":
		r.ByPlatform = breakDown("platform", tx.Totals(budget.ByPlatform, profile, r.Since, r.Until), nil)
	}
}

// breakDown sums totals into lines. The most expensive line comes first, or of days the earliest.
func breakDown(dimension string, totals []budget.Total, saved cacheSavings) []*Line {
	lines, byKey := []*Line{}, make(map[string]*Line, len(totals))
	for i := range totals {
		subject := subjectOf(dimension, &totals[i])
		line := byKey[subject.key()]
		if line == nil {
			line = &Line{Subject: subject}
			byKey[subject.key()] = line
			lines = append(lines, line)
		}
		line.add(&totals[i], saved)
	}
	slices.SortFunc(lines, func(x, y *Line) int {
		if x.Cost != y.Cost && dimension != "day" {
			return cmp.Compare(y.Cost, x.Cost)
		}
		return cmp.Compare(x.key(), y.key())
	})
	return lines
}

// cacheSavings estimates how much more a model's cached tokens would have cost as plain input, at today's price. The
// result is negative where the writes cost more than the reads saved.
type cacheSavings func(*budget.Total) budget.NanoUSD

func newCacheSavings(tx *ledger.Tx) cacheSavings {
	known := map[[2]string]price.Rates{}
	return func(t *budget.Total) budget.NanoUSD {
		cached := budget.Tokens{CacheRead: t.Tokens.CacheRead, CacheWrite: t.Tokens.CacheWrite}
		if t.Amount == 0 || cached.Total() == 0 {
			return 0
		}
		model := [2]string{t.Name, t.Provider}
		rates, found := known[model]
		if !found {
			rates = sentinel.QuoteOf(tx, t.Name, t.Provider).Price.Rates
			known[model] = rates
		}
		return rates.Cost(budget.Tokens{Input: cached.Total()}) - rates.Cost(cached)
	}
}
