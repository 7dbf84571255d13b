package history

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"slices"
	"strings"

	"hermes-tools/cost-sentinel/internal/budget"
)

// Gap is the part of one of Hermes's totals that the ledger lacks.
type Gap struct {
	Total
	Missing budget.Usage
	matched []budget.Call // matched has the ledger's calls that account for the rest.
}

// IDPrefix returns how the ids of the calls that are caught up for the session begin, in whichever profile it is found.
func (s *Session) IDPrefix() string {
	hash := fnv.New64a()
	hash.Write([]byte(s.ID))
	return fmt.Sprintf("history:%.6f:%x:", s.Started, hash.Sum64())
}

// Span returns the times of the session's first and last call.
func (s *Session) Span() (first, last float64) {
	first = s.Totals[0].First
	for _, total := range s.Totals {
		first, last = min(first, total.First), max(last, total.Last)
	}
	return first, last
}

// Gaps compares the session's totals with the calls that the ledger has under its id, or under none.
// Calls of every profile count, since a clone of a profile has the same sessions.
func (s *Session) Gaps(profile string, stored []budget.Call) (gaps []Gap) {
	for _, total := range s.Totals {
		gaps = append(gaps, Gap{Total: total, Missing: total.Usage})
	}
	// Hooks do not say which task a call was for, so each total takes the calls that are closest before its end.
	slices.SortFunc(gaps, func(a, b Gap) int { return cmp.Compare(a.Last, b.Last) })
	slices.SortFunc(stored, func(a, b budget.Call) int { return cmp.Compare(b.Seconds, a.Seconds) })
	unmatched := make([]budget.Usage, len(stored))
	for i, c := range stored {
		if c.HasUsage() && !s.isOtherRun(profile, &c) {
			unmatched[i] = c.Usage()
		}
	}
	for likeness := sameTask; likeness > unlike; likeness-- {
		for g := range gaps {
			gap := &gaps[g]
			for i := range stored {
				if !gap.Missing.Empty() && !unmatched[i].Empty() && gap.likeness(&stored[i]) == likeness {
					// Each cancels as much of the other as it can.
					gap.Missing, unmatched[i] = gap.Missing.Without(unmatched[i]), unmatched[i].Without(gap.Missing)
					gap.matched = append(gap.matched, stored[i])
				}
			}
		}
	}
	return slices.DeleteFunc(gaps, func(gap Gap) bool { return gap.Missing.Empty() })
}

// isOtherRun reports whether a call is of another profile's session with the same id. That happens when a
// cloned profile runs its copy of a cron job in the same second.
func (s *Session) isOtherRun(profile string, c *budget.Call) bool {
	return budget.JobOf(s.ID) != "" && s.Profile == profile && cmp.Or(c.Profile, profile) != profile &&
		!strings.HasPrefix(c.EventID, s.IDPrefix())
}

// These say how sure it is that a total includes a call. The surest matches are made first.
const (
	unlike    = iota // The total cannot include the call.
	tooLate          // The call ended after the total's last.
	sameKind         // Both are of the agent's own loop, or both are side calls.
	sameModel        // They have the same model too.
	sameTask         // The call was caught up from this very total.
)

func (t *Total) likeness(c *budget.Call) int {
	own := budget.Call{Kind: budget.History, Turn: t.Task}
	switch {
	case c.Session == "" && (c.Seconds < t.First-budget.ClockSlack || c.Seconds > t.Last+budget.ClockSlack):
		return unlike
	case t.Provider != "moa" && (c.IsSide() != own.IsSide() || strings.HasPrefix(c.EventID, "advisor:")):
		return unlike // Advisors are in their mixture's total, and in no other.
	case c.Seconds > t.Last+budget.ClockSlack:
		return tooLate
	case c.Model != t.Model:
		return sameKind
	case c.Kind != budget.History || c.Turn != t.Task:
		return sameModel
	}
	return sameTask
}

// Part is the missing calls of one period.
type Part struct {
	Seconds float64 // Seconds is when the last of them ended.
	budget.Usage
}

// Spread divides the missing calls among periods, such as days. Going back from the last call, each period gets as
// many calls as it has replies that the ledger does not account for. The rest go to the start of the total, so that
// old spend never counts as recent.
//
// period names the period of a time. replies returns what DB.Replies does, and is called only if that is needed.
func (g *Gap) Spread(period func(seconds float64) string, replies func() []float64) (parts []Part) {
	if period(g.First) == period(g.Last) {
		return []Part{{g.Last, g.Missing}}
	}
	room := map[string]float64{} // This is how many calls each period can take.
	start, newest := g.First, 0.0
	for _, c := range g.matched {
		room[period(c.Seconds)] -= float64(c.Usage().Calls)
		newest = max(newest, c.Seconds)
		if c.Kind == budget.History {
			start = max(start, c.Seconds) // Whatever is older was caught up then.
		}
	}
	times := slices.DeleteFunc(slices.Clone(replies()), func(t float64) bool {
		return t < g.First-budget.ClockSlack || t > g.Last+budget.ClockSlack
	})
	perReply := 1.0
	if g.Task != "" { // A side task's calls are not replies, but they come at about the same pace.
		perReply = float64(g.Calls) / float64(max(1, len(times)))
	}
	for _, t := range times {
		room[period(t)] += perReply
	}
	if newest < g.Last-budget.ClockSlack { // The last call is missing, whether or not its reply was saved.
		room[period(g.Last)] = max(1, room[period(g.Last)])
	}
	rest := g.Missing
	for _, t := range slices.Insert(times, 0, g.Last) {
		if n := min(int64(room[period(t)]), rest.Calls); n > 0 && t >= start {
			part := Part{Seconds: min(t, g.Last)}
			part.Usage, rest = rest.Split(n)
			parts, room[period(t)] = append(parts, part), 0
		}
	}
	if rest.Calls > 0 {
		parts = append(parts, Part{start, rest})
	}
	return parts
}
