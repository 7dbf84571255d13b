package hermes

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"
)

// section is a YAML mapping whose values are still as they were written. Decoding them as Hermes does
// would turn an unquoted digest into a number, and the column name "no" into false.
type section map[string]yaml.Node

// Timezone returns the IANA name that Hermes is set to, or "" for the machine's zone.
func (h Home) Timezone() (string, error) {
	if zone := strings.TrimSpace(os.Getenv("HERMES_TIMEZONE")); zone != "" {
		return zone, nil
	}
	config, err := h.config()
	if err != nil {
		return "", err
	}
	var zone string
	if err := decodeValue(reflect.ValueOf(&zone).Elem(), new(config["timezone"])); err != nil {
		return "", &SettingError{File: h.ConfigPath(), Key: "timezone", Problem: err.Error()}
	}
	return strings.TrimSpace(zone), nil
}

// config returns the section of config.yaml at the given keys. A missing file or section is empty.
func (h Home) config(keys ...string) (section, error) {
	top, err := readSection(h.ConfigPath())
	if errors.Is(err, fs.ErrNotExist) {
		return section{}, nil
	} else if err != nil {
		return nil, err
	}
	return top.at(h.ConfigPath(), keys...)
}

func readSection(path string) (section, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return parseSection(path, text)
}

func parseSection(source string, text []byte) (section, error) {
	var document yaml.Node
	if err := yaml.Unmarshal(text, &document); err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	if len(document.Content) == 0 {
		return section{}, nil
	}
	top, err := toSection(document.Content[0])
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	return top, nil
}

// at returns the section that the keys lead to. The file is named in errors.
func (s section) at(file string, keys ...string) (section, error) {
	for i, key := range keys {
		node := s[key]
		var err error
		if s, err = toSection(&node); err != nil {
			return nil, &SettingError{File: file, Key: strings.Join(keys[:i+1], "."), Problem: err.Error()}
		}
	}
	return s, nil
}

func toSection(node *yaml.Node) (section, error) {
	s := section{}
	if node = unalias(node); isNull(node) {
		return s, nil
	}
	if node.Kind != yaml.MappingNode {
		return nil, fmt.Errorf("line %d: expected `key: value` lines", node.Line)
	}
	err := node.Decode(&s)
	if typeErr, ok := errors.AsType[*yaml.TypeError](err); ok {
		return nil, errors.New(typeErr.Errors[0])
	}
	return s, err
}

func isNull(node *yaml.Node) bool { return unalias(node).ShortTag() == "!!null" }

func unalias(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}
