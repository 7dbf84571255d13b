package tally

import (
	"fmt"
	"math/big"
	"slices"
	"strings"

	"hermes-tools/tallyseal/internal/amount"
	"hermes-tools/tallyseal/internal/doubt"
	"hermes-tools/tallyseal/internal/groups"
	"hermes-tools/tallyseal/internal/layout"
)

// Hints name a likely mistake and quote no value. They are worked out for listed issues only.

func (c *comparer) unexpectedHint(key []byte, rows amount.Int) string {
	cells := slices.Collect(layout.KeyCells(key))
	if c.groups > 1 && rows == amount.FromInt64(c.rows) || slices.ContainsFunc(cells, doubt.IsTotalLabel) {
		return "looks like a total row, and the report has rows only for groups"
	}
	const example = "2026-03-31"
	digitsAsZeros := func(r rune) rune {
		if '0' <= r && r <= '9' {
			return '0'
		}
		return r
	}
	for i, k := range c.layout.Keys {
		form := example[:k.Period]
		if form != "" && strings.Map(digitsAsZeros, string(cells[i])) != strings.Map(digitsAsZeros, form) {
			return fmt.Sprintf("the %s has to be written like %s", c.ReportColumns[i], form)
		}
	}
	if len(c.layout.Where) > 0 {
		return "no record that meets where has this key"
	}
	return ""
}

// hintAtTotal sees every wrong total, since the partner in a swap may be an issue that is not listed, which is nil.
func (c *comparer) hintAtTotal(issue *Issue, g *groups.Group, m mismatch) {
	const swapped = "swapped with the total at report record %d"
	mirror := mismatch{m.column, m.reported, m.expected}
	if waiting := c.awaitingSwap[mirror]; len(waiting) > 0 {
		c.awaitingSwap[mirror] = waiting[1:]
		waiting[0].Hint = fmt.Sprintf(swapped, c.record)
		if issue != nil {
			issue.Hint = fmt.Sprintf(swapped, waiting[0].ReportRecord)
		}
		return
	}
	switch {
	case issue == nil:
	case c.agree(m.expected, m.reported.Neg()): // Two flipped signs can look like a swap, and are the likelier mistake.
		issue.Hint = "sign flipped"
	default:
		issue.Hint = c.totalHint(g, m)
		c.awaitingSwap[m] = append(c.awaitingSwap[m], issue)
	}
}

func (c *comparer) totalHint(g *groups.Group, m mismatch) string {
	if hint := scaleHint(m.expected.Big(), m.reported.Big()); hint != "" && c.contract.Sum == nil {
		return hint + "; total_minor is in minor units"
	} else if hint != "" {
		return hint + "; a sum is in the source's own unit"
	}
	for i, name := range c.contract.Sum {
		if !m.reported.IsZero() && c.agree(g.Sum(i), m.reported) {
			return fmt.Sprintf("this is the sum of %q", name)
		}
	}
	if c.contract.Sum == nil {
		return ""
	}
	// A rounded figure is off by at most half of its last place, and a float's error is far smaller than any cent.
	_, fraction, _ := strings.Cut(m.reported.Decimal(c.decimals), ".")
	lastPlace := amount.PowerOfTen(c.decimals - min(len(fraction), 6, c.decimals))
	switch {
	case !m.reported.Sub(m.expected).AtMostHalfOf(lastPlace):
		return ""
	case c.contract.Round != nil:
		return fmt.Sprintf("close; round the exact sum once, to %d places", *c.contract.Round)
	}
	return "close; write the exact sum, with no rounding and no floats"
}

func scaleHint(expected, reported *big.Int) string {
	larger, smaller, direction := reported, expected, "large"
	if expected.CmpAbs(reported) > 0 {
		larger, smaller, direction = expected, reported, "small"
	}
	factor, isScaled := strings.CutPrefix(larger.String(), smaller.String())
	if !isScaled || strings.Trim(factor, "0") != "" {
		return ""
	}
	return fmt.Sprintf("off by a factor of 1%s (too %s)", factor, direction)
}

// hintAtLookAlikes points an unexpected or missing key to a source group that looks like it.
func (c *comparer) hintAtLookAlikes() {
	issues := map[string][]*Issue{}
	for _, issue := range c.Issues {
		if issue.Kind == unexpectedGroup || issue.Kind == missingGroup {
			blurred := string(appendBlurred(nil, issue.key, allAspects))
			issues[blurred] = append(issues[blurred], issue)
		}
	}
	if len(issues) == 0 {
		return
	}
	chosen := map[*Issue]*groups.Group{}
	var blurred []byte
	for key, g := range c.table.All() {
		if g.Rows == 0 {
			continue
		}
		blurred = appendBlurred(blurred[:0], key, allAspects)
		for _, issue := range issues[string(blurred)] {
			if issue.Kind == missingGroup && !g.Reported || !likelier(g, chosen[issue]) {
				continue
			}
			chosen[issue] = g
			const format = "the key differs only in %s from the group at source record %d"
			issue.Hint = fmt.Sprintf(format, difference(issue.key, key), c.summary.Record(g.First))
			if issue.Kind == missingGroup {
				issue.Hint += ", but it is a group of its own"
			}
		}
	}
}

// likelier prefers a group that the report lacks, and then the earlier one.
func likelier(g, than *groups.Group) bool {
	if than == nil || g.Reported != than.Reported {
		return than == nil || than.Reported
	}
	return g.First < than.First
}
