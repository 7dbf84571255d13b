package job

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"hermes-tools/shared/hermes"
	"hermes-tools/tallyseal/internal/blocked"
	"hermes-tools/tallyseal/internal/contract"
	"hermes-tools/tallyseal/internal/tally"
)

// These are the statuses of a Result.
const (
	Pass    = "pass"
	Fail    = "fail"
	Blocked = "blocked"
)

// A Result is the answer of check and seal. If it is blocked it has a Cause, and otherwise a Verdict and Counts.
// It has a Task unless the settings are wrong.
type Result struct {
	Status string `json:"status"`
	*Cause
	*Verdict
	*Task
	*tally.Counts
}

// A Cause says why a check is blocked.
type Cause struct {
	Reason   string       `json:"reason"`
	Code     blocked.Code `json:"code"`
	File     string       `json:"file,omitempty"`
	InReport bool         `json:"-"`
	Record   int64        `json:"record,omitempty"`
	Column   string       `json:"column,omitempty"`
	Setting  string       `json:"setting,omitempty"`
	Cell     string       `json:"cell,omitempty"`
	Row      string       `json:"row,omitempty"`
}

// A Verdict is the comparison of two files, which their digests identify.
type Verdict struct {
	*tally.Comparison
	SourceSHA256 string `json:"source_sha256"`
	ReportSHA256 string `json:"report_sha256"`
	SealedTo     string `json:"sealed_to,omitempty"`
}

// A Task tells the agent what to write. All of it comes from the settings.
type Task struct {
	ReportColumns []string          `json:"report_columns"`
	Decimals      *int              `json:"decimals,omitempty"` // Decimals is given only with amount_column.
	Job           contract.Contract `json:"job"`
}

func newTask(c *contract.Contract, o Options) *Task {
	t := &Task{ReportColumns: c.ReportColumns(nil), Job: *c}
	t.Job.Source, t.Job.Report = cmp.Or(o.Source, c.SourceName()), cmp.Or(o.Report, c.ReportName())
	t.Job.SourceSHA256 = ""
	if c.AmountColumn != "" {
		t.Decimals = new(c.Scale())
	}
	return t
}

// BadSettings returns the Result for an error from contract.Load.
func BadSettings(err error) *Result {
	r := &Result{}
	r.block(err, false)
	return r
}

// block makes the result a blocked one. Only the settings cause errors that have no code.
func (r *Result) block(err error, explain bool) {
	e := cmp.Or(blocked.As(err), &blocked.Error{Code: blocked.BadSettings, Detail: err.Error()})
	r.Status = Blocked
	r.Cause = &Cause{
		Reason:   e.Error(),
		Code:     e.Code,
		File:     e.File,
		InReport: e.InReport,
		Record:   e.Record,
		Column:   e.Column,
		Setting:  e.Setting(),
	}
	if setting, ok := errors.AsType[*hermes.SettingError](err); ok {
		r.Setting = strings.Trim(setting.Key, `"`)
	}
	if explain {
		r.Cell, r.Row = fmt.Sprintf("%.200s", e.Cell), fmt.Sprintf("%.200s", e.Line)
	}
}
