package survey

import (
	"cmp"
	"io"

	"hermes-tools/tallyseal/internal/amount"
	"hermes-tools/tallyseal/internal/blocked"
	"hermes-tools/tallyseal/internal/contract"
	"hermes-tools/tallyseal/internal/date"
	"hermes-tools/tallyseal/internal/tally"
)

// maxTextRows is how many rows of text below the data Propose will take for a footer.
const maxTextRows = 20

// A proposer finds the format of a source by trial. It reads the source as a check does, and when that meets an error
// which another setting would avoid, it changes the setting and starts again. Such errors nearly always come early.
type proposer struct {
	Proposal
	*reading
	contract *contract.Contract
	given    contract.Contract // It is the contract as the operator gave it.

	triedTextFooter bool
	// firstGuess has the error that the first decimal mark, and the first date order, ran into.
	firstGuess map[blocked.Code]*blocked.Error
}

// Propose sets the source's format in c, and describes what the operator should look at. If c names no columns, it
// only lists them. Each call of rewind returns the source from its start.
//
// The encoding in c is tried only if the source is not UTF-8, unless keepEncoding is set. After an error, the contract
// and the Proposal have what was found before it.
func Propose(c *contract.Contract, keepEncoding bool, rewind func() io.Reader) (*Proposal, error) {
	p := &proposer{contract: c, given: *c, firstGuess: map[blocked.Code]*blocked.Error{}}
	if !keepEncoding {
		c.Encoding = ""
	}
	p.reading = read(c, rewind())
	for p.changeFooter() || p.changeFormat() {
		p.reading = read(c, rewind())
	}
	if e := blocked.As(p.err); e != nil && p.firstGuess[e.Code] != nil && p.firstGuess[e.Code].Record > e.Record {
		p.err = p.firstGuess[e.Code] // Neither guess fits, and the first fitted for longer.
	}
	if p.source == nil {
		// If a column is misspelt, it helps to see those that there are.
		if source, err := tally.Open(&contract.Contract{Encoding: c.Encoding}, rewind()); err == nil {
			p.Columns = source.Scanner.Header
		}
		return &p.Proposal, p.err
	}
	p.Columns = p.source.Scanner.Header
	if p.search == nil {
		return &p.Proposal, nil
	}
	isLarge := p.search.records < p.source.Summary.Records || !p.source.Summary.SampledEnd
	if isLarge && p.source.Complete {
		if err := p.searchAll(rewind()); err != nil {
			return &p.Proposal, err
		}
	}
	p.describe()
	if isLarge && (len(p.doubts) > 0 || !p.source.Complete) {
		p.PinWithheld = true
		p.note("source_sha256 is left out, since check searches only part of a source of this size for doubts.")
		p.note("To get it, settle what is open here and run pin again with --contract.")
	}
	return &p.Proposal, p.err
}

// searchAll reads the source once more, and searches every row and not just the sample.
func (p *proposer) searchAll(file io.Reader) error {
	again, err := tally.Open(p.contract, file)
	if err != nil {
		return err
	}
	p.search = newSearch(p.source)
	if err := again.Scanner.EachRow(again.ScanOptions(), p.search.add); err != nil {
		return err
	}
	inSample := p.doubts
	p.doubts, p.accepted = nil, nil
	p.addDoubts(p.search.doubts())
	p.addDoubts(inSample) // These block the check, even if the whole source does not bear them out.
	return nil
}

// changeFooter gives up a footer that does not fit this source, and tries the last rows of text as one.
func (p *proposer) changeFooter() (changed bool) {
	if p.search == nil {
		return false
	}
	c := p.contract
	dropsRecord := find(p.doubts, blocked.DataInFooter) != nil
	badRow := cmp.Or(blocked.As(p.err), find(p.doubts, blocked.ShortRow))
	isTooShort := badRow != nil && badRow.FooterRows > 0
	switch {
	case c.FooterRows == nil:
		if p.triedTextFooter || p.search.textRows == 0 || !p.source.Summary.SampledEnd {
			return false
		}
		c.FooterRows, p.triedTextFooter = new(min(p.search.textRows, maxTextRows)), true
	case p.triedTextFooter && dropsRecord:
		c.FooterRows = nil
	case !p.triedTextFooter && (dropsRecord || isTooShort):
		p.note("This source does not end as footer_rows: %d expects, so that is left out.", c.Footer())
		c.FooterRows = nil
	default:
		return false
	}
	return true
}

// changeFormat tries the next setting that may get past the error.
func (p *proposer) changeFormat() (changed bool) {
	c, e := p.contract, blocked.As(p.err)
	switch {
	case e == nil:
		return false
	case e.Setting() == "encoding" && c.Encoding != p.given.Encoding:
		c.Encoding = p.given.Encoding
	case e.Code == blocked.AmountFormat && c.DecimalMark == "":
		c.DecimalMark = "."
	case e.Code == blocked.BadGrouping && p.firstGuess[e.Code] == nil:
		c.DecimalMark, c.Decimals, p.firstGuess[e.Code] = other(c.DecimalMark, ",", "."), p.given.Decimals, e
	case e.Code == blocked.SurplusDecimals && p.raiseDecimals():
	case e.Code == blocked.EmptyAmount && c.BlankAmount == "":
		c.BlankAmount = "zero"
	case e.Code == blocked.DateOrder && c.DateOrder == "":
		c.DateOrder = date.DayFirst
	case e.Code == blocked.DateOrder && p.firstGuess[e.Code] == nil:
		c.DateOrder, p.firstGuess[e.Code] = other(c.DateOrder, date.MonthFirst, date.DayFirst), e
	default:
		return false
	}
	return true
}

// other returns a, or b if the setting is a already.
func other(setting, a, b string) string {
	if setting == a {
		return b
	}
	return a
}

// raiseDecimals makes room for the most decimal places that an amount has had. It never lowers decimals, so that minor
// units keep their meaning from one month to the next.
func (p *proposer) raiseDecimals() (changed bool) {
	places := min(p.source.Format.MaxPlaces, amount.MaxDecimals)
	if places <= p.contract.Scale() {
		return false
	}
	p.contract.Decimals = &places
	return true
}
