package hermes_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"hermes-tools/shared/hermes"
	"hermes-tools/shared/hermestest"
)

func write(t *testing.T, path, text string) {
	t.Helper()
	hermestest.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	hermestest.Must(t, os.WriteFile(path, []byte(text), 0o600))
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want one with %q", err, part)
		}
	}
}

// scratch moves $HOME to a new folder with the profiles work and play.
func scratch(t *testing.T) hermestest.Home {
	home := hermestest.NewHome(t)
	home.NewProfile(t, "work")
	home.NewProfile(t, "play")
	t.Setenv("HOME", home.User)
	names := []string{"HERMES_HOME", "HERMES_DATA_DIR_SUFFIX", "HERMES_TIMEZONE", "HERMES_PLUGIN_SETTINGS"}
	for _, name := range names {
		t.Setenv(name, "")
	}
	return home
}

func TestFindHome(t *testing.T) {
	for name, c := range map[string]struct {
		flag, env, active, suffix string
		dir, root, profile        string
	}{
		"platform default": {dir: ".hermes", root: ".hermes", profile: "default"},
		"suffix":           {suffix: "-dev", dir: ".hermes-dev", root: ".hermes-dev", profile: "default"},
		"active profile":   {active: "work\r\n", dir: ".hermes/profiles/work", root: ".hermes", profile: "work"},
		"active default":   {active: "default\n", dir: ".hermes", root: ".hermes", profile: "default"},
		"blank variable": {
			env: "  ", active: "work",
			dir: ".hermes/profiles/work", root: ".hermes", profile: "work",
		},
		"variable beats active": {
			env: "~/.hermes/", active: "work",
			dir: ".hermes", root: ".hermes", profile: "default",
		},
		"flag beats variable": {
			flag: "Play", env: "~/.hermes/profiles/work",
			dir: ".hermes/profiles/play", root: ".hermes", profile: "play",
		},
		"flag default":        {flag: "default", active: "work", dir: ".hermes", root: ".hermes", profile: "default"},
		"own root":            {env: " $HOME/data ", dir: "data", root: "data", profile: "default"},
		"profile of own root": {env: "${HOME}/data/profiles/a", dir: "data/profiles/a", root: "data", profile: "a"},
		"below the default":   {env: "~/.hermes/x/y", dir: ".hermes/x/y", root: ".hermes", profile: "custom"},
		"beside the default":  {env: "~/.hermes2", dir: ".hermes2", root: ".hermes2", profile: "default"},
		"through a link": {
			env: "~/link/profiles/work",
			dir: "link/profiles/work", root: ".hermes", profile: "work",
		},
		"link to a profile": {env: "~/job", dir: "job", root: ".hermes", profile: "work"},
	} {
		t.Run(name, func(t *testing.T) {
			home := scratch(t)
			hermestest.Must(t, os.Symlink(home.Root, filepath.Join(home.User, "link")))
			work := filepath.Join(home.Root, "profiles", "work")
			hermestest.Must(t, os.Symlink(work, filepath.Join(home.User, "job")))
			t.Setenv("HERMES_HOME", c.env)
			t.Setenv("HERMES_DATA_DIR_SUFFIX", c.suffix)
			if c.active != "" {
				write(t, filepath.Join(home.Root, "active_profile"), c.active)
			}
			got, err := hermes.FindHome(c.flag)
			hermestest.Must(t, err)
			want := hermes.Home{
				Dir: filepath.Join(home.User, c.dir), Root: filepath.Join(home.User, c.root), Profile: c.profile,
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestHookHomeIgnoresTheActiveProfile(t *testing.T) {
	home := scratch(t)
	write(t, filepath.Join(home.Root, "active_profile"), "work")
	if got, err := hermes.HookHome(""); err != nil || got != home.Home {
		t.Errorf("got %v, %v; want %v", got, err, home.Home)
	}
}

func TestBadProfile(t *testing.T) {
	home := scratch(t)
	_, err := hermes.FindHome("../work")
	wantError(t, err, "not a profile name")
	_, err = hermes.FindHome("job")
	wantError(t, err, `no profile "job"`)
	write(t, filepath.Join(home.Root, "active_profile"), "gone")
	_, err = hermes.FindHome("")
	wantError(t, err, "active_profile", `no profile "gone"`)
}

func TestProfiles(t *testing.T) {
	home := scratch(t)
	for _, stray := range []string{"notes.txt", "file", ".trash/x", "default/x"} {
		write(t, filepath.Join(home.Root, "profiles", stray), "")
	}
	got, err := home.NewProfile(t, "work").Profiles()
	hermestest.Must(t, err)
	want := []hermes.Home{home.Home, home.NewProfile(t, "play").Home, home.NewProfile(t, "work").Home}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
