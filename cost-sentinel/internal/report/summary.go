package report

import (
	"fmt"
	"strings"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/message"
	"hermes-tools/cost-sentinel/internal/price"
)

// Summary is the report in words, which `status`, the pane and the chip all show. Unlike Report.State, its level
// takes in every profile, every session and the holds.
type Summary struct {
	Level    State    `json:"level"`
	Headline string   `json:"headline"`
	Details  []string `json:"details"`
	Warnings []string `json:"warnings"`
}

const (
	namedRuns       = 3
	priceBookMaxAge = 90 // days
)

func (r *Report) addSummary(b budget.Budget, program message.Program) {
	s := &r.Summary
	s.Level, s.Headline = r.headline(r.addState(b))
	for _, limit := range r.Reached[:min(len(r.Reached), namedRuns)] {
		s.Details = append(s.Details, limit.String())
	}
	if more := len(r.Reached) - namedRuns; more > 0 {
		s.Details = append(s.Details, fmt.Sprintf("And %d more like this.", more))
	}
	switch {
	case s.Level == NoLimit:
		s.Details = append(s.Details, "Calls are recorded, and nothing is stopped.")
	case s.Level == Over && b.Blocks():
		s.Details = append(s.Details, "Requests stop once that allowance is spent.")
	case s.Level != Blocked:
		s.Details = append(s.Details, program.Effect(b))
	}
	s.Warnings = r.warnings()
}

func (r *Report) headline(fullest Limit) (State, string) {
	switch {
	case r.gateErr != nil && r.Mode == budget.Block:
		return Blocked, "Blocked: the budget cannot be checked"
	case len(r.Reached) > 0 && r.Reached[0].Refusing && r.Reached[0].LimitsAllOf(r.Profile):
		return Blocked, "Blocked: requests are refused"
	case len(r.Reached) > 0 && r.Reached[0].Refusing:
		return Blocked, "Blocked: some requests are refused"
	case len(r.Reached) > 0:
		return Over, "Over budget, and requests go on"
	case r.State == NoLimit:
		return NoLimit, "No limit is set"
	case r.ResumedToday:
		return Paused, "Blocking is paused"
	case r.State == Near:
		return Near, "Near the " + fullest.Period.Adjective() + " limit"
	}
	return OK, "Within budget"
}

// warnings names what was refused, and all that keeps the figures, the gate or the alert from being complete.
func (r *Report) warnings() (lines []string) {
	if r.RefusedToday > 0 {
		lines = append(lines, r.refusalsToday())
	}
	if f := r.AlertFailure; f != nil {
		lines = append(lines, fmt.Sprintf("The alert failed %s ago: %s. In a shell, try %s.",
			message.Duration(r.GeneratedAt-f.Seconds), f.Reason, message.Shell.Command("alert --test")))
	}
	if f := r.Fleet; f != nil && f.Stale {
		lines = append(lines, fmt.Sprintf(
			"The shared database is out of reach, so other machines' spend is stale by %s: %s",
			message.Duration(float64(f.StaleSeconds)), f.Error))
	}
	for _, problem := range r.Problems {
		lines = append(lines, "Problem: "+problem)
	}
	for _, c := range r.Profiles {
		lines = append(lines, c.Pending.Lines()...)
		if !c.Covered {
			lines = append(lines, c.Advice())
		}
	}
	if r.usedOldPrices {
		lines = append(lines, fmt.Sprintf("Recent calls were priced from the price book of %s, which is more than %d "+
			"days old. A newer release of cost-sentinel has newer prices.", price.BookDate(), priceBookMaxAge))
	}
	return lines
}

func (r *Report) refusalsToday() string {
	var parts []string
	left := r.RefusedToday
	for _, c := range r.Refusals[:min(len(r.Refusals), namedRuns)] {
		parts = append(parts,
			fmt.Sprintf("%d for %s in profile %s", c.Count, message.Run(c.Session, c.Name), c.Profile))
		left -= c.Count
	}
	if left > 0 {
		parts = append(parts, fmt.Sprintf("%d for others", left))
	}
	return fmt.Sprintf("%s refused today: %s.", message.Count(r.RefusedToday, "request"), strings.Join(parts, ", "))
}
