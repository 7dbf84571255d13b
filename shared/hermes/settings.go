package hermes

import (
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
// or has no value keeps its default. A wrong or unknown key does not stop the others being filled.
func (h Home) Settings(plugin string, into any) error {
	top, err := h.config()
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
	return newForm(h.ConfigPath(), into).fillFromEntry(top, plugin, effective)
}

// ReadSettings is Settings for a file of its own, which holds the keys either at the top
// or under plugins.entries.PLUGIN.settings, as config.yaml does.
func ReadSettings(path, plugin string, into any) error {
	top, err := readSection(path)
	if err != nil {
		return err
	}
	if _, nested := top["plugins"]; nested {
		return newForm(path, into).fillFromEntry(top, plugin, nil)
	}
	return newForm(path, into).fill(top, nil)
}

// form is a settings struct that is being filled from a file.
type form struct {
	file   string
	keys   []string
	fields []reflect.Value
}

func newForm(file string, into any) form {
	f := form{file: file}
	for field, value := range reflect.ValueOf(into).Elem().Fields() {
		if key, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); key != "" && key != "-" {
			f.keys, f.fields = append(f.keys, key), append(f.fields, value)
		}
	}
	return f
}

func (f form) fillFromEntry(top section, plugin string, effective section) error {
	written := section{}
	for _, name := range []string{"config", "settings"} { // Hermes falls back to the older name, key by key
		part, err := top.at(f.file, "plugins", "entries", plugin, name)
		if err != nil {
			return err
		}
		maps.Copy(written, part)
	}
	err := f.fill(written, effective)
	// Hermes has keys of its own beside `settings`, so only evident slips can be named.
	entry, _ := top.at(f.file, "plugins", "entries", plugin)
	for _, key := range slices.Sorted(maps.Keys(entry)) {
		if slices.Contains(f.keys, key) {
			return &SettingError{File: f.file, Key: key, Problem: "belongs under `settings:`, one level deeper"}
		} else if key != "settings" && distance(key, "settings") <= 2 {
			return f.unknown(key, []string{"settings"})
		}
	}
	return err
}

func (f form) fill(written, effective section) (err error) {
	for i, key := range f.keys {
		node, inFile := written[key]
		if seen, ok := effective[key]; ok && (!inFile || !lostSpelling(&seen, f.fields[i].Type())) {
			node = seen
		}
		if problem := assign(f.fields[i].Addr().Interface(), &node); problem != "" && err == nil {
			err = &SettingError{File: f.file, Key: key, Problem: problem}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(written)) {
		if !slices.Contains(f.keys, key) {
			return f.unknown(key, f.keys)
		}
	}
	return err
}

func (f form) unknown(key string, known []string) error {
	problem := "unknown setting"
	if len(known) > 0 {
		nearest := slices.MinFunc(known, func(a, b string) int { return distance(key, a) - distance(key, b) })
		problem += "; did you mean " + nearest + "?"
	}
	return &SettingError{File: f.file, Key: strconv.Quote(key), Problem: problem}
}

func distance(typed, key string) int {
	return levenshtein.ComputeDistance(strings.ToLower(typed), key)
}

// lostSpelling reports whether Hermes made a number or a boolean of what should be text.
func lostSpelling(seen *yaml.Node, target reflect.Type) bool {
	if target.Kind() == reflect.Pointer || target.Kind() == reflect.Slice {
		target = target.Elem()
	}
	unquoted := func(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Style == 0 }
	return target.Kind() == reflect.String && (unquoted(seen) || slices.ContainsFunc(seen.Content, unquoted))
}
