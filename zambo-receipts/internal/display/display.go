// Package display formats numbers and untrusted text for people to read, in a terminal, a chat or a page.
package display

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// Count returns a number with its noun, as in "1 call" or "2 calls".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// Size formats a number of bytes.
func Size(bytes int64) string {
	switch {
	case bytes < 1000:
		return fmt.Sprintf("%d B", bytes)
	case bytes < 999_950:
		return fmt.Sprintf("%.1f kB", float64(bytes)/1e3)
	}
	return fmt.Sprintf("%.1f MB", float64(bytes)/1e6)
}

// Duration formats a duration in one or two units.
func Duration(d time.Duration) string {
	switch {
	case d < time.Second:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	case d < time.Minute:
		return fmt.Sprintf("%.1f s", d.Seconds())
	case d < time.Hour:
		return fmt.Sprintf("%d min %d s", d/time.Minute, d%time.Minute/time.Second)
	}
	return fmt.Sprintf("%d h %d min", d/time.Hour, d%time.Hour/time.Minute)
}

// Millis is Duration for a number of milliseconds that may be unknown, in which case it returns "".
func Millis(ms *int64) string {
	if ms == nil {
		return ""
	}
	return Duration(time.Duration(*ms) * time.Millisecond)
}

// Time formats a time in the local zone, to the minute.
func Time(t time.Time) string { return t.Local().Format("2006-01-02 15:04") }

// Truncate returns at most the first limit characters of text.
func Truncate(text string, limit int) string {
	for i := range text {
		if limit--; limit < 0 {
			return text[:i]
		}
	}
	return text
}

// OneLine joins the lines of text. If that gives more than limit characters, an ellipsis replaces the rest.
func OneLine(text string, limit int) string {
	text = strings.Join(strings.Fields(text), " ")
	if start := Truncate(text, limit); start != text {
		return start + "…"
	}
	return text
}

// Escape replaces control characters, and characters that reorder text, with escapes such as \x1b, so that a terminal
// or browser cannot act on them. It leaves the characters of keep as they are.
func Escape(text, keep string) string {
	var escaped strings.Builder
	escaped.Grow(len(text))
	for _, r := range text {
		isControl := unicode.IsControl(r) ||
			r > unicode.MaxASCII && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
		if isControl && !strings.ContainsRune(keep, r) {
			escaped.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}
