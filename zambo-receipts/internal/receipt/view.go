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
	"hermes-tools/zambo-receipts/internal/redact"
)

//go:embed page.html
var pageTemplate string

// Style is the style sheet of a page, which Draw's HTML needs too.
//
//go:embed page.css
var Style string

// A receipt of more than listAllUpTo calls lists only listAtEachEnd at each end, and those that a reader must see.
const listAllUpTo, listAtEachEnd = 200, 25

// FillerGoal stands in where there is no goal, since Zambo makes no page without one. Release 0.1.0 also signed it.
const FillerGoal = "A checkable record of one Hermes session's tool calls."

// Draw writes an intact receipt as a piece of HTML, from the verified data alone.
func (v *Verified) Draw(to io.Writer) error {
	return v.Seal.render(to, "receipt", v.Calls, PageOptions{Revealed: v.Revealed})
}

// view is what the template shows.
type view struct {
	*Seal
	PageOptions
	Goal, Caveat       string
	Style              template.CSS
	Issued, From, To   time.Time
	Failed, Unfinished int
	By, Tools          map[string]int
	Rows               []row
	Details            []Detail
}

type row struct {
	Call
	Skipped    int // This many calls before it are not listed.
	NewDay     bool
	IsRevealed bool
}

func (s *Seal) render(to io.Writer, name string, calls Calls, options PageOptions) error {
	page := &view{
		Seal: s, PageOptions: options, Caveat: Caveat, Style: template.CSS(Style),
		By: map[string]int{}, Tools: map[string]int{},
	}
	page.Issued, _ = time.Parse(aer1.TimeLayout, s.At) // Sign's caller or Verify has seen to its form.
	if s.Goal != FillerGoal {
		page.Goal = s.Goal
	}
	for call, err := range s.covered(calls) {
		if err != nil {
			return err
		}
		page.add(call)
	}
	w := bufio.NewWriter(to)
	templates := template.Must(template.New("").Funcs(templateFuncs()).Parse(pageTemplate))
	return cmp.Or(templates.ExecuteTemplate(w, name, page), w.Flush())
}

func (v *view) add(call Call) {
	call.At = call.At.UTC()
	if call.Seq == 1 || call.At.Before(v.From) {
		v.From = call.At
	}
	if call.At.After(v.To) {
		v.To = call.At
	}
	v.By[call.By]++
	v.Tools[call.Tool]++
	isRoutine := call.Status == StatusOK || call.Status == StatusUnknown
	if call.Status == StatusUnfinished {
		v.Unfinished++
	} else if !isRoutine {
		v.Failed++
	}
	next := len(v.Details)
	isRevealed := next < len(v.Revealed) && v.Revealed[next].Seq == call.Seq
	if isRevealed {
		v.Details = append(v.Details, describe(call, v.Revealed[next]))
	}
	if isRoutine && !isRevealed && v.Calls > listAllUpTo && min(call.Seq-1, v.Calls-call.Seq) >= listAtEachEnd {
		return
	}
	var previous row
	if len(v.Rows) > 0 {
		previous = v.Rows[len(v.Rows)-1]
	}
	const day = 24 * time.Hour
	isNewDay := !call.At.Truncate(day).Equal(previous.At.Truncate(day))
	v.Rows = append(v.Rows, row{call, call.Seq - previous.Seq - 1, isNewDay, isRevealed})
}

// Busiest returns the names of the tools, the most used first.
func Busiest(counts map[string]int) []string {
	return slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b))
	})
}

// Right-to-left text needs these marks. The overrides, which can make text read backwards, are always spelled out.
const marks, embeddings = "\u061c\u200e\u200f", "\u202a\u202b\u202c\u2066\u2067\u2068\u2069"

// Words cuts a name such as mcp__github__create_issue where a line may break, which a browser cannot tell.
func Words(name string) (words []string) {
	const separators = `_./\`
	for name = redact.Visible(name, marks); name != ""; name = name[len(words[len(words)-1]):] {
		rest := strings.TrimLeftFunc(name, func(r rune) bool { return !strings.ContainsRune(separators, r) })
		words = append(words, name[:len(name)-len(strings.TrimLeft(rest, separators))])
	}
	return words
}

// direction goes by most of a line's letters. A browser goes by the first, which is often that of an English term.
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

func templateFuncs() template.FuncMap {
	return template.FuncMap{
		"prose": func(text string) string { return redact.Visible(text, "\n\t"+marks+embeddings) },
		"code":  func(text string) string { return redact.Visible(text, "\n\t"+marks) },
		"words": Words, "direction": direction,
		"lines":   func(text string) []string { return slices.Collect(strings.Lines(text)) },
		"busiest": Busiest, "count": Count, "size": Size, "took": Took, "span": duration,
	}
}
