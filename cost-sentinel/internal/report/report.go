// Package report works out what `status`, `report`, `log`, `check` and the pane show.
package report

import (
	"cmp"
	"os"
	"time"

	"hermes-tools/cost-sentinel/internal/alert"
	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/history"
	"hermes-tools/cost-sentinel/internal/ledger"
	"hermes-tools/cost-sentinel/internal/message"
	"hermes-tools/cost-sentinel/internal/price"
	"hermes-tools/cost-sentinel/internal/sentinel"
	"hermes-tools/shared/hermes"
)

// Report is the whole answer. docs/json.md explains each key.
type Report struct {
	Today       string         `json:"today"`
	Timezone    string         `json:"timezone"`
	ZoneNote    string         `json:"tz_note"`
	Zone        *time.Location `json:"-"`
	GeneratedAt float64        `json:"generated_at"`
	Profile     string         `json:"profile"`
	Summary     Summary        `json:"summary"`
	Budget
	State        State           `json:"state"`
	OverBudget   bool            `json:"over_budget"`
	Remaining    *budget.NanoUSD `json:"remaining_usd"`
	Limits       []Limit         `json:"limits"`
	Reached      []Limit         `json:"reached"`
	RefusedToday int64           `json:"refused_today"`
	Refusals     []RefusalCount  `json:"refusals"`

	// These are in the current scope, as the limits count them.
	Spend          budget.NanoUSD `json:"spend_usd"`
	Assumed        budget.NanoUSD `json:"assumed_usd"`
	Rows           int64          `json:"rows"`
	MonthSpend     budget.NanoUSD `json:"month_spend_usd"`
	ProjectedDay   budget.NanoUSD `json:"projected_day_usd"`
	ProjectedMonth budget.NanoUSD `json:"projected_month_usd"`

	// These count priced calls alone, of this profile and of all.
	ProfileSpend       budget.NanoUSD `json:"today_spend_usd"`
	ProfileKnownRows   int64          `json:"today_known_rows"`
	ProfileUnknownRows int64          `json:"today_unknown_rows"`
	AllSpend           budget.NanoUSD `json:"fleet_today_spend_usd"`
	AllKnownRows       int64          `json:"fleet_today_rows"`
	AllUnknownRows     int64          `json:"fleet_today_unknown_rows"`

	// These cover the period that was asked for.
	Since         string             `json:"since"`
	Until         string             `json:"until"`
	WindowDays    int                `json:"window_days"`
	Total         *Line              `json:"total"`
	Breakdowns    map[string][]*Line `json:",embed"` //nolint:staticcheck // The linter does not know this option.
	Recent        []Call             `json:"recent"`
	UnknownModels []string           `json:"unknown_models"`
	AssumedRate   price.Rates        `json:"assumed_rate"`

	Profiles     []Coverage     `json:"profiles"`
	Fleet        *Fleet         `json:"fleet"`
	AlertFailure *alert.Failure `json:"alert_failure"`
	Problems     []string       `json:"problems"`

	gateErr       error // gateErr is what keeps the gate from answering.
	usedOldPrices bool  // usedOldPrices is set if the price book priced a call of the period when it was out of date.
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

// Options says what to cover, and for whom.
type Options struct {
	Period
	By      string // By is a breakdown to add, if it is not there anyway.
	Limit   int    // Limit is how many of that breakdown's lines to keep, or 0 for all.
	Failed  bool   // Failed lists failed calls among the recent ones.
	Titles  bool   // Titles is set where only the owner reads, since a title is made from a user's words.
	Program message.Program
}

const recentCalls = 40

// Build returns the report for the sentinel's profile.
func Build(s *sentinel.Sentinel, options Options) (*Report, error) {
	r := &Report{
		Profile: s.Home.Profile, Breakdowns: map[string][]*Line{},
		gateErr: s.CheckGate(), AlertFailure: sentinel.AlertOf(s.Home).LastFailure(),
	}
	var b budget.Budget
	var filter budget.Filter
	var sessions []budget.Total
	var calls []budget.Call
	var lastEvents map[string]float64
	var invalid error
	err := s.Ledger.View(func(tx *ledger.Tx) {
		b, r.Zone, r.Today, r.GeneratedAt = tx.Budget(), tx.Now.Location(), tx.Today(), budget.Seconds(tx.Now)
		r.Timezone, r.ZoneNote, r.Budget = r.Zone.String(), "days are "+r.Zone.String(), newBudget(b)
		if r.Since, r.Until, invalid = options.resolve(tx.Now); invalid != nil {
			return
		}
		r.addLimits(s, tx, b)
		r.addRefusals(tx)
		r.addSpend(s, tx, s.ScopeProfile(b), options.By)
		filter = budget.Filter{Profile: s.ScopeProfile(b), Failed: options.Failed, Limit: recentCalls}
		filter.Since = budget.Seconds(budget.StartOfDay(r.Since, r.Zone))
		filter.Until = budget.Seconds(budget.EndOfDay(r.Until, r.Zone))
		bookExpiry := budget.Seconds(date(price.BookDate()).AddDate(0, 0, priceBookMaxAge+1))
		r.usedOldPrices = tx.UsedPriceBook(max(filter.Since, bookExpiry), filter.Until)
		calls, lastEvents = tx.Recent(filter), tx.LastEvents()
		if options.By == "session" {
			sessions = tx.SessionTotals(filter.Profile, r.Since, r.Until, options.Limit)
		}
	})
	if err := cmp.Or(err, invalid); err != nil {
		return nil, err
	}

	// What follows can use the network, so it stays outside the transaction.
	r.Recent = newCalls(withOtherMachines(s, calls, filter))
	if options.By == "session" {
		sessions = append(sessions, inScope(s.Fleet.Sessions(r.Since, r.Until), filter.Profile)...)
		r.addBreakdown("session", sessions, nil)
	}
	if lines := r.By(options.By); options.Limit > 0 && len(lines) > options.Limit {
		r.Breakdowns[dimensions[options.By].list] = lines[:options.Limit]
	}
	r.addNames(s.Home, options.Titles)
	r.addFleet(s)
	r.addCoverage(s, lastEvents)
	r.addSummary(b, options.Program)
	return r, nil
}

// addNames reads from Hermes what the jobs and, with titles, the sessions are called.
func (r *Report) addNames(home hermes.Home, titles bool) {
	var ids []string
	var names []*string
	jobs := history.JobNames(home)
	want := func(session string, name *string) {
		if job := budget.JobOf(session); job != "" {
			*name = jobs[job]
		} else if session != "" && titles {
			ids, names = append(ids, session), append(names, name)
		}
	}
	for _, line := range r.By("job") {
		line.Name = jobs[line.ID]
	}
	for _, line := range r.By("session") {
		want(line.ID, &line.Name)
	}
	for _, limits := range [][]Limit{r.Limits, r.Reached} {
		for i := range limits {
			want(limits[i].Session, &limits[i].Name)
		}
	}
	for i := range r.Refusals {
		want(r.Refusals[i].Session, &r.Refusals[i].Name)
	}
	for i, title := range history.Titles(home, ids) {
		*names[i] = title
	}
}

func (r *Report) addFleet(s *sentinel.Sentinel) {
	state := s.Fleet.State()
	if state.Machine == "" {
		return
	}
	r.Fleet = &Fleet{Machine: state.Machine, Database: state.Database, SyncedAt: float64(state.SyncedAt)}
	if state.Err != nil {
		r.Fleet.Stale, r.Fleet.Error = true, state.Err.Error()
		r.Fleet.StaleSeconds = max(0, int64(r.GeneratedAt-r.Fleet.SyncedAt))
	}
}

// Hostname returns what this machine is called until it joins others under a name.
func Hostname() string {
	name, _ := os.Hostname()
	return cmp.Or(name, "machine")
}
