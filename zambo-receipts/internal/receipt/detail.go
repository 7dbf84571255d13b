package receipt

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"hermes-tools/zambo-receipts/internal/rawjson"
)

// Detail is a revealed call laid out for a person, as on a page or by `verify`.
type Detail struct {
	Call
	Parts []Part
}

// Part is one of a call's arguments, or one member of its result.
type Part struct {
	Label, Text string
	Kind        string // It is "command", "added", "removed", "diff", "text" or, for a few words, "fact".
}

// knownParts holds the members of Hermes's shell and file tools, by side and name. Others go by their own names.
var knownParts = map[string]Part{
	"arguments terminal.command":   {Label: "Command", Kind: "command"},
	"arguments execute_code.code":  {Label: "Script", Kind: "command"},
	"arguments write_file.path":    {Label: "File", Kind: "fact"},
	"arguments write_file.content": {Label: "Written", Kind: "added"},
	"arguments read_file.path":     {Label: "File", Kind: "fact"},
	"arguments patch.path":         {Label: "File", Kind: "fact"},
	"arguments patch.old_string":   {Label: "Replaced", Kind: "removed"},
	"arguments patch.new_string":   {Label: "With", Kind: "added"},
	"arguments patch.patch":        {Label: "Patch", Kind: "diff"},
	"result terminal.output":       {Label: "Output", Kind: "text"},
	"result terminal.exit_code":    {Label: "Exit status", Kind: "fact"},
	"result execute_code.output":   {Label: "Output", Kind: "text"},
	"result read_file.content":     {Label: "Content", Kind: "text"},
	"result patch.diff":            {Label: "Change", Kind: "diff"},
}

// argumentOrder puts first what a reader needs first. Canonical JSON would have a file's content before its path.
var argumentOrder = []string{"command", "path", "old_string"}

// describe lays out all of a revealed call's texts, leaving out only members that are null.
func describe(call Call, revealed Revealed) Detail {
	d := Detail{Call: call}
	arguments := members(revealed.Arguments, "arguments")
	rank := func(m member) uint { return uint(slices.Index(argumentOrder, m.name)) } // Any other name comes last.
	slices.SortStableFunc(arguments, func(a, b member) int { return cmp.Compare(rank(a), rank(b)) })
	for _, m := range arguments {
		d.add("arguments", m)
	}
	if revealed.Result == nil {
		d.Parts = append(d.Parts, Part{"Result", "none was reported", "fact"})
		return d
	}
	for _, m := range members([]byte(*revealed.Result), "result") {
		d.add("result", m)
	}
	return d
}

type member struct{ name, text string }

// members splits a JSON object. Any other text is one member with the given name.
func members(text []byte, name string) (list []member) {
	err := rawjson.Decode(text, func(d *rawjson.Decoder) {
		d.Each('{', func() {
			if name, value := d.Value().Text(), d.Value(); value.IsString() {
				list = append(list, member{name, value.Text()})
			} else if value.Exists() {
				list = append(list, member{name, readable(value)})
			}
		})
	})
	if err != nil || list == nil {
		return []member{{name, string(text)}}
	}
	return list
}

// readable undoes the escapes that make canonical JSON hard to read.
func readable(value rawjson.Value) string {
	formatted, _ := jsontext.AppendFormat(nil, value, rawjson.Lenient, jsontext.SpaceAfterColon(true),
		jsontext.SpaceAfterComma(true)) // The value has been parsed.
	return string(formatted)
}

func (d *Detail) add(side string, m member) {
	part, isKnown := knownParts[side+" "+d.Tool+"."+m.name]
	part.Text = strings.TrimSuffix(strings.ReplaceAll(m.text, "\r\n", "\n"), "\n")
	if !isKnown {
		// The side keeps an argument that the model chose, such as exit_code, from passing for part of the result.
		part.Label, part.Kind = m.name, "text"
		if side == "arguments" && m.name != side {
			part.Label += " (argument)"
		}
		if len(part.Text) <= 80 && !strings.Contains(part.Text, "\n") {
			part.Kind = "fact"
		}
	}
	d.Parts = append(d.Parts, part)
}
