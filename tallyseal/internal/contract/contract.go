// Package contract holds the operator's settings: which source is pinned, and how it is read and grouped.
package contract

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"

	"hermes-tools/tallyseal/internal/amount"
	"hermes-tools/tallyseal/internal/blocked"
	"hermes-tools/tallyseal/internal/date"
)

// Plugin is the name under which Hermes keeps the settings.
const Plugin = "tallyseal"

// These are the columns that only the report has.
const (
	RowCount   = "row_count"
	TotalMinor = "total_minor"
)

// A Contract is the settings of one job, under the names that the operator writes.
type Contract struct {
	Name string `yaml:"-" json:"name,omitempty"` // Name is the contract's key in Jobs, if it has one.

	Root         string     `yaml:"root" json:"root,omitempty"`
	Source       string     `yaml:"source" json:"source,omitempty"`
	Report       string     `yaml:"report" json:"report,omitempty"`
	SourceSHA256 string     `yaml:"source_sha256" json:"source_sha256,omitempty"`
	GroupBy      []string   `yaml:"group_by" json:"group_by,omitempty"`
	Sum          []string   `yaml:"sum" json:"sum,omitempty"`
	AmountColumn string     `yaml:"amount_column" json:"amount_column,omitempty"`
	Round        *int       `yaml:"round" json:"round,omitempty"`
	Where        Conditions `yaml:"where" json:"where,omitempty"`
	Negate       Conditions `yaml:"negate" json:"negate,omitempty"`
	Decimals     *int       `yaml:"decimals" json:"decimals,omitempty"`
	DecimalMark  string     `yaml:"decimal_mark" json:"decimal_mark,omitempty"`
	DateOrder    string     `yaml:"date_order" json:"date_order,omitempty"`
	Encoding     string     `yaml:"encoding" json:"encoding,omitempty"`
	// FooterRows is nil if the operator has not said. An explicit 0 says that the last row is a record, even if it
	// looks like a total.
	FooterRows  *int     `yaml:"footer_rows" json:"footer_rows,omitempty"`
	BlankAmount string   `yaml:"blank_amount" json:"blank_amount,omitempty"`
	Keys        string   `yaml:"keys" json:"keys,omitempty"`
	Accept      []string `yaml:"accept" json:"accept,omitempty"`

	// Jobs are further contracts by name. Load returns a contract that has none.
	Jobs map[string]*Contract `yaml:"jobs" json:"-"`
}

// SourceName returns the source's file name.
func (c *Contract) SourceName() string { return cmp.Or(c.Source, "source.csv") }

// ReportName returns the report's file name.
func (c *Contract) ReportName() string { return cmp.Or(c.Report, "report.csv") }

// SumColumns returns the source's columns that are added up.
func (c *Contract) SumColumns() []string {
	if c.AmountColumn != "" {
		return []string{c.AmountColumn}
	}
	return c.Sum
}

// ReportTotals returns the report's column for each of SumColumns.
func (c *Contract) ReportTotals() []string {
	if c.AmountColumn != "" {
		return []string{TotalMinor}
	}
	return c.Sum
}

// ReportColumns returns the report's header. A key such as month(Date) is called month there, unless isColumn says
// that the source really has a column of that name. If the source's header is not known, isColumn is nil.
func (c *Contract) ReportColumns(isColumn func(name string) bool) []string {
	keys := slices.Clone(c.GroupBy)
	for i, key := range keys {
		if period, _ := CutPeriod(key); period != "" && (isColumn == nil || !isColumn(key)) {
			keys[i] = period
		}
	}
	return slices.Concat(keys, []string{RowCount}, c.ReportTotals())
}

// CutPeriod splits a key such as month(Date) into the period's name and the column's. Both are empty for other keys.
func CutPeriod(key string) (period, column string) {
	period, column, _ = strings.Cut(key, "(")
	period = strings.ToLower(strings.TrimSpace(period))
	if column, closed := strings.CutSuffix(column, ")"); closed && date.Periods[period] != 0 {
		return period, strings.TrimSpace(column)
	}
	return "", ""
}

// Accepts reports whether the operator has settled a doubt.
func (c *Contract) Accepts(doubt blocked.Code) bool { return slices.Contains(c.Accept, string(doubt)) }

// Footer returns how many last rows are skipped.
func (c *Contract) Footer() int { return *cmp.Or(c.FooterRows, new(0)) }

// Scale returns the decimal places of the unit in which amounts are added up.
func (c *Contract) Scale() int {
	if c.AmountColumn != "" {
		return *cmp.Or(c.Decimals, new(0))
	}
	return *cmp.Or(c.Decimals, new(amount.MaxDecimals))
}

// SourceParser returns a new parser for the source's amounts. With sum, a point is assumed if no mark is set.
func (c *Contract) SourceParser() *amount.Parser {
	parser := &amount.Parser{Decimals: c.Scale()}
	if c.DecimalMark != "" {
		parser.Mark = c.DecimalMark[0]
	} else if c.AmountColumn == "" {
		parser.Mark = '.'
	}
	return parser
}

// ReportDecimals returns the decimal places that a report's total has when it is written in full.
func (c *Contract) ReportDecimals() int {
	if c.AmountColumn != "" {
		return 0
	}
	return c.Scale()
}

// SourceEncoding returns the source's encoding. It is nil for UTF-8, which needs no decoding.
func (c *Contract) SourceEncoding() (encoding.Encoding, error) {
	if c.Encoding == "" {
		return nil, nil
	}
	named, err := htmlindex.Get(c.Encoding)
	if err != nil {
		const examples = "utf-8, windows-1252, iso-8859-2, utf-16le or shift_jis"
		return nil, fmt.Errorf("%q is not known; use a name such as %s", c.Encoding, examples)
	}
	if named == unicode.UTF8 {
		return nil, nil
	}
	return named, nil
}
