package message

import (
	"fmt"

	"hermes-tools/cost-sentinel/internal/budget"
)

// Limit returns a phrase such as "$5.00 a day".
func Limit(l budget.Limit) string { return l.Amount.Exact() + " a " + string(l.Period) }

// Whose names a profile, or with "" all of them.
func Whose(profile string) string {
	if profile == "" {
		return "all profiles"
	}
	return "profile " + budget.Printable(profile)
}

// Covers says whose spend a profile's own limit covers, or with "" a shared one.
func Covers(profile string, scope budget.Scope) string {
	switch {
	case profile != "":
		return Whose(profile) + " alone"
	case scope == budget.EachProfile:
		return "each profile by itself"
	}
	return "all profiles together"
}

// Spending returns a sentence such as "$5.10 of the $5.00 daily limit is spent across all profiles." For a session
// limit, run names the session, as [Run] does.
func Spending(b budget.Balance, run string) string {
	var where string
	switch {
	case budget.JobOf(b.Session) != "":
		where = "in one run of " + run
	case b.Period == budget.Session:
		where = "in " + run
	case b.Spender != "":
		where = "in " + Whose(b.Spender)
	case b.Machine != "":
		where = "across all profiles and machines"
	default:
		where = "across all profiles"
	}
	text := fmt.Sprintf("%s of the %s %s limit is spent %s", b.Spent, b.Amount.Exact(), b.Period.Adjective(), where)
	if b.Allowed > 0 {
		text += ", with up to " + b.Allowed.String() + " allowed"
	}
	if !b.Exhausted() && b.Spent+b.Held >= b.Ceiling() {
		text += ", and " + b.Held.String() + " is held for requests in flight"
	}
	return text + "."
}

// Effect returns a sentence on what a budget does when a limit is reached.
func (p Program) Effect(b budget.Budget) string {
	switch {
	case b.Blocks():
		return "Requests stop at the limit."
	case b.Resumed:
		return "Requests go on until the day ends; " + p.Command("block") + " stops them sooner."
	case b.Mode == budget.Warn:
		return "A limit will only warn; " + p.Command("block") + " makes it stop requests."
	}
	return "A limit will neither warn nor stop requests; see " + p.Command("warn") + " and " + p.Command("block") + "."
}

// HowToGoOn says how to get past a limit that stops requests, starting with the way that risks least.
func (p Program) HowToGoOn(b budget.Balance) string {
	set := "set USD"
	if b.Period != budget.Day {
		set += " --per " + string(b.Period)
	}
	raise := p.Command(set + forFlag(b.Limit))
	ways := "run " + p.Command("resume 2") + " to allow $2 more, or raise the limit with " + raise + "."
	switch {
	case budget.JobOf(b.Session) != "":
		// This run is over, and the next is a new session, which an allowance would not reach.
		return "The job's next run starts again from $0. To let a run spend more, run " + raise + "."
	case !b.Exhausted():
		return "Wait for those to end, " + ways
	}
	return "To go on, " + ways
}
