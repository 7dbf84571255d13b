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

// tone is the ANSI code of a colour or weight.
type tone string

const (
	calm    tone = "36"
	warning tone = "33"
	alarm   tone = "31"
	bold    tone = "1"
	faint   tone = "2"
)

// A row is a labelled amount with its bar.
type row struct {
	label, detail   string
	amount, assumed budget.NanoUSD // assumed is a part of amount
	whole           budget.NanoUSD // what a full bar stands for
	mark            budget.NanoUSD // a limit to draw across the bar
	gauge           bool           // whole is a limit, so the bar shows what is left as well
	tone            tone
}

// A sheet lays text out for a terminal, in columns, or else for a chat, where nothing lines up
// and lines wrap by themselves.
type sheet struct {
	strings.Builder
	terminal, colour bool
}

func newSheet(out io.Writer) *sheet {
	s := &sheet{}
	if file, ok := out.(*os.File); ok {
		info, err := file.Stat()
		s.terminal = err == nil && info.Mode()&os.ModeCharDevice != 0
	}
	s.colour = s.terminal && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	return s
}

func (s *sheet) paint(t tone, text string) string {
	if !s.colour || t == "" || text == "" {
		return text
	}
	return "\x1b[" + string(t) + "m" + text + "\x1b[0m"
}

func (s *sheet) gap() { s.WriteString("\n") }

func (s *sheet) heading(format string, args ...any) {
	s.gap()
	s.say(bold, format, args...)
}

// say writes a paragraph. On a terminal it breaks between words.
func (s *sheet) say(t tone, format string, args ...any) {
	words := strings.Split(budget.Printable(fmt.Sprintf(format, args...)), " ")
	line := words[0]
	for _, word := range words[1:] {
		if s.terminal && columns(line)+1+columns(word) > screenColumns {
			fmt.Fprintln(s, s.paint(t, line))
			line = word
		} else {
			line += " " + word
		}
	}
	fmt.Fprintln(s, s.paint(t, line))
}

// command writes something to type. It is never cut or broken, so that it can be copied.
func (s *sheet) command(words ...string) {
	if text := strings.Join(words, " "); s.terminal {
		fmt.Fprintln(s, "  "+text)
	} else {
		fmt.Fprintln(s, "`"+text+"`")
	}
}

func (s *sheet) rows(rows []row) {
	if s.terminal {
		s.table(rows)
		return
	}
	for _, r := range rows {
		if r.gauge {
			fmt.Fprintf(s, "%s: %s %s\n%s\n", r.label, r.amount, r.detail, s.bar(r, chatBarCells))
		} else {
			fmt.Fprintf(s, "- %s: %s, %s\n", r.label, r.amount, r.detail)
		}
	}
}

// table gives the figures the room that they need, and shares the rest between labels and bars.
func (s *sheet) table(rows []row) {
	var label, dollars, fraction, detail int
	for _, r := range rows {
		before, after, _ := strings.Cut(r.amount.String(), ".")
		label, detail = max(label, columns(r.label)), max(detail, columns(r.detail))
		dollars, fraction = max(dollars, len(before)), max(fraction, len(after))
	}
	room := screenColumns - len("  "+"  "+"."+"  ") - dollars - fraction - detail
	label = max(1, min(label, room-minBarCells))
	cells := max(minBarCells, min(room-label, maxBarCells))
	for _, r := range rows {
		before, after, _ := strings.Cut(r.amount.String(), ".")
		fmt.Fprintf(s, "%s  %s  %*s.%-*s  %s\n", fit(r.label, label), s.bar(r, cells), dollars, before, fraction, after, r.detail)
	}
}

// bar shows any amount by a cell at least, and is full only when the amount is the whole.
func (s *sheet) bar(r row, cells int) string {
	reach := func(amount budget.NanoUSD) int {
		if amount <= 0 {
			return 0
		} else if amount >= r.whole {
			return cells
		}
		return max(1, min(int(math.Round(float64(amount)/float64(r.whole)*float64(cells))), cells-1))
	}
	filled := reach(r.amount)
	assumed := min(reach(r.assumed), filled)
	bar := []rune(strings.Repeat("█", filled-assumed) + strings.Repeat("▒", assumed) + strings.Repeat(" ", cells-filled))
	if at := reach(r.mark) - 1; at >= 0 {
		bar[at] = '┊'
	}
	rest := string(bar[filled:])
	if r.gauge {
		rest = strings.Repeat("░", cells-filled)
	}
	return s.paint(cmp.Or(r.tone, calm), string(bar[:filled])) + s.paint(faint, rest)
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
