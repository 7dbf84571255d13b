package report

import (
	"fmt"
	"strings"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/message"
	"hermes-tools/cost-sentinel/internal/price"
)

// State says in a word how the spend stands against the limits.
type State string

// The states.
const (
	NoLimit State = "no_limit"
	OK      State = "ok"
	Near    State = "near"    // Near means that 80% of a limit is spent.
	Paused  State = "paused"  // Paused means that `resume today` is in force. Only a Summary has this state.
	Over    State = "over"    // Over means that a limit is reached, and requests go on.
	Blocked State = "blocked" // Blocked means that a limit is reached, and requests are refused.
)

// Summary is the report in words, as `status`, the pane and the chip all show it. Report.State looks only at this
// profile's daily and monthly limits, while Level also takes in other profiles, sessions and requests in flight.
type Summary struct {
	Level    State    `json:"level"`
	Headline string   `json:"headline"`
	Details  []string `json:"details"`
	Warnings []string `json:"warnings"`
}

// maxNamed is how many reached limits, and how many refused sessions, a summary names.
const maxNamed = 3

func (r *Report) addSummary(program message.Program) {
	fullest := r.addState()
	s := &r.Summary
	s.Level, s.Headline = r.headline(fullest)
	for _, limit := range r.Reached[:min(len(r.Reached), maxNamed)] {
		s.Details = append(s.Details, limit.String())
	}
	if more := len(r.Reached) - maxNamed; more > 0 {
		s.Details = append(s.Details, fmt.Sprintf("And %d more like this.", more))
	}
	switch {
	case s.Level == NoLimit:
		s.Details = append(s.Details, "Calls are recorded, and nothing is stopped.")
	case s.Level == Over && r.Rules.Blocks() && r.Reached[0].Exhausted():
		s.Details = append(s.Details, "Those requests do not pass the gate, so the limit does not stop them.")
	case s.Level == Over && r.Rules.Blocks():
		s.Details = append(s.Details, "Requests stop once that allowance is spent.")
	case s.Level != Blocked:
		s.Details = append(s.Details, program.Effect(r.Rules))
	}
	s.Warnings = r.warnings()
}

// addState judges by the daily and monthly limits that apply to this profile, and returns the fullest of them.
func (r *Report) addState() (fullest Limit) {
	var blocked bool
	for _, l := range r.Limits {
		if !l.LimitsAllOf(r.Profile) {
			continue
		}
		blocked = blocked || r.Rules.Blocks() && l.Exhausted()
		if l.Percent > fullest.Percent {
			fullest = l
		}
		if r.Remaining == nil || l.Remaining < *r.Remaining {
			r.Remaining = &l.Remaining
		}
	}
	r.OverBudget = fullest.Reached
	switch {
	case len(r.Limits) == 0:
		r.State = NoLimit
	case blocked:
		r.State = Blocked
	case r.OverBudget:
		r.State = Over
	case fullest.Percent >= 80:
		r.State = Near
	default:
		r.State = OK
	}
	return fullest
}

func (r *Report) headline(fullest Limit) (State, string) {
	refusing := len(r.Reached) > 0 && r.Reached[0].Refusing // The most urgent limit comes first.
	switch {
	case r.gateErr != nil && r.Mode == budget.Block:
		return Blocked, "Blocked: the budget cannot be checked"
	case refusing && r.Reached[0].LimitsAllOf(r.Profile):
		return Blocked, "Blocked: requests are refused"
	case refusing:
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

// warnings names today's refusals, and all that is wrong with the figures, the gate or the alert.
func (r *Report) warnings() (lines []string) {
	if r.RefusedToday > 0 {
		lines = append(lines, r.describeRefusals())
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
	for _, p := range r.Profiles {
		lines = append(lines, p.Pending.Lines()...)
		if !p.Gated {
			lines = append(lines, p.Advice())
		}
	}
	if r.usedOldPrices {
		lines = append(lines, fmt.Sprintf("Recent calls were priced from the price book of %s, which is more than %d "+
			"days old. A newer release of cost-sentinel has newer prices.", price.BookDate(), priceBookMaxDays))
	}
	return lines
}

func (r *Report) describeRefusals() string {
	total := message.Count(r.RefusedToday, "request") + " refused today"
	whom := func(c RefusalCount) string {
		return "for " + message.Run(c.Session, c.Name) + " in profile " + c.Profile
	}
	if len(r.Refusals) == 1 {
		return total + ", " + whom(r.Refusals[0]) + "."
	}
	var parts []string
	unnamed := r.RefusedToday
	for _, c := range r.Refusals[:min(len(r.Refusals), maxNamed)] {
		parts = append(parts, fmt.Sprint(c.Count, " ", whom(c)))
		unnamed -= c.Count
	}
	if unnamed > 0 {
		parts = append(parts, fmt.Sprintf("%d for others", unnamed))
	}
	return total + ": " + strings.Join(parts, ", ") + "."
}
