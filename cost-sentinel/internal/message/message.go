// Package message words what people are told about a limit, and the commands that they can type in reply.
package message

import (
	"fmt"
	"strings"
	"unicode"

	"hermes-tools/cost-sentinel/internal/budget"
)

// Program is what a reader types before a subcommand.
type Program string

// The two ways to run a command.
const (
	Shell Program = "cost-sentinel"
	Chat  Program = "/cost"
)

// Command returns a command for the reader to type, between backticks.
func (p Program) Command(words ...string) string {
	return "`" + string(p) + " " + strings.Join(words, " ") + "`"
}

// Word returns a name as one printable argument of a command, for a shell or for /cost.
func Word(name string) string {
	plain := func(r rune) bool {
		return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("-_./:@+", r)
	}
	if name != "" && strings.TrimFunc(name, plain) == "" {
		return name
	}
	return "'" + strings.ReplaceAll(budget.Printable(name), "'", `'"'"'`) + "'"
}

// Count returns a number with its noun, such as "1 call" or "2 calls".
func Count(n int64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Duration returns a span of time in its largest handy unit.
func Duration(seconds float64) string {
	switch n := max(int64(seconds), 0); {
	case n < 120:
		return fmt.Sprint(n, " s")
	case n < 2*3600:
		return fmt.Sprint(n/60, " min")
	case n < 48*3600:
		return fmt.Sprint(n/3600, " hours")
	default:
		return fmt.Sprint(n/86400, " days")
	}
}

// Run names what a root session is: its cron job if it has one. The name is the job's or the session's, or empty.
func Run(session, name string) string {
	kind, id := "session", session
	if job := budget.JobOf(session); job != "" {
		kind, id = "cron job", job
	}
	switch {
	case id == "":
		return "no session"
	case name == "":
		return kind + " " + budget.Printable(id)
	}
	return fmt.Sprintf("%s %q (%s)", kind, name, budget.Printable(id))
}

// Spending returns a sentence such as "$5.10 of the $5.00 daily limit is spent across all profiles." The spend
// against a session limit is said to be in run.
func Spending(s budget.Balance, run string) string {
	whose := "across all profiles"
	switch {
	case budget.JobOf(s.Session) != "":
		whose = "in one run of " + run
	case s.Period == budget.Session:
		whose = "in " + run
	case s.Spender != "":
		whose = "in profile " + budget.Printable(s.Spender)
	case s.Machine != "":
		whose += " and machines"
	}
	text := fmt.Sprintf("%s of the %s %s limit is spent %s", s.Spent, s.Amount.Exact(), s.Period.Adjective(), whose)
	if s.Allowed > 0 {
		text += ", with up to " + s.Allowed.String() + " allowed"
	}
	if s.Held > 0 && !s.Exhausted() && s.Spent+s.Held >= s.Ceiling() {
		text += ", and " + s.Held.String() + " is held for requests in flight"
	}
	return text + "."
}

// Effect returns a sentence on what a budget does at a limit.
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
func (p Program) HowToGoOn(s budget.Balance) string {
	set := "set USD"
	if s.Period != budget.Day {
		set += " --per " + string(s.Period)
	}
	raise := p.Command(set + forFlag(s.Limit))
	switch {
	case budget.JobOf(s.Session) != "":
		// This run is over, and the next is a new session, which an allowance would not reach.
		return "The job's next run starts again from $0. To let a run spend more, run " + raise + "."
	case !s.Exhausted():
		return fmt.Sprintf("Wait for those to end, run %s to allow $2 more, or raise the limit with %s.",
			p.Command("resume 2"), raise)
	}
	return fmt.Sprintf("To go on, run %s to allow $2 more, or raise the limit with %s.", p.Command("resume 2"), raise)
}

// PriceHint names the models whose price is a guess, and the command that settles the first.
func (p Program) PriceHint(models []string) string {
	words := make([]string, len(models))
	for i, model := range models {
		words[i] = Word(model)
	}
	return fmt.Sprintf("No price is known for %s: give one with %s (per million tokens), or %s.",
		strings.Join(words, ", "), p.Command("price", words[0], "--input USD --output USD"),
		p.Command("price", words[0], "--free"))
}
