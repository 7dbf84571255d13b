package message

import (
	"strings"
	"time"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/price"
)

// RateFlags names the flags of `price` that give rates, in the order of [price.Rates.Fields].
var RateFlags = []string{"input", "output", "cache-read", "cache-write", "cache-write-1h"}

// ChangeCommand returns the subcommand that makes a change. It gives a date in the zone.
func ChangeCommand(c budget.Change, zone *time.Location) string {
	if limit, isLimit := budget.ParseLimit(c.Key, c.Value); isLimit {
		return "set " + limit.Amount.Decimal() + " --per " + string(limit.Period) + forFlag(limit)
	}
	if r, _ := price.ParseChange(c); r.Since != 0 {
		return PriceCommand(c) + " --since " + budget.DayOf(budget.Time(r.Since).In(zone))
	}
	switch {
	case strings.HasPrefix(c.Key, budget.KeyPrice):
		return PriceCommand(c)
	case c.Key == budget.KeyMode:
		return c.Value
	case c.Key == budget.KeyResumed:
		return "resume today"
	case c.Key == budget.KeyAllowances:
		return "resume " + budget.NanoUSD(budget.ParseAllowances(c.Value).Last).Decimal()
	case c.Key == budget.KeyReset:
		return "reset (" + Whose(budget.ParseReset(c.Value).Profile) + ")"
	}
	return c.Key + " " + c.Value
}

// PriceCommand returns the subcommand that sets or clears the price that a change does, for later calls.
func PriceCommand(c budget.Change) string {
	r, _ := price.ParseChange(c)
	command := "price " + Quote(r.Model)
	switch {
	case c.Value == "":
		return command + " --clear"
	case r.Rates == price.Rates{}:
		return command + " --free"
	}
	for i, rate := range r.Rates.Fields() {
		if *rate != price.Unset {
			command += " --" + RateFlags[i] + " " + rate.Decimal()
		}
	}
	return command
}

func forFlag(l budget.Limit) string {
	if l.Profile == "" {
		return ""
	}
	return " --for " + Quote(l.Profile)
}

// Replaced describes the parts of a budget that a change took away, or returns "" if it only added to it.
func Replaced(before, after budget.Budget) string {
	var parts []string
	for _, l := range before.Limits {
		if l.Amount != after.Amount(l.Period, l.Profile) {
			parts = append(parts, "the limit of "+Limit(l)+" for "+Covers(l.Profile, before.Scope))
		}
	}
	if before.Scope != after.Scope {
		parts = append(parts, "limits for "+Covers("", before.Scope))
	}
	switch {
	case before.Mode != after.Mode:
		parts = append(parts, string(before.Mode)+" mode")
	case before.Resumed && !after.Resumed:
		parts = append(parts, "`resume today`")
	}
	return strings.Join(parts, " and ")
}
