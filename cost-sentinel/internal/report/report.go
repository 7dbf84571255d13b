// Package report works out what `status`, `report` and the Desktop pane show, from the roll-ups alone.
package report

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/fleet"
	"hermes-tools/cost-sentinel/internal/ledger"
	"hermes-tools/cost-sentinel/internal/sentinel"
)

// Budget is the limits and how they are enforced. A limit of 0 is none.
type Budget struct {
	DailyLimit   budget.NanoUSD `json:"daily_limit_usd"`
	MonthlyLimit budget.NanoUSD `json:"monthly_limit_usd"`
	SessionLimit budget.NanoUSD `json:"session_limit_usd"`
	Mode         budget.Mode    `json:"enforce"`
	Scope        budget.Scope   `json:"scope"`
	ResumedToday bool           `json:"resumed_today"`
}

// NewBudget returns b as it is shown.
func NewBudget(b budget.Budget) Budget {
	return Budget{b.Limits[budget.Day], b.Limits[budget.Month], b.Limits[budget.Session], b.Mode, b.Scope, b.Resumed}
}

// State is the budget in a word. A session limit stops only its own session, so it has no say here.
type State string

// The states.
const (
	NoLimit State = "no_limit"
	OK      State = "ok"
	Near    State = "near"    // 80% of a limit is spent
	Over    State = "over"    // a limit is reached, and requests go on
	Blocked State = "blocked" // a limit is reached, and requests are refused
)

// Report is the whole answer. docs/json.md explains each key.
type Report struct {
	Today       string         `json:"today"`
	Timezone    string         `json:"timezone"`
	ZoneNote    string         `json:"tz_note"`
	Zone        *time.Location `json:"-"`
	GeneratedAt float64        `json:"generated_at"`
	Profile     string         `json:"profile"`
	Budget
	State      State           `json:"state"`
	OverBudget bool            `json:"over_budget"`
	Remaining  *budget.NanoUSD `json:"remaining_usd"`
	Limits     []Limit         `json:"limits"`

	// In the current scope, as the limits count it.
	Spend          budget.NanoUSD `json:"spend_usd"`
	Assumed        budget.NanoUSD `json:"assumed_usd"`
	Rows           int64          `json:"rows"`
	MonthSpend     budget.NanoUSD `json:"month_spend_usd"`
	ProjectedDay   budget.NanoUSD `json:"projected_day_usd"`
	ProjectedMonth budget.NanoUSD `json:"projected_month_usd"`

	// Priced calls alone, of this profile and of all.
	ProfileSpend       budget.NanoUSD `json:"today_spend_usd"`
	ProfileKnownRows   int64          `json:"today_known_rows"`
	ProfileUnknownRows int64          `json:"today_unknown_rows"`
	FleetSpend         budget.NanoUSD `json:"fleet_today_spend_usd"`
	FleetKnownRows     int64          `json:"fleet_today_rows"`
	FleetUnknownRows   int64          `json:"fleet_today_unknown_rows"`

	WindowDays int    `json:"window_days"`
	Days       []Line `json:"days"`
	ByModel    []Line `json:"by_model"`
	ByProfile  []Line `json:"by_profile"`
	ByMachine  []Line `json:"by_machine,omitzero"`
	ByPlatform []Line `json:"by_platform,omitzero"`
	BySession  []Line `json:"by_session,omitzero"`
	Recent     []Call `json:"recent"`

	Profiles []Coverage `json:"profiles"`
	Fleet    *Fleet     `json:"fleet"`
	Problems []string   `json:"problems"`
}

// Limit is one limit that is set, with its spend.
type Limit struct {
	Per       budget.Period  `json:"per"`
	Limit     budget.NanoUSD `json:"limit_usd"`
	Spend     budget.NanoUSD `json:"spend_usd"`
	Remaining budget.NanoUSD `json:"remaining_usd"`
	Percent   int64          `json:"percent"`
	Reached   bool           `json:"reached"`
	Session   string         `json:"session_id,omitzero"` // the dearest of today's
}

// Fleet is the state of the link to the database that several machines share.
type Fleet struct {
	Machine      string  `json:"machine"`
	Database     string  `json:"database"`
	SyncedAt     float64 `json:"synced_at"`
	Stale        bool    `json:"stale"`
	StaleSeconds int64   `json:"stale_seconds"`
	Error        string  `json:"error"`
}

// Options says what to cover.
type Options struct {
	Days   int    // calendar days, today included
	By     string // a breakdown to add, if it is not there anyway
	Failed bool   // list failed calls among the recent ones
}

const recentCalls = 40

