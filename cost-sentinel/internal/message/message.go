// Package message has the sentences that both the gate and the commands show to people, and spells the commands that
// those sentences suggest.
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

// Quote returns a name as one printable argument of a command, for a shell or for /cost.
func Quote(name string) string {
	isPlain := func(r rune) bool {
		return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("-_./:@+", r)
	}
	if name != "" && strings.TrimFunc(name, isPlain) == "" {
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

// Duration returns a span of time in the largest unit of which it has at least two.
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

// Run names a root session, or its cron job if it is a run of one. The name is that of the job or the session, and may
// be empty.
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

// PriceHint names the models whose price is a guess, and the commands that give the first of them a price.
func (p Program) PriceHint(models []string) string {
	words := make([]string, len(models))
	for i, model := range models {
		words[i] = Quote(model)
	}
	return fmt.Sprintf("No price is known for %s: give one with %s (per million tokens), or %s.",
		strings.Join(words, ", "), p.Command("price", words[0], "--input USD --output USD"),
		p.Command("price", words[0], "--free"))
}
