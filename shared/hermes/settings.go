package hermes

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
)

// effectiveVariable holds {"PLUGIN": {"key": value}}. These are the effective settings: the ones that the running
// Hermes sees after it has applied its overlays and its .env, which we do not read. bridge.py sets the variable.
const effectiveVariable = "HERMES_PLUGIN_SETTINGS"

// SettingError is a wrong or unknown setting.
type SettingError struct {
	File, Key, Problem string
}

func (e *SettingError) Error() string {
	return fmt.Sprintf("%s: %s: %s", e.File, e.Key, e.Problem)
}

// Settings fills into, a pointer to a struct with `yaml:"key"` tags, from the plugin's settings.
//
// A field can be a string, a bool, an int, a []string, a pointer to one of those, a map[string]any of nested text,
// or a map from names to pointers to further structs. A field keeps its default if its key is absent or has no
// value, except that the tag `yaml:"key,nonempty"` makes a key with no value an error.
// One wrong or unknown key does not keep the other fields from being filled.
func (h Home) Settings(plugin string, into any) error {
	config, err := h.config()
	if err != nil {
		return err
	}
	effective, err := h.effectiveSettings(plugin)
	if err != nil {
		return err
	}
	return decodeEntry(h.ConfigPath(), config, plugin, effective, into)
}

// ReadSettings is like Settings, but reads the given file. That holds the keys either at its top level or,
// as config.yaml does, under plugins.entries.PLUGIN.settings.
func ReadSettings(file, plugin string, into any) error {
	top, err := readSection(file)
	if err != nil {
		return err
	}
	if _, nested := top["plugins"]; nested {
		return decodeEntry(file, top, plugin, nil, into)
	}
	return decoder{file: file}.decodeStruct(reflect.ValueOf(into).Elem(), top, nil)
}

// effectiveSettings returns none unless an adapter started this process for this very home.
func (h Home) effectiveSettings(plugin string) (section, error) {
	if filepath.Clean(homeFromEnv()) != h.Dir {
		return nil, nil
	}
	all, err := parseSection(effectiveVariable, []byte(os.Getenv(effectiveVariable)))
	if err != nil {
		return nil, err
	}
	return all.at(effectiveVariable, plugin)
}

// decodeEntry fills into from the plugin's entry in a whole config.
func decodeEntry(file string, config section, plugin string, effective section, into any) error {
	written := section{}
	for _, name := range []string{"config", "settings"} { // Hermes falls back to the older name, key by key.
		part, err := config.at(file, "plugins", "entries", plugin, name)
		if err != nil {
			return err
		}
		maps.Copy(written, part)
	}
	target, d := reflect.ValueOf(into).Elem(), decoder{file: file}
	err := d.decodeStruct(target, written, effective)

	// Hermes has keys of its own beside `settings`, so only the obvious mistakes can be reported there.
	entry, _ := config.at(file, "plugins", "entries", plugin)
	for _, key := range slices.Sorted(maps.Keys(entry)) {
		if slices.Contains(keysOf(target), key) {
			return d.wrong(key, "belongs under `settings:`, one level deeper")
		}
		if key != "settings" && distance(key, "settings") <= 2 {
			return d.unknown(key, []string{"settings"})
		}
	}
	return err
}
