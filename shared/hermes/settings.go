package hermes

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"
)

// effectiveVariable holds {"PLUGIN": {"key": value}}, the settings as the running Hermes sees
// them: with its overlays and its .env, which we do not read. bridge.py sets it.
const effectiveVariable = "HERMES_PLUGIN_SETTINGS"

// SettingError is a wrong or unknown setting.
type SettingError struct {
	File, Key, Problem string
}

func (e *SettingError) Error() string {
	return fmt.Sprintf("%s: %s: %s", e.File, e.Key, e.Problem)
}

// Settings fills into, a pointer to a struct with `yaml:"key"` tags, from the plugin's settings.
// Fields are strings, bools, ints, string slices or pointers to those; one whose key is absent
// or has no value keeps its default. After a *SettingError the sound keys are still filled.
func (h Home) Settings(plugin string, into any) error {
	top, err := h.config()
	if err != nil {
		return err
	}
	written, err := top.pluginSettings(h.ConfigPath(), plugin)
	if err != nil {
		return err
	}
	var effective section
	if text := os.Getenv(effectiveVariable); text != "" && filepath.Clean(homeFromEnv()) == h.Dir {
		if effective, err = parseSection(effectiveVariable, []byte(text)); err != nil {
			return err
		}
		if effective, err = effective.at(effectiveVariable, plugin); err != nil {
			return err
		}
	}
	return fill(into, h.ConfigPath(), written, effective)
}

// ReadSettings is Settings for a file of its own, which holds the keys either at the top
// or under plugins.entries.PLUGIN.settings, as config.yaml does.
func ReadSettings(path, plugin string, into any) error {
	written, err := readSection(path)
	if _, nested := written["plugins"]; nested {
		written, err = written.pluginSettings(path, plugin)
	}
	if err != nil {
		return err
	}
	return fill(into, path, written, nil)
}

// pluginSettings merges `settings` over `config`, its older name, as Hermes does.
func (s section) pluginSettings(file, plugin string) (section, error) {
	merged := section{}
	for _, name := range []string{"config", "settings"} {
		part, err := s.at(file, "plugins", "entries", plugin, name)
		if err != nil {
			return nil, err
		}
		maps.Copy(merged, part)
	}
	return merged, nil
}

func fill(into any, file string, written, effective section) error {
	var first error
	var known []string
	for field, value := range reflect.ValueOf(into).Elem().Fields() {
		key, _, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		if key == "" || key == "-" {
			continue
		}
		known = append(known, key)
		node, inFile := written[key]
		if seen, ok := effective[key]; ok && (!inFile || !lostSpelling(&seen, field.Type)) {
			node = seen
		}
		if problem := assign(value.Addr().Interface(), &node); problem != "" && first == nil {
			first = &SettingError{File: file, Key: key, Problem: problem}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(written)) {
		if !slices.Contains(known, key) {
			return &SettingError{File: file, Key: strconv.Quote(key), Problem: "unknown setting" + nearest(key, known)}
		}
	}
	return first
}

// lostSpelling reports whether Hermes made a number or a boolean of what should be text.
func lostSpelling(seen *yaml.Node, target reflect.Type) bool {
	if target.Kind() == reflect.Pointer || target.Kind() == reflect.Slice {
		target = target.Elem()
	}
	unquoted := func(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Style == 0 }
	return target.Kind() == reflect.String && (unquoted(seen) || slices.ContainsFunc(seen.Content, unquoted))
}

func nearest(key string, known []string) string {
	if len(known) == 0 {
		return ""
	}
	distance := func(name string) int { return levenshtein.ComputeDistance(strings.ToLower(key), name) }
	best := slices.MinFunc(known, func(a, b string) int { return cmp.Compare(distance(a), distance(b)) })
	return fmt.Sprintf("; did you mean %s?", best)
}
