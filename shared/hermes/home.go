// Package hermes is what the three tools know of Hermes Agent: where its homes are, what a
// home's config says about a plugin, and how a binary is plugged into one.
package hermes

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// Home is one profile's folder. It need not exist.
type Home struct {
	Dir     string // Dir is an absolute path.
	Root    string // Root is the default profile's folder, which holds all the others.
	Profile string // Profile is "default", a profile's name, or "custom" for any other folder below the root.
}

// FindHome returns the home that a command is about. That is the first of the named profile, $HERMES_HOME,
// the active profile and the platform's default.
func FindHome(profile string) (Home, error) {
	home, err := HookHome(profile)
	if err != nil || profile != "" || homeFromEnv() != "" {
		return home, err
	}
	path := filepath.Join(home.Root, "active_profile")
	active, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return home, nil
	} else if err != nil {
		return Home{}, err
	}
	if home, err = home.profile(string(active)); err != nil {
		return Home{}, fmt.Errorf("%s: %w", path, err)
	}
	return home, nil
}

// HookHome is like FindHome, but ignores the active profile. Hermes leaves $HERMES_HOME unset when the
// default profile fires a hook, even if another profile is active.
func HookHome(profile string) (Home, error) {
	defaultRoot, err := platformDefault()
	dir := cmp.Or(homeFromEnv(), defaultRoot)
	if dir == "" {
		return Home{}, fmt.Errorf("cannot find the Hermes home; set HERMES_HOME: %w", err)
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return Home{}, err
	}
	home := locate(dir, defaultRoot)
	if profile != "" {
		return home.profile(profile)
	}
	return home, nil
}

// RootHome returns the default profile.
func (h Home) RootHome() Home {
	return Home{Dir: h.Root, Root: h.Root, Profile: "default"}
}

// Profiles returns the default profile, then the named ones in order.
func (h Home) Profiles() ([]Home, error) {
	entries, err := os.ReadDir(filepath.Join(h.Root, "profiles"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	homes := []Home{h.RootHome()}
	for _, entry := range entries {
		if home, err := h.profile(entry.Name()); err == nil && home.Profile == entry.Name() && home.Dir != h.Root {
			homes = append(homes, home)
		}
	}
	return homes, nil
}

// DataDir returns the folder for a plugin's data, without making it.
func (h Home) DataDir(plugin string) string {
	return filepath.Join(h.Dir, "plugin-data", plugin)
}

// ConfigPath returns the path of the home's config.yaml.
func (h Home) ConfigPath() string {
	return filepath.Join(h.Dir, "config.yaml")
}

// ProfileFlag returns what follows a program's name in a command for that profile: " -p NAME", or nothing.
func ProfileFlag(profile string) string {
	if profile == "default" || profile == "custom" {
		return ""
	}
	return " -p " + profile
}

// profile returns another profile under the same root. It has to exist, so that a typo does not start a new ledger.
func (h Home) profile(name string) (Home, error) {
	name = strings.ToLower(strings.TrimSpace(name))
	if name == "" || name == "default" {
		return h.RootHome(), nil
	}
	if !validProfile(name) {
		return Home{}, fmt.Errorf("%q is not a profile name (letters, digits, - and _)", name)
	}
	dir := filepath.Join(h.Root, "profiles", name)
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return Home{}, fmt.Errorf("no profile %q in %s; `hermes profile list` shows them", name, filepath.Dir(dir))
	}
	return Home{Dir: dir, Root: h.Root, Profile: name}, nil
}

func validProfile(name string) bool {
	return name != "" && len(name) <= 64 && name[0] != '-' && name[0] != '_' &&
		strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-_") == ""
}

// locate finds the root and the profile that dir belongs to.
func locate(dir, defaultRoot string) Home {
	parent, resolved := filepath.Dir(dir), resolve(dir)
	home := Home{Dir: dir, Root: dir, Profile: "custom"}
	below, err := filepath.Rel(resolve(defaultRoot), resolved)
	if defaultRoot != "" && err == nil && filepath.IsLocal(below) {
		home.Root = defaultRoot
	} else if filepath.Base(parent) == "profiles" {
		home.Root = filepath.Dir(parent)
	}
	switch {
	case resolved == resolve(home.Root):
		home.Profile = "default"
	case filepath.Dir(resolved) == resolve(filepath.Join(home.Root, "profiles")):
		home.Profile = filepath.Base(resolved)
	case parent == filepath.Join(home.Root, "profiles"):
		home.Profile = filepath.Base(dir)
	}
	return home
}

// resolve follows the links in as much of path as exists.
func resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(resolve(parent), filepath.Base(path))
	}
	return path
}

func platformDefault() (string, error) {
	suffix := os.Getenv("HERMES_DATA_DIR_SUFFIX")
	if local := strings.TrimSpace(os.Getenv("LOCALAPPDATA")); runtime.GOOS == "windows" && local != "" {
		return filepath.Join(local, "hermes"+suffix), nil
	}
	user, err := os.UserHomeDir()
	if err != nil {
		return "", err
	}
	if runtime.GOOS == "windows" {
		return filepath.Join(user, "AppData", "Local", "hermes"+suffix), nil
	}
	return filepath.Join(user, ".hermes"+suffix), nil
}

// homeFromEnv returns $HERMES_HOME with its variables, then a leading ~, expanded.
func homeFromEnv() string {
	dir := os.Expand(strings.TrimSpace(os.Getenv("HERMES_HOME")), func(name string) string {
		if value, set := os.LookupEnv(name); set {
			return value
		}
		return "$" + name
	})
	if rest, found := strings.CutPrefix(dir, "~"); found && (rest == "" || os.IsPathSeparator(rest[0])) {
		if user, err := os.UserHomeDir(); err == nil {
			return user + rest
		}
	}
	return dir
}
