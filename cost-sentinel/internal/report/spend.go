package report

import (
	"cmp"
	"slices"
	"time"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/ledger"
	"hermes-tools/cost-sentinel/internal/price"
	"hermes-tools/cost-sentinel/internal/sentinel"
)

// addSpend adds today, this month, and the period's breakdowns except the one by session.
func (r *Report) addSpend(s *sentinel.Sentinel, tx *ledger.Tx, profile, by string) {
	// The present needs this month, and a week to tell whether there is enough to project from.
	present := tx.Totals(budget.ByModel, "", min(budget.FirstOfMonth(tx.Now), budget.DaysBefore(tx.Now, 6)), r.Today)
	r.addToday(present)
	r.addProjections(inScope(present, profile), tx.Now)

	totals := tx.Totals(budget.ByModel, profile, r.Since, r.Until)
	if r.Since == "" {
		r.Since = r.Until
	}
	machine := cmp.Or(s.Fleet.State().Machine, Hostname())
	for i := range totals {
		r.Since, totals[i].Machine = min(r.Since, totals[i].Day), cmp.Or(totals[i].Machine, machine)
	}
	r.WindowDays = daysFrom(r.Since, r.Until)

	saved := newSavings(tx)
	r.Total = &Line{CacheSaved: new(budget.NanoUSD), Pricing: budget.Priced}
	for i := range totals {
		r.Total.add(&totals[i], saved)
	}
	for name, wanted := range map[string]bool{
		"day": true, "model": true, "profile": true, "provider": false, "machine": s.Fleet.State().Machine != "",
		"job": slices.ContainsFunc(totals, func(t budget.Total) bool { return t.Job != "" }),
	} {
		if wanted || name == by {
			r.addBreakdown(name, totals, saved)
		}
	}
	if by == "platform" {
		r.addBreakdown(by, tx.Totals(budget.ByPlatform, profile, r.Since, r.Until), nil)
	}
	r.AssumedRate = sentinel.QuoteOf(tx, price.AnyModel, "").Price.Rates.Filled()
	r.UnknownModels = sentinel.UnknownModels(tx, profile, r.Since, r.Until)
}

// inScope returns the totals of a profile of this machine, or with "" all of them. It reuses the slice.
func inScope(totals []budget.Total, profile string) []budget.Total {
	return slices.DeleteFunc(totals, func(t budget.Total) bool {
		return profile != "" && (t.Machine != "" || t.Profile != profile)
	})
}

func (r *Report) addToday(totals []budget.Total) {
	var own, all Line
	for _, t := range totals {
		if t.Day == r.Today {
			all.add(&t, nil)
			if t.Machine == "" && t.Profile == r.Profile {
				own.add(&t, nil)
			}
		}
	}
	r.ProfileSpend, r.ProfileKnownRows, r.ProfileUnknownRows = own.priced()
	r.AllSpend, r.AllKnownRows, r.AllUnknownRows = all.priced()
	if r.Scope == budget.EachProfile {
		all = own
	}
	r.Spend, r.Assumed, r.Rows = all.Cost, all.Assumed, all.Rows
}

// leastToProject is how long calls have to have been watched before their pace means anything.
const leastToProject = 3 * time.Hour

// addProjections projects the day from its start, and the month from its first day with a call. With too little to
// go on, a projection is just the spend so far.
func (r *Report) addProjections(totals []budget.Total, now time.Time) {
	firstDay, firstOfMonth := r.Today, r.Today
	for _, t := range totals {
		firstDay = min(firstDay, t.Day)
		if t.Day >= budget.FirstOfMonth(now) {
			r.MonthSpend, firstOfMonth = r.MonthSpend+t.Amount, min(firstOfMonth, t.Day)
		}
	}
	start := func(day string) time.Time { return budget.StartOfDay(day, now.Location()) }

	r.ProjectedDay, r.ProjectedMonth = r.Spend, r.MonthSpend
	if firstDay < r.Today && now.Sub(start(r.Today)) >= leastToProject {
		r.ProjectedDay = budget.Project(r.Spend, start(r.Today), now, budget.EndOfDay(r.Today, now.Location()))
	}
	// The totals do not say when in its day the first call came, so only the time after that day is sure.
	if now.Sub(budget.EndOfDay(firstOfMonth, now.Location())) >= leastToProject {
		nextMonth := start(budget.DayOf(date(budget.FirstOfMonth(now)).AddDate(0, 1, 0)))
		atPace := budget.Project(r.MonthSpend, start(firstOfMonth), now, nextMonth)
		r.ProjectedMonth = max(atPace, r.MonthSpend-r.Spend+r.ProjectedDay)
	}
}
