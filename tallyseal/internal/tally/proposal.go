package tally

import (
	"bytes"
	"fmt"
	"hash/maphash"
	"math"
	"slices"

	"hermes-tools/tallyseal/internal/contract"
	"hermes-tools/tallyseal/internal/date"
	"hermes-tools/tallyseal/internal/doubt"
	"hermes-tools/tallyseal/internal/fault"
	"hermes-tools/tallyseal/internal/layout"
	"hermes-tools/tallyseal/internal/scan"
)

// A Proposal is what pin tells the operator. Unlike a check's result, it has text from the source.
type Proposal struct {
	Columns []string   `json:"columns"`
	Records int64      `json:"records,omitempty"`
	Groups  int64      `json:"groups,omitempty"`
	Notes   []string   `json:"notes,omitempty"`
	Doubts  []Question `json:"doubts,omitempty"`
}

// A Question is something that blocks the check until the operator has picked one of the choices.
type Question struct {
	Code    fault.Code          `json:"code"`
	Reason  string              `json:"reason"`
	Record  int64               `json:"record,omitempty"`
	Row     string              `json:"row,omitempty"`
	Choices []contract.Contract `json:"choices"` // Each has only the settings that it changes.
}

func (p *Proposal) note(format string, args ...any) {
	p.Notes = append(p.Notes, fmt.Sprintf(format, args...))
}

func (p *Proposal) ask(f *fault.Fault, choices ...contract.Contract) {
	p.Doubts = append(p.Doubts, Question{f.Code, f.Problem(), f.Record, f.Line, choices})
}

// describe completes the contract and the proposal after the last reading, which err may have cut short.
func (p *Proposer) describe(scanner *scan.Scanner, err error) {
	s, c := p.source, p.contract
	if len(scanner.Titles) > 0 {
		p.note("The header is row %d; the rows above it are skipped.", scanner.HeaderRow)
	}
	p.settleFormat()
	p.settleDateOrder()
	if blanks := p.counter().blanks; blanks > 0 {
		p.note("Records with no amount: %d. Keep blank_amount only if they count as 0.", blanks)
	}
	if p.noteRows > 0 && (s.summary.Failure == nil || err == nil) {
		c.FooterRows = &p.noteRows
		p.note("Rows of text at the end, which footer_rows skips: %d.", p.noteRows)
	}
	for _, d := range s.doubts {
		p.ask(&d.Fault, p.choices(d)...)
	}
	if s.summary.Failure != nil {
		record := s.summary.Record(s.summary.Failure.At)
		p.note("Reading stopped at record %d. Once that is settled, run pin again with --contract.", record)
		return
	}
	p.Records, p.Groups = s.rows, s.groups
	if left := s.summary.Records - s.rows; left > 0 {
		p.note("Records that where leaves out: %d.", left)
	}
	p.noteUnseen("where", p.counter().layout.Where)
	p.noteUnseen("negate", p.counter().layout.Negate)
	p.noteKeys()
}

func (p *Proposer) noteUnseen(setting string, filters layout.Filters) {
	for _, f := range filters {
		for i, seen := range f.Seen {
			if !seen {
				p.note("In %s, %q matches nothing in the column %q.", setting, f.Values[i], f.Column)
			}
		}
	}
}

func (p *Proposer) askForMark() {
	f := p.source.summary.Fault(p.counter().ambiguous)
	f.File = p.contract.SourceName()
	point, comma := contract.Contract{DecimalMark: "."}, contract.Contract{DecimalMark: ","}
	if p.contract.AmountColumn != "" { // What are three places with one mark are none with the other.
		point.Decimals, comma.Decimals = new(p.places()), new(max(0, 3-p.places()))
	}
	p.ask(f, point, comma)
}

func (p *Proposer) askForDateOrder() {
	f := &fault.Fault{Code: fault.DateOrder, Detail: "no date shows whether the day or the month comes first"}
	p.ask(f, contract.Contract{DateOrder: date.DayFirst}, contract.Contract{DateOrder: date.MonthFirst})
}

// choices returns the ways out of a doubt.
func (p *Proposer) choices(d *doubt.Doubt) (choices []contract.Contract) {
	c, l, condition := p.contract, p.source.layout, d.Condition
	groupBy := func(column string) {
		choices = append(choices, contract.Contract{GroupBy: append(slices.Clip(c.GroupBy), column)})
	}
	switch d.Fault.Code {
	case fault.SignColumn:
		choices = append(choices, contract.Contract{Negate: c.Negate.With(condition)})
		groupBy(condition.Column)
	case fault.MixedCurrency:
		for _, column := range l.Currencies {
			groupBy(l.Name(column))
		}
	case fault.TotalRow, fault.ShortRow:
		if d.Fault.FooterRows > 0 {
			choices = append(choices, contract.Contract{FooterRows: &d.Fault.FooterRows})
		}
		if where := c.Where.Excluding(condition); where != nil {
			choices = append(choices, contract.Contract{Where: where})
		}
	}
	return append(choices, contract.Contract{Accept: append(slices.Clip(c.Accept), string(d.Fault.Code))})
}

// noteKeys notes the keys that may surprise.
func (p *Proposer) noteKeys() {
	s := p.source
	if s.blankKeys > 0 {
		p.note("Groups with a blank key cell: %d. The report needs a row for each.", s.blankKeys)
	}
	seed, firsts := maphash.MakeSeed(), make(map[uint64]scan.Position, s.groups)
	lookAlikes, one, other := 0, scan.Position(0), scan.Position(math.MaxUint64)
	var blurred []byte
	padded := 0
	for key, g := range s.table.All() {
		if g.Rows == 0 {
			continue
		}
		for cell := range layout.KeyCells(key) {
			if len(bytes.TrimSpace(cell)) < len(cell) {
				padded++
				break
			}
		}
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
	if padded > 0 {
		p.note("Keys with padding: %d. The report has to copy it, unless you set keys: loose.", padded)
	}
	if lookAlikes > 0 {
		p.note("Keys that differ from another only in spacing, case or Unicode form: %d, first at records %d and %d.",
			lookAlikes, s.summary.Record(one), s.summary.Record(other))
		p.note("They are separate groups; keys: loose ignores padding, case and composition.")
	}
}
