package cli

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"hermes-tools/tallyseal/internal/contract"
)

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
		return "[" + joinWith(v, strconv.Quote) + "]"
	case []any:
		return "[" + joinWith(v, flowYAML) + "]"
	case contract.Conditions:
		return flowYAML(map[string]any(v))
	case map[string]any:
		member := func(key string) string { return strconv.Quote(key) + ": " + flowYAML(v[key]) }
		return "{" + joinWith(slices.Sorted(maps.Keys(v)), member) + "}"
	}
	return fmt.Sprint(value)
}
