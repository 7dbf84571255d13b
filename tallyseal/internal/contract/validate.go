package contract

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"hermes-tools/shared/hermes"
	"hermes-tools/tallyseal/internal/amount"
	"hermes-tools/tallyseal/internal/blocked"
	"hermes-tools/tallyseal/internal/date"
)

// These are the limits of group_by, sum and footer_rows.
const (
	MaxKeys       = 4
	MaxSums       = 8
	MaxFooterRows = 100
)

func invalid(setting, format string, args ...any) *hermes.SettingError {
	return &hermes.SettingError{Key: setting, Problem: fmt.Sprintf(format, args...)}
}

// ValidateRoot checks the job folder's path.
func (c *Contract) ValidateRoot() *hermes.SettingError {
	switch {
	case c.Root == "":
		return invalid("root", "not set; it is the job folder")
	case !filepath.IsAbs(c.Root):
		return invalid("root", "must be an absolute path")
	}
	return nil
}

// ValidatePin checks the source's digest.
func (c *Contract) ValidatePin() *hermes.SettingError {
	if c.SourceSHA256 == "" {
		return invalid("source_sha256", "not set; a large source gets it only once its doubts are settled")
	}
	if len(c.SourceSHA256) != 64 || strings.Trim(c.SourceSHA256, "0123456789abcdef") != "" {
		return invalid("source_sha256", "must be 64 lower-case hex digits")
	}
	return nil
}

// ValidateColumns checks the columns that are grouped and added up.
func (c *Contract) ValidateColumns() *hermes.SettingError {
	setting := "sum"
	if c.AmountColumn != "" {
		setting = "amount_column"
	}
	switch {
	case len(c.GroupBy) < 1 || len(c.GroupBy) > MaxKeys:
		return invalid("group_by", "must list 1 to %d columns", MaxKeys)
	case slices.ContainsFunc(c.GroupBy, isBlank):
		return invalid("group_by", "has a blank name")
	case c.AmountColumn != "" && c.Sum != nil:
		return invalid("sum", "takes the place of amount_column, so set only one of them")
	case len(c.SumColumns()) < 1 || len(c.SumColumns()) > MaxSums:
		return invalid("sum", "must list 1 to %d columns to add up, unless amount_column is set", MaxSums)
	case slices.ContainsFunc(c.SumColumns(), isBlank):
		return invalid(setting, "has a blank name")
	case slices.ContainsFunc(c.SumColumns(), func(name string) bool { return slices.Contains(c.GroupBy, name) }):
		return invalid(setting, "must not be one of the columns to group by")
	}
	columns := c.ReportColumns(nil)
	for i, name := range columns {
		switch earlier := slices.Index(columns, name); {
		case earlier == i:
		case earlier < len(c.GroupBy) && (name == RowCount || name == TotalMinor):
			return invalid("group_by", "has %q, which the report needs for itself", name)
		case i < len(c.GroupBy):
			return invalid("group_by", "would give the report %q twice", name)
		default:
			return invalid("sum", "would give the report %q twice", name)
		}
	}
	return nil
}

// ValidateOptions checks all the settings that can be left out.
func (c *Contract) ValidateOptions() *hermes.SettingError {
	_, encodingErr := c.SourceEncoding()
	switch {
	case encodingErr != nil:
		return invalid("encoding", "%v", encodingErr)
	case c.SourceName() == c.ReportName():
		return invalid("report", "must not be the source")
	case c.Round != nil && c.AmountColumn != "":
		return invalid("round", "needs sum, and not amount_column")
	case slices.ContainsFunc(c.Accept, isNotDoubt):
		return invalid("accept", "can list only %s", blocked.Doubts)
	}
	return cmp.Or(
		wellFormed("where", c.Where),
		wellFormed("negate", c.Negate),
		fileName("source", c.SourceName()),
		fileName("report", c.ReportName()),
		upTo("decimals", c.Decimals, amount.MaxDecimals),
		upTo("round", c.Round, c.Scale()),
		upTo("footer_rows", c.FooterRows, MaxFooterRows),
		oneOf("decimal_mark", c.DecimalMark, `"." or ","`, ".", ","),
		oneOf("date_order", c.DateOrder, "dmy or mdy", date.DayFirst, date.MonthFirst),
		oneOf("blank_amount", c.BlankAmount, "zero, or left out", "zero"),
		oneOf("keys", c.Keys, "exact or loose", "exact", "loose"),
	)
}

func wellFormed(setting string, conditions Conditions) *hermes.SettingError {
	for _, condition := range conditions.List() {
		if isBlank(condition.Column) {
			return invalid(setting, "has a blank name")
		}
		if len(condition.Values) == 0 {
			const forms = `a value, a list of values, or {not: ...} of either; "" is an empty cell`
			return invalid(setting, "%q must have %s", condition.Column, forms)
		}
	}
	return nil
}

func fileName(setting, name string) *hermes.SettingError {
	if name != filepath.Base(name) || !filepath.IsLocal(name) {
		return invalid(setting, "must be the name of a file in the job folder, with no path")
	}
	return nil
}

func upTo(setting string, value *int, limit int) *hermes.SettingError {
	if value != nil && (*value < 0 || *value > limit) {
		return invalid(setting, "must be from 0 to %d", limit)
	}
	return nil
}

func oneOf(setting, value, wording string, choices ...string) *hermes.SettingError {
	if value != "" && !slices.Contains(choices, value) {
		return invalid(setting, "must be %s", wording)
	}
	return nil
}

func isNotDoubt(code string) bool { return !slices.Contains(blocked.Doubts, blocked.Code(code)) }

func isBlank(name string) bool { return strings.TrimSpace(name) == "" }
