package survey

import (
	"fmt"
	"slices"

	"hermes-tools/tallyseal/internal/amount"
	"hermes-tools/tallyseal/internal/blocked"
	"hermes-tools/tallyseal/internal/contract"
	"hermes-tools/tallyseal/internal/date"
	"hermes-tools/tallyseal/internal/tally"
)

// A Proposal is what pin tells the operator. Unlike the result of a check, it has text from the source.
type Proposal struct {
	Columns []string   `json:"columns"`
	Records int64      `json:"records,omitempty"`
	Groups  int64      `json:"groups,omitempty"`
	Notes   []string   `json:"notes,omitempty"`
	Doubts  []Question `json:"doubts,omitempty"`

	// PinWithheld means that the settings must not get the source's digest yet. With it, they could pass a check
	// while there is still a doubt in a row that the check does not search.
	PinWithheld bool `json:"-"`
}

// A Question is something that the operator has to settle, by picking one of the choices.
type Question struct {
	Code    blocked.Code        `json:"code"`
	Reason  string              `json:"reason"`
	Record  int64               `json:"record,omitempty"`
	Row     string              `json:"row,omitempty"`
	Choices []contract.Contract `json:"choices"` // Each choice has only the settings that it changes.
}

func (p *proposer) note(format string, args ...any) {
	p.Notes = append(p.Notes, fmt.Sprintf(format, args...))
}

func (p *proposer) ask(e *blocked.Error, choices ...contract.Contract) {
	e.File = p.contract.SourceName()
	p.Doubts = append(p.Doubts, Question{e.Code, e.Problem(), e.Record, e.Line, choices})
}

// describe completes the contract and the Proposal after the last reading. It takes out each setting that was only
// a guess, and asks about it.
func (p *proposer) describe() {
	s := p.source
	if len(s.Scanner.Titles) > 0 {
		p.note("The header is row %d; the rows above it are skipped.", s.Scanner.HeaderRow)
	}
	p.settleDecimalMark()
	p.settleDateOrder()
	p.settleBlankAmount()
	p.settleFooter()
	for _, d := range p.doubts {
		p.ask(d.err, p.choices(d)...)
	}
	for _, d := range p.accepted {
		p.note("accept lets %s pass, first at row %d: %.200q.", d.err.Code, d.err.Row, d.err.Line)
	}
	if !s.Complete {
		p.note("Not all records could be counted. Once the cause is settled, run pin again with --contract.")
		return
	}
	p.Records, p.Groups = s.Rows, s.Groups
	if left := s.Summary.Records - s.Rows; left > 0 {
		p.note("Records that where leaves out: %d.", left)
	}
	p.noteUnseenValues("where", p.search.query.Where)
	p.noteUnseenValues("negate", p.search.query.Negate)
	p.noteKeys()
}

func (p *proposer) settleDecimalMark() {
	c, format := p.contract, p.source.Format
	if format.AmbiguousAmount != nil && p.given.DecimalMark == "" {
		c.DecimalMark, c.Decimals = "", p.given.Decimals
		point, comma := contract.Contract{DecimalMark: "."}, contract.Contract{DecimalMark: ","}
		if c.AmountColumn != "" { // What are three places with one mark are none with the other.
			point.Decimals, comma.Decimals = new(format.MaxPlaces), new(max(0, 3-format.MaxPlaces))
		}
		p.ask(format.AmbiguousAmount, point, comma)
		return
	}
	if format.MarkConfirmed {
		c.DecimalMark = string(c.SourceParser().Mark)
	}
	p.noteChange("decimal_mark", p.given.DecimalMark, c.DecimalMark)
	if c.AmountColumn != "" && c.DecimalMark != "" {
		p.raiseDecimals()
		one := amount.PowerOfTen(c.Scale())
		p.note("With decimals: %d, an amount of 1 is %s in the report's total_minor.", c.Scale(), one)
	}
}

