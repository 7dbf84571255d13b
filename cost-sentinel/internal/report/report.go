// Package report works out what the commands and the pane show. docs/reference.md describes its types as JSON.
package report

import (
	"cmp"
	"errors"
	"slices"
	"strings"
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

// Report is the answer of `status` and `report`, which the pane and the model's tool get too.
type Report struct {
	Today       string    `json:"today"`
	Timezone    string    `json:"timezone"`
	ZoneNote    string    `json:"tz_note"`
	Now         time.Time `json:"-"` // Now is in the zone that Timezone names.
	GeneratedAt float64   `json:"generated_at"`
	Profile     string    `json:"profile"`
	Summary     Summary   `json:"summary"`

	Budget
	State        State           `json:"state"`
	OverBudget   bool            `json:"over_budget"`
	Remaining    *budget.NanoUSD `json:"remaining_usd"`
	Limits       []Limit         `json:"limits"`
	Reached      []Limit         `json:"reached"`
	RefusedToday int64           `json:"refused_today"`
	Refusals     []RefusalCount  `json:"refusals"`

	CurrentSpend

	// These fields cover the period that was asked for, in the current scope.
	Since      string `json:"since"`
	Until      string `json:"until"`
	WindowDays int    `json:"window_days"`
	Total      *Line  `json:"total"`
	Breakdowns
	Recent        []Call      `json:"recent"`
	UnknownModels []string    `json:"unknown_models"`
	AssumedRate   price.Rates `json:"assumed_rate"`

	Profiles     []Profile      `json:"profiles"`
	Fleet        *Fleet         `json:"fleet"`
	AlertFailure *alert.Failure `json:"alert_failure"`
	Problems     []string       `json:"problems"`

	gateErr       error // gateErr is what keeps the gate from answering, if anything does.
	usedOldPrices bool  // usedOldPrices is set if the price book priced a call of the period after it had grown old.
}

// Options says what a report covers, and who reads it.
type Options struct {
	Period
	By      string          // By names a breakdown to add, if the report does not have it anyway.
	Limit   int             // Limit is how many of that breakdown's lines to keep, or 0 for all.
	Failed  bool            // Failed lists failed calls among the recent ones.
	Titles  bool            // Titles adds sessions' titles. They are made from users' words, so only the owner may ask.
	Program message.Program // Program is how the reader runs the commands that the summary suggests.
}

const (
	recentCalls      = 40
	priceBookMaxDays = 90
)

// Build returns the report for the sentinel's profile.
func Build(s *sentinel.Sentinel, options Options) (*Report, error) {
	r := &Report{
		Profile: s.Home.Profile, gateErr: s.CheckGate(), AlertFailure: sentinel.AlertOf(s.Home).LastFailure(),
	}
	var profilesErr, periodErr error
	r.Profiles, profilesErr = profiles(s.Home)
	var filter budget.Filter
	var calls []budget.Call
	var sessions []budget.Total
	err := s.Ledger.View(func(tx *ledger.Tx) {
		r.Now, r.Today, r.GeneratedAt = tx.Now, tx.Today(), budget.Seconds(tx.Now)
		r.Timezone = tx.Now.Location().String()
		r.ZoneNote = "days are " + r.Timezone
		r.Since, r.Until, periodErr = options.resolve(tx.Now)
		if periodErr != nil {
			return
		}
		r.Budget = newBudget(tx.Budget())
		scope := s.ScopeProfile(r.Rules)
		r.addLastEvents(tx)
		r.addLimits(s, tx)
		r.addRefusals(tx)
		r.addCurrentSpend(tx, scope)
		r.addBreakdowns(tx, scope, s.Fleet.State().Machine, options.By)
		r.AssumedRate = sentinel.QuoteOf(tx, price.AnyModel, "").Price.Rates.Filled()
		r.UnknownModels = sentinel.UnknownModels(tx, scope, r.Since, r.Until)

		filter = budget.Filter{
			Profile: scope, Failed: options.Failed, Limit: recentCalls,
			Since: tx.StartOfDay(r.Since),
			Until: budget.Seconds(budget.EndOfDay(r.Until, tx.Now.Location())),
		}
		calls = tx.Recent(filter)
		oldSince := budget.Seconds(date(price.BookDate()).AddDate(0, 0, priceBookMaxDays+1))
		r.usedOldPrices = tx.UsedPriceBook(max(filter.Since, oldSince), filter.Until)
		if options.By == "session" {
			sessions = tx.SessionTotals(scope, r.Since, r.Until, options.Limit)
		}
	})
	if err := cmp.Or(err, periodErr); err != nil {
		return nil, err
	}

	// Other machines' calls and sessions come over the network, which must not be used inside a transaction.
	r.Recent = newCalls(withOtherMachines(s, calls, filter), false)
	if options.By == "session" {
		if filter.Profile == "" {
			sessions = append(sessions, s.Fleet.Sessions(r.Since, r.Until)...)
		}
		r.BySession = breakDown("session", sessions, nil)
	}
	if options.Limit > 0 {
		lines := r.field(options.By)
		*lines = (*lines)[:min(len(*lines), options.Limit)]
	}
	r.Fleet = newFleet(s.Fleet.State(), r.Now)
	r.addNames(s.Home, options.Titles)
	if problems := errors.Join(r.gateErr, s.Problems, profilesErr, r.checkLimitedProfiles()); problems != nil {
		r.Problems = slices.Compact(strings.Split(problems.Error(), "\n"))
	}
	r.addSummary(options.Program)
	return r, nil
}

// addNames reads from Hermes what the cron jobs are called and, with titles, the other sessions.
func (r *Report) addNames(home hermes.Home, titles bool) {
	jobs := history.JobNames(home)
	for _, line := range r.ByJob {
		line.Name = jobs[line.ID]
	}
	var sessions []string
	var names []*string
	name := func(session string, field *string) {
		if job := budget.JobOf(session); job != "" {
			*field = jobs[job]
		} else if session != "" && titles {
			sessions, names = append(sessions, session), append(names, field)
		}
	}
	for _, line := range r.BySession {
		name(line.ID, &line.Name)
	}
	for i, limit := range r.Limits {
		name(limit.Session, &r.Limits[i].Name)
	}
	for i, limit := range r.Reached {
		name(limit.Session, &r.Reached[i].Name)
	}
	for i, refusal := range r.Refusals {
		name(refusal.Session, &r.Refusals[i].Name)
	}
	for i, title := range history.Titles(home, sessions) {
		*names[i] = title
	}
}
