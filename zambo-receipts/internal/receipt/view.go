package receipt

import (
	"bufio"
	"cmp"
	_ "embed"
	"html/template"
	"io"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	"hermes-tools/zambo-receipts/internal/aer1"
	"hermes-tools/zambo-receipts/internal/display"
)

// This file renders the part of a receipt that people read. A receipt's page and the checker both show it.

//go:embed page.html
var pageTemplates string

// Style is the style sheet for what Result.Render writes.
//
//go:embed page.css
var Style string

// A receipt of more than listAllUpTo calls lists only listAtEachEnd at each end, and those that a reader must see.
const listAllUpTo, listAtEachEnd = 200, 25

// FillerGoal is sent when there is no goal, since Zambo makes no page without one. Release 0.1.0 also signed it into
// receipts, where it is not shown.
const FillerGoal = "A checkable record of one Hermes session's tool calls."

// Render writes an intact receipt as a fragment of HTML, from the verified data alone.
func (r *Result) Render(w io.Writer) error {
	return r.Seal.render(w, "receipt", r.Calls, PageOptions{Revealed: r.Revealed})
}

// view is what the templates show. Its totals leave out the background review, which is not part of the work.
type view struct {
	*Seal
	Link, Goal, Caveat string
	Style              template.CSS
	Issued, From, To   time.Time
	Failed, Unfinished int
	Tools              map[string]int
	Work               int            // Work counts the calls that are not the review's.
	By                 map[string]int // By counts all calls by who made them.
	Rows, Revealed     []row
}

// row is a call that the timeline lists.
type row struct {
	Call
	Layout  *Layout // Layout is nil unless the call is revealed.
	Skipped int     // Skipped counts the calls just before this one that are not listed.
	NewDay  bool
}

func (s *Seal) render(w io.Writer, templateName string, calls Calls, options PageOptions) error {
	v := &view{
		Seal: s, Link: options.Link, Caveat: Caveat, Style: template.CSS(Style),
		By: map[string]int{}, Tools: map[string]int{},
	}
	v.Issued, _ = time.Parse(aer1.TimeLayout, s.At) // A seal that was signed or verified has a sound time.
	if s.Goal != FillerGoal {
		v.Goal = s.Goal
	}
	revealed := options.Revealed
	for call, err := range s.covered(calls) {
		if err != nil {
			return err
		}
		next := row{Call: call}
		next.At = call.At.UTC()
		if len(revealed) > 0 && revealed[0].Seq == call.Seq {
			next.Layout, revealed = new(revealed[0].Layout(call.Tool)), revealed[1:]
			v.Revealed = append(v.Revealed, next)
		}
		v.count(call)
		v.list(next)
	}
	buffered := bufio.NewWriter(w)
	return cmp.Or(Templates().ExecuteTemplate(buffered, templateName, v), buffered.Flush())
}

func (c Call) isRoutine() bool { return c.Status == StatusOK || c.Status == StatusUnknown }

// count adds a call to the totals.
func (v *view) count(call Call) {
	v.By[call.By]++
	if call.By == ByReview {
		return
	}
	v.Work++
	v.Tools[call.Tool]++
	began := call.At // A call's time is that of its end, if it has one.
	if call.DurationMS != nil {
		began = began.Add(-time.Duration(*call.DurationMS) * time.Millisecond)
	}
	if v.Work == 1 || began.Before(v.From) {
		v.From = began
	}
	if call.At.After(v.To) {
		v.To = call.At
	}
	if call.Status == StatusUnfinished {
		v.Unfinished++
	} else if !call.isRoutine() {
		v.Failed++
	}
}

// list adds a call to the timeline, unless it is a routine one in the middle of a long session.
func (v *view) list(next row) {
	isInMiddle := v.Calls > listAllUpTo && next.Seq > listAtEachEnd && next.Seq <= v.Calls-listAtEachEnd
	if isInMiddle && next.isRoutine() && next.Layout == nil {
		return
	}
	var previous row
	if len(v.Rows) > 0 {
		previous = v.Rows[len(v.Rows)-1]
	}
	next.Skipped = next.Seq - previous.Seq - 1
	next.NewDay = next.At.Format(time.DateOnly) != previous.At.Format(time.DateOnly)
	v.Rows = append(v.Rows, next)
}

// MostUsed returns the names of the tools, the most used first.
func MostUsed(counts map[string]int) []string {
	return slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b))
	})
}

// Right-to-left text needs these characters, so they are not escaped. The overrides, which can make text read
// backwards, are not among them.
const bidiMarks, bidiEmbeddings = "\u061c\u200e\u200f", "\u202a\u202b\u202c\u2066\u2067\u2068\u2069"

// Templates parses the templates of a page, to which the checker adds its own.
func Templates() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"prose": func(text string) string { return display.Escape(text, "\n\t"+bidiMarks+bidiEmbeddings) },
		"code":  func(text string) string { return display.Escape(text, "\n\t"+bidiMarks) },
		"lines": func(text string) []string { return slices.Collect(strings.Lines(text)) },
		"words": words, "direction": direction, "mostUsed": MostUsed,
		"count": display.Count, "size": display.Size, "millis": display.Millis, "duration": display.Duration,
	}).Parse(pageTemplates))
}

// words splits a name such as mcp__github__create_issue after its separators, so that a line may break there.
func words(name string) (list []string) {
	const separators = `_./\`
	for name = display.Escape(name, bidiMarks); name != ""; {
		rest := strings.TrimLeftFunc(name, func(r rune) bool { return !strings.ContainsRune(separators, r) })
		rest = strings.TrimLeft(rest, separators)
		list, name = append(list, strings.TrimSuffix(name, rest)), rest
	}
	return list
}

// direction returns the dir attribute that suits most of a line's letters. A browser would go by the first letter,
// which in right-to-left text is often that of an English term.
func direction(line string) string {
	balance := 0
	for _, r := range line {
		if unicode.In(r, unicode.Hebrew, unicode.Arabic, unicode.Syriac, unicode.Thaana, unicode.Nko) {
			balance++
		} else if unicode.IsLetter(r) {
			balance--
		}
	}
	if balance > 0 {
		return "rtl"
	}
	return "auto"
}
