// Package fault names and words the reasons that block a check.
//
// The model reads these messages. They are made of fixed text, numbers and
// names from the contract, and never of text from a file.
package fault

import (
	"fmt"
	"strings"
)

// The two files of a job.
const (
	Source = "source.csv"
	Report = "report.csv"
)

// A Fault is one reason why no verdict can be given.
type Fault struct {
	Code   Code
	File   string
	Record int64  // the header is 1, and skipped rows do not count; 0 if unknown
	Row    int64  // as a spreadsheet numbers it
	Column string // as the contract names it
	Detail string // takes the place of the code's own description
	Cell   string // for the operator alone; no part of the message
	AtEnd  bool   // no data was seen after the record
}

// Setting returns the setting that resolves the fault, if there is one.
func (f *Fault) Setting() string {
	switch setting := wordings[f.Code].setting; {
	case f.File == Report:
		return "" // settings describe the source
	case setting == "" && f.mayBeFooter():
		return "footer_rows"
	default:
		return setting
	}
}

// mayBeFooter is false wherever skipping the record as a footer would lose data.
func (f *Fault) mayBeFooter() bool {
	return f.File == Source && wordings[f.Code].footer && f.AtEnd && f.Record > 2
}

func (f *Fault) Error() string {
	words := wordings[f.Code]
	message, advice := words.problem, words.advice
	if f.Detail != "" {
		message = f.Detail
	}
	if f.File == Report && (words.setting != "" || words.reportAdvice != "") {
		advice = words.reportAdvice
	}
	if place := f.place(); place != "" {
		message = place + ": " + message
	}
	if advice != "" {
		message += "; " + advice
	}
	if f.mayBeFooter() {
		message += "; if this is a footer below the data, set footer_rows, and count in any total row above it"
	}
	return message
}

func (f *Fault) place() string {
	var place strings.Builder
	place.WriteString(f.File)
	if f.Record > 0 {
		fmt.Fprintf(&place, " record %d", f.Record)
	}
	if f.Row > f.Record {
		fmt.Fprintf(&place, " (row %d of the file)", f.Row)
	}
	if f.Column != "" {
		fmt.Fprintf(&place, ", column %q", f.Column)
	}
	return place.String()
}