// Build returns the report for the sentinel's profile.
func Build(s *sentinel.Sentinel, options Options) (*Report, error) {
	var r *Report
	var lastEvents map[string]float64
	var totals, asked []budget.Total
	var calls []budget.Call
	var first string
	filter := budget.Filter{Failed: options.Failed, Limit: recentCalls}
	err := s.Ledger.View(func(tx *ledger.Tx) {
		b, zone := tx.Budget(), tx.Now.Location()
		r = &Report{
			Today: tx.Today(), Zone: zone, Timezone: zone.String(), ZoneNote: "days are " + zone.String(),
			GeneratedAt: budget.Seconds(tx.Now), Profile: s.Home.Profile, Budget: NewBudget(b), WindowDays: options.Days,
		}
		filter.Profile, first = s.ScopeProfile(b), budget.DaysBefore(tx.Now, options.Days-1)
		r.addLimits(s, tx, b)
		totals = tx.Totals(budget.ByModel, min(first, budget.FirstOfMonth(tx.Now)))
		r.addToday(totals)
		totals = keep(totals, filter.Profile, "")
		r.addPace(totals, tx.Now)
		totals = keep(totals, "", first)
		r.addBreakdowns(totals)
		if by := budget.Dimension(options.By); by == budget.ByPlatform || by == budget.BySession {
			asked = tx.Totals(by, first)
		}
		filter.Since = budget.Seconds(budget.Start(first, zone))
		calls, lastEvents = tx.Recent(filter), tx.LastEvents()
	})
	if err != nil {
		return nil, err
	}
	switch budget.Dimension(options.By) {
	case budget.ByPlatform:
		r.ByPlatform = breakDown(keep(asked, filter.Profile, ""), byPlatform)
	case budget.BySession:
		r.BySession = breakDown(keep(append(asked, s.Fleet.Sessions(first, r.Today)...), filter.Profile, ""), bySession)
	}
	r.Recent = newCalls(withOtherMachines(s, calls, filter))
	r.addFleet(s.Fleet.State(), totals, options.By)
	r.Profiles, err = coverage(s.Home, lastEvents)
	if problems := errors.Join(s.Trouble, err); problems != nil {
		r.Problems = strings.Split(problems.Error(), "\n")
	}
	return r, nil
}

func (r *Report) addFleet(state *fleet.State, totals []budget.Total, by string) {
	if state == nil {
		if by == "machine" {
			r.ByMachine = breakDown(totals, byMachine(Hostname()))
		}
		return
	}
	r.ByMachine = breakDown(totals, byMachine(state.Machine))
	r.Fleet = &Fleet{Machine: state.Machine, Database: state.Database, SyncedAt: float64(state.SyncedAt)}
	if state.Err != nil {
		r.Fleet.Stale, r.Fleet.StaleSeconds, r.Fleet.Error = true, max(0, int64(r.GeneratedAt)-state.SyncedAt), state.Err.Error()
	}
}

// Hostname returns what this machine is called until a fleet gives it a name.
func Hostname() string {
	name, _ := os.Hostname()
	return cmp.Or(name, "machine")
}

// keep returns the totals of a profile of this machine, or with "" of all, from a day on. It reuses the slice.
func keep(totals []budget.Total, profile, first string) []budget.Total {
	return slices.DeleteFunc(totals, func(t budget.Total) bool {
		return t.Day < first || profile != "" && (t.Machine != "" || t.Profile != profile)
	})
}

func (r *Report) addToday(totals []budget.Total) {
	var own, all Line
	for _, t := range totals {
		if t.Day == r.Today {
			all.add(t)
			if t.Machine == "" && t.Profile == r.Profile {
				own.add(t)
			}
		}
	}
	r.ProfileSpend, r.ProfileKnownRows, r.ProfileUnknownRows = own.priced()
	r.FleetSpend, r.FleetKnownRows, r.FleetUnknownRows = all.priced()
	if r.Scope == budget.Profile {
		all = own
	}
	r.Spend, r.Assumed, r.Rows = all.Cost, all.Assumed, all.Rows
}

// addPace projects the day from its start, and the month from its first day with a call.
func (r *Report) addPace(totals []budget.Total, now time.Time) {
	first, began := budget.FirstOfMonth(now), r.Today
	for _, t := range totals {
		if t.Day >= first {
			r.MonthSpend, began = r.MonthSpend+t.Cost, min(began, t.Day)
		}
	}
	start := func(day string) time.Time { return budget.Start(day, now.Location()) }
	nextMonth := budget.DayOf(time.Date(now.Year(), now.Month()+1, 1, 0, 0, 0, 0, time.UTC))
	r.ProjectedDay = budget.Project(r.Spend, start(r.Today), now, start(budget.DaysBefore(now, -1)), time.Hour)
	r.ProjectedMonth = max(budget.Project(r.MonthSpend, start(began), now, start(nextMonth), 24*time.Hour), r.MonthSpend-r.Spend+r.ProjectedDay)
}
