package report

import (
	"time"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/ledger"
)

// CurrentSpend is the spend of today and of this month, whatever period the report is for.
type CurrentSpend struct {
	// These fields are in the current scope, as the limits count it.
	Spend          budget.NanoUSD `json:"spend_usd"`
	Assumed        budget.NanoUSD `json:"assumed_usd"`
	Calls          int64          `json:"rows"`
	MonthSpend     budget.NanoUSD `json:"month_spend_usd"`
	ProjectedDay   budget.NanoUSD `json:"projected_day_usd"`
	ProjectedMonth budget.NanoUSD `json:"projected_month_usd"`

	// These fields have today's spend of this profile and of all profiles, in either scope.
	ProfileSpend budget.NanoUSD `json:"-"`
	AllSpend     budget.NanoUSD `json:"-"`

	// These are the same in the Python plugin's terms, which leave out of the spend any call without a known price.
	ProfileKnownSpend   budget.NanoUSD `json:"today_spend_usd"`
	ProfileKnownCalls   int64          `json:"today_known_rows"`
	ProfileUnknownCalls int64          `json:"today_unknown_rows"`
	AllKnownSpend       budget.NanoUSD `json:"fleet_today_spend_usd"`
	AllKnownCalls       int64          `json:"fleet_today_rows"`
	AllUnknownCalls     int64          `json:"fleet_today_unknown_rows"`
}

// minProjectionTime is how long calls have to have been watched before their pace means anything.
const minProjectionTime = 3 * time.Hour

// addCurrentSpend sums up today and this month for the profile that is in scope, or with "" for all.
func (r *Report) addCurrentSpend(tx *ledger.Tx, profile string) {
	var ownToday, allToday Line
	var ranBefore bool
	monthStart, firstDayOfUse := budget.FirstOfMonth(r.Now), r.Today
	// Early in a month, the last week tells whether today is the first day of use.
	for _, t := range tx.Totals(budget.ByPlatform, "", min(monthStart, budget.DaysBefore(r.Now, 6)), r.Today) {
		own := t.Machine == "" && t.Profile == r.Profile
		if t.Day == r.Today {
			allToday.add(&t, nil)
			if own {
				ownToday.add(&t, nil)
			}
		}
		if !own && profile != "" {
			continue
		}
		ranBefore = ranBefore || t.Day < r.Today
		if t.Day >= monthStart {
			r.MonthSpend += t.Amount
			firstDayOfUse = min(firstDayOfUse, t.Day)
		}
	}
	today := allToday
	if profile != "" {
		today = ownToday
	}
	r.Spend, r.Assumed, r.Calls = today.Cost, today.Assumed, today.Calls
	r.ProfileSpend, r.AllSpend = ownToday.Cost, allToday.Cost
	r.ProfileKnownSpend, r.ProfileKnownCalls, r.ProfileUnknownCalls = ownToday.splitByKnownPrice()
	r.AllKnownSpend, r.AllKnownCalls, r.AllUnknownCalls = allToday.splitByKnownPrice()
	r.addProjections(ranBefore, firstDayOfUse)
}

// splitByKnownPrice returns the cost and number of the calls whose price is known, and the number of the others.
func (l *Line) splitByKnownPrice() (cost budget.NanoUSD, known, unknown int64) {
	unknown = l.AssumedCalls + l.UnpricedCalls
	return l.Cost - l.Assumed, l.Calls - unknown, unknown
}

// addProjections projects the day from its start if there were calls before it, and the month from its first day with
// a call. With too little to go on, a projection is just the spend so far.
func (r *Report) addProjections(ranBefore bool, firstDayOfUse string) {
	zone := r.Now.Location()
	project := func(spent budget.NanoUSD, firstDay, lastDay string) budget.NanoUSD {
		return budget.Project(spent, budget.StartOfDay(firstDay, zone), r.Now, budget.EndOfDay(lastDay, zone))
	}
	r.ProjectedDay, r.ProjectedMonth = r.Spend, r.MonthSpend
	if ranBefore && r.Now.Sub(budget.StartOfDay(r.Today, zone)) >= minProjectionTime {
		r.ProjectedDay = project(r.Spend, r.Today, r.Today)
	}
	// The totals do not say when in its day the first call came, so only the time after that day counts as watched.
	if r.Now.Sub(budget.EndOfDay(firstDayOfUse, zone)) >= minProjectionTime {
		atMonthsPace := project(r.MonthSpend, firstDayOfUse, lastOfMonth(budget.FirstOfMonth(r.Now)))
		r.ProjectedMonth = max(atMonthsPace, r.MonthSpend-r.Spend+r.ProjectedDay)
	}
}
