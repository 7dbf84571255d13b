// Package fault names and words the reasons that block a check.
//
// The model reads these messages. They are made of fixed text, numbers and names from the contract,
// and never of text from a file.
package fault

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A Fault is one reason why no verdict can be given.
type Fault struct {
	Code     Code
	File     string
	InReport bool
	Record   int64  // The header is record 1, and skipped rows do not count. It is 0 if unknown.
	Row      int64  // Rows are numbered as in a spreadsheet.
	Column   string // The column has the name that the contract gives it, or else one such as "#9".
	Detail   string // It takes the place of the code's own description.

	// FooterRows is the number of rows from this one to the end of the file, if they could be a footer.
	FooterRows int

	// Cell and Line are text from the file. They are for the operator alone, and no part of the message.
	Cell, Line string
}

// InFile names the file in err, if that is a Fault.
func InFile(err error, name string, isReport bool) error {
	if f, ok := errors.AsType[*Fault](err); ok {
		f.File, f.InReport = name, isReport
	}
	return err
}

// IsDoubt reports whether the operator can settle the fault with accept.
func (f *Fault) IsDoubt() bool { return !f.InReport && slices.Contains(Doubts, f.Code) }

// IsAboutRow reports whether the cause may be a row that is no record, and not the file's format.
func (f *Fault) IsAboutRow() bool { return wordings[f.Code].footer }

// Setting returns the setting that is likeliest to resolve the fault, if there is one.
func (f *Fault) Setting() string {
	switch {
	case f.InReport:
		return "" // The settings describe the source.
	case f.mayBeFooter() && f.Code != EmptyAmount:
		return "footer_rows"
	}
	return wordings[f.Code].setting
}

func (f *Fault) mayBeFooter() bool {
	return !f.InReport && f.IsAboutRow() && f.FooterRows > 0 && f.Record > 2
}

// Problem is the message without its advice.
func (f *Fault) Problem() string {
	problem := cmp.Or(f.Detail, wordings[f.Code].problem)
	if place := f.place(); place != "" {
		return place + ": " + problem
	}
	return problem
}

func (f *Fault) Error() string {
	words := wordings[f.Code]
	message, advice := f.Problem(), words.advice
	if f.InReport && (words.setting != "" || words.reportAdvice != "") {
		advice = words.reportAdvice
	}
	if f.mayBeFooter() {
		message += "; if it is part of a footer, set footer_rows to skip it and any total row above it"
	}
	if advice != "" {
		message += "; " + advice
	}
	if f.IsDoubt() {
		message += fmt.Sprintf("; if it is right as it is, add %s to accept", f.Code)
	}
	return message
}

func (f *Fault) place() string {
	var place strings.Builder
	place.WriteString(f.File)
	switch {
	case f.Record > 0 && f.Row > f.Record:
		fmt.Fprintf(&place, " record %d (row %d of the file)", f.Record, f.Row)
	case f.Record > 0:
		fmt.Fprintf(&place, " record %d", f.Record)
	case f.Row > 0:
		fmt.Fprintf(&place, " (row %d of the file)", f.Row)
	}
	if f.Column != "" {
		fmt.Fprintf(&place, ", column %q", f.Column)
	}
	return place.String()
}
