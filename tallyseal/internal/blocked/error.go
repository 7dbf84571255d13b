// Package blocked defines the errors that block a check, so that the report can neither pass nor fail.
//
// The model reads their messages. These are therefore made of fixed text, numbers and names from the contract, and
// never of text from a file.
package blocked

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// An Error says what blocks a check, and where.
type Error struct {
	Code   Code
	Detail string // Detail replaces the code's own description of the problem.

	File     string
	InReport bool
	Record   int64  // Record counts the header as 1 and leaves out skipped rows. It is 0 if unknown.
	Row      int64  // Row counts every row, as a spreadsheet does. It is 0 if unknown.
	Column   string // Column is a name from the contract, or else a number such as "#9".

	// FooterRows is the value of footer_rows that would skip this row. It is 0 if records follow the row.
	FooterRows int

	// Cell and Line are text from the file. They are for the operator alone, and are no part of the message.
	Cell, Line string
}

// As returns the Error in err, or nil if there is none.
func As(err error) *Error {
	e, _ := errors.AsType[*Error](err)
	return e
}

// InFile names the file in err and returns it. It leaves alone an error that is about the folder, or is no Error.
func InFile(err error, name string, isReport bool) error {
	if e := As(err); e != nil && e.Code != BadFolder {
		e.File, e.InReport = name, isReport
	}
	return err
}

// Earliest returns the error that comes first in the file, or a if both are at one record. Either may be nil.
func Earliest(a, b *Error) *Error {
	if a == nil || b != nil && b.Record < a.Record {
		return b
	}
	return a
}

// IsAboutRow reports whether the cause may be a row that is no record, such as a total or a note.
func (e *Error) IsAboutRow() bool { return messages[e.Code].aboutRow }

// mayBeFooter is false for the first record, since a footer that began there would leave no data.
func (e *Error) mayBeFooter() bool { return e.IsAboutRow() && e.FooterRows > 0 && e.Record > 2 }

// Setting returns the setting that is likeliest to resolve the error, if there is one.
func (e *Error) Setting() string {
	switch {
	case e.InReport:
		return "" // The settings describe only the source.
	case e.mayBeFooter() && e.Code != EmptyAmount:
		return "footer_rows"
	}
	return messages[e.Code].setting
}

// Problem returns the message without its advice.
func (e *Error) Problem() string {
	place := e.File
	if e.Record > 0 {
		place += fmt.Sprintf(" record %d", e.Record)
	}
	if e.Row > e.Record {
		place += fmt.Sprintf(" (row %d of the file)", e.Row)
	}
	if e.Column != "" {
		place += fmt.Sprintf(", column %q", e.Column)
	}
	if place != "" {
		place += ": "
	}
	return place + cmp.Or(e.Detail, messages[e.Code].problem)
}

// Error returns the place, the problem and advice on what to do.
func (e *Error) Error() string {
	m, text := messages[e.Code], e.Problem()
	if e.mayBeFooter() {
		text += "; if it is part of a footer, set footer_rows to skip it and any total row above it"
	}
	advice := m.advice
	if e.InReport && (m.setting != "" || m.reportAdvice != "") {
		advice = m.reportAdvice
	}
	if advice != "" {
		text += "; " + advice
	}
	if slices.Contains(Doubts, e.Code) {
		text += fmt.Sprintf("; if it is right as it is, add %s to accept", e.Code)
	}
	return text
}
