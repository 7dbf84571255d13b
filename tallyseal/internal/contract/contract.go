// Package contract holds the operator's settings: which source is pinned, and how it is read and grouped.
package contract

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"

	"hermes-tools/shared/hermes"
	"hermes-tools/tallyseal/internal/amount"
)

// Plugin is the name under which Hermes keeps the settings.
const Plugin = "tallyseal"

// The report's own columns.
const (
	RowCount   = "row_count"
	TotalMinor = "total_minor"
)

const maxFooterRows = 100

// A Contract is the settings, under the names that the operator writes.
type Contract struct {
	Root         string   `yaml:"root" json:"root"`
	SourceSHA256 string   `yaml:"source_sha256" json:"source_sha256"`
	GroupBy      []string `yaml:"group_by" json:"group_by,omitempty"`
	AmountColumn string   `yaml:"amount_column" json:"amount_column,omitempty"`
	Decimals     int      `yaml:"decimals" json:"decimals,omitempty"`
	DecimalMark  string   `yaml:"decimal_mark" json:"decimal_mark,omitempty"`
	Encoding     string   `yaml:"encoding" json:"encoding,omitempty"`
	FooterRows   *int     `yaml:"footer_rows" json:"footer_rows,omitempty"` // unset is not 0: it has a total row refused
	BlankAmount  string   `yaml:"blank_amount" json:"blank_amount,omitempty"`
	Keys         string   `yaml:"keys" json:"keys,omitempty"`
}

// Load reads and validates the contract in file or, without one, in the profile's Hermes config.
func Load(file, profile string) (*Contract, error) {
	c := &Contract{}
	var err error
	if file != "" {
		err = hermes.ReadSettings(file, Plugin, c)
	} else {
		var home hermes.Home
		if home, err = hermes.FindHome(profile); err == nil {
			file, err = home.ConfigPath(), home.Settings(Plugin, c)
		}
	}
	if err != nil {
		return nil, err
	}
	if key, problem := c.problem(); key != "" {
		return nil, &hermes.SettingError{File: file, Key: key, Problem: problem}
	}
	return c, nil
}

func (c *Contract) problem() (key, problem string) {
	switch {
	case c.Root == "":
		return "root", "not set; it is the job folder"
	case !filepath.IsAbs(c.Root):
		return "root", "must be an absolute path"
	case len(c.SourceSHA256) != 64 || strings.Trim(c.SourceSHA256, "0123456789abcdef") != "":
		return "source_sha256", "must be 64 lower-case hex digits"
	}
	if key, problem = c.ColumnsProblem(); key != "" {
		return key, problem
	}
	switch {
	case c.Decimals < 0 || c.Decimals > amount.MaxDecimals:
		return "decimals", fmt.Sprintf("must be from 0 to %d", amount.MaxDecimals)
	case !slices.Contains([]string{"", ".", ","}, c.DecimalMark):
		return "decimal_mark", `must be "." or ","`
	case c.FooterRows != nil && (*c.FooterRows < 0 || *c.FooterRows > maxFooterRows):
		return "footer_rows", fmt.Sprintf("must be from 0 to %d", maxFooterRows)
	case !slices.Contains([]string{"", "zero"}, c.BlankAmount):
		return "blank_amount", "must be zero, or left out"
	case !slices.Contains([]string{"", "exact", "loose"}, c.Keys):
		return "keys", "must be exact or loose"
	}
	if _, err := c.SourceEncoding(); err != nil {
		return "encoding", err.Error()
	}
	return "", ""
}

// ColumnsProblem returns the first of group_by and amount_column that is wrong, and why.
func (c *Contract) ColumnsProblem() (key, problem string) {
	if len(c.GroupBy) < 1 || len(c.GroupBy) > 4 {
		return "group_by", "must list 1 to 4 columns"
	}
	for i, name := range c.GroupBy {
		switch {
		case strings.TrimSpace(name) == "":
			return "group_by", "has a blank name"
		case slices.Contains(c.GroupBy[:i], name):
			return "group_by", fmt.Sprintf("has %q twice", name)
		case name == RowCount || name == TotalMinor:
			return "group_by", fmt.Sprintf("has %q, which the report needs for itself", name)
		}
	}
	switch {
	case strings.TrimSpace(c.AmountColumn) == "":
		return "amount_column", "must name a column"
	case slices.Contains(c.GroupBy, c.AmountColumn):
		return "amount_column", "must not be one of the columns to group by"
	}
	return "", ""
}

// SourceEncoding returns nil for UTF-8, which is checked and not decoded.
func (c *Contract) SourceEncoding() (encoding.Encoding, error) {
	if c.Encoding == "" {
		return nil, nil
	}
	named, err := htmlindex.Get(c.Encoding)
	if err != nil {
		return nil, fmt.Errorf("%q is not known; use a name such as utf-8, windows-1252, iso-8859-2, utf-16le or shift_jis", c.Encoding)
	}
	if named == unicode.UTF8 {
		return nil, nil
	}
	return named, nil
}

// SourceColumns returns the key columns and then the amount's, or nil while none is chosen.
func (c *Contract) SourceColumns() []string {
	if c.GroupBy == nil {
		return nil
	}
	return slices.Concat(c.GroupBy, []string{c.AmountColumn})
}

// ReportColumns returns the header that the report has to have.
func (c *Contract) ReportColumns() []string {
	return slices.Concat(c.GroupBy, []string{RowCount, TotalMinor})
}

// AmountParser returns a new parser for the source's amounts.
func (c *Contract) AmountParser() amount.Parser {
	parser := amount.Parser{Digits: amount.SourceDigits, Decimals: c.Decimals}
	if c.DecimalMark != "" {
		parser.Mark = c.DecimalMark[0]
	}
	return parser
}
