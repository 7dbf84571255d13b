package tally

import (
	"cmp"
	"errors"
	"io"

	"hermes-tools/tallyseal/internal/amount"
	"hermes-tools/tallyseal/internal/contract"
	"hermes-tools/tallyseal/internal/date"
	"hermes-tools/tallyseal/internal/doubt"
	"hermes-tools/tallyseal/internal/fault"
	"hermes-tools/tallyseal/internal/scan"
)

// maxNoteRows is how many lines of text below the data Propose will take for a footer.
const maxNoteRows = 20

// ErrReadAgain is how Proposer.Read asks for the file once more, from its start.
var ErrReadAgain = errors.New("the source has to be read again")

// A Proposer finds the format of a source by reading it as the check does. When that meets a fault
// which another format would not, it changes the contract and starts again. Such faults nearly always come early.
type Proposer struct {
	Proposal
	contract *contract.Contract
	earlier  contract.Contract // It has the format that the operator gave, for whatever the source leaves open.
	source   *Source

	findsFooter bool // It is true while the last rows of text are skipped, and not the contract's number of rows.
	noteRows    int
	firstTry    *fault.Fault // It is the fault with the first decimal mark or date order, while the second is tried.
}

// NewProposer returns a Proposer that changes c. While c names no columns, it only lists them.
func NewProposer(c *contract.Contract, keepEncoding bool) *Proposer {
	p := &Proposer{contract: c, earlier: *c, findsFooter: c.FooterRows == nil}
	if c.DecimalMark, c.DateOrder = "", ""; !keepEncoding {
		c.Encoding = ""
	}
	return p
}

// Read returns ErrReadAgain, or else fills in the Proposal and returns the fault that stopped it, if any.
func (p *Proposer) Read(file io.Reader) error {
	c := p.contract
	p.source, p.noteRows = NewSource(c), 0
	scanner, err := p.source.open(file)
	if err == nil {
		p.Columns = scanner.Header
		if c.GroupBy == nil {
			return nil
		}
		err = p.count(scanner)
	}
	f, _ := errors.AsType[*fault.Fault](fault.InFile(err, c.SourceName(), false))
	if p.changeFooter(f) || f != nil && p.changeFormat(f) || err == nil && p.restoreFormat() {
		return ErrReadAgain
	}
	if p.firstTry != nil && f != nil && f.Code == p.firstTry.Code && f.Record < p.firstTry.Record {
		err = p.firstTry // Neither fits, and the first fitted for longer.
	}
	if p.source.summary != nil {
		p.describe(scanner, err)
	}
	return err
}

// count searches every record for doubts. One counter takes them in order, so that it alone knows the format.
func (p *Proposer) count(scanner *scan.Scanner) error {
	options := scan.Options{Sample: scan.Sample{Records: scan.AllRecords}, InOrder: true}
	if options.Footer.Rows = p.contract.Footer(); p.findsFooter {
		options.Footer = scan.Footer{Rows: maxNoteRows, If: func(cells [][]byte) bool {
			isText := doubt.IsText(cells, p.source.layout)
			if isText {
				p.noteRows++
			}
			return isText
		}}
	}
	counter := p.source.addCounter(scanner)
	counter.parser.MarkAssumed = true
	return p.source.count(scanner, options, []scan.Consumer{counter.consume, counter.consume})
}

// changeFooter gives up a footer that would drop a record, or that was given for a source with another ending.
func (p *Proposer) changeFooter(f *fault.Fault) (changed bool) {
	dropsRecord, isTooShort := false, f != nil && f.IsAboutRow() && f.FooterRows > 0
	for _, d := range p.source.doubts {
		dropsRecord = dropsRecord || d.Fault.Code == fault.DataInFooter
		isTooShort = isTooShort || d.Fault.Code == fault.ShortRow && d.Fault.FooterRows > 0
	}
	switch {
	case p.contract.FooterRows != nil && (dropsRecord || isTooShort):
		p.note("This source does not end as footer_rows: %d expects, so that is left out.", p.contract.Footer())
		p.contract.FooterRows, p.findsFooter = nil, true
	case p.findsFooter && dropsRecord:
		p.findsFooter = false
	default:
		return false
	}
	return true
}

// changeFormat tries the next setting that may get past a fault.
func (p *Proposer) changeFormat(f *fault.Fault) (changed bool) {
	switch c := p.contract; {
	case f.Setting() == "encoding" && c.Encoding != p.earlier.Encoding:
		c.Encoding = p.earlier.Encoding
	case f.Code == fault.AmountFormat && c.DecimalMark == "":
		c.DecimalMark = "."
	case f.Code == fault.BadGrouping && c.DecimalMark != ",":
		c.DecimalMark, c.Decimals, p.firstTry = ",", p.earlier.Decimals, f
	case f.Code == fault.SurplusDecimals && p.places() > c.Scale() && p.places() <= amount.MaxDecimals:
		c.Decimals = new(p.places())
	case f.Code == fault.EmptyAmount && c.BlankAmount == "":
		c.BlankAmount = "zero"
	case f.Code == fault.DateOrder && c.DateOrder == "":
		c.DateOrder = date.DayFirst
	case f.Code == fault.DateOrder && c.DateOrder == date.DayFirst:
		c.DateOrder, p.firstTry = date.MonthFirst, f
	default:
		return false
	}
	return true
}

// restoreFormat goes back to the operator's mark and order where the source fits both.
func (p *Proposer) restoreFormat() (changed bool) {
	c := p.contract
	switch {
	case p.isMarkOpen() && p.earlier.DecimalMark == "," && c.DecimalMark != ",":
		c.DecimalMark, c.Decimals = ",", p.earlier.Decimals
	case p.isOrderOpen() && p.earlier.DateOrder == date.MonthFirst && c.DateOrder == date.DayFirst:
		c.DateOrder = date.MonthFirst
	default:
		return false
	}
	return true
}

func (p *Proposer) counter() *counter { return p.source.counters[0] }

func (p *Proposer) places() int { return p.counter().parser.Places }

func (p *Proposer) isMarkOpen() bool {
	return p.counter().parser.MarkAssumed && p.counter().ambiguous != nil
}

func (p *Proposer) isOrderOpen() bool {
	dates := &p.counter().layout.Dates
	return dates.Ambiguous && !dates.Confirmed
}

// settleFormat turns the contract of the last reading into the one to propose. It leaves out what was only a guess.
func (p *Proposer) settleFormat() {
	c, parser := p.contract, p.counter().parser
	switch {
	case p.isMarkOpen() && p.earlier.DecimalMark == "":
		c.DecimalMark, c.Decimals = "", p.earlier.Decimals
		p.askForMark()
		return
	case !parser.MarkAssumed:
		c.DecimalMark = string(parser.Mark)
	default:
		c.DecimalMark = cmp.Or(p.earlier.DecimalMark, c.DecimalMark)
	}
	if c.AmountColumn != "" && c.DecimalMark != "" {
		if places := min(p.places(), amount.MaxDecimals); places > c.Scale() {
			c.Decimals = &places
		}
		one := amount.PowerOfTen(c.Scale())
		p.note("With decimals: %d, an amount of 1 is %s in the report's total_minor.", c.Scale(), one)
	}
}

func (p *Proposer) settleDateOrder() {
	c := p.contract
	switch {
	case p.counter().layout.Dates.Confirmed:
	case p.earlier.DateOrder != "":
		c.DateOrder = p.earlier.DateOrder
	case c.DateOrder != "":
		c.DateOrder = ""
		p.askForDateOrder()
	}
}
