package tally

import (
	"fmt"
	"hash/maphash"
	"io"
	"math"
	"slices"
	"strings"

	"hermes-tools/tallyseal/internal/amount"
	"hermes-tools/tallyseal/internal/contract"
	"hermes-tools/tallyseal/internal/fault"
	"hermes-tools/tallyseal/internal/groups"
	"hermes-tools/tallyseal/internal/scan"
)

// maxNoteRows is how many lines of text below the data Propose will take for a footer.
const maxNoteRows = 20

// A Proposal is what one reading of a source tells the operator.
type Proposal struct {
	Columns []string `json:"columns"`
	Records int64    `json:"records,omitempty"`
	Groups  int64    `json:"groups,omitempty"`
	Notes   []string `json:"notes,omitempty"`
}

func (p *Proposal) note(format string, args ...any) {
	p.Notes = append(p.Notes, fmt.Sprintf(format, args...))
}

// Propose reads a source once and adds to c the settings that it needs, each with a note that says why.
// While c names no columns, it only lists them.
func Propose(file io.Reader, c *contract.Contract) (_ *Proposal, err error) {
	defer nameFile(&err, fault.Source)
	scanner, err := openSource(file, c)
	if err != nil {
		return nil, err
	}
	p := &Proposal{Columns: scanner.Header}
	if c.GroupBy == nil {
		return p, nil
	}
	noteRows := 0
	footer := scan.Footer{Rows: maxNoteRows, If: func(cells []string) bool {
		if !isNote(cells, scanner) {
			return false
		}
		noteRows++
		return true
	}}
	s := &Source{contract: c, table: groups.NewTable(limits)}
	survey, counters := amount.NewSurvey(), []*counter{s.newCounter(), s.newCounter()}
	for _, each := range counters {
		each.parse, each.blankIsZero = survey.AddNext, true
	}
	// The survey needs the amounts in order.
	if s.summary, err = scanner.RunInOrder(footer, counters[0].consume, counters[1].consume); err != nil {
		return nil, err
	}
	if err := s.sumUp(counters); err != nil {
		return nil, err
	}
	p.Records = s.summary.Records
	if len(scanner.Titles) > 0 {
		p.note("The header is line %d; the lines above it are skipped.", len(scanner.Titles)+1)
	}
	totalRows := 0
	if s.maybeTotal != nil && slices.ContainsFunc(survey.Readings(), (*amount.Reading).LastIsSum) {
		p.Records = s.summary.Record(s.maybeTotal.at) - 2
		totalRows = int(s.summary.Records - p.Records)
		survey.Blanks -= int64(totalRows - 1) // the rows below it have no amount
	}
	p.proposeAmounts(c, survey)
	p.proposeFooter(c, totalRows, noteRows)
	p.surveyKeys(s)
	return p, nil
}

// isNote reports whether a last row is text for people: it has no amount, and is of another width or a
// lone first cell. With two columns a lone first cell may be a record with a blank amount, and is left in.
func isNote(cells []string, s *scan.Scanner) bool {
	return !hasAmount(cells, s) &&
		(len(cells) != s.Width || len(s.Header) > 2 && strings.TrimSpace(strings.Join(cells[1:], "")) == "")
}

func (p *Proposal) proposeAmounts(c *contract.Contract, survey *amount.Survey) {
	switch readings := survey.Readings(); {
	case !survey.Formatted:
	case len(readings) == 2 && readings[0].Decimals+readings[1].Decimals > 0:
		p.note(`The amounts can be read in two ways, so add one of these: decimal_mark: "." with decimals: %d, or decimal_mark: "," with decimals: %d.`,
			readings[0].Decimals, readings[1].Decimals)
	default:
		c.DecimalMark, c.Decimals = string(readings[0].Mark), readings[0].Decimals
		p.note("Amounts have up to %d decimal places, so an amount of 1 is 1%s in the report's total_minor.", c.Decimals, strings.Repeat("0", c.Decimals))
	}
	if survey.Blanks > 0 {
		c.BlankAmount = "zero"
		p.note("Records with no amount: %d. Keep blank_amount only if they count as 0.", survey.Blanks)
	}
}

func (p *Proposal) proposeFooter(c *contract.Contract, totalRows, noteRows int) {
	if totalRows > 0 {
		p.note("Record %d looks like a total row, and footer_rows skips it. If it is data, set footer_rows to %d.", p.Records+2, noteRows)
	}
	if noteRows > 0 {
		p.note("Rows of text at the end, which footer_rows skips: %d. See that none is a record that was cut short.", noteRows)
	}
	if rows := totalRows + noteRows; rows > 0 {
		c.FooterRows = &rows
	}
}

// surveyKeys counts the groups, and notes the keys that may surprise.
func (p *Proposal) surveyKeys(s *Source) {
	seed, firsts := maphash.MakeSeed(), make(map[uint64]scan.Position, s.groups)
	lookAlikes, one, other := 0, scan.Position(0), scan.Position(math.MaxUint64)
	var blurred []byte
	blankKeys := 0
	for key, g := range s.table.All() {
		if s.summary.Record(g.First) > p.Records+1 {
			continue // the footer's
		}
		if hasBlankCell(key) {
			blankKeys++
		}
		p.Groups++
		blurred = appendBlurred(blurred[:0], key, spacing|letterCase|unicodeForm)
		hash, first := maphash.Bytes(seed, blurred), g.First
		if seen, ok := firsts[hash]; ok {
			lookAlikes, first = lookAlikes+1, min(first, seen)
			if later := max(g.First, seen); later < other {
				one, other = first, later
			}
		}
		firsts[hash] = first
	}
	if blankKeys > 0 {
		p.note("Groups with a blank key cell: %d. The report needs a row for each.", blankKeys)
	}
	if lookAlikes > 0 {
		p.note("Keys that differ from another only in spacing, case or Unicode form: %d, first at records %d and %d. "+
			"They are separate groups; keys: loose ignores padding, case and composition.", lookAlikes, s.summary.Record(one), s.summary.Record(other))
	}
}
