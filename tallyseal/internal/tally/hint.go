package tally

// A hint names a likely mistake and quotes no value. Hints are worked out only for the issues that are listed.

import (
	"fmt"
	"slices"
	"strings"

	"hermes-tools/tallyseal/internal/amount"
	"hermes-tools/tallyseal/internal/groups"
	"hermes-tools/tallyseal/internal/vocab"
)

// nullWords are what SQL and Python tools write for an empty key.
var nullWords = []string{"null", "none", "nan", "<na>", "nat"}

func (c *comparer) unexpectedGroupHint(key []byte, rows amount.Int) string {
	s, cells := c.source, slices.Collect(keyCells(key))
	isTotal := func(cell []byte) bool { return vocab.Total(cell) >= vocab.LikelyTotal }
	if s.Groups > 1 && rows == amount.FromInt64(s.Rows) || slices.ContainsFunc(cells, isTotal) {
		return "looks like a total row, and the report has rows only for groups"
	}
	isNull := func(cell []byte) bool { return slices.Contains(nullWords, strings.ToLower(string(cell))) }
	if s.BlankKeyGroups > 0 && slices.ContainsFunc(cells, isNull) {
		return "write a blank key as an empty cell"
	}
	for i, column := range c.keys {
		example := "2026-03-31"[:column.Period]
		if example != "" && digitsAsZeros(string(cells[i])) != digitsAsZeros(example) {
			return fmt.Sprintf("the %s has to be written like %s", s.ReportColumns()[i], example)
		}
	}
	if len(s.Contract.Where) > 0 {
		return "no record that meets where has this key"
	}
	return ""
}

func digitsAsZeros(text string) string {
	return strings.Map(func(r rune) rune {
		if '0' <= r && r <= '9' {
			return '0'
		}
		return r
	}, text)
}

// hintAtTotal is called for every wrong total, since a listed one may have been swapped with one that is not listed.
// The issue is nil for the latter.
func (c *comparer) hintAtTotal(issue *Issue, g *groups.Group, m mismatch) {
	const swapped = "swapped with the total at report record %d"
	mirror := mismatch{m.column, m.reported, m.expected}
	if earlier := c.maybeSwapped[mirror]; len(earlier) > 0 {
		c.maybeSwapped[mirror] = earlier[1:]
		earlier[0].Hint = fmt.Sprintf(swapped, c.record)
		if issue != nil {
			issue.Hint = fmt.Sprintf(swapped, earlier[0].ReportRecord)
		}
		return
	}
	switch {
	case issue == nil:
	case c.agree(m.expected, m.reported.Neg()): // Two flipped signs can look like a swap, and are the likelier mistake.
		issue.Hint = "sign flipped"
	default:
		issue.Hint = c.totalHint(g, m)
		c.maybeSwapped[m] = append(c.maybeSwapped[m], issue)
	}
}

func (c *comparer) totalHint(g *groups.Group, m mismatch) string {
	job := c.source.Contract
	switch factor := factorHint(m.expected.String(), m.reported.String()); {
	case factor != "" && job.Sum == nil:
		return factor + "; total_minor is in minor units"
	case factor != "":
		return factor + "; a sum is in the source's own unit"
	}
	for i, name := range job.Sum {
		if !m.reported.IsZero() && c.agree(g.Sum(i), m.reported) {
			return fmt.Sprintf("this is the sum of %q", name)
		}
	}
	// A rounded figure is off by at most half of its last place. A float is off by less than half of the sixth.
	_, fraction, _ := strings.Cut(m.reported.Decimal(c.decimals), ".")
	lastPlace := amount.PowerOfTen(c.decimals - min(len(fraction), 6))
	switch isClose := m.reported.Sub(m.expected).AtMostHalfOf(lastPlace); {
	case isClose && job.Round != nil:
		return fmt.Sprintf("close; round the exact sum once, to %d places", *job.Round)
	case isClose:
		return "close; write the exact sum, with no rounding and no floats"
	case len(job.Negate) > 0:
		return "see that the records that meet negate count with the opposite sign"
	}
	return ""
}

// factorHint is given two different numbers, and says so if one is the other with more zeros.
func factorHint(expected, reported string) string {
	longer, shorter, direction := reported, expected, "large"
	if len(expected) > len(reported) {
		longer, shorter, direction = expected, reported, "small"
	}
	zeros, ok := strings.CutPrefix(longer, shorter)
	if !ok || strings.Trim(zeros, "0") != "" {
		return ""
	}
	return fmt.Sprintf("off by a factor of 1%s (too %s)", zeros, direction)
}

// hintAtSimilarKeys points each unexpected or missing key to a source group whose key looks like it.
func (c *comparer) hintAtSimilarKeys() {
	bySkeleton := map[string][]*Issue{}
	for _, issue := range c.Issues {
		if issue.Kind == unexpectedGroup || issue.Kind == missingGroup {
			skeleton := string(appendSkeleton(nil, issue.key, allDifferences))
			bySkeleton[skeleton] = append(bySkeleton[skeleton], issue)
		}
	}
	if len(bySkeleton) == 0 {
		return
	}
	chosen := map[*Issue]*groups.Group{}
	var skeleton []byte
	for key, g := range c.source.table.All() {
		skeleton = appendSkeleton(skeleton[:0], key, allDifferences)
		for _, issue := range bySkeleton[string(skeleton)] {
			if issue.Kind == missingGroup && !g.Reported || !isLikelier(g, chosen[issue]) {
				continue
			}
			chosen[issue] = g
			const format = "the key differs only in %s from the group at source record %d"
			issue.Hint = fmt.Sprintf(format, nameDifferences(issue.key, key), g.First)
			if issue.Kind == missingGroup {
				issue.Hint += ", but it is a group of its own"
			}
		}
	}
}

// isLikelier prefers a group that the report lacks, and then the earlier one.
func isLikelier(g, than *groups.Group) bool {
	if than == nil || g.Reported != than.Reported {
		return than == nil || than.Reported
	}
	return g.First < than.First
}
