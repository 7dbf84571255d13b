package hermes

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

//go:embed bridge.py hook.py
var bridge embed.FS

// binaryFile holds the binary's path for bridge.py, and marks a plugin folder as ours.
const binaryFile = "binary-path"

// PluginState is how far a plugin is set up in a home.
type PluginState struct {
	Installed bool // Our adapter is in the plugins folder.
	Foreign   bool // Another plugin has the same name.
	Enabled   bool // Hermes is set to load the plugin of that name.
}

// Installed is what Install did.
type Installed struct {
	Homes []Installation `json:"installed"`
}

// Installation is what Install did in one home.
type Installation struct {
	Plugin     string   `json:"plugin"`
	Profile    string   `json:"profile"`
	Dir        string   `json:"dir"`
	MovedAside []string `json:"moved_aside"` // Other plugins of the same name were moved to these folders.
	Enabled    bool     `json:"enabled"`
}

// PluginState reports whether Hermes will load our adapter in this home.
func (h Home) PluginState(plugin string) (PluginState, error) {
	state := PluginState{Installed: isOurs(h.pluginDir(plugin)), Foreign: len(h.foreignFolders(plugin)) > 0}
	plugins, err := h.config("plugins")
	lists := func(key string) bool {
		var names []string
		_ = new(plugins[key]).Decode(&names) // Hermes ignores anything but a list here.
		return slices.Contains(names, plugin)
	}
	state.Enabled = lists("enabled") && !lists("disabled")
	return state, err
}

// Install writes files, the bridge and the running binary's path to the plugin's folder, in this
// home or in every profile. It replaces a folder that it wrote before, and moves any other plugin
// of that name aside.
func (h Home) Install(plugin, version string, files fs.FS, allProfiles bool) (done Installed, err error) {
	homes := []Home{h}
	if allProfiles {
		if homes, err = h.Profiles(); err != nil {
			return done, err
		}
	}
	manifest, err := fs.ReadFile(files, "plugin.yaml")
	if err != nil {
		return done, err
	}
	manifest = manifestFor(manifest, version)
	for _, home := range homes {
		installation, err := home.install(plugin, manifest, files)
		if err != nil {
			return done, fmt.Errorf("profile %s: %w", home.Profile, err)
		}
		done.Homes = append(done.Homes, installation)
	}
	return done, nil
}

func (h Home) install(plugin string, manifest []byte, files fs.FS) (Installation, error) {
	done := Installation{Plugin: plugin, Profile: h.Profile, Dir: h.pluginDir(plugin), MovedAside: []string{}}
	state, err := h.PluginState(plugin)
	if err != nil {
		return done, err
	}
	done.Enabled = state.Enabled
	if err := os.MkdirAll(filepath.Dir(done.Dir), 0o700); err != nil {
		return done, err
	}
	work, err := os.MkdirTemp(filepath.Dir(done.Dir), ".install-")
	if err != nil {
		return done, err
	}
	defer os.RemoveAll(work)
	// Hermes looks for plugins two levels deep, so it will not load what a killed run leaves at the third.
	fresh, old := filepath.Join(work, "new", plugin), filepath.Join(work, "new", "old")
	if err := writeFolder(fresh, manifest, files); err != nil {
		return done, err
	}
	for _, folder := range h.foreignFolders(plugin) {
		aside, err := h.moveAside(plugin, folder)
		if err != nil {
			return done, err
		}
		done.MovedAside = append(done.MovedAside, aside)
	}
	if err := os.Rename(done.Dir, old); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return done, err
	}
	// This cache makes Hermes warn of "Unknown toolsets". See _drop_toolset_cache in bridge.py.
	os.Remove(filepath.Join(h.Dir, "cache", "plugin_toolset_keys.json"))
	return done, os.Rename(fresh, done.Dir)
}

// String says what happened and what to do next, in whole lines.
func (done Installed) String() string {
	var text strings.Builder
	for _, i := range done.Homes {
		for _, aside := range i.MovedAside {
			fmt.Fprintf(&text, "Moved the other %s plugin to %s\n", i.Plugin, aside)
		}
		fmt.Fprintf(&text, "Installed %s in %s\nNext: %s\n", i.Plugin, i.Dir, i.nextStep())
	}
	return text.String()
}

func (i Installation) nextStep() string {
	if i.Enabled {
		return "restart Hermes, where it is already enabled"
	}
	return fmt.Sprintf("run `hermes%s plugins enable %s` and restart Hermes", ProfileFlag(i.Profile), i.Plugin)
}

func (h Home) pluginDir(plugin string) string {
	return filepath.Join(h.Dir, "plugins", plugin)
}

func isOurs(folder string) bool {
	_, err := os.Stat(filepath.Join(folder, binaryFile))
	return err == nil
}

// foreignFolders returns the folders of other plugins that have our name. Hermes goes by the name in the manifest,
// so a clone of the Python plugin counts whatever its folder is called.
func (h Home) foreignFolders(plugin string) []string {
	var folders []string
	parent := filepath.Dir(h.pluginDir(plugin))
	entries, _ := os.ReadDir(parent) // If we cannot read the folder, Hermes loads nothing from it either.
	for _, entry := range entries {
		folder := filepath.Join(parent, entry.Name())
		if isOurs(folder) {
			continue
		}
		manifest, _ := readSection(filepath.Join(folder, "plugin.yaml"))
		if entry.Name() == plugin || manifest["name"].Value == plugin {
			folders = append(folders, folder)
		}
	}
	return folders
}

func (h Home) moveAside(plugin, folder string) (string, error) {
	if err := os.MkdirAll(h.DataDir(plugin), 0o700); err != nil {
		return "", err
	}
	parent, err := os.MkdirTemp(h.DataDir(plugin), "replaced-plugin-")
	if err != nil {
		return "", err
	}
	aside := filepath.Join(parent, filepath.Base(folder))
	return aside, os.Rename(folder, aside)
}

func writeFolder(dir string, manifest []byte, files fs.FS) error {
	binary, err := os.Executable()
	if err != nil {
		return err
	}
	if err := os.CopyFS(dir, files); err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(filepath.Join(dir, "plugin.yaml"), manifest, 0o644),
		os.CopyFS(dir, bridge),
		os.WriteFile(filepath.Join(dir, binaryFile), []byte(binary), 0o644),
	)
}
