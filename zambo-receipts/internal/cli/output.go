package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"hermes-tools/zambo-receipts/internal/display"
	"hermes-tools/zambo-receipts/internal/rawjson"
	"hermes-tools/zambo-receipts/internal/receipt"
)

// warn writes a diagnostic.
func (a *app) warn(message string) {
	fmt.Fprintf(a.err, "%s: %s\n", name, display.Escape(message, "\n\t"))
}

// print writes a result as JSON or, without --json, as the text that render makes of it.
func (a *app) print(result any, render func(*text)) error {
	if a.json {
		return a.printJSON(result)
	}
	var t text
	render(&t)
	_, err := io.WriteString(a.out, t.String())
	return err
}

func (a *app) printJSON(result any) error {
	data, err := json.Marshal(result, json.Deterministic(true), jsontext.WithIndent("  "), rawjson.Lenient)
	if err == nil {
		_, err = a.out.Write(append(data, '\n'))
	}
	return err
}

// printPartial is print for a result that may come with a failure, which then ends the run with status 1.
func (a *app) printPartial(result any, failure string, render func(*text)) error {
	if err := a.print(result, render); err != nil || failure == "" {
		return err
	}
	a.warn(failure)
	return failed
}

// text is output for a terminal or a chat. No value that is put in it can start a line or control the terminal.
type text struct{ strings.Builder }

func (t *text) line(format string, args ...any) {
	t.WriteString(display.Escape(fmt.Sprintf(format, args...), "") + "\n")
}

// field writes values under a label, and leaves out the empty ones.
func (t *text) field(label string, values ...string) {
	for _, value := range values {
		for line := range strings.Lines(value) {
			t.line("%-12s %s", label, strings.TrimSuffix(line, "\n"))
			label = ""
		}
	}
}

func (t *text) caveat() { t.WriteString("\n" + receipt.Caveat + "\n") }
