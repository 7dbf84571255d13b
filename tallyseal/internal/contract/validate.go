package contract

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"hermes-tools/tallyseal/internal/amount"
	"hermes-tools/tallyseal/internal/date"
	"hermes-tools/tallyseal/internal/fault"
)

// MaxFooterRows is the limit of footer_rows.
const MaxFooterRows = 100

const (
	maxKeys = 4
	maxSums = 8
)

// A Problem is what is wrong with a setting.
type Problem struct{ Setting, Text string }

// RootProblem looks at the job folder's path.
func (c *Contract) RootProblem() *Problem {
	switch {
	case c.Root == "":
		return &Problem{"root", "not set; it is the job folder"}
	case !filepath.IsAbs(c.Root):
		return &Problem{"root", "must be an absolute path"}
	}
	return nil
}

// PinProblem looks at the source's digest.
func (c *Contract) PinProblem() *Problem {
	if len(c.SourceSHA256) != 64 || strings.Trim(c.SourceSHA256, "0123456789abcdef") != "" {
		return &Problem{"source_sha256", "must be 64 lower-case hex digits"}
	}
	return nil
}

// ColumnsProblem looks at the columns that are grouped and added up.
func (c *Contract) ColumnsProblem() *Problem {
	setting := "sum"
	if c.AmountColumn != "" {
		setting = "amount_column"
	}
	switch {
	case len(c.GroupBy) < 1 || len(c.GroupBy) > maxKeys:
		return &Problem{"group_by", fmt.Sprintf("must list 1 to %d columns", maxKeys)}
	case slices.ContainsFunc(c.GroupBy, isBlank):
		return &Problem{"group_by", "has a blank name"}
	case c.AmountColumn != "" && c.Sum != nil:
		return &Problem{"sum", "takes the place of amount_column, so set only one of them"}
	case len(c.Summed()) < 1 || len(c.Summed()) > maxSums:
		return &Problem{"sum", fmt.Sprintf("must list 1 to %d columns to add up, unless amount_column is set", maxSums)}
	case slices.ContainsFunc(c.Summed(), isBlank):
		return &Problem{setting, "has a blank name"}
	case slices.ContainsFunc(c.Summed(), func(name string) bool { return slices.Contains(c.GroupBy, name) }):
		return &Problem{setting, "must not be one of the columns to group by"}
	}
	columns := c.ReportColumns(func(string) bool { return false })
	for i, name := range columns {
		switch earlier := slices.Index(columns, name); {
		case earlier == i:
		case earlier < len(c.GroupBy) && (name == RowCount || name == TotalMinor):
			return &Problem{"group_by", fmt.Sprintf("has %q, which the report needs for itself", name)}
		case i < len(c.GroupBy):
			return &Problem{"group_by", fmt.Sprintf("would give the report %q twice", name)}
		default:
			return &Problem{"sum", fmt.Sprintf("would give the report %q twice", name)}
		}
	}
	return nil
}

// OptionsProblem looks at all the settings that can be left out.
func (c *Contract) OptionsProblem() *Problem {
	_, encodingErr := c.SourceEncoding()
	switch {
	case encodingErr != nil:
		return &Problem{"encoding", encodingErr.Error()}
	case c.SourceName() == c.ReportName():
		return &Problem{"report", "must not be the source"}
	case c.Round != nil && c.AmountColumn != "":
		return &Problem{"round", "needs sum, and not amount_column"}
	case c.Where.problem() != "":
		return &Problem{"where", c.Where.problem()}
	case c.Negate.problem() != "":
		return &Problem{"negate", c.Negate.problem()}
	case slices.ContainsFunc(c.Accept, isNoDoubt):
		return &Problem{"accept", fmt.Sprintf("can list only %s", fault.Doubts)}
	}
	return cmp.Or(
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

func fileName(setting, name string) *Problem {
	if name != filepath.Base(name) || !filepath.IsLocal(name) {
		return &Problem{setting, "must be the name of a file in the job folder, with no path"}
	}
	return nil
}

func upTo(setting string, value *int, limit int) *Problem {
	if value != nil && (*value < 0 || *value > limit) {
		return &Problem{setting, fmt.Sprintf("must be from 0 to %d", limit)}
	}
	return nil
}

func oneOf(setting, value, wording string, choices ...string) *Problem {
	if value != "" && !slices.Contains(choices, value) {
		return &Problem{setting, "must be " + wording}
	}
	return nil
}

func isNoDoubt(code string) bool { return !slices.Contains(fault.Doubts, fault.Code(code)) }

func isBlank(name string) bool { return strings.TrimSpace(name) == "" }
