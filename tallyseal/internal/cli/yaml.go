package cli

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"hermes-tools/tallyseal/internal/contract"
	"hermes-tools/tallyseal/internal/job"
	"hermes-tools/tallyseal/internal/scan"
)

// notesYAML returns the comments that stand above the settings.
func notesYAML(p *job.PinResult) string {
	var lines []string
	switch {
	case p.Records > 0:
		lines = append(lines, fmt.Sprintf("%s in %s.", count(p.Records, "record"), count(p.Groups, "group")))
	case p.Columns != nil:
		var names []string
		for i, name := range p.Columns {
			names = append(names, cmp.Or(name, scan.ColumnNumber(i)))
		}
		lines = append(lines, "Columns: "+printableList(names))
	}
	if p.Settings.GroupBy == nil && p.Error == "" {
		lines = append(lines, "Run pin again with --group-by and --sum.")
	}
	lines = append(lines, p.Notes...)
	if p.Error != "" {
		lines = append(lines, "Stopped: "+p.Error)
	}
	return "# " + strings.Join(lines, "\n# ") + "\n"
}

// doubtsYAML returns the comments that stand below the settings.
func doubtsYAML(p *job.PinResult) string {
	var text strings.Builder
	for _, q := range p.Doubts {
		fmt.Fprintf(&text, "\n# Doubt (%s): %s.\n", q.Code, q.Reason)
		if q.Row != "" {
			fmt.Fprintf(&text, "# The row is %s\n", printableLine(q.Row))
		}
		text.WriteString("# Pick one of these. It takes the place of any setting of the same name above.\n")
		for _, choice := range q.Choices {
			text.WriteString(settingsYAML(&choice, "# "))
		}
	}
	return text.String()
}

// settingsYAML writes each setting that is set on a line of its own, after a prefix.
func settingsYAML(c *contract.Contract, prefix string) string {
	var text strings.Builder
	for field, value := range reflect.ValueOf(*c).Fields() {
		if key := field.Tag.Get("yaml"); key != "-" && !value.IsZero() {
			fmt.Fprintf(&text, "%s%s: %s\n", prefix, key, flowYAML(reflect.Indirect(value).Interface()))
		}
	}
	return text.String()
}

// flowYAML quotes all text, so that Hermes cannot take a name or a digest for a boolean or a number.
func flowYAML(value any) string {
	switch v := value.(type) {
	case string:
		return strconv.Quote(v)
	case []string:
		return "[" + join(v, strconv.Quote) + "]"
	case []any:
		return "[" + join(v, flowYAML) + "]"
	case contract.Conditions:
		return flowYAML(map[string]any(v))
	case map[string]any:
		member := func(key string) string { return strconv.Quote(key) + ": " + flowYAML(v[key]) }
		return "{" + join(slices.Sorted(maps.Keys(v)), member) + "}"
	}
	return fmt.Sprint(value)
}
