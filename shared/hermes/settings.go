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
// A field is a string, a bool, an int, a []string, a pointer to one of those, a map[string]any for nested
// text, or a map from names to pointers to further settings. A field whose key is absent or has no value keeps
// its default, except that `yaml:"key,nonempty"` makes a key with no value an error.
// A wrong or unknown key does not stop the others being filled.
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
	file     string
	path     string // It is the keys that lead to a nested form, each followed by a dot.
	keys     []string
	fields   []reflect.Value
	nonempty []bool
}

func newForm(file string, into any) form {
	f := form{file: file}
	for field, value := range reflect.ValueOf(into).Elem().Fields() {
		if key, option, _ := strings.Cut(field.Tag.Get("yaml"), ","); key != "" && key != "-" {
			f.keys, f.fields = append(f.keys, key), append(f.fields, value)
			f.nonempty = append(f.nonempty, option == "nonempty")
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
		field := f.fields[i]
		if field.Kind() == reflect.Map && field.Type().Elem().Kind() == reflect.Pointer {
			err = cmp.Or(err, f.fillNamed(field, key, written, effective))
			continue
		}
		if seen, ok := effective[key]; ok && (!inFile || !holdsText(field.Type()) || !lostSpelling(&seen)) {
			node = seen
		}
		problem := assign(field.Addr().Interface(), &node)
		if f.nonempty[i] && inFile && unalias(&node).ShortTag() == "!!null" {
			problem = "has no value"
		}
		if problem != "" && err == nil {
			err = &SettingError{File: f.file, Key: f.path + key, Problem: problem}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(written)) {
		if !slices.Contains(f.keys, key) {
			return f.unknown(key, f.keys)
		}
	}
	return err
}

// fillNamed fills a map from names to whole sets of settings.
func (f form) fillNamed(field reflect.Value, key string, written, effective section) error {
	written, writtenErr := written.at(f.file, key)
	effective, effectiveErr := effective.at(f.file, key)
	named := maps.Clone(effective)
	if err := cmp.Or(writtenErr, effectiveErr); err != nil {
		return err
	} else if maps.Copy(named, written); len(named) == 0 {
		return nil
	} else if f.path != "" {
		return &SettingError{File: f.file, Key: f.path + key, Problem: "cannot be nested"}
	}
	field.Set(reflect.MakeMap(field.Type()))
	for _, name := range slices.Sorted(maps.Keys(named)) {
		value := reflect.New(field.Type().Elem().Elem())
		field.SetMapIndex(reflect.ValueOf(name), value)
		nested := newForm(f.file, value.Interface())
		nested.path = key + "." + name + "."
		own, ownErr := named.at(f.file, name)
		seen, seenErr := effective.at(f.file, name)
		if err := cmp.Or(ownErr, seenErr, nested.fill(own, seen)); err != nil {
			return err
		}
	}
	return nil
}

func (f form) unknown(key string, known []string) error {
	problem := "unknown setting"
	if len(known) > 0 {
		nearest := slices.MinFunc(known, func(a, b string) int { return distance(key, a) - distance(key, b) })
		problem += "; did you mean " + nearest + "?"
	}
	return &SettingError{File: f.file, Key: strconv.Quote(f.path + key), Problem: problem}
}

func distance(typed, key string) int {
	return levenshtein.ComputeDistance(strings.ToLower(typed), key)
}

func holdsText(field reflect.Type) bool {
	if field.Kind() == reflect.Pointer || field.Kind() == reflect.Slice {
		field = field.Elem()
	}
	return field.Kind() == reflect.String || field.Kind() == reflect.Map
}

// lostSpelling reports whether Hermes made a number or a boolean of some text in a value, or a boolean of a key.
func lostSpelling(seen *yaml.Node) bool {
	if seen.Kind == yaml.ScalarNode {
		return seen.Style == 0 || seen.Value == "true" || seen.Value == "false"
	}
	return slices.ContainsFunc(seen.Content, lostSpelling)
}
