package hermes

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"
)

// decoder fills a settings struct from what is written in a file and from the effective settings.
// It goes key by key, so that an error can name its key and leave the other settings usable.
type decoder struct {
	file   string
	prefix string // Inside a nested struct, it is the keys that lead there, each followed by a dot.
}

func (d decoder) decodeStruct(target reflect.Value, written, effective section) error {
	var firstErr error
	for field, value := range target.Fields() {
		key, option := tagOf(field)
		if key == "" {
			continue
		}
		if value.Kind() == reflect.Map && value.Type().Elem().Kind() == reflect.Pointer {
			firstErr = cmp.Or(firstErr, d.decodeStructs(value, key, written, effective))
			continue
		}
		node, inFile := written[key]
		// The effective value wins, unless Hermes has turned the file's text into a number or a boolean.
		if seen, ok := effective[key]; ok && (!inFile || !holdsText(value.Type()) || !lostSpelling(&seen)) {
			node = seen
		}
		if option == "nonempty" && inFile && isNull(&node) {
			firstErr = cmp.Or(firstErr, d.wrong(key, "has no value"))
		} else if err := decodeValue(value, &node); err != nil {
			firstErr = cmp.Or(firstErr, d.wrong(key, err.Error()))
		}
	}
	known := keysOf(target)
	for _, key := range slices.Sorted(maps.Keys(written)) {
		if !slices.Contains(known, key) {
			return d.unknown(key, known)
		}
	}
	return firstErr
}

// decodeStructs fills a map from names to structs, such as tallyseal's jobs.
func (d decoder) decodeStructs(target reflect.Value, key string, written, effective section) error {
	written, writtenErr := written.at(d.file, key)
	effective, effectiveErr := effective.at(d.file, key)
	if err := cmp.Or(writtenErr, effectiveErr); err != nil {
		return err
	}
	all := maps.Clone(effective)
	maps.Copy(all, written)
	if len(all) == 0 {
		return nil
	}
	if d.prefix != "" {
		return d.wrong(key, "cannot be nested")
	}
	target.Set(reflect.MakeMap(target.Type()))
	for _, name := range slices.Sorted(maps.Keys(all)) {
		value := reflect.New(target.Type().Elem().Elem())
		target.SetMapIndex(reflect.ValueOf(name), value)
		written, writtenErr := all.at(d.file, name)
		effective, effectiveErr := effective.at(d.file, name)
		nested := decoder{file: d.file, prefix: key + "." + name + "."}
		if err := cmp.Or(writtenErr, effectiveErr, nested.decodeStruct(value.Elem(), written, effective)); err != nil {
			return err
		}
	}
	return nil
}

func (d decoder) wrong(key, problem string) error {
	return &SettingError{File: d.file, Key: d.prefix + key, Problem: problem}
}

func (d decoder) unknown(key string, known []string) error {
	nearest := slices.MinFunc(known, func(a, b string) int { return distance(key, a) - distance(key, b) })
	problem := fmt.Sprintf("unknown setting; did you mean %s?", nearest)
	return &SettingError{File: d.file, Key: strconv.Quote(d.prefix + key), Problem: problem}
}

func distance(typed, key string) int {
	return levenshtein.ComputeDistance(strings.ToLower(typed), key)
}

// tagOf returns an empty key for a field that is not a setting.
func tagOf(field reflect.StructField) (key, option string) {
	key, option, _ = strings.Cut(field.Tag.Get("yaml"), ",")
	return strings.TrimPrefix(key, "-"), option
}

func keysOf(settings reflect.Value) (keys []string) {
	for field := range settings.Fields() {
		if key, _ := tagOf(field); key != "" {
			keys = append(keys, key)
		}
	}
	return keys
}

// lostSpelling reports whether an effective value, which is JSON, has a number or a boolean anywhere in it.
// A key that Hermes read as a boolean arrives as the string "true" or "false".
func lostSpelling(seen *yaml.Node) bool {
	if seen.Kind == yaml.ScalarNode {
		unquoted := seen.Style == 0
		return unquoted || seen.Value == "true" || seen.Value == "false"
	}
	return slices.ContainsFunc(seen.Content, lostSpelling)
}
