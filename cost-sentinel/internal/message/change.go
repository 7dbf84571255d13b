package message

import (
	"strings"
	"time"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/price"
)

// RateFlags names the rates of a price, in the order of price.Rates.Fields.
var RateFlags = []string{"input", "output", "cache-read", "cache-write", "cache-write-1h"}

// ChangeCommand returns the subcommand that makes a change.
func ChangeCommand(c budget.Change, zone *time.Location) string {
	if limit, isLimit := budget.ParseLimit(c.Key, c.Value); isLimit {
		return "set " + limit.Amount.Decimal() + " --per " + string(limit.Period) + forFlag(limit)
	}
	if model, isPrice := strings.CutPrefix(c.Key, budget.KeyPrice); isPrice {
		return "price " + Word(model) + priceFlags(c, zone)
	}
	switch c.Key {
	case budget.KeyMode:
		return c.Value
	case budget.KeyResumed:
		return "resume today"
	case budget.KeyAllowances:
		return "resume " + budget.NanoUSD(budget.ParseAllowances(c.Value).Last).Decimal()
	case budget.KeyReset:
		if profile := budget.ParseReset(c.Value).Profile; profile != "" {
			return "reset (profile " + profile + ")"
		}
		return "reset (all profiles)"
	}
	return c.Key + " " + c.Value
}

// Whom says whose spend a limit is on.
func Whom(l budget.Limit, scope budget.Scope) string {
	switch {
	case l.Profile != "":
		return "profile " + budget.Printable(l.Profile) + " alone"
	case scope == budget.EachProfile:
		return "each profile by itself"
	}
	return "all profiles together"
}

// Replaced describes the part of a budget that a change took away, or returns "" if it only added to it.
func Replaced(before, after budget.Budget) string {
	for _, l := range before.Limits {
		if l.Amount != after.Amount(l.Period, l.Profile) {
			return "the limit of " + l.Amount.Exact() + " a " + string(l.Period) + " for " + Whom(l, before.Scope)
		}
	}
	switch {
	case before.Mode != after.Mode:
		return string(before.Mode) + " mode"
	case before.Scope != after.Scope:
		return "limits for " + Whom(budget.Limit{}, before.Scope)
	case before.Resumed && !after.Resumed:
		return "`resume today`"
	}
	return ""
}

func forFlag(l budget.Limit) string {
	if l.Profile == "" {
		return ""
	}
	return " --for " + Word(l.Profile)
}

func priceFlags(c budget.Change, zone *time.Location) (flags string) {
	r, _ := price.ParseChange(c)
	if c.Value == "" {
		return " --clear"
	}
	for i, rate := range r.Rates.Fields() {
		if *rate != price.Unset {
			flags += " --" + RateFlags[i] + " " + rate.Decimal()
		}
	}
	if r.Rates == (price.Rates{}) {
		flags = " --free"
	}
	if r.Since != 0 {
		flags += " --since " + budget.DayOf(budget.Time(r.Since).In(zone))
	}
	return flags
}
