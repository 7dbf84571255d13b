package cli

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"unicode"

	"golang.org/x/text/width"

	"hermes-tools/cost-sentinel/internal/budget"
)

const (
	screenColumns = 80
	minBarCells   = 10
	maxBarCells   = 28
	chatBarCells  = 20
)

// style is the ANSI code of a colour or weight.
type style string

const (
	plain  style = ""
	bold   style = "1"
	faint  style = "2"
	red    style = "31"
	yellow style = "33"
	cyan   style = "36"
)

// bar is one labelled amount of a chart.
type bar struct {
	label, detail   string
	amount, assumed budget.NanoUSD // assumed is a part of amount.
	whole           budget.NanoUSD // whole is what a full bar stands for.
	mark            budget.NanoUSD // mark is a limit to draw across the bar.
	gauge           bool           // gauge is set if whole is a limit, so that the bar shows what is left as well.
	style           style
}

// layout collects text for a terminal, where it is set in columns, or else for a chat, where nothing lines up and lines
// wrap by themselves.
type layout struct {
	strings.Builder
	terminal, colour bool
}

func newLayout(out io.Writer) *layout {
	l := &layout{}
	if file, ok := out.(*os.File); ok {
		info, err := file.Stat()
		l.terminal = err == nil && info.Mode()&os.ModeCharDevice != 0
	}
	l.colour = l.terminal && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	return l
}

func (l *layout) paint(s style, text string) string {
	if !l.colour || s == plain || text == "" {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

func (l *layout) blankLine() { l.WriteString("\n") }

func (l *layout) heading(format string, args ...any) {
	l.blankLine()
	l.paragraph(bold, format, args...)
}

// paragraph wraps its text on a terminal. It never breaks a command between backticks, so that one can be copied.
func (l *layout) paragraph(s style, format string, args ...any) {
	var line, word string
	for part := range strings.SplitAfterSeq(budget.Printable(fmt.Sprintf(format, args...))+" ", " ") {
		word += part
		if strings.Count(word, "`")%2 == 1 {
			continue
		}
		if l.terminal && line != "" && columns(line+word) > screenColumns+len(" ") {
			fmt.Fprintln(l, l.paint(s, strings.TrimRight(line, " ")))
			line = ""
		}
		line, word = line+word, ""
	}
	fmt.Fprintln(l, l.paint(s, strings.TrimRight(line+word, " ")))
}

func (l *layout) chart(bars []bar) {
	if l.terminal {
		l.table(bars)
		return
	}
	for _, b := range bars {
		if b.gauge {
			fmt.Fprintf(l, "%s: %s %s\n%s\n", b.label, b.amount, b.detail, l.draw(b, chatBarCells))
		} else {
			fmt.Fprintf(l, "- %s: %s, %s\n", b.label, b.amount, b.detail)
		}
	}
}

// table draws bars on a terminal. The figures get the room that they need, and labels and bars share the rest.
func (l *layout) table(bars []bar) {
	var label, amount, detail int
	for _, b := range bars {
		label, detail = max(label, columns(b.label)), max(detail, columns(b.detail))
		amount = max(amount, len(b.amount.String()))
	}
	room := screenColumns - 3*len("  ") - amount - detail
	label = max(1, min(label, room-minBarCells))
	cells := max(minBarCells, min(room-label, maxBarCells))
	for _, b := range bars {
		fmt.Fprintf(l, "%s  %s  %*s  %s\n", fit(b.label, label), l.draw(b, cells), amount, b.amount, b.detail)
	}
}

// draw returns a bar of so many cells. Any amount fills at least one of them, and only the whole fills all.
func (l *layout) draw(b bar, cells int) string {
	cellsFor := func(amount budget.NanoUSD) int {
		switch {
		case amount <= 0:
			return 0
		case amount >= b.whole:
			return cells
		}
		return max(1, min(int(math.Round(float64(amount)/float64(b.whole)*float64(cells))), cells-1))
	}
	filled := cellsFor(b.amount)
	assumed := min(cellsFor(b.assumed), filled)
	runes := []rune(strings.Repeat("█", filled-assumed) + strings.Repeat("▒", assumed) +
		strings.Repeat(" ", cells-filled))
	if at := cellsFor(b.mark) - 1; at >= 0 {
		runes[at] = '┊'
	}
	rest := string(runes[filled:])
	if b.gauge {
		rest = strings.Repeat("░", cells-filled)
	}
	return l.paint(cmp.Or(b.style, cyan), string(runes[:filled])) + l.paint(faint, rest)
}

// columns returns how much of a terminal's line a text takes.
func columns(text string) (n int) {
	for _, r := range text {
		switch kind := width.LookupRune(r).Kind(); {
		case kind == width.EastAsianWide, kind == width.EastAsianFullwidth:
			n += 2
		case !unicode.Is(unicode.Mn, r): // An accent takes no room of its own.
			n++
		}
	}
	return n
}

// fit pads or cuts text to a number of columns.
func fit(text string, n int) string {
	for kept := n - 1; columns(text) > n; kept-- {
		text = budget.Truncate(text, kept) + "…"
	}
	return text + strings.Repeat(" ", n-columns(text))
}