func (p *proposer) settleDateOrder() {
	c := p.contract
	if c.DateOrder != "" && p.given.DateOrder == "" && !p.source.Format.OrderConfirmed {
		c.DateOrder = ""
		e := &blocked.Error{Code: blocked.DateOrder, Detail: "no date shows whether the day or the month comes first"}
		p.ask(e, contract.Contract{DateOrder: date.DayFirst}, contract.Contract{DateOrder: date.MonthFirst})
	}
	p.noteChange("date_order", p.given.DateOrder, c.DateOrder)
}

func (p *proposer) settleBlankAmount() {
	c, row := p.contract, p.search.blankWithoutKey
	switch {
	case c.BlankAmount == "" || p.search.blanks == 0:
	case row != nil && p.given.BlankAmount == "":
		c.BlankAmount = ""
		p.ask(row, append(p.exclude(p.search.selectByGap(row.Line)), contract.Contract{BlankAmount: "zero"})...)
	default:
		p.note("Records with no amount: %d. Keep blank_amount only if they count as 0.", p.search.blanks)
	}
}

func (p *proposer) settleFooter() {
	switch c := p.contract; {
	case !p.triedTextFooter || c.FooterRows == nil:
	case p.err != nil && !p.source.Complete:
		c.FooterRows = nil // Without the totals, it could not be searched for records.
	default:
		p.note("Rows of text at the end, which footer_rows skips: %d.", c.Footer())
	}
}

// choices returns the ways out of a doubt.
func (p *proposer) choices(d doubt) (choices []contract.Contract) {
	c := p.contract
	groupBy := func(column string) {
		if len(c.GroupBy) < contract.MaxKeys {
			choices = append(choices, contract.Contract{GroupBy: append(slices.Clip(c.GroupBy), column)})
		}
	}
	switch d.err.Code {
	case blocked.SignColumn:
		if c.Negate == nil {
			choices = append(choices, contract.Contract{Negate: c.Negate.With(d.condition)})
		}
		groupBy(d.condition.Column)
	case blocked.MixedCurrency:
		for _, column := range p.source.CurrencyColumns {
			groupBy(p.source.Scanner.ColumnName(column))
		}
	case blocked.TotalRow, blocked.ShortRow:
		if d.err.FooterRows > 0 {
			choices = append(choices, contract.Contract{FooterRows: &d.err.FooterRows})
		}
		choices = append(choices, p.exclude(d.condition)...)
	}
	return append(choices, contract.Contract{Accept: append(slices.Clip(c.Accept), string(d.err.Code))})
}

// exclude returns the choice to leave out the rows that meet a condition, if where can express that.
func (p *proposer) exclude(unwanted contract.Condition) []contract.Contract {
	if where := p.contract.Where.Excluding(unwanted); where != nil {
		return []contract.Contract{{Where: where}}
	}
	return nil
}

func (p *proposer) noteChange(setting, given, found string) {
	if given != "" && found != given {
		p.note("This source does not fit %s: %q, so that is now %q.", setting, given, found)
	}
}

func (p *proposer) noteUnseenValues(setting string, filter tally.Filter) {
	for _, condition := range filter {
		for i, seen := range condition.Seen {
			if !seen {
				p.note("In %s, %q matches nothing in the column %q.", setting, condition.Values[i], condition.Column)
			}
		}
	}
}

func (p *proposer) noteKeys() {
	if blank := p.source.BlankKeyGroups; blank > 0 {
		p.note("Groups with a blank key cell: %d. The report needs a row for each.", blank)
	}
	odd := p.source.OddKeys()
	if odd.Padded > 0 {
		p.note("Keys with padding: %d. The report has to copy it, unless you set keys: loose.", odd.Padded)
	}
	if odd.Similar > 0 {
		p.note("Keys that differ from another only in spacing, case or Unicode form: %d, first at records %d and %d.",
			odd.Similar, odd.FirstPair[0], odd.FirstPair[1])
		p.note("They are separate groups; keys: loose ignores padding, case and composition.")
	}
}
