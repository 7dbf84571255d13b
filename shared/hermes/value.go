package hermes

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxDepth limits how deeply a value can be nested, since an alias can make one endless.
const maxDepth = 4

// mustBe says what a setting of each kind has to look like.
var mustBe = map[reflect.Kind]string{
	reflect.Bool:   "must be true or false",
	reflect.Int:    "must be a whole number",
	reflect.String: "must be a single value",
	reflect.Slice:  "must be a list of names, such as [a, b]",
	reflect.Map:    "must be a map with each name once, such as {a: b}",
}

// decodeValue stores one setting in target. A setting with no value, or a wrong one, leaves target as it is.
func decodeValue(target reflect.Value, node *yaml.Node) error {
	if isNull(node) {
		return nil
	}
	node = asText(node, maxDepth)
	if !holdsText(target.Type()) {
		node.Tag, node.Style = "", 0 // The text is read again, so "false" and ${SWITCH} can be booleans.
	}
	kind, decoded := kindOf(target.Type()), reflect.New(target.Type())
	if kind == reflect.Map {
		decoded = reflect.ValueOf(new(map[string]any)) // With a named type, the inner maps would get that type too.
	}
	// The library would round 1.5 down to fit an int, and take an empty text for zero.
	if node.Decode(decoded.Interface()) == nil && !isNull(node) && node.ShortTag() != "!!float" {
		target.Set(decoded.Elem())
		return nil
	}
	if holdsText(target.Type()) {
		return errors.New(mustBe[kind])
	}
	return fmt.Errorf("%s, not %q", mustBe[kind], node.Value)
}

// asText returns a copy of node in which every value is the text that was written, with its variables expanded.
func asText(node *yaml.Node, depth int) *yaml.Node {
	node = unalias(node)
	text := &yaml.Node{Kind: node.Kind}
	switch {
	case depth == 0 || isNull(node) && node.Value == "":
		text.Kind = yaml.ScalarNode
	case node.ShortTag() == "!!merge":
		return node
	case node.Kind == yaml.ScalarNode:
		text.SetString(expand(node.Value))
	default:
		for _, item := range node.Content {
			text.Content = append(text.Content, asText(item, depth-1))
		}
	}
	return text
}

func kindOf(field reflect.Type) reflect.Kind {
	if field.Kind() == reflect.Pointer {
		return field.Elem().Kind()
	}
	return field.Kind()
}

func holdsText(field reflect.Type) bool {
	return kindOf(field) != reflect.Bool && kindOf(field) != reflect.Int
}

// expand replaces ${VAR} and ${env:VAR}. Like Hermes, it leaves an unset variable and a bare $VAR alone.
func expand(text string) string {
	before, rest, opened := strings.Cut(text, "${")
	name, after, closed := strings.Cut(rest, "}")
	if !opened || !closed {
		return text
	}
	value, set := os.LookupEnv(strings.TrimPrefix(name, "env:"))
	if !set {
		value = "${" + name + "}"
	}
	return before + value + expand(after)
}
