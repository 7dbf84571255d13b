package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"hermes-tools/zambo-receipts/internal/receipt"
	"hermes-tools/zambo-receipts/internal/redact"
)

// finish prints a result that may be partial, and ends the run in failure if one is named.
func (a *app) finish(result any, render func(*text), failure string) error {
	if err := a.print(result, render); err != nil || failure == "" {
		return err
	}
	a.warn(failure)
	return failed
}

// warn writes a diagnostic.
func (a *app) warn(message string) {
	fmt.Fprintf(a.err, "%s: %s\n", name, redact.Visible(message, "\n\t"))
}

// print writes one result: as JSON, or as the text that render makes of it.
func (a *app) print(result any, render func(*text)) error {
	if a.json {
		data, err := json.Marshal(result, json.Deterministic(true), jsontext.WithIndent("  "),
			jsontext.AllowInvalidUTF8(true))
		if err == nil {
			_, err = a.out.Write(append(data, '\n'))
		}
		return err
	}
	var t text
	render(&t)
	_, err := io.WriteString(a.out, t.String())
	return err
}

// text is output for a terminal or a chat. Whatever is put in it stays text, on its own lines.
type text struct{ strings.Builder }

func (t *text) line(format string, args ...any) {
	t.WriteString(redact.Visible(fmt.Sprintf(format, args...), "") + "\n")
}

// field writes values under a label, leaving out the empty ones.
func (t *text) field(label string, values ...string) {
	for _, value := range values {
		for line := range strings.Lines(value) {
			t.line("%-12s %s", label, strings.TrimSuffix(line, "\n"))
			label = ""
		}
	}
}

func (t *text) caveat() { t.WriteString("\n" + receipt.Caveat + "\n") }
