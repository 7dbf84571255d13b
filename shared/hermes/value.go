package hermes

import (
	"fmt"
	"os"
	"reflect"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// assign stores node in *target, or says what is wrong with it. No value leaves *target alone.
func assign(target any, node *yaml.Node) (problem string) {
	if node = unalias(node); node.ShortTag() == "!!null" {
		return ""
	}
	if pointer := reflect.ValueOf(target).Elem(); pointer.Kind() == reflect.Pointer {
		fresh := reflect.New(pointer.Type().Elem())
		if problem = assign(fresh.Interface(), node); problem == "" {
			pointer.Set(fresh)
		}
		return problem
	}
	if list, ok := target.(*[]string); ok {
		return assignList(list, node)
	}
	if field := reflect.ValueOf(target).Elem(); field.Kind() == reflect.Map {
		tree, isMap := textTree(node, maxDepth).(map[string]any)
		if !isMap {
			return "must be a map with each name once, such as {a: b}"
		}
		field.Set(reflect.ValueOf(tree))
		return ""
	}
	if node.Kind != yaml.ScalarNode {
		return "must be a single value"
	}
	return assignText(reflect.ValueOf(target).Elem(), expand(node.Value))
}

// maxDepth is how deeply a value can be nested. An alias can make one endless.
const maxDepth = 4

// textTree returns a string, a []any or a map[string]any. It returns nil for no value, or one that cannot be read.
func textTree(node *yaml.Node, depth int) any {
	switch node = unalias(node); {
	case depth == 0 || node.ShortTag() == "!!null" && node.Value == "":
		return nil
	case node.Kind == yaml.ScalarNode:
		return expand(node.Value)
	case node.Kind == yaml.SequenceNode:
		var items []any
		for _, item := range node.Content {
			items = append(items, textTree(item, depth-1))
		}
		return items
	}
	members, err := toSection(node)
	if err != nil {
		return nil
	}
	tree := map[string]any{}
	for key, member := range members {
		tree[key] = textTree(&member, depth-1)
	}
	return tree
}

func assignList(list *[]string, node *yaml.Node) (problem string) {
	const wanted = "must be a list of names, such as [a, b]"
	if node.Kind != yaml.SequenceNode {
		return wanted
	}
	items := make([]string, len(node.Content))
	for i, item := range node.Content {
		if item = unalias(item); item.Kind != yaml.ScalarNode {
			return wanted
		}
		items[i] = expand(item.Value)
	}
	*list = items
	return ""
}

func assignText(target reflect.Value, text string) (problem string) {
	switch target.Kind() {
	case reflect.Bool:
		switch strings.ToLower(text) { // YAML 1.1, which Hermes reads
		case "true", "yes", "y", "on":
			target.SetBool(true)
		case "false", "no", "n", "off":
			target.SetBool(false)
		default:
			return fmt.Sprintf("must be true or false, not %q", text)
		}
	case reflect.Int:
		number, err := strconv.Atoi(text)
		if err != nil {
			return fmt.Sprintf("must be a whole number, not %q", text)
		}
		target.SetInt(int64(number))
	default:
		target.SetString(text)
	}
	return ""
}

// expand replaces ${VAR} and ${env:VAR}. Like Hermes, it leaves an unset one and a bare $VAR alone.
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
