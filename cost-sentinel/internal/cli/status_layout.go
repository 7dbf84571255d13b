package cli

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"os"
	"strings"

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

// layout sets text for a terminal, in columns, or else for a chat, where nothing lines up and lines wrap by
// themselves.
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

// paragraph breaks lines on a terminal, but never inside a command, so that it can be copied.
func (l *layout) paragraph(s style, format string, args ...any) {
	var inCommand bool
	var line, word string
	for part := range strings.SplitAfterSeq(budget.Printable(fmt.Sprintf(format, args...))+" ", " ") {
		word += part
		if inCommand = inCommand != (strings.Count(part, "`")%2 == 1); inCommand {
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

// table gives the figures the room that they need, and shares the rest between labels and bars.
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

// draw shows any amount by a cell at least, and fills the bar only when the amount is the whole.
func (l *layout) draw(b bar, cells int) string {
	reach := func(amount budget.NanoUSD) int {
		if amount <= 0 {
			return 0
		} else if amount >= b.whole {
			return cells
		}
		return max(1, min(int(math.Round(float64(amount)/float64(b.whole)*float64(cells))), cells-1))
	}
	filled := reach(b.amount)
	assumed := min(reach(b.assumed), filled)
	runes := []rune(strings.Repeat("█", filled-assumed) + strings.Repeat("▒", assumed) +
		strings.Repeat(" ", cells-filled))
	if at := reach(b.mark) - 1; at >= 0 {
		runes[at] = '┊'
	}
	rest := string(runes[filled:])
	if b.gauge {
		rest = strings.Repeat("░", cells-filled)
	}
	return l.paint(cmp.Or(b.style, cyan), string(runes[:filled])) + l.paint(faint, rest)
}

// columns returns the width of text, taking everything from the CJK blocks on to be double width.
func columns(text string) (width int) {
	for _, r := range text {
		if width++; r >= 0x2e80 {
			width++
		}
	}
	return width
}

// fit pads or cuts text to a width.
func fit(text string, width int) string {
	if runes := []rune(text); columns(text) > width {
		for runes = runes[:min(len(runes), width)]; columns(string(runes)) >= width; {
			runes = runes[:len(runes)-1]
		}
		text = string(runes) + "…"
	}
	return text + strings.Repeat(" ", width-columns(text))
}
