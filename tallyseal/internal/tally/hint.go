package tally

import (
	"fmt"
	"math/big"
	"slices"
	"strings"

	"hermes-tools/tallyseal/internal/amount"
	"hermes-tools/tallyseal/internal/groups"
)

// Hints name a likely mistake and quote no value. They are worked out for listed issues only.

var totalLabels = []string{"total", "totals", "grandtotal", "subtotal", "sum", "all"}

func (c *comparer) totalRowHint(key []byte, rows, total amount.Int) string {
	label := strings.Trim(string(appendBlurred(nil, key, allAspects)), "\x00*:")
	coversAll := c.groups > 1 && (rows == amount.FromInt64(c.summary.Records) || total == c.total && total != amount.Int{})
	if coversAll || slices.Contains(totalLabels, label) {
		return "looks like a total row; remove it"
	}
	return ""
}

// hintAtTotal sees every wrong total, since the partner in a swap may be one that is not listed (nil).
func (c *comparer) hintAtTotal(issue *Issue, expected, reported amount.Int) {
	const swapped = "swapped with the total at report record %d"
	mirror := [2]amount.Int{reported, expected}
	if waiting := c.awaitingSwap[mirror]; len(waiting) > 0 {
		c.awaitingSwap[mirror] = waiting[1:]
		waiting[0].Hint = fmt.Sprintf(swapped, c.record)
		if issue != nil {
			issue.Hint = fmt.Sprintf(swapped, waiting[0].ReportRecord)
		}
		return
	}
	if issue == nil {
		return
	}
	issue.Hint = scaleHint(expected.Big(), reported.Big())
	// Two flipped signs can look like a swap, and are the likelier mistake.
	if reported != expected.Neg() {
		pair := [2]amount.Int{expected, reported}
		c.awaitingSwap[pair] = append(c.awaitingSwap[pair], issue)
	}
}

func scaleHint(expected, reported *big.Int) string {
	if expected.CmpAbs(reported) == 0 {
		return "sign flipped"
	}
	larger, smaller, direction := reported, expected, "large"
	if expected.CmpAbs(reported) > 0 {
		larger, smaller, direction = expected, reported, "small"
	}
	factor, isScaled := strings.CutPrefix(larger.String(), smaller.String())
	if !isScaled || strings.Trim(factor, "0") != "" {
		return ""
	}
	return fmt.Sprintf("off by a factor of 1%s (too %s); total_minor is in minor units", factor, direction)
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
			issue.Hint = fmt.Sprintf("the key differs only in %s from the group at source record %d", difference(issue.key, key), c.summary.Record(g.First))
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
