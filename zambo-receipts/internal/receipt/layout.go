package receipt

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"hermes-tools/zambo-receipts/internal/rawjson"
)

// Layout is a revealed call arranged for a person to read, on a page or in the output of `verify`.
type Layout struct {
	Main  []Part // Main is what a reader wants to know, such as a command, its output and its exit status.
	Other []Part // Other is the remaining members, most of which are Hermes's bookkeeping.
}

// Part is one of a call's arguments, or one member of its result.
type Part struct {
	Label, Text string
	Kind        string // Kind is "command", "output", "added", "diff", "text" or, for a few words, "fact".
}

// The label of an argument ends in this, so that an argument such as exit_code, which the model is free to make up,
// cannot pass for part of the result.
const argumentSuffix = " (argument)"

// mainParts lists in reading order what matters in a call of each of Hermes's shell and file tools.
var mainParts = map[string][]struct{ member, label, kind string }{
	"terminal": {
		{"command" + argumentSuffix, "Command", "command"},
		{"output", "Output", "output"}, {"exit_code", "Exit status", "fact"},
	},
	"execute_code": {
		{"code" + argumentSuffix, "Script", "command"},
		{"output", "Output", "output"}, {"exit_code", "Exit status", "fact"},
	},
	"read_file":  {{"path" + argumentSuffix, "File", "fact"}, {"content", "Content", "text"}},
	"write_file": {{"path" + argumentSuffix, "File", "fact"}, {"content" + argumentSuffix, "Written", "added"}},
	"patch":      {{"path" + argumentSuffix, "File", "fact"}, {"diff", "Change", "diff"}},
}

// Layout arranges the texts of a call of the given tool. It leaves out only the members that are null.
func (r Revealed) Layout(tool string) Layout {
	parts := split(r.Arguments, "Arguments", argumentSuffix)
	if r.Result == nil {
		parts = append(parts, newPart("Result", "none was reported"))
	} else {
		parts = append(parts, split([]byte(*r.Result), "Result", "")...)
	}
	if mainParts[tool] == nil {
		return Layout{Main: parts}
	}
	var layout Layout
	promote := func(member, label, kind string) {
		if i := slices.IndexFunc(parts, func(p Part) bool { return p.Label == member }); i >= 0 {
			part := Part{label, parts[i].Text, kind}
			if part.Text == "" {
				part.Text, part.Kind = "(empty)", "fact"
			}
			layout.Main, parts = append(layout.Main, part), slices.Delete(parts, i, i+1)
		}
	}
	for _, main := range mainParts[tool] {
		promote(main.member, main.label, main.kind)
	}
	promote("error", "Error", "text")
	promote("Result", "Result", "text")
	layout.Other = parts
	return layout
}

// split returns a part for each member of a JSON object, labelled with its name and the suffix. Any other text becomes
// a single part with the given label.
func split(text []byte, label, suffix string) (parts []Part) {
	err := rawjson.Decode(text, func(d *rawjson.Decoder) {
		d.Each('{', func() {
			if name, value := d.Value().Text(), d.Value(); value.Exists() {
				parts = append(parts, newPart(name+suffix, readable(value)))
			}
		})
	})
	if err != nil || parts == nil {
		return []Part{newPart(label, string(text))}
	}
	return parts
}

// readable returns the text of a string, and any other value without the escapes of canonical JSON.
func readable(value rawjson.Value) string {
	if value.IsString() {
		return value.Text()
	}
	formatted, _ := jsontext.AppendFormat(nil, value, rawjson.Lenient, jsontext.SpaceAfterColon(true),
		jsontext.SpaceAfterComma(true)) // This cannot fail, since the value has been parsed.
	return string(formatted)
}

func newPart(label, text string) Part {
	text = strings.TrimSuffix(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
	if len(text) <= 80 && !strings.Contains(text, "\n") {
		return Part{label, text, "fact"}
	}
	return Part{label, text, "text"}
}
