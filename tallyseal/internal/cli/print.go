package cli

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/term"
)

// printJSON escapes every character that is not printable. On its own, encoding/json would pass some control
// characters to the terminal.
func printJSON(value any) error {
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	escaped := bufio.NewWriter(os.Stdout)
	for _, r := range encoded.String() {
		if r == '\n' || unicode.IsPrint(r) {
			_, _ = escaped.WriteRune(r) // Flush returns the error.
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(escaped, `\u%04x`, unit)
		}
	}
	return escaped.Flush()
}

func printText(text string) error {
	_, err := os.Stdout.WriteString(text)
	return err
}

func isTerminal(stream *os.File) bool { return term.IsTerminal(int(stream.Fd())) }

// printable returns a cell as it is if all of it can be seen, and otherwise in quotes, with escapes.
func printable(cell string) string {
	quoted := strconv.Quote(cell)
	if cell == "" || cell != strings.TrimSpace(cell) || len(quoted) != len(cell)+2 {
		return quoted
	}
	return cell
}

func printableList(cells []string) string { return join(cells, printable) }

// printableLine returns the start of a row. Quotes are part of CSV, so they alone are no reason to escape it.
func printableLine(line string) string {
	line = fmt.Sprintf("%.200s", line)
	if !utf8.ValidString(line) || strings.ContainsFunc(line, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return strconv.Quote(line)
	}
	return line
}

// join writes each item, with commas between them.
func join[T any](items []T, write func(T) string) string {
	written := make([]string, len(items))
	for i, item := range items {
		written[i] = write(item)
	}
	return strings.Join(written, ", ")
}

// count returns a number with its noun, as in "1 group" and "2 groups".
func count(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
